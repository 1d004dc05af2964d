#include "read/dialect/times.h"

#include <math.h>
#include <string.h>

#define LONGEST_TIME 64

/* GLib wants the time and its seconds, which ISO 8601, pandas and spreadsheets may leave out. */
static void
complete_time (GString *text)
{
  const gsize minutes_end = strlen ("2020-08-01T10:00");
  if (g_str_has_suffix (text->str, " UTC"))
    g_string_truncate (text, text->len - strlen (" UTC"));
  if (text->len == strlen ("2020-08-01") && text->str[4] == '-' && text->str[7] == '-')
    g_string_append (text, "T00:00");
  if (text->len >= minutes_end && text->str[minutes_end - 3] == ':'
      && text->str[minutes_end] != ':')
    g_string_insert (text, (gssize) minutes_end, ":00");
}

static gboolean
parse_iso_8601 (const OdmValue *value, double *unix_seconds)
{
  if (value->kind != ODM_VALUE_STRING || value->size > LONGEST_TIME)
    return FALSE;
  g_autoptr (GString) text = g_string_new_len (value->text, (gssize) value->size);
  if (strlen (text->str) != text->len || !g_str_is_ascii (text->str))
    return FALSE;
  complete_time (text);
  g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
  g_autoptr (GDateTime) time = g_date_time_new_from_iso8601 (text->str, utc);
  if (time)
    *unix_seconds = (double) g_date_time_to_unix (time) + g_date_time_get_microsecond (time) / 1e6;
  return time != NULL;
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
odm_value_to_time (const OdmValue *value, double *unix_seconds)
{
  if (value->kind == ODM_VALUE_TIMESTAMP) {
    *unix_seconds = value->real;
    return TRUE;
  }
  double number;
  if (!odm_value_to_number (value, &number))
    return parse_iso_8601 (value, unix_seconds);
  gint64 units = units_per_second (number);
  if (value->kind == ODM_VALUE_SIGNED && units > 1) {
    /* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
    gint64 whole = value->integer / units;
    *unix_seconds = (double) whole + (double) (value->integer % units) / (double) units;
  } else {
    *unix_seconds = number / (double) units;
  }
  return TRUE;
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

double
odm_find_date_in_name (const char *name)
{
  while (*name) {
    gsize n_digits = strspn (name, "0123456789");
    gint64 date = n_digits == 8 ? g_ascii_strtoll (name, NULL, 10) : 0;
    if (date >= 19700101 && date < 22000101) {
      g_autoptr (GDateTime) day = g_date_time_new_utc (
          (int) (date / 10000), (int) (date / 100 % 100), (int) (date % 100), 0, 0, 0);
      if (day)
        return (double) g_date_time_to_unix (day);
    }
    name += MAX (n_digits, 1);
  }
  return NAN;
}
