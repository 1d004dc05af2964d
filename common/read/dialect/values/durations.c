#include "read/dialect/values/durations.h"

#include <math.h>

#include "read/dialect/values/text.h"

#define DAY 86400

/* A number and the unit after it. Leaves the text alone if they are not next. */
static gboolean
take_part (OdmText *text, const char *unit, double length, double *seconds)
{
  OdmText digits = { text->at, text->at };
  while (digits.end < text->end && (odm_is_digit (*digits.end) || *digits.end == '.'))
    digits.end++;
  OdmValue value;
  double number;
  if (!odm_text_starts_with ((OdmText){ digits.end, text->end }, unit)
      || !odm_text_parse_number (digits, &value) || !odm_value_to_number (&value, &number))
    return FALSE;
  text->at = digits.end + strlen (unit);
  *seconds += number * length;
  return TRUE;
}

static gboolean
take_word (OdmText *text, const char *word)
{
  gboolean is_there = odm_text_starts_with (*text, word);
  text->at += is_there ? strlen (word) : 0;
  return is_there;
}

/* ISO 8601, after its P. Months and years have no one length. */
static gboolean
take_designators (OdmText *text, double *seconds)
{
  gboolean has_part = take_part (text, "D", DAY, seconds);
  if (take_word (text, "T")) {
    has_part |= take_part (text, "H", 3600, seconds);
    has_part |= take_part (text, "M", 60, seconds);
    has_part |= take_part (text, "S", 1, seconds);
  }
  return has_part;
}

/* As pandas, Python and SQL print one. 10:00 could be hours or minutes, and is none. */
static gboolean
take_clock (OdmText *text, double sign, double *seconds)
{
  if (take_part (text, " day", sign * DAY, seconds)) {
    take_word (text, "s");
    take_word (text, ",");
    if (!take_word (text, " "))
      return TRUE;
    take_word (text, "+");
    sign = take_word (text, "-") ? -1 : 1;
  }
  return take_part (text, ":", sign * 3600, seconds) && take_part (text, ":", sign * 60, seconds)
         && take_part (text, "", sign, seconds);
}

/* Like 1h 23m 5s, or 0h 23min. 5sec. A lone 23m could be metres. */
static gboolean
take_letters (OdmText *text, double *seconds)
{
  static const struct {
    const char *letter, *rest;
    double length;
  } units[] = { { "h", "r", 3600 }, { "m", "in", 60 }, { "s", "ec", 1 } };
  guint n_parts = 0;
  for (gsize i = 0; i < G_N_ELEMENTS (units); i++) {
    if (!take_part (text, units[i].letter, units[i].length, seconds))
      continue;
    n_parts += take_word (text, units[i].rest) || i != 1 ? 2 : 1;
    take_word (text, ".");
    take_word (text, " ");
  }
  return n_parts > 1;
}

gboolean
odm_value_to_duration (const OdmValue *value, double *seconds)
{
  *seconds = value->real;
  if (value->kind != ODM_VALUE_STRING)
    return value->kind == ODM_VALUE_DURATION;
  OdmText text = odm_text_of (value);
  *seconds = 0;
  return (take_word (&text, "P") ? take_designators (&text, seconds)
          : odm_text_find (text, ':') == NULL && odm_text_find (text, 'd') == NULL
              ? take_letters (&text, seconds)
              : take_clock (&text, take_word (&text, "-") ? -1 : 1, seconds))
         && text.at == text.end && isfinite (*seconds);
}
