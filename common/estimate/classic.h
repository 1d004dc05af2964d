/* The classic rule for one row: the geometric mean of its neighbours' times, or else the planner's
 * guess. The CPU and the GPU both compile this.
 *
 * A row needs one exp or one log. That step stands apart, since a GPU rounds it in its own way. */
#pragma once

#include "estimate/estimator.h"
#include "index/query.h"

G_BEGIN_DECLS

/* Under the basis `neighbours` the step is exp (argument), and under `fallback` log (argument). */
typedef struct {
  OdmBasis basis;
  double argument;
} OdmClassicStep;

ODM_SHARED OdmClassicStep
odm_classic_begin (const OdmClassicRule *rule, OdmSums sums, double simple_eta)
{
  OdmClassicStep step = { ODM_BASIS_NONE, simple_eta };
  if ((gint64) sums.count >= rule->min_matches) {
    step.basis = ODM_BASIS_NEIGHBOURS;
    step.argument = (double) (gint64) sums.log_sum / (double) (gint64) sums.count / ODM_LOG_SCALE;
  } else if (simple_eta > 0 && isfinite (simple_eta)) {
    step.basis = ODM_BASIS_FALLBACK;
  }
  return step;
}

/* The C library defines the step's result. */
static inline double
odm_classic_evaluate (OdmClassicStep step)
{
  return step.basis == ODM_BASIS_NEIGHBOURS ? exp (step.argument)
         : step.basis == ODM_BASIS_FALLBACK ? log (step.argument)
                                            : NAN;
}

/* n * sum(x^2) - sum(x)^2 is exact in 128 bits, so nothing cancels. */
ODM_SHARED double
odm_sums_get_spread (OdmSums sums)
{
  if ((gint64) sums.count < 2)
    return NAN;
  unsigned __int128 squares = (unsigned __int128) sums.squares_high << 64 | sums.squares_low;
  __int128 sum = (gint64) sums.log_sum;
  unsigned __int128 scatter = sums.count * squares - (unsigned __int128) (sum * sum);
  return sqrt ((double) scatter) / (double) sums.count / ODM_LOG_SCALE;
}

/* All but the spread. */
ODM_SHARED OdmEstimate
odm_classic_finish (const OdmClassicRule *rule, OdmSums sums, OdmClassicStep step, double result)
{
  gint64 matches = (gint64) sums.count;
  OdmEstimate estimate = { step.basis, NAN, NAN, NAN, NAN, NAN, MAX (matches, 1) };
  if (step.basis == ODM_BASIS_NEIGHBOURS) {
    estimate.seconds = result;
    estimate.eta_z = (step.argument - rule->eta_mean) / rule->eta_std;
  } else if (step.basis == ODM_BASIS_FALLBACK) {
    estimate.seconds = step.argument;
    estimate.eta_z = (result - rule->simple_mean) / rule->simple_std;
  }
  return estimate;
}

/* ---- On the host ---- */

gboolean odm_classic_rule_init (OdmClassicRule *rule, const OdmSettings *settings, GError **error);

G_END_DECLS
