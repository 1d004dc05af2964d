#include "match/settings.h"

#include "trips/schema.h"

gboolean
odm_match_settings_check_rule (const OdmSettings *settings, GError **error)
{
  if (settings->neighbours != ODM_NEIGHBOURS_PAST
      && (settings->min_age != 0 || settings->max_age != -1))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s and %s apply only to past trips; set %s",
                     ODM_NAME ("min-age"), ODM_NAME ("max-age"), ODM_ASSIGN ("neighbours", "past"));
  if (!odm_settings_check (settings, ODM_FOR_ODMATCHGPU, error))
    return FALSE;
  if (settings->max_age != -1 && !(settings->max_age >= settings->min_age))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s is less than %s, or no number; use at least %s, or -1 for no limit",
                     ODM_NAME ("max-age"), ODM_NAME ("min-age"), ODM_NAME ("min-age"));
  return TRUE;
}

gboolean
odm_match_settings_check (const OdmSettings *settings, GError **error)
{
  if (!odm_is_set (settings->history) && !settings->learn && !settings->takes_trips)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "there is no history; set history to a file, a folder or a glob of finished "
                     "trips, or set %s",
                     ODM_ASSIGN ("learn", "true"));
  g_autoptr (OdmSchema) fields = odm_trip_schema_new (settings->fields, NULL, error);
  return fields && odm_match_settings_check_rule (settings, error);
}

char *
odm_match_settings_describe_rule (const OdmSettings *settings)
{
  const OdmChoice *neighbours = odm_setting_find ("neighbours", ODM_FOR_ODMATCHGPU)->choices;
  char min_age[G_ASCII_DTOSTR_BUF_SIZE], max_age[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup_printf ("window=%d neighbours=%s min-age=%s max-age=%s list-matches=%d",
                          settings->window, neighbours[settings->neighbours].name,
                          g_ascii_dtostr (min_age, sizeof min_age, settings->min_age),
                          g_ascii_dtostr (max_age, sizeof max_age, settings->max_age),
                          settings->list_matches);
}
