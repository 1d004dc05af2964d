#include "read/value.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "read/dialect/text.h"

#define LONGEST_TIME 64
#define LONGEST_QUOTE 40

static OdmId
integer_id (gint64 key, OdmIdForm form)
{
  return (OdmId){ .form = form, .key = key };
}

/* An optional minus, then digits, within 64 bits. */
static gboolean
parse_integer (const char *text, gsize size, gint64 *key)
{
  gboolean is_negative = size > 0 && text[0] == '-';
  guint64 magnitude = 0;
  for (gsize i = is_negative ? 1 : 0; i < size; i++)
    if (!g_ascii_isdigit (text[i]) || !g_uint64_checked_mul (&magnitude, magnitude, 10)
        || !g_uint64_checked_add (&magnitude, magnitude, (guint64) (text[i] - '0')))
      return FALSE;
  *key = (gint64) (is_negative ? 0 - magnitude : magnitude);
  return is_negative ? size > 1 && magnitude <= (guint64) G_MAXINT64 + 1 : size > 0;
}

/* From `limit` on, neighbouring ids round to the same float. */
static gboolean
float_to_id (double real, double limit, OdmId *id)
{
  if (!(fabs (real) < limit) || real != (double) (gint64) real)
    return FALSE;
  *id = integer_id ((gint64) real, ODM_ID_SIGNED);
  return TRUE;
}

gboolean
odm_value_to_id (const OdmValue *value, OdmId *id)
{
  switch (value->kind) {
    case ODM_VALUE_SIGNED:
      *id = integer_id (value->integer, ODM_ID_SIGNED);
      return TRUE;
    case ODM_VALUE_UNSIGNED:
      *id = integer_id (value->integer, ODM_ID_UNSIGNED);
      return TRUE;
    case ODM_VALUE_FLOAT32:
      return float_to_id (value->real, 0x1p24, id);
    case ODM_VALUE_FLOAT64:
      return float_to_id (value->real, 0x1p53, id);
    case ODM_VALUE_STRING:
      *id = (OdmId){ .form = ODM_ID_STRING, .text = value->text, .text_size = value->size };
      if (!parse_integer (value->text, value->size, &id->key))
        id->key = (gint64) XXH3_64bits (value->text, value->size);
      return TRUE;
    default:
      return FALSE;
  }
}

static gboolean
parse_decimal (const OdmValue *string, double *number)
{
  OdmValue value;
  return odm_text_parse_number ((OdmText){ string->text, string->text + string->size }, &value)
         && odm_value_to_number (&value, number);
}

gboolean
odm_value_to_number (const OdmValue *value, double *number)
{
  switch (value->kind) {
    case ODM_VALUE_SIGNED:
      *number = (double) value->integer;
      return TRUE;
    case ODM_VALUE_UNSIGNED:
      *number = (double) (guint64) value->integer;
      return TRUE;
    case ODM_VALUE_FLOAT32:
    case ODM_VALUE_FLOAT64:
      *number = value->real;
      return isfinite (*number);
    case ODM_VALUE_STRING:
      return parse_decimal (value, number);
    default:
      return FALSE;
  }
}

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

/* 10^11 seconds is the year 5138, and 10^11 milliseconds is 1973. */
static gint64
units_per_second (double time)
{
  gint64 units = 1;
  while (units < 1000000000 && fabs (time) >= 1e11 * (double) units)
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

static char *
describe_string (const OdmValue *value)
{
  g_autofree char *shown =
      g_utf8_make_valid (value->text, (gssize) MIN (value->size, LONGEST_QUOTE));
  for (char *c = shown; *c; c++)
    if (g_ascii_iscntrl (*c))
      *c = ' ';
  return g_strdup_printf ("the string '%s%s'", shown, value->size > LONGEST_QUOTE ? "..." : "");
}

char *
odm_value_describe (const OdmValue *value)
{
  static const char *const names[] = {
    [ODM_VALUE_NIL] = "nil",
    [ODM_VALUE_TIMESTAMP] = "a timestamp",
    [ODM_VALUE_BOOLEAN] = "a boolean",
    [ODM_VALUE_LIST] = "a list",
    [ODM_VALUE_MAP] = "a map",
    [ODM_VALUE_EXTENSION] = "an extension value",
    [ODM_VALUE_NUMPY_ARRAY] = "a NumPy array",
  };
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  switch (value->kind) {
    case ODM_VALUE_SIGNED:
      return g_strdup_printf ("%" G_GINT64_FORMAT, value->integer);
    case ODM_VALUE_UNSIGNED:
      return g_strdup_printf ("%" G_GUINT64_FORMAT, (guint64) value->integer);
    case ODM_VALUE_FLOAT32:
      return g_strconcat ("the float32 ", g_ascii_formatd (text, sizeof text, "%.8g", value->real),
                          NULL);
    case ODM_VALUE_FLOAT64:
      return g_strdup (g_ascii_formatd (text, sizeof text, "%.15g", value->real));
    case ODM_VALUE_ROUNDED:
      return g_strconcat ("the rounded number ",
                          g_ascii_formatd (text, sizeof text, "%.9g", value->real), NULL);
    case ODM_VALUE_STRING:
      return describe_string (value);
    default:
      return g_strdup (names[value->kind]);
  }
}
