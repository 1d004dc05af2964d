/* The ways that times are written. All results are Unix seconds. */
#pragma once

#include <math.h>

#include "read/dialect/values/dates.h"
#include "support/count.h"
#include "support/zone.h"

/* odm_is_plain_time for all of many. */
static inline gboolean
odm_numbers_are_plain_times (const double *numbers, gsize count)
{
  return odm_count_between (numbers, count, ODM_FIRST_TIME, ODM_SECONDS_LIMIT) == count
         && odm_count_between (numbers, count, ODM_FIRST_DIGIT_DATE - 1, ODM_LAST_DIGIT_DATE + 1)
                == 0;
}

/* A quick look that no number passes, and nearly every date with a clock does. */
static inline gboolean
odm_text_could_be_time (OdmText text)
{
  return odm_text_size (text) >= strlen ("3/4/2017")
         && ((text.at[4] == '-' && text.at[7] == '-') || odm_text_find (text, ':'));
}

/* From a timestamp, a date, or a number whose size tells its unit. */
OdmWrittenTime odm_value_read_time (const OdmValue *value, OdmDateOrder order);
OdmWrittenTime odm_value_read_clock (const OdmValue *value, gboolean may_count_hours);

/* That clock on the day of that time. */
OdmWrittenTime odm_time_join (OdmWrittenTime date, OdmWrittenTime clock, const OdmZone *zone);

/* The zone places a time that has none. Returns its kind, or 0 for anything but a time of the years
 * 1 to 9999. */
static inline guint
odm_time_place (OdmWrittenTime time, const OdmZone *zone, double *unix_seconds)
{
  *unix_seconds = zone && time.is_local && !isnan (time.seconds)
                      ? odm_zone_from_local (zone, time.seconds)
                      : time.seconds;
  return !(*unix_seconds >= ODM_FIRST_TIME && *unix_seconds < ODM_LAST_TIME + 1) ? 0
         : time.is_local && !zone                                                ? ODM_CLOCK_TIMES
                                                                                 : ODM_INSTANTS;
}

/* Reads and places a time whose month is beyond doubt. */
guint odm_value_to_time (const OdmValue *value, const OdmZone *zone, double *unix_seconds);

/* Whether it is a float32 that is too coarse for a time. */
gboolean odm_value_has_lost_seconds (const OdmValue *value);

/* Whether a time is in days since 1900, as a spreadsheet saves one that it has no format for. */
gboolean odm_is_spreadsheet_date (const OdmValue *time);
gboolean odm_fail_day_numbers (const char *input, const char *field, GError **error);

/* Finds eight digits like 20200801, with no digit on either side. NaN if there are none. */
double odm_find_date_in_name (const char *name);

typedef struct {
  double time;
  guint kind;
} OdmMoment;

/* A time that a user typed for `name`: as `depart` is read, or "now". 20200803 is a date, as in a
 * file's name. */
gboolean odm_parse_moment (const char *name, const char *text, const OdmZone *zone,
                           OdmMoment *moment, GError **error);
