#include "estimate/classic.h"

#include "batch/column.h"

gboolean
odm_classic_rule_init (OdmClassicRule *rule, const OdmSettings *settings, GError **error)
{
  *rule = (OdmClassicRule){ settings->min_matches, settings->eta_mean, settings->eta_std,
                            settings->simple_mean, settings->simple_std };
  if (!isfinite (rule->eta_mean + rule->simple_mean + rule->eta_std + rule->simple_std))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s, %s, %s or %s is out of range; use finite numbers", ODM_NAME ("eta-mean"),
                     ODM_NAME ("eta-std"), ODM_NAME ("simple-mean"), ODM_NAME ("simple-std"));
  return (rule->eta_std > 0 && rule->simple_std > 0)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s or %s is out of range; use numbers above 0", ODM_NAME ("eta-std"),
                      ODM_NAME ("simple-std"));
}

OdmEstimate
odm_classic_estimate (const OdmClassicRule *rule, const OdmClassicColumns *columns, gsize row)
{
  /* A bad record gets no answer, not even the planner's. */
  double simple_eta = columns->guesses && odm_bit_or_true (columns->is_asked, row)
                          ? odm_column_get_number (columns->guesses, row)
                          : NAN;
  OdmSums sums = odm_totals_get (&columns->totals, row);
  OdmClassicStep step = odm_classic_begin (rule, sums, simple_eta);
  return odm_classic_finish (rule, sums, step, odm_classic_evaluate (step));
}
