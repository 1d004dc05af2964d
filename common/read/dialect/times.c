#include "read/dialect/times.h"

#include <math.h>
#include <string.h>

#include "read/dialect/text.h"

#define LONGEST_TIME 64
#define REMEMBERED_DAYS 64
#define JULIAN_DAY_OF_1970 719163

/* A time as it was written, and what it means. Its seconds are NaN if it is no time. */
typedef struct {
  char text[sizeof "2020-08-01T00:00:00+00:00"];
  gboolean is_local;
  double seconds;
} Time;

/* The ways that leave no doubt about the month: its name, or the year first. */
static const char time_pattern[] =
    "(?Jix)^(?: (?<year>\\d{4}) [-/.] (?<month>\\d\\d?) [-/.] (?<day>\\d\\d?)"
    "  | (?:[a-z]{3},?\\ )? (?<day>\\d\\d?) [-\\ ] (?<month>[a-z]{3})[a-z]* [-\\ ] (?<year>\\d{4})"
    "  | (?<month>[a-z]{3})[a-z]* \\  (?<day>\\d\\d?) ,?\\  (?<year>\\d{4}) )"
    "(?: (?:t|,?\\ ) (?<hour>\\d\\d?) : (?<minute>\\d\\d) (?: : (?<second>\\d\\d(?:[.,]\\d+)?) )?"
    "    (?: \\ ? (?<half>[ap])m )? (?: \\ ? (?<offset>[-+]\\d\\d(?::?\\d\\d)?) )? )?"
    "(?<utc> \\ ?z | \\ utc | \\ gmt )?$";

static const char months[][4] = { "jan", "feb", "mar", "apr", "may", "jun",
                                  "jul", "aug", "sep", "oct", "nov", "dec" };

/* 0 if it is absent. */
static int
fetch_number (const GMatchInfo *match, const char *name)
{
  g_autofree char *text = g_match_info_fetch_named (match, name);
  for (guint i = 0; text && i < G_N_ELEMENTS (months); i++)
    if (g_ascii_strcasecmp (text, months[i]) == 0)
      return (int) i + 1;
  return text ? (int) g_ascii_strtoll (text, NULL, 10) : 0;
}

/* NULL if it is not in one of those ways. */
static char *
rewrite_as_iso_8601 (const char *text)
{
  static GRegex *regex;
  if (g_once_init_enter (&regex))
    g_once_init_leave (&regex, g_regex_new (time_pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
  g_autoptr (GMatchInfo) match = NULL;
  if (!g_regex_match (regex, text, 0, &match))
    return NULL;
  g_autofree char *second = g_match_info_fetch_named (match, "second"),
                  *half = g_match_info_fetch_named (match, "half"),
                  *offset = g_match_info_fetch_named (match, "offset"),
                  *utc = g_match_info_fetch_named (match, "utc");
  int hour = fetch_number (match, "hour");
  if (half && *half && (hour < 1 || hour > 12))
    return NULL;
  if (half && *half)
    hour = hour % 12 + (g_ascii_tolower (*half) == 'p' ? 12 : 0);
  return g_strdup_printf ("%04d-%02d-%02dT%02d:%02d:%s%s", fetch_number (match, "year"),
                          fetch_number (match, "month"), fetch_number (match, "day"), hour,
                          fetch_number (match, "minute"), second && *second ? second : "00",
                          offset && *offset ? offset
                          : utc && *utc     ? "Z"
                                            : "");
}

static Time
parse_iso_8601 (const char *text)
{
  g_autoptr (GDateTime) time = text ? g_date_time_new_from_iso8601 (text, NULL) : NULL;
  Time result = { .is_local = !time, .seconds = NAN };
  if (text && !time) {
    g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
    time = g_date_time_new_from_iso8601 (text, utc);
  }
  if (time)
    result.seconds = (double) g_date_time_to_unix (time) + g_date_time_get_microsecond (time) / 1e6;
  return result;
}

static Time
parse_time (const char *start, gsize size)
{
  g_autofree char *text = g_strndup (size > 0 ? start : "", size);
  if (strlen (text) != size || !g_str_is_ascii (text))
    return (Time){ .seconds = NAN };
  Time time = parse_iso_8601 (text);
  g_autofree char *rewritten = isnan (time.seconds) ? rewrite_as_iso_8601 (text) : NULL;
  return rewritten ? parse_iso_8601 (rewritten) : time;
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
    return parse_time (value->text, value->size);
  Time *day =
      &days[(guint) (31 * time.text[6] + 10 * time.text[8] + time.text[9]) % REMEMBERED_DAYS];
  if (memcmp (day->text, time.text, sizeof time.text) != 0) {
    *day = parse_time (time.text, value->size);
    memcpy (day->text, time.text, sizeof time.text);
  }
  if (isnan (day->seconds)) /* as with AM and PM */
    return parse_time (value->text, value->size);
  return (Time){ .is_local = day->is_local, .seconds = day->seconds + seconds };
}

/* NaN unless the digits are a date, like 20200801. */
static double
find_midnight (gint64 digits)
{
  GDateDay day = (GDateDay) (digits % 100);
  GDateMonth month = (GDateMonth) (digits / 100 % 100);
  if (digits < 19700101 || digits >= 22000101 || month > G_DATE_DECEMBER
      || !g_date_valid_dmy (day, month, (GDateYear) (digits / 10000)))
    return NAN;
  GDate date;
  g_date_clear (&date, 1);
  g_date_set_dmy (&date, day, month, (GDateYear) (digits / 10000));
  return ((double) g_date_get_julian (&date) - JULIAN_DAY_OF_1970) * 86400;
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

static inline Time
read_time (const OdmValue *value)
{
  double number;
  if (!odm_value_to_number (value, &number))
    return value->kind == ODM_VALUE_TIMESTAMP || value->kind == ODM_VALUE_LOCAL_TIME
               ? (Time){ .is_local = value->kind == ODM_VALUE_LOCAL_TIME, .seconds = value->real }
               : read_text (value);
  gint64 units = units_per_second (number);
  double local = read_digits (value, number);
  if (G_UNLIKELY (!isnan (local)))
    return (Time){ .is_local = TRUE, .seconds = local };
  if (value->kind != ODM_VALUE_SIGNED || units == 1)
    return (Time){ .seconds = number / (double) units };
  /* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
  gint64 whole = value->integer / units;
  return (Time){ .seconds = (double) whole + (double) (value->integer % units) / (double) units };
}

gboolean
odm_value_is_local_time (const OdmValue *value)
{
  return read_time (value).is_local;
}

guint
odm_value_to_time (const OdmValue *value, const OdmZone *zone, double *unix_seconds)
{
  Time time = read_time (value);
  *unix_seconds = zone && time.is_local ? odm_zone_from_local (zone, time.seconds) : time.seconds;
  return !(*unix_seconds >= ODM_FIRST_TIME && *unix_seconds < ODM_LAST_TIME + 1) ? 0
         : time.is_local && !zone                                                ? ODM_CLOCK_TIMES
                                                                                 : ODM_INSTANTS;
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
