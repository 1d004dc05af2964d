#include "read/dialect/values/units.h"

#include <math.h>

#define MINUTE 60

/* clang-format off */
const OdmUnit odm_time_units[] = {
  { "s", 1, NULL },
  { "min", MINUTE, "min|mins|minutes?" },
  { "h", 3600, "h|hrs?|hours" },
  { "d", 86400, "days" },
  { "ms", 1e-3, "ms|msecs?|millis|millisecs?|milliseconds" },
  { "us", 1e-6, "usecs?|micros|microseconds" },
  { "ns", 1e-9, "ns|nanos|nanoseconds" },
  { 0 }
};
const OdmUnit odm_length_units[] = {
  { "m", 1, NULL },
  { "km", 1000, "kms?|kilomet(er|re)s" },
  { "mi", ODM_METRES_A_MILE, "mi|miles" },
  { "ft", 0.3048, "ft|feet" },
  { 0 }
};
/* clang-format on */

double
odm_find_unit_in_name (const OdmUnit *units, const char *name)
{
  for (units++; units->name; units++) {
    g_autofree char *pattern =
        g_strdup_printf ("(^|[^A-Za-z/]|(?<=[a-z])(?=[A-Z]))(?i:%s)[]). ]*$", units->words);
    if (g_regex_match_simple (pattern, name, G_REGEX_RAW, 0))
      return units->size;
  }
  return 0;
}

/* The units lie so far apart that a duration may be well off, as one without its stops is. Minutes
 * are mostly whole. */
gboolean
odm_unit_votes_add (OdmUnitVotes *votes, double duration, double seconds_between)
{
  guint unit = 0;
  while (unit < ODM_N_TIME_UNITS
         && fabs (duration * odm_time_units[unit].size - seconds_between)
                > MAX (seconds_between / 2, odm_time_units[unit].size == MINUTE ? MINUTE : 0))
    unit++;
  votes->count++;
  votes->run_length = unit == votes->run_unit ? MIN (votes->run_length + 1, ODM_SURE_RUN) : 1;
  votes->run_unit = unit;
  if (unit < ODM_N_TIME_UNITS)
    votes->by_unit[unit]++;
  return unit < ODM_N_TIME_UNITS && votes->run_length == ODM_SURE_RUN;
}

gboolean
odm_unit_votes_add_seconds (OdmUnitVotes *votes, const double *durations, const double *starts,
                            const double *ends, gsize count)
{
  gsize n_fitting = 0;
  for (gsize i = 0; i < count; i++)
    n_fitting += 2 * fabs (durations[i] - (ends[i] - starts[i])) < ends[i] - starts[i];
  if (n_fitting < count)
    return FALSE;
  votes->count += count;
  votes->by_unit[0] += count;
  votes->run_unit = 0;
  votes->run_length = ODM_SURE_RUN;
  return TRUE;
}

void
odm_unit_votes_merge (OdmUnitVotes *votes, const OdmUnitVotes *more)
{
  votes->count += more->count;
  for (gsize i = 0; i < ODM_N_TIME_UNITS; i++)
    votes->by_unit[i] += more->by_unit[i];
}

/* Where times are rounded to quarters of an hour, many short trips fit no unit. */
guint
odm_unit_votes_count (const OdmUnitVotes *votes)
{
  guint64 n_cast = 0;
  for (guint unit = 0; unit < ODM_N_TIME_UNITS; unit++)
    n_cast += votes->by_unit[unit];
  for (guint unit = 0; unit < ODM_N_TIME_UNITS; unit++)
    if (2 * votes->by_unit[unit] > n_cast && 4 * votes->by_unit[unit] >= votes->count)
      return unit;
  return 0;
}
