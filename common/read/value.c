#include "read/value.h"

#include <math.h>
#include <xxhash.h>

#include "read/dialect/values/text.h"

#define LONGEST_QUOTE 40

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
  *id = (OdmId){ .form = ODM_ID_SIGNED, .key = (gint64) real };
  return TRUE;
}

gboolean
odm_value_to_id (const OdmValue *value, OdmId *id)
{
  switch (value->kind) {
    case ODM_VALUE_SIGNED:
      *id = (OdmId){ .form = ODM_ID_SIGNED, .key = value->integer };
      return TRUE;
    case ODM_VALUE_UNSIGNED:
      *id = (OdmId){ .form = ODM_ID_UNSIGNED, .key = value->integer };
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

void
odm_print_uuid (char text[ODM_UUID_TEXT_SIZE], const char bytes[ODM_UUID_SIZE])
{
  for (gsize i = 0; i < ODM_UUID_SIZE; i++) {
    if (i == 4 || i == 6 || i == 8 || i == 10)
      *text++ = '-';
    *text++ = "0123456789abcdef"[(guint8) bytes[i] >> 4];
    *text++ = "0123456789abcdef"[(guint8) bytes[i] & 15];
  }
}

/* Its variant bits make a byte of every standard UUID 0x80 or more. */
static gboolean
could_be_binary_uuid (const OdmValue *value)
{
  gboolean is_binary = FALSE;
  for (gsize i = 0;
       value->kind == ODM_VALUE_STRING && value->size == ODM_UUID_SIZE && i < ODM_UUID_SIZE; i++)
    is_binary |= !g_ascii_isprint (value->text[i]);
  return is_binary;
}

gboolean
odm_value_to_record_id (const OdmValue *value, OdmId *id)
{
  if (!could_be_binary_uuid (value))
    return odm_value_to_id (value, id);
  char text[ODM_UUID_TEXT_SIZE];
  odm_print_uuid (text, value->text);
  *id = (OdmId){ .form = ODM_ID_STRING,
                 .key = (gint64) XXH3_64bits (text, sizeof text),
                 .text = value->text,
                 .text_size = value->size };
  return TRUE;
}

gboolean
odm_rarer_value_to_number (const OdmValue *value, double *number)
{
  OdmValue parsed;
  if (value->kind == ODM_VALUE_UNSIGNED) {
    *number = (double) (guint64) value->integer;
    return TRUE;
  }
  return value->kind == ODM_VALUE_STRING && odm_text_parse_number (odm_text_of (value), &parsed)
         && odm_value_to_number (&parsed, number);
}

gboolean
odm_value_to_flag (const OdmValue *value, double *number)
{
  gboolean is_true = value->kind == ODM_VALUE_BOOLEAN && value->real != 0;
  if (value->kind != ODM_VALUE_BOOLEAN
      && (value->kind != ODM_VALUE_STRING
          || !odm_text_parse_boolean (odm_text_of (value), &is_true)))
    return odm_value_to_number (value, number);
  *number = is_true;
  return TRUE;
}

static char *
describe_string (const OdmValue *value)
{
  if (value->size > 0 && *value->text <= 1 && memchr (value->text, '\0', value->size))
    return g_strdup ("binary data");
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
    [ODM_VALUE_LOCAL_TIME] = "a timestamp",
    [ODM_VALUE_BOOLEAN] = "a boolean",
    [ODM_VALUE_LIST] = "a list",
    [ODM_VALUE_MAP] = "a map",
    [ODM_VALUE_EXTENSION] = "an extension value",
    [ODM_VALUE_NUMPY_ARRAY] = "a NumPy array",
    [ODM_VALUE_DURATION] = "a duration",
    [ODM_VALUE_TIME_OF_DAY] = "a time of day",
    [ODM_VALUE_POINT] = "a point",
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
