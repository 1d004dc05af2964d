/* CSV output, quoted as RFC 4180 says, and safe to open in a spreadsheet. */
#include <math.h>

#include "batch/logical-type.h"
#include "batch/text.h"
#include "read/dialect/values/text.h"
#include "write/encoder.h"

static gboolean
is_among (char c, const char *set)
{
  return c && strchr (set, c);
}

/* A minus before nothing but digits is a number, and harmless. */
static gboolean
could_be_formula (const char *text, gsize size)
{
  gsize start = 0, end = 1;
  while (start < size && text[start] == ' ')
    start++;
  while (end < size && g_ascii_isdigit (text[end]))
    end++;
  gboolean is_negative_number = size > 1 && text[0] == '-' && end == size;
  return start < size && is_among (text[start], "=+-@\t\r\n") && !is_negative_number;
}

/* Some locales split at semicolons and tabs, and some readers drop the space around a cell. */
static gboolean
needs_quotes (const char *text, gsize size)
{
  for (gsize i = 0; i < size; i++)
    if (is_among (text[i], "\",;\t\r\n "))
      return TRUE;
  return size == 0;
}

static void
add_cell_char (OdmBytes *bytes, char c)
{
  if (c == '"')
    odm_print_char (bytes, c);
  odm_print_char (bytes, c);
}

/* The text that was kept from a table may well be a number, such as a longitude. */
static gboolean
is_kept_number (const OdmColumn *column, OdmSpan text)
{
  const char *start = text.data;
  return column && column->format
         && odm_text_parse_number ((OdmText){ start, start + text.size }, &(OdmValue){ 0 });
}

/* The column is NULL unless the text is one of its values. */
static void
add_text (OdmBytes *bytes, OdmSpan text, const OdmColumn *column)
{
  const char *quote = needs_quotes (text.data, text.size) ? "\"" : "";
  odm_print_word (bytes, quote);
  if (could_be_formula (text.data, text.size) && !is_kept_number (column, text))
    odm_print_char (bytes, '\'');
  odm_print_text (bytes, text, add_cell_char);
  odm_print_word (bytes, quote);
}

static gboolean
is_missing (const OdmColumn *column, gsize row)
{
  return !column
         || (column->type == ODM_TYPE_FLOAT64
             && !isfinite (((const double *) column->values)[row]));
}

static void
add_cell (OdmBytes *bytes, const OdmColumn *column, gsize row, OdmBytes *scratch)
{
  OdmSpan text;
  if (odm_column_find_text (column, row, &text)) {
    add_text (bytes, text, column);
  } else if (column->type == ODM_TYPE_LIST || column->type == ODM_TYPE_STRUCT) {
    scratch->size = 0;
    odm_print_json (scratch, column, row);
    add_text (bytes, (OdmSpan){ scratch->data, scratch->size }, NULL);
  } else {
    odm_print_bare (bytes, column, row);
  }
}

static void
add_header (OdmBytes *bytes, const OdmTable *table)
{
  for (gsize i = 0; i < table->n_columns && table->has_keys; i++) {
    const char *name = table->columns[i]->name;
    add_text (bytes, (OdmSpan){ name, strlen (name) }, NULL);
    odm_print_char (bytes, i + 1 < table->n_columns ? ',' : '\n');
  }
}

static void
add_rows (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count)
{
  g_auto (OdmBytes) scratch = { 0 };
  for (gsize row = first; row < first + count; row++) {
    for (gsize i = 0; i < table->n_columns; i++) {
      const OdmColumn *holder = odm_column_find_holder (table->columns[i], row);
      if (!is_missing (holder, row))
        add_cell (bytes, holder, row, &scratch);
      else if (table->n_columns == 1)
        odm_print_word (bytes, "\"\""); /* readers skip a blank line */
      odm_print_char (bytes, i + 1 < table->n_columns ? ',' : '\n');
    }
  }
}

const OdmEncoder odm_encoder_csv = { .media_type = "text/csv",
                                     .add_header = add_header,
                                     .add_rows = add_rows };
