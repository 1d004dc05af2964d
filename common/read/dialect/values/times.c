#include "read/dialect/values/times.h"

#include <math.h>
#include <string.h>

#define DAY 86400

/* From here on, a float32 lacks some whole seconds. */
#define FLOAT32_LIMIT 0x1p24

/* NaN unless the digits are a date, like 20200801. */
static double
find_midnight (gint64 digits)
{
  return digits < 19700101 || digits >= 22000101
             ? NAN
             : odm_find_midnight ((int) digits / 10000, (int) digits / 100 % 100,
                                  (int) digits % 100);
}

/* 20200801, 202008011000 or 20200801100000, as a local time. As Unix times, those would be of 1970,
 * 1976 and 2610. Simulations count seconds from 0, and mostly as floats. */
static inline double
read_digits (const OdmValue *value, double number)
{
  if (number >= ODM_FIRST_DIGIT_DATE && number <= ODM_LAST_DIGIT_DATE)
    return value->kind == ODM_VALUE_SIGNED || (value->kind == ODM_VALUE_STRING && value->size == 8)
               ? find_midnight ((gint64) number)
               : NAN;
  if (number >= 19900101e4 && number < 21e10)
    number *= 100;
  if (number < 19900101e6 || number >= 21e12 || number != rint (number))
    return NAN;
  gint64 digits = (gint64) number, hour = digits / 10000 % 100, minute = digits / 100 % 100;
  return hour < 24 && minute < 60 && digits % 100 < 60
             ? find_midnight (digits / 1000000)
                   + (double) (3600 * hour + 60 * minute + digits % 100)
             : NAN;
}

static gint64
units_per_second (double time)
{
  gint64 units = 1;
  while (units < 1000000000 && fabs (time) >= ODM_SECONDS_LIMIT * (double) units)
    units *= 1000;
  return units;
}

gboolean
odm_value_has_lost_seconds (const OdmValue *value)
{
  return value->kind == ODM_VALUE_FLOAT32 && fabs (value->real) > FLOAT32_LIMIT;
}

OdmWrittenTime
odm_value_read_time (const OdmValue *value, OdmDateOrder order)
{
  if (value->kind == ODM_VALUE_TIMESTAMP || value->kind == ODM_VALUE_LOCAL_TIME)
    return (OdmWrittenTime){ value->real, value->kind == ODM_VALUE_LOCAL_TIME };
  double number;
  gboolean is_text = value->kind == ODM_VALUE_STRING && value->size > 0;
  if ((is_text && odm_text_could_be_time (odm_text_of (value)))
      || !odm_value_to_number (value, &number) || odm_value_has_lost_seconds (value))
    return is_text ? odm_text_to_time (odm_text_of (value), order) : (OdmWrittenTime){ NAN, FALSE };
  gint64 units = units_per_second (number);
  double local = read_digits (value, number);
  if (G_UNLIKELY (!isnan (local)))
    return (OdmWrittenTime){ local, TRUE };
  if (value->kind != ODM_VALUE_SIGNED || units == 1)
    return (OdmWrittenTime){ number / (double) units, FALSE };
  /* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
  gint64 whole = value->integer / units;
  return (OdmWrittenTime){ (double) whole + (double) (value->integer % units) / (double) units,
                           FALSE };
}

/* Access, Excel and pandas put a clock on a day of their own, from 1899-12-30 to 1900-01-01. */
static OdmWrittenTime
read_dated_clock (const OdmValue *value)
{
  const double first = -25569.0 * DAY;
  gboolean may_be = value->kind == ODM_VALUE_LOCAL_TIME
                    || (value->kind == ODM_VALUE_STRING && value->size > 0
                        && (memmem (value->text, value->size, "1899", 4)
                            || memmem (value->text, value->size, "1900", 4)));
  double seconds = may_be ? odm_value_read_time (value, ODM_DATE_ORDER_AUTO).seconds - first : NAN;
  return (OdmWrittenTime){ seconds >= 0 && seconds < 3 * DAY ? fmod (seconds, DAY) : NAN, TRUE };
}

OdmWrittenTime
odm_value_read_clock (const OdmValue *value, gboolean may_count_hours)
{
  double hours;
  if (value->kind == ODM_VALUE_TIME_OF_DAY)
    return (OdmWrittenTime){ value->real, TRUE };
  if (may_count_hours && odm_value_to_number (value, &hours))
    return (OdmWrittenTime){ hours >= 0 && hours <= 24 ? 3600 * hours : NAN, TRUE };
  OdmWrittenTime clock = value->kind == ODM_VALUE_STRING && value->size > 0
                             ? odm_text_to_clock (odm_text_of (value))
                             : (OdmWrittenTime){ NAN, FALSE };
  return isnan (clock.seconds) ? read_dated_clock (value) : clock;
}

/* Some tools can only give a date as an instant: its midnight in UTC, or in the zone. */
OdmWrittenTime
odm_time_join (OdmWrittenTime date, OdmWrittenTime clock, const OdmZone *zone)
{
  if (!date.is_local && !isnan (date.seconds) && fmod (date.seconds, DAY) != 0)
    date.seconds = zone ? odm_zone_to_local (zone, date.seconds) : NAN;
  return (OdmWrittenTime){ floor (date.seconds / DAY) * DAY + clock.seconds, clock.is_local };
}

guint
odm_value_to_time (const OdmValue *value, const OdmZone *zone, double *unix_seconds)
{
  return odm_time_place (odm_value_read_time (value, ODM_DATE_ORDER_AUTO), zone, unix_seconds);
}

/* As Unix seconds, it would lie on the first day of 1970, with no reason to be a whole number of
 * 86,400ths. */
gboolean
odm_is_spreadsheet_date (const OdmValue *time)
{
  const double first_day = 36526, last_day = 54789; /* of 2000 and of 2050 */
  if (time->kind != ODM_VALUE_FLOAT64 || time->real < first_day || time->real > last_day)
    return FALSE;
  double seconds = time->real * 86400, thousandths = time->real * 1000;
  return fabs (seconds - round (seconds)) < 1e-4 && fabs (thousandths - round (thousandths)) > 1e-4;
}

gboolean
odm_fail_day_numbers (const char *input, const char *field, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s: %s seems to count days, as a spreadsheet does; format the column like "
                   "2020-08-01 10:00:00 and save it again",
                   input, field);
}

double
odm_find_date_in_name (const char *name)
{
  while (*name) {
    gsize n_digits = strspn (name, "0123456789");
    double midnight = n_digits == 8 ? find_midnight (g_ascii_strtoll (name, NULL, 10)) : NAN;
    if (!isnan (midnight))
      return midnight;
    name += MAX (n_digits, 1);
  }
  return NAN;
}

gboolean
odm_parse_moment (const char *name, const char *text, const OdmZone *zone, OdmMoment *moment,
                  GError **error)
{
  gboolean may_be_date = strlen (text) == strlen ("20200803");
  g_autofree char *midnight = g_strconcat (text, "T00:00:00", NULL);
  OdmValue date = { .kind = ODM_VALUE_STRING, .text = midnight, .size = strlen (midnight) },
           time = { .kind = ODM_VALUE_STRING, .text = text, .size = strlen (text) };
  *moment = (OdmMoment){ floor ((double) g_get_real_time () / G_USEC_PER_SEC), ODM_INSTANTS };
  if (g_str_equal (text, "now")
      || (may_be_date && (moment->kind = odm_value_to_time (&date, zone, &moment->time)))
      || (moment->kind = odm_value_to_time (&time, zone, &moment->time)))
    return TRUE;
  g_autofree char *given = odm_value_describe (&time);
  return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                   "%s takes a time such as 2020-08-24 or 2020-08-24T06:00, or Unix seconds, in "
                   "the years 1 to 9999, not %s",
                   name, given);
}
