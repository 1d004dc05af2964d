#include "table.h"

#include <math.h>
#include <stdio.h>

#include "batch/logical-type.h"
#include "batch/text.h"
#include "support/zone.h"

#define GAP 2
#define LATEST_DATE 1e12

/* One long value does not push every other row apart. */
#define WIDEST_COLUMN 60

typedef struct {
  int width;
  gboolean is_number;
} Column;

struct CliTable {
  GArray *columns;
  GPtrArray *cells; /* not printed yet */
};

CliTable *
cli_table_new (void)
{
  CliTable *table = g_new (CliTable, 1);
  table->columns = g_array_new (FALSE, FALSE, sizeof (Column));
  table->cells = g_ptr_array_new_with_free_func (g_free);
  return table;
}

void
cli_table_free (CliTable *table)
{
  g_array_unref (table->columns);
  g_ptr_array_unref (table->cells);
  g_free (table);
}

void
cli_table_add_column (CliTable *table, const char *title, gboolean is_number)
{
  Column column = { 0, is_number };
  g_array_append_val (table->columns, column);
  g_ptr_array_add (table->cells, g_utf8_make_valid (title, -1));
}

void
cli_table_add_cell (CliTable *table, const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_ptr_array_add (table->cells, g_strdup_vprintf (format, values));
  va_end (values);
}

void
cli_table_add_value (CliTable *table, const OdmColumn *column, gsize row)
{
  g_ptr_array_add (table->cells, cli_describe_value (column, row));
}

static int
measure (const char *text)
{
  int width = 0;
  for (const char *at = text; *at; at = g_utf8_next_char (at)) {
    gunichar character = g_utf8_get_char (at);
    width += g_unichar_iszerowidth (character) ? 0 : g_unichar_iswide (character) ? 2 : 1;
  }
  return width;
}

static Column *
column_of (const CliTable *table, guint cell)
{
  return &g_array_index (table->columns, Column, cell % table->columns->len);
}

void
cli_table_print (CliTable *table)
{
  for (guint i = 0; i < table->cells->len; i++) {
    int width = measure (table->cells->pdata[i]);
    column_of (table, i)->width = CLAMP (width, column_of (table, i)->width, WIDEST_COLUMN);
  }
  g_autoptr (GString) line = g_string_new (NULL);
  for (guint i = 0; i < table->cells->len; i++) {
    const char *cell = table->cells->pdata[i];
    const Column *column = column_of (table, i);
    int room = MAX (column->width - measure (cell), 0), before = column->is_number ? room : 0;
    g_string_append_printf (line, "%*s%s%*s", before, "", cell, room - before + GAP, "");
    if ((i + 1) % table->columns->len == 0) {
      printf ("%s\n", g_strchomp (line->str));
      g_string_truncate (line, 0);
    }
  }
  g_ptr_array_set_size (table->cells, 0);
}

/* ---- Values ---- */

/* An id comes from a file, and must not be able to steer the terminal. */
static char *
spell_out_controls (const char *text, gsize size)
{
  GString *safe = g_string_new (NULL);
  for (const char *at = text; at < text + size; at = g_utf8_next_char (at)) {
    gunichar character = g_utf8_get_char (at);
    if (g_unichar_iscntrl (character))
      g_string_append_printf (safe, "\\x%02x", character);
    else
      g_string_append_unichar (safe, character);
  }
  return g_string_free (safe, FALSE);
}

static gboolean
is_degrees (const OdmColumn *column)
{
  return g_str_has_suffix (column->name, "_lat") || g_str_has_suffix (column->name, "_lon");
}

/* The rest are seconds or lengths. */
static gboolean
is_logarithm (const OdmColumn *column)
{
  return g_str_has_suffix (column->name, "eta_z") || g_str_has_suffix (column->name, "spread");
}

char *
cli_describe_value (const OdmColumn *column, gsize row)
{
  if (!(column = odm_column_find_holder (column, row)))
    return g_strdup ("-");
  if (column->type == ODM_TYPE_FLOAT64 && !column->format && !is_degrees (column))
    return g_strdup_printf ("%.*f", is_logarithm (column) ? 3 : 1,
                            odm_column_get_float64s (column)[row]);
  g_auto (OdmBytes) bytes = { 0 };
  OdmSpan text;
  if (odm_column_find_text (column, row, &text))
    odm_print_text (&bytes, text, odm_print_char);
  else
    odm_print_bare (&bytes, column, row);
  return bytes.data ? spell_out_controls ((const char *) bytes.data, bytes.size) : g_strdup ("");
}

char *
cli_describe_time (double seconds, guint kinds)
{
  g_autoptr (GDateTime) time = fabs (seconds) < LATEST_DATE
                                   ? g_date_time_new_from_unix_utc ((gint64) floor (seconds))
                                   : NULL;
  return time ? g_date_time_format (time, kinds == ODM_CLOCK_TIMES ? "%F %T" : "%F %T UTC")
              : g_strdup_printf ("%g", seconds);
}
