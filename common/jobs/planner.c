#include "jobs/planner.h"

#include "batch/column-builder.h"
#include "model/departures.h"
#include "model/trust.h"

/* Trips are counted by ln(eta / simple_eta). */
#define BINS_A_UNIT 1024
#define MIDDLE_BIN (12 * BINS_A_UNIT)
#define N_BINS (2 * MIDDLE_BIN + 1)

struct OdmPlannerFit {
  double min_eta, max_eta;
  gboolean keeps_distrusted;
  guint64 n_trips, n_long;
  guint64 all[N_BINS], brief[N_BINS];
};

OdmPlannerFit *
odm_planner_fit_new (const OdmSettings *settings)
{
  OdmPlannerFit *fit = g_new0 (OdmPlannerFit, 1);
  fit->min_eta = settings->min_eta;
  fit->max_eta = settings->max_eta > 0 ? settings->max_eta : INFINITY;
  fit->keeps_distrusted = settings->keep_distrusted;
  return fit;
}

void
odm_planner_fit_add (OdmPlannerFit *fit, const OdmBatch *trips)
{
  const OdmColumn *etas = odm_batch_find_of_type (trips, "eta", ODM_TYPE_FLOAT64),
                  *guesses = odm_batch_find_of_type (trips, "simple_eta", ODM_TYPE_FLOAT64);
  for (gsize row = 0; row < odm_batch_get_n_rows (trips); row++) {
    double eta = odm_positive_at (etas, row), guess = odm_positive_at (guesses, row);
    if (isnan (guess) || !(eta >= fit->min_eta && eta <= fit->max_eta))
      continue;
    double time = log (eta), place = MIDDLE_BIN + (time - log (guess)) * BINS_A_UNIT;
    long bin = lround (CLAMP (place, 0, N_BINS - 1));
    fit->n_trips++;
    fit->n_long += (float) time >= ODM_LONG_TRIP;
    fit->all[bin]++;
    fit->brief[bin] += (float) time < ODM_SHORTEST_TRIP && log (guess) > ODM_LONGEST_HOP;
  }
}

static double
get_log_ratio (int bin)
{
  return (double) (bin - MIDDLE_BIN) / BINS_A_UNIT;
}

/* One trip of a few seconds would outweigh hundreds, and no score counts it. The planner at its
 * usual ratio stands for the model's baseline, which is not known yet. */
static double
weigh (const OdmPlannerFit *fit, int bin, int usual)
{
  guint64 count = fit->all[bin];
  if (!fit->keeps_distrusted) {
    if (!odm_time_is_plausible ((float) get_log_ratio (bin), (float) get_log_ratio (usual)))
      return 0;
    count -= 2 * fit->n_long > fit->n_trips ? fit->brief[bin] : 0;
  }
  return (double) count / exp (get_log_ratio (bin));
}

/* A trip's error is |factor - ratio| / ratio, so the least sum is at a weighted median. */
double
odm_planner_fit_get_factor (const OdmPlannerFit *fit)
{
  if (fit->n_trips == 0)
    return NAN;
  int usual = 0, best = 0;
  for (guint64 n_below = 0; 2 * (n_below += fit->all[usual]) < fit->n_trips;)
    usual++;
  double total = 0;
  for (int bin = 0; bin < N_BINS; bin++)
    total += weigh (fit, bin, usual);
  if (total == 0)
    return exp (get_log_ratio (usual));
  for (double below = 0; 2 * (below += weigh (fit, best, usual)) < total;)
    best++;
  return exp (get_log_ratio (best));
}

GBytes *
odm_planner_estimate (const OdmBatch *trips, double factor)
{
  const OdmColumn *guesses = odm_batch_find_of_type (trips, "simple_eta", ODM_TYPE_FLOAT64);
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *estimates = odm_column_builder_add_child (table, "estimate", ODM_TYPE_FLOAT64);
  for (gsize row = 0; row < odm_batch_get_n_rows (trips); row++)
    odm_column_builder_add_number (estimates, factor * odm_positive_at (guesses, row));
  return odm_column_builder_to_block (table, estimates->length);
}
