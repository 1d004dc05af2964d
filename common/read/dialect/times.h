/* The ways that times are written. All results are Unix seconds. */
#pragma once

#include <math.h>

#include "read/value.h"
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

/* From a timestamp, a date whose month is beyond doubt, or a number whose size tells its unit.
 * The zone places a time that has none. Returns its kind, or 0 for anything but a time of the years
 * 1 to 9999. */
guint odm_value_to_time (const OdmValue *value, const OdmZone *zone, double *unix_seconds);

/* Whether it is a time without a zone. */
gboolean odm_value_is_local_time (const OdmValue *value);

/* Whether a time is in days since 1900, as a spreadsheet saves one that it has no format for. */
gboolean odm_is_spreadsheet_date (const OdmValue *time);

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
