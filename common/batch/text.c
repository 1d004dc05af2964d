#include "batch/text.h"

#include <math.h>

#include "batch/logical-type.h"
#include "support/digits.h"

#define DAY 86400
#define JULIAN_DAY_OF_1970 719163

static const char hex_digits[] = "0123456789abcdef";

gboolean
odm_column_find_text (const OdmColumn *column, gsize row, OdmSpan *text)
{
  if (column->type == ODM_TYPE_STRING) {
    text->data = odm_column_get_string (column, row, &text->size);
    return TRUE;
  }
  if (column->type != ODM_TYPE_ID || column->n_children == 0)
    return FALSE;
  OdmId id = odm_column_get_id (column, row);
  *text = (OdmSpan){ id.text, id.text_size };
  return id.form == ODM_ID_STRING;
}

static void
add_hex (OdmBytes *bytes, guint8 byte)
{
  odm_print_char (bytes, hex_digits[byte >> 4]);
  odm_print_char (bytes, hex_digits[byte & 0xf]);
}

void
odm_print_text (OdmBytes *bytes, OdmSpan text, void (*add_ascii) (OdmBytes *bytes, char c))
{
  const char *at = text.data;
  for (gsize left = text.size; left > 0;) {
    const char *valid_end, *start = at;
    if (!g_utf8_validate_len (at, left, &valid_end) && valid_end == at) {
      add_ascii (bytes, '\\');
      odm_print_char (bytes, 'x');
      add_hex (bytes, (guint8) *at++);
    }
    for (; at < valid_end; at++)
      ((guint8) *at < 0x80 ? add_ascii : odm_print_char) (bytes, *at);
    left -= (gsize) (at - start);
  }
}

static void
add_json_char (OdmBytes *bytes, char c)
{
  if (c < ' ') {
    odm_print_word (bytes, "\\u00");
    add_hex (bytes, (guint8) c);
    return;
  }
  if (c == '"' || c == '\\')
    odm_print_char (bytes, '\\');
  odm_print_char (bytes, c);
}

static void
add_string (OdmBytes *bytes, OdmSpan text)
{
  odm_print_char (bytes, '"');
  odm_print_text (bytes, text, add_json_char);
  odm_print_char (bytes, '"');
}

void
odm_print_json_name (OdmBytes *bytes, const char *name)
{
  add_string (bytes, (OdmSpan){ name, strlen (name) });
  odm_print_char (bytes, ':');
}

/* The eight digits of a number below 10^8, one a byte, the first in the lowest. Each step divides
 * all of its lanes by one multiplication. */
static inline guint64
split_digits (guint32 number)
{
  guint64 fours = number / 10000 | (guint64) (number % 10000) << 32;
  guint64 hundreds = fours * 10486 >> 20 & G_GUINT64_CONSTANT (0x0000007f0000007f);
  guint64 twos = hundreds | (fours - 100 * hundreds) << 16;
  guint64 tens = twos * 103 >> 10 & G_GUINT64_CONSTANT (0x000f000f000f000f);
  return tens | (twos - 10 * tens) << 8;
}

static void
add_unsigned (OdmBytes *bytes, guint64 number)
{
  guint64 higher = number / 100000000, digits = split_digits ((guint32) (number % 100000000));
  if (higher > 0)
    add_unsigned (bytes, higher);
  int n_zeros = higher > 0 ? 0 : __builtin_ctzll (digits | G_GUINT64_CONSTANT (1) << 56) / 8;
  guint64 text = (digits | G_GUINT64_CONSTANT (0x3030303030303030)) >> 8 * n_zeros;
  memcpy (odm_bytes_reserve (bytes, sizeof text), &text, sizeof text);
  bytes->size += (gsize) (8 - n_zeros);
}

static void
add_signed (OdmBytes *bytes, gint64 number)
{
  if (number < 0)
    odm_print_char (bytes, '-');
  add_unsigned (bytes, number < 0 ? 0 - (guint64) number : (guint64) number);
}

/* A whole number keeps its point, so that readers take the whole column for floats. */
static void
add_float (OdmBytes *bytes, double number, gboolean is_float32)
{
  if (!isfinite (number)) {
    odm_print_word (bytes, "null");
    return;
  }
  gboolean is_whole = fabs (number) < 1e15 && number == (double) (gint64) number;
  if (is_whole && number > 0 && !is_float32) {
    add_unsigned (bytes, (guint64) (gint64) number);
    odm_print_word (bytes, ".0");
    return;
  }
  char *text = odm_bytes_reserve (bytes, ODM_LONGEST_DIGITS);
  char *end = is_float32 ? odm_print_float32_digits (text, (float) number)
                         : odm_print_digits (text, number);
  bytes->size += (gsize) (end - text);
  if (is_whole)
    odm_print_word (bytes, ".0");
}

/* ---- Times ---- */

static void
add_padded (OdmBytes *bytes, const char *lead, guint64 number, gsize n_digits)
{
  odm_print_word (bytes, lead);
  char *digits = odm_bytes_extend (bytes, n_digits);
  for (gsize i = n_digits; i-- > 0; number /= 10)
    digits[i] = (char) ('0' + number % 10);
}

static void
add_fraction (OdmBytes *bytes, guint64 ticks, guint64 ticks_a_second)
{
  if (ticks > 0)
    odm_print_char (bytes, '.');
  for (; ticks > 0; ticks %= ticks_a_second)
    odm_print_char (bytes, (char) ('0' + (ticks *= 10) / ticks_a_second));
}

static void
add_duration (OdmBytes *bytes, gint64 ticks, guint64 ticks_a_second)
{
  guint64 size = ticks < 0 ? 0 - (guint64) ticks : (guint64) ticks;
  odm_print_word (bytes, ticks < 0 ? "-" : "");
  add_unsigned (bytes, size / ticks_a_second);
  add_fraction (bytes, size % ticks_a_second, ticks_a_second);
}

/* Outside the years 1 to 9999, it is the number as it was stored. */
static void
add_time (OdmBytes *bytes, gint64 ticks, const char *format)
{
  const OdmLogicalType *type = odm_logical_type_find (format);
  gint64 a_day = MAX (type->ticks * DAY, 1), day = ticks / a_day - (ticks % a_day < 0 ? 1 : 0);
  guint64 rest = (guint64) ticks - (guint64) day * (guint64) a_day;
  GDate date;
  g_date_clear (&date, 1);
  if (day > -JULIAN_DAY_OF_1970 && day < 4 * JULIAN_DAY_OF_1970 + 100000)
    g_date_set_julian (&date, (guint32) (day + JULIAN_DAY_OF_1970));
  if (!g_date_valid (&date) || g_date_get_year (&date) > 9999) {
    add_signed (bytes, ticks);
    return;
  }
  if (type->kind != ODM_LOGICAL_TIME_OF_DAY) {
    add_padded (bytes, "", g_date_get_year (&date), 4);
    add_padded (bytes, "-", g_date_get_month (&date), 2);
    add_padded (bytes, "-", g_date_get_day (&date), 2);
  }
  if (type->kind == ODM_LOGICAL_DATE)
    return;
  guint64 second = rest / (guint64) type->ticks;
  add_padded (bytes, type->kind == ODM_LOGICAL_TIMESTAMP ? "T" : "", second / 3600, 2);
  add_padded (bytes, ":", second / 60 % 60, 2);
  add_padded (bytes, ":", second % 60, 2);
  add_fraction (bytes, rest % (guint64) type->ticks, (guint64) type->ticks);
  if (type->kind == ODM_LOGICAL_TIMESTAMP && odm_format_has_zone (format))
    odm_print_char (bytes, 'Z');
}

static gboolean
is_time (OdmLogicalKind kind)
{
  return kind == ODM_LOGICAL_DATE || kind == ODM_LOGICAL_TIME_OF_DAY
         || kind == ODM_LOGICAL_TIMESTAMP;
}

/* ---- Any value ---- */

static void
add_list (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  gsize first, count;
  const OdmColumn *items = odm_column_get_list (column, row, &first, &count);
  odm_print_char (bytes, '[');
  for (gsize item = first; item < first + count; item++) {
    if (item > first)
      odm_print_char (bytes, ',');
    odm_print_json (bytes, items, item);
  }
  odm_print_char (bytes, ']');
}

static void
add_struct (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  odm_print_char (bytes, '{');
  for (gsize i = 0; i < column->n_children; i++) {
    if (i > 0)
      odm_print_char (bytes, ',');
    odm_print_json_name (bytes, column->children[i].name);
    odm_print_json (bytes, &column->children[i], row);
  }
  odm_print_char (bytes, '}');
}

static gboolean
is_unsigned (const OdmColumn *column, gsize row)
{
  return column->type == ODM_TYPE_UINT64
         || (column->type == ODM_TYPE_ID && odm_get_id (column, row).form == ODM_ID_UNSIGNED);
}

void
odm_print_bare (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  OdmLogicalKind kind = odm_format_get_kind (column->format);
  if (column->type == ODM_TYPE_FLOAT64)
    add_float (bytes, ((const double *) column->values)[row], kind == ODM_LOGICAL_FLOAT32);
  else if (kind == ODM_LOGICAL_BOOLEAN)
    odm_print_word (bytes, ((const guint8 *) column->values)[row] ? "true" : "false");
  else if (kind == ODM_LOGICAL_DURATION)
    add_duration (bytes, ((const gint64 *) column->values)[row],
                  (guint64) odm_logical_type_find (column->format)->ticks);
  else if (is_time (kind))
    add_time (bytes, ((const gint64 *) column->values)[row], column->format);
  else if (column->type == ODM_TYPE_LIST)
    add_list (bytes, column, row);
  else if (column->type == ODM_TYPE_STRUCT)
    add_struct (bytes, column, row);
  else if (column->type == ODM_TYPE_UINT8)
    add_unsigned (bytes, ((const guint8 *) column->values)[row]);
  else if (is_unsigned (column, row))
    add_unsigned (bytes, ((const guint64 *) column->values)[row]);
  else
    add_signed (bytes, ((const gint64 *) column->values)[row]);
}

void
odm_print_json (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  OdmSpan text;
  if (!(column = odm_column_find_holder (column, row))) {
    odm_print_word (bytes, "null");
    return;
  }
  OdmLogicalKind kind = odm_format_get_kind (column->format);
  if (is_time (kind)) {
    odm_print_char (bytes, '"');
    odm_print_bare (bytes, column, row);
    odm_print_char (bytes, '"');
  } else if (!odm_column_find_text (column, row, &text)) {
    odm_print_bare (bytes, column, row);
  } else if (kind == ODM_LOGICAL_DECIMAL) {
    odm_print_text (bytes, text, add_json_char);
  } else {
    add_string (bytes, text);
  }
}
