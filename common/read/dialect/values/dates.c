#include "read/dialect/values/dates.h"

#include <math.h>

#define DAY 86400
#define LONGEST_TIME 64
#define DAYS_BEFORE_1970 719468 /* from 1 March of the year 0 */
#define FIRST_SHORT_YEAR 69     /* as in POSIX */

static const OdmWrittenTime no_time = { NAN, FALSE };

/* A number, or a month's name, which has no digits. */
typedef struct {
  int number, n_digits;
} Part;

static inline Part
take_digits (OdmText *text, int most)
{
  Part part = { 0, 0 };
  for (; part.n_digits < most && text->at < text->end && odm_is_digit (*text->at); part.n_digits++)
    part.number = 10 * part.number + *text->at++ - '0';
  return part;
}

/* The place, from 1, of the name whose first three letters come next; or 0. */
static int
take_name (OdmText *text, const char *names)
{
  for (const char *name = names; *name && odm_text_size (*text) >= 3; name += 3) {
    if (g_ascii_strncasecmp (text->at, name, 3) != 0)
      continue;
    while (text->at < text->end && g_ascii_isalpha (*text->at))
      text->at++;
    return (int) (name - names) / 3 + 1;
  }
  return 0;
}

/* ---- Dates ---- */

static inline gboolean
take_parts (OdmText *text, Part parts[3])
{
  if (text->at < text->end && !odm_is_digit (*text->at)
      && take_name (text, "montuewedthufrisatsun")) {
    odm_take_char (text, ',');
    odm_take_char (text, ' ');
  }
  gboolean has_space = FALSE, has_name = FALSE;
  for (int i = 0; i < 3; i++) {
    if (i > 0 && !odm_take_char (text, '-') && !odm_take_char (text, '/')) {
      gboolean has_point = odm_take_char (text, '.');
      odm_take_char (text, ',');
      if (!odm_take_char (text, ' ') && !has_point)
        return FALSE;
      has_space |= !has_point;
    }
    if ((parts[i] = take_digits (text, 4)).n_digits > 0)
      continue;
    if (has_name || i == 2
        || !(parts[i].number = take_name (text, "janfebmaraprmayjunjulaugsepoctnovdec")))
      return FALSE;
    has_name = TRUE;
  }
  return has_name || !has_space;
}

static inline gboolean
is_short (Part part)
{
  return part.n_digits == 1 || part.n_digits == 2;
}

/* With a year of two digits, 19/01/24 could also start with the year. */
static OdmDateOrder
find_order (const Part parts[3])
{
  return parts[1].number > 12                             ? ODM_MONTH_FIRST
         : parts[0].number > 12 && parts[2].n_digits == 4 ? ODM_DAY_FIRST
                                                          : ODM_DATE_ORDER_AUTO;
}

inline double
odm_find_midnight (int year, int month, int day)
{
  if (year < 1 || month < 1 || month > 12 || day < 1
      || (day > 28 && day > g_date_get_days_in_month ((GDateMonth) month, (GDateYear) year)))
    return NAN;
  /* A year that starts in March has its leap day last. */
  guint years = (guint) year - (month < 3), months = (guint) (month < 3 ? month + 9 : month - 3);
  int days = (int) (365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5)
             + day - 1;
  return (double) (days - DAYS_BEFORE_1970) * DAY;
}

static inline double
read_date (const Part parts[3], OdmDateOrder order)
{
  if (parts[0].n_digits == 4)
    return parts[1].n_digits <= 2 && is_short (parts[2])
               ? odm_find_midnight (parts[0].number, parts[1].number, parts[2].number)
               : NAN;
  if (parts[0].n_digits > 2 || parts[1].n_digits > 2 || parts[2].n_digits % 2 != 0)
    return NAN;
  int year = parts[2].number;
  if (parts[0].n_digits == 0 || parts[1].n_digits == 0)
    order = parts[0].n_digits == 0 ? ODM_MONTH_FIRST : ODM_DAY_FIRST;
  else if (!order && !(order = find_order (parts))
           && (parts[0].number != parts[1].number || parts[2].n_digits == 2))
    return NAN;
  if (parts[2].n_digits == 2)
    year += year < FIRST_SHORT_YEAR ? 2000 : 1900;
  gboolean is_day_first = order == ODM_DAY_FIRST;
  return odm_find_midnight (year, parts[is_day_first].number, parts[!is_day_first].number);
}

gboolean
odm_text_needs_order (OdmText text, OdmDateOrder *shown)
{
  Part parts[3];
  if (!take_parts (&text, parts) || !is_short (parts[0]) || !is_short (parts[1])
      || (parts[0].number == parts[1].number && parts[2].n_digits == 4))
    return FALSE;
  *shown = find_order (parts);
  return !isnan (read_date (parts, *shown ? *shown : ODM_DAY_FIRST));
}

/* ---- Clocks ---- */

/* To the microsecond. */
static inline double
take_fraction (OdmText *text)
{
  if (!odm_take_char (text, '.') && !odm_take_char (text, ','))
    return 0;
  Part part = take_digits (text, 6);
  while (take_digits (text, 1).n_digits > 0)
    continue;
  for (int i = part.n_digits; i < 6; i++)
    part.number *= 10;
  return part.n_digits > 0 ? part.number / 1e6 : NAN;
}

/* Returns the hour of the day, or -1. */
static inline int
take_half_of_day (OdmText *text, int hour)
{
  OdmText rest = *text;
  if (rest.at == rest.end)
    return hour;
  /* Newer locales print a narrow space. */
  rest.at += odm_text_starts_with (rest, "\u202f") ? strlen ("\u202f") : *rest.at == ' ';
  gboolean is_late = odm_take_char (&rest, 'P') || odm_take_char (&rest, 'p');
  if (!is_late && !odm_take_char (&rest, 'A') && !odm_take_char (&rest, 'a'))
    return hour;
  odm_take_char (&rest, '.');
  if (!odm_take_char (&rest, 'M') && !odm_take_char (&rest, 'm'))
    return -1;
  odm_take_char (&rest, '.');
  *text = rest;
  return hour < 1 || hour > 12 ? -1 : hour % 12 + (is_late ? 12 : 0);
}

/* Returns its whole seconds, or NaN. A leap second is the one before it. */
static inline double
take_clock (OdmText *text, int n_hours, double *fraction)
{
  Part hour = take_digits (text, 2), minute, second = { 0, 2 };
  if (hour.n_digits == 0 || !odm_take_char (text, ':')
      || (minute = take_digits (text, 2)).n_digits < 2)
    return NAN;
  if (odm_take_char (text, ':')) {
    second = take_digits (text, 2);
    *fraction = take_fraction (text);
  }
  hour.number = take_half_of_day (text, hour.number);
  return hour.number < 0 || hour.number >= n_hours || minute.number > 59 || second.n_digits < 2
                 || second.number > 60
             ? NAN
             : (double) (3600 * hour.number + 60 * minute.number + MIN (second.number, 59));
}

static gboolean
take_utc (OdmText *text)
{
  odm_take_char (text, ' ');
  return odm_take_char (text, 'Z') || odm_take_char (text, 'z') || take_name (text, "utcgmt");
}

/* Ends a time with all that is left of its text: nothing, or like Z, -0700 or GMT+01:00. */
static inline OdmWrittenTime
finish (OdmText text, double seconds, double fraction)
{
  if (text.at == text.end)
    return (OdmWrittenTime){ seconds + fraction, TRUE };
  gboolean has_zone = take_utc (&text);
  int sign = odm_take_char (&text, '-') ? -1 : odm_take_char (&text, '+');
  if (sign != 0) {
    Part hours = take_digits (&text, 2);
    gboolean has_colon = odm_take_char (&text, ':');
    Part minutes = take_digits (&text, 2);
    has_zone = hours.n_digits == 2 && hours.number <= 24 && minutes.number < 60
               && (minutes.n_digits == 2 || (minutes.n_digits == 0 && !has_colon));
    seconds -= sign * (3600 * hours.number + 60 * minutes.number);
    take_utc (&text);
  }
  return has_zone && text.at == text.end ? (OdmWrittenTime){ seconds + fraction, FALSE } : no_time;
}

OdmWrittenTime
odm_text_to_clock (OdmText text)
{
  double fraction = 0, seconds = take_clock (&text, 48, &fraction);
  return isnan (seconds) ? no_time : finish (text, seconds, fraction);
}

/* ---- Both ---- */

/* Its rarer forms, such as week dates and those without marks. */
static OdmWrittenTime
read_iso_8601 (OdmText whole)
{
  gsize size = odm_text_size (whole);
  if (size < strlen ("2020214T100000") || size > LONGEST_TIME || odm_text_find (whole, '\0'))
    return no_time;
  g_autofree char *text = g_strndup (whole.at, size);
  g_autoptr (GDateTime) zoned = g_date_time_new_from_iso8601 (text, NULL);
  g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
  g_autoptr (GDateTime) time = g_date_time_new_from_iso8601 (text, utc);
  return time ? (OdmWrittenTime){ (double) g_date_time_to_unix (time)
                                      + g_date_time_get_microsecond (time) / 1e6,
                                  !zoned }
              : no_time;
}

/* GLib would take a microsecond for each, and knows no other spellings. */
OdmWrittenTime
odm_text_to_time (OdmText text, OdmDateOrder order)
{
  OdmText rest = text;
  Part parts[3];
  if (!take_parts (&rest, parts))
    return read_iso_8601 (text);
  double seconds = read_date (parts, order), fraction = 0;
  OdmText clock = rest;
  odm_take_char (&clock, ',');
  gboolean is_parted = odm_take_char (&clock, 'T') || odm_take_char (&clock, 't');
  while (odm_take_char (&clock, ' '))
    is_parted = TRUE;
  if (is_parted && clock.at < clock.end && odm_is_digit (*clock.at)) {
    seconds += take_clock (&clock, 24, &fraction);
    rest = clock;
  }
  OdmWrittenTime time = finish (rest, seconds, fraction);
  return isnan (time.seconds) ? read_iso_8601 (text) : time;
}
