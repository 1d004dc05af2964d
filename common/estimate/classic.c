#include "estimate/estimator.h"
#include "match/columns.h"

/* n * sum(x^2) - sum(x)^2 is exact in 128 bits, so nothing cancels. */
static double
spread_of (const OdmTotals *totals, gsize row)
{
  unsigned __int128 squares =
      (unsigned __int128) totals->squares_high[row] << 64 | totals->squares_low[row];
  __int128 sum = (gint64) totals->log_sums[row];
  unsigned __int128 scatter = totals->counts[row] * squares - (unsigned __int128) (sum * sum);
  return sqrt ((double) scatter) / (double) totals->counts[row] / ODM_LOG_SCALE;
}

static OdmEstimate
estimate_row (const OdmSettings *settings, const OdmTotals *totals, gsize row, double simple_eta)
{
  gint64 matches = (gint64) totals->counts[row];
  OdmEstimate estimate = { .basis = ODM_BASIS_NONE,
                           .seconds = NAN,
                           .p10 = NAN,
                           .p90 = NAN,
                           .eta_z = NAN,
                           .spread = matches >= 2 ? spread_of (totals, row) : NAN,
                           .trajlen = MAX (matches, 1) };
  if (matches >= settings->min_matches) {
    double mean_log = (double) (gint64) totals->log_sums[row] / (double) matches / ODM_LOG_SCALE;
    estimate.basis = ODM_BASIS_NEIGHBOURS;
    estimate.seconds = exp (mean_log);
    estimate.eta_z = (mean_log - settings->eta_mean) / settings->eta_std;
  } else if (simple_eta > 0 && isfinite (simple_eta)) {
    estimate.basis = ODM_BASIS_FALLBACK;
    estimate.seconds = simple_eta;
    estimate.eta_z = (log (simple_eta) - settings->simple_mean) / settings->simple_std;
  }
  return estimate;
}

gboolean
odm_estimate_classic (const OdmSettings *settings, const OdmBatch *batch, OdmEstimate *estimates,
                      GError **error)
{
  OdmTotals totals;
  const guint8 *is_asked;
  const OdmColumn *guesses;
  if (!odm_totals_find (batch, &totals, &is_asked, error)
      || !odm_batch_find_optional (batch, "simple_eta", ODM_TYPE_FLOAT64, &guesses, error))
    return FALSE;
  for (gsize row = 0, n_rows = odm_batch_get_n_rows (batch); row < n_rows; row++) {
    /* A bad record gets no answer, not even the planner's. */
    gboolean has_guess = guesses && odm_has_value (guesses, row) && odm_bit_or_true (is_asked, row);
    estimates[row] = estimate_row (settings, &totals, row,
                                   has_guess ? ((const double *) guesses->values)[row] : NAN);
  }
  return TRUE;
}
