#include "match/settings.h"

#include "support/error.h"
#include "support/threads.h"
#include "trips/schema.h"

static gboolean
check_ages (const OdmMatchSettings *settings, GError **error)
{
  if (settings->neighbours != ODM_NEIGHBOURS_PAST
      && (settings->min_age != 0 || settings->max_age != -1))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "min-age and max-age apply only to past trips; set neighbours=past");
  if (!(settings->min_age >= 0) || isinf (settings->min_age))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "min-age is out of range; use 0 or more seconds");
  if (settings->max_age != -1 && !(settings->max_age >= settings->min_age))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "max-age is less than min-age, or no number; use at least min-age, or -1 for no limit");
  return TRUE;
}

gboolean
odm_match_settings_check_rule (const OdmMatchSettings *settings, GError **error)
{
  return odm_check_range ("list-matches", settings->list_matches, 0, G_MAXINT, error)
         && check_ages (settings, error);
}

gboolean
odm_match_settings_check (const OdmMatchSettings *settings, GError **error)
{
  if (!odm_is_set (settings->history) && !settings->learn && !settings->takes_trips)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "there is no history; set history to a file, a folder or a glob of finished "
                     "trips, or set learn=true");
  g_autoptr (OdmSchema) fields = odm_trip_schema_new (settings->fields, NULL, error);
  return fields && odm_check_range ("window", settings->window, 1, ODM_LARGEST_WINDOW, error)
         && odm_check_range ("threads", settings->threads, 0, ODM_MOST_THREADS, error)
         && odm_check_range ("max-trips", settings->max_trips, 0, ODM_MOST_TRIPS, error)
         && odm_match_settings_check_rule (settings, error);
}

gboolean
odm_match_settings_are_live (const OdmMatchSettings *settings)
{
  return settings->learn || settings->unique || settings->max_trips > 0 || settings->takes_trips;
}

char *
odm_match_settings_describe_rule (const OdmMatchSettings *settings)
{
  static const char *const neighbours[] = { "all", "others", "past" };
  char min_age[G_ASCII_DTOSTR_BUF_SIZE], max_age[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup_printf (
      "window=%d neighbours=%s min-age=%s max-age=%s list-matches=%d", settings->window,
      neighbours[settings->neighbours], g_ascii_dtostr (min_age, sizeof min_age, settings->min_age),
      g_ascii_dtostr (max_age, sizeof max_age, settings->max_age), settings->list_matches);
}
