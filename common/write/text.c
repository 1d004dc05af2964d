#include "write/text.h"

#include <math.h>

#include "write/digits.h"

static const char hex_digits[] = "0123456789abcdef";

gboolean
odm_column_find_text (const OdmColumn *column, gsize row, OdmSpan *text)
{
  if (column->type == ODM_TYPE_STRING) {
    text->data = odm_column_get_string (column, row, &text->size);
    return TRUE;
  }
  if (column->type != ODM_TYPE_ID)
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

static void
add_unsigned (OdmBytes *bytes, guint64 number)
{
  char digits[20], *end = digits + sizeof digits, *first = end;
  do
    *--first = (char) ('0' + number % 10);
  while ((number /= 10) > 0);
  odm_bytes_append (bytes, first, (gsize) (end - first));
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
add_float (OdmBytes *bytes, double number)
{
  if (!isfinite (number)) {
    odm_print_word (bytes, "null");
    return;
  }
  char *text = odm_bytes_reserve (bytes, ODM_LONGEST_DIGITS);
  gsize size = (gsize) (odm_print_digits (text, number) - text);
  bytes->size += size;
  if (!memchr (text, '.', size) && !memchr (text, 'e', size))
    odm_print_word (bytes, ".0");
}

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
         || (column->type == ODM_TYPE_ID
             && odm_column_get_id (column, row).form == ODM_ID_UNSIGNED);
}

void
odm_print_json (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  OdmSpan text;
  if (!odm_has_value (column, row))
    odm_print_word (bytes, "null");
  else if (odm_column_find_text (column, row, &text))
    add_string (bytes, text);
  else if (column->type == ODM_TYPE_FLOAT64)
    add_float (bytes, ((const double *) column->values)[row]);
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
