#include "read/dialect/times.h"

#include <math.h>
#include <string.h>

#include "read/dialect/text.h"

#define LONGEST_TIME 64
#define REMEMBERED_DAYS 64

/* A time as it was written, and what it means. Its seconds are NaN if it is no time. */
typedef struct {
  char text[sizeof "2020-08-01T00:00:00+00:00"];
  gboolean is_local;
  double seconds;
} Time;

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

static Time
parse_iso_8601 (const char *start, gsize size)
{
  Time result = { .seconds = NAN };
  g_autoptr (GString) text = g_string_new_len (start, (gssize) size);
  if (strlen (text->str) != text->len || !g_str_is_ascii (text->str))
    return result;
  gboolean says_utc = g_str_has_suffix (text->str, " UTC");
  complete_time (text);
  g_autoptr (GDateTime) time = g_date_time_new_from_iso8601 (text->str, NULL);
  if (!time) {
    g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
    time = g_date_time_new_from_iso8601 (text->str, utc);
    result.is_local = !says_utc;
  }
  if (time)
    result.seconds = (double) g_date_time_to_unix (time) + g_date_time_get_microsecond (time) / 1e6;
  return result;
}

/* Sets a whole time of day, like 10:30:00, to midnight. Returns its seconds, or -1 for any other.
 */
static int
take_time_of_day (char *text)
{
  int seconds = 0;
  if (text[2] != ':' || text[5] != ':' || (text[8] && !strchr (" Z+-", text[8])))
    return -1;
  for (char *pair = text; pair < text + 8; pair += 3) {
    int number = 10 * (pair[0] - '0') + pair[1] - '0';
    if (!odm_is_digit (pair[0]) || !odm_is_digit (pair[1]) || number >= (pair == text ? 24 : 60))
      return -1;
    seconds = 60 * seconds + number;
    pair[0] = pair[1] = '0';
  }
  return seconds;
}

/* GLib takes a microsecond for each, so it is given only the midnight of each new day. */
static Time
read_text (const OdmValue *value)
{
  static _Thread_local Time days[REMEMBERED_DAYS];
  Time time = { .seconds = NAN };
  if (value->kind != ODM_VALUE_STRING || value->size > LONGEST_TIME)
    return time;
  int seconds = -1;
  if (value->size < sizeof time.text && !memchr (value->text, '\0', value->size)) {
    memcpy (time.text, value->text, value->size);
    if (time.text[10] == 'T' || time.text[10] == ' ')
      seconds = take_time_of_day (time.text + strlen ("2020-08-01T"));
  }
  if (seconds < 0)
    return parse_iso_8601 (value->text, value->size);
  Time *day =
      &days[(guint) (31 * time.text[6] + 10 * time.text[8] + time.text[9]) % REMEMBERED_DAYS];
  if (memcmp (day->text, time.text, sizeof time.text) != 0) {
    *day = parse_iso_8601 (time.text, value->size);
    memcpy (day->text, time.text, sizeof time.text);
  }
  return (Time){ .is_local = day->is_local, .seconds = day->seconds + seconds };
}

gboolean
odm_value_is_local_time (const OdmValue *value)
{
  return value->kind == ODM_VALUE_LOCAL_TIME || read_text (value).is_local;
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
odm_value_to_time (const OdmValue *value, const OdmZone *zone, double *unix_seconds)
{
  double number;
  if (!odm_value_to_number (value, &number)) {
    Time time =
        value->kind == ODM_VALUE_TIMESTAMP || value->kind == ODM_VALUE_LOCAL_TIME
            ? (Time){ .is_local = value->kind == ODM_VALUE_LOCAL_TIME, .seconds = value->real }
            : read_text (value);
    *unix_seconds = zone && time.is_local ? odm_zone_from_local (zone, time.seconds) : time.seconds;
    return !isnan (time.seconds);
  }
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
