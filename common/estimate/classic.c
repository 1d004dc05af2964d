#include "estimate/classic.h"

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
