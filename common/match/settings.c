#include "match/settings.h"

#include "trips/groups.h"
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
  if (settings->save_every > 0 && !odm_is_set (settings->save_history))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "save-every has no file to save to; set save-history");
  g_autoptr (OdmSchema) fields = odm_trip_schema_new (settings, NULL, error);
  return fields && odm_match_settings_check_rule (settings, error);
}

char *
odm_match_settings_describe_rule (const OdmSettings *settings, const OdmKeyRule *keys)
{
  const OdmChoice *neighbours = odm_setting_find ("neighbours", ODM_FOR_ODMATCHGPU)->choices;
  char min_age[G_ASCII_DTOSTR_BUF_SIZE], max_age[G_ASCII_DTOSTR_BUF_SIZE];
  char cell[G_ASCII_DTOSTR_BUF_SIZE];
  GString *text = g_string_new (NULL);
  g_string_printf (text, "window=%d neighbours=%s min-age=%s max-age=%s list-matches=%d",
                   settings->window, neighbours[settings->neighbours].name,
                   g_ascii_dtostr (min_age, sizeof min_age, settings->min_age),
                   g_ascii_dtostr (max_age, sizeof max_age, settings->max_age),
                   settings->list_matches);
  if (keys->cell != g_ascii_strtod (odm_setting_find ("cell", ODM_FOR_ANY)->initial, NULL))
    g_string_append_printf (text, " cell=%s", g_ascii_dtostr (cell, sizeof cell, keys->cell));
  if (*keys->same)
    g_string_append_printf (text, " same=%s", keys->same);
  if (odm_same_uses_clock (keys->same))
    g_string_append_printf (text, " timezone=%s", odm_zone_get_name (keys->zone));
  return g_string_free (text, FALSE);
}
