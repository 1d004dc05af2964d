#include "read/dialect/csv-header.h"

#include "read/dialect/times.h"

#define MOST_TITLE_ROWS 100
#define LONGEST_NAME 256
#define LONGEST_SHOWN_NAME 60
#define DELIMITERS "\t,;"

/* A quote that is still open after so many bytes is part of a title, not of a header. */
#define LONGEST_QUOTED_HEADER 65536

static void
skip_spaces (OdmText *text)
{
  while (text->at < text->end && *text->at == ' ')
    text->at++;
}

static gboolean
take_quoted (OdmText *text, OdmCsvCell *cell)
{
  cell->text.at = ++text->at;
  for (const char *quote; (quote = odm_text_find (*text, '"')); text->at++) {
    text->at = quote + 1;
    if (text->at == text->end || *text->at != '"') {
      cell->text.end = quote;
      skip_spaces (text);
      return TRUE;
    }
    cell->has_doubled_quotes = TRUE;
  }
  return FALSE;
}

OdmCsvCellEnd
odm_csv_take_cell (OdmText *text, char delimiter, OdmCsvCell *cell)
{
  skip_spaces (text);
  *cell = (OdmCsvCell){ .text = { text->at, text->at } };
  if (text->at == text->end || *text->at != '"') {
    while (text->at < text->end && *text->at != delimiter && !odm_ends_line (*text->at))
      text->at++;
    cell->text.end = text->at;
  } else if (!take_quoted (text, cell)) {
    cell->text.end = cell->text.at;
    return ODM_CELL_UNCLOSED;
  }
  cell->text = odm_text_trim (cell->text);
  if (text->at == text->end)
    return ODM_CELL_ENDS_TEXT;
  char next = *text->at++;
  return next == delimiter      ? ODM_CELL_BEFORE_MORE
         : odm_ends_line (next) ? ODM_CELL_ENDS_LINE
                                : ODM_CELL_STRAY_QUOTE;
}

/* ---- The header ---- */

static OdmCsvHeader
start_header (char delimiter)
{
  return (OdmCsvHeader){ .delimiter = delimiter,
                         .style = { .decimal_mark = delimiter == ';' ? ',' : '.' } };
}

static void
add_name (OdmCsvHeader *header, OdmText name, guint32 index, const OdmSchema *schema)
{
  const OdmKey *key = odm_schema_find_key (schema, name.at, odm_text_size (name));
  header->n_cells = odm_text_size (name) > 0 ? index + 1 : header->n_cells;
  for (gsize i = 0; key && i < header->n_columns; i++) {
    if (header->columns[i].key == key->number) {
      if (!header->repeated_key && !key->is_incidental)
        header->repeated_key = key;
      return;
    }
  }
  /* There is always room for the keys that are not loose. */
  if (!key || (key->loose_size > 0 && header->n_columns >= ODM_MOST_COLUMNS / 2))
    return;
  header->columns[header->n_columns].key = key->number;
  header->columns[header->n_columns++].index = index;
}

/* It is left without columns unless they mark a record. */
static void
end_header (OdmCsvHeader *header, const OdmSchema *schema)
{
  guint32 fields = 0;
  for (gsize i = 0; i < header->n_columns; i++)
    fields |= 1U << schema->keys[header->columns[i].key].field;
  if (!odm_schema_is_marked (schema, fields))
    header->n_columns = 0;
}

static GStrv
split_names (OdmText line, char delimiter)
{
  GPtrArray *names = g_ptr_array_new ();
  odm_text_skip_byte_order_mark (&line);
  for (OdmCsvCellEnd end = ODM_CELL_BEFORE_MORE; end == ODM_CELL_BEFORE_MORE;) {
    OdmCsvCell cell;
    end = odm_csv_take_cell (&line, delimiter, &cell);
    g_ptr_array_add (names, g_strdelimit (g_strndup (cell.text.at, odm_text_size (cell.text)),
                                          ODM_CSV_NAME_MARK, ' '));
  }
  g_ptr_array_add (names, NULL);
  return (GStrv) g_ptr_array_free (names, FALSE);
}

/* A header is copied between threads as plain bytes, so it can own nothing. */
static void
note_names (OdmCsvHeader *header, GStrv names)
{
  g_autofree char *joined = g_strjoinv (ODM_CSV_NAME_MARK, names);
  header->names = g_intern_string (joined);
}

static OdmCsvHeader
split_header (OdmText line, char delimiter, const OdmSchema *schema)
{
  OdmCsvHeader header = start_header (delimiter);
  OdmCsvCellEnd end = ODM_CELL_BEFORE_MORE;
  OdmText rest = line;
  odm_text_skip_byte_order_mark (&rest);
  for (guint32 index = 0; end == ODM_CELL_BEFORE_MORE; index++) {
    OdmCsvCell cell;
    end = odm_csv_take_cell (&rest, delimiter, &cell);
    add_name (&header, cell.text, index, schema);
  }
  end_header (&header, schema);
  if (end != ODM_CELL_ENDS_LINE && end != ODM_CELL_ENDS_TEXT)
    header.n_columns = 0;
  if (header.n_columns > 0 && odm_schema_keeps (schema)) {
    g_auto (GStrv) names = split_names (line, delimiter);
    note_names (&header, names);
  }
  return header;
}

/* A table of one column takes tabs, so that commas are left to its lists. */
static gboolean
try_header (OdmText line, const OdmSchema *schema, OdmCsvHeader *header)
{
  gsize most_columns = 0;
  for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
    OdmCsvHeader tried = split_header (line, *delimiter, schema);
    if (tried.n_columns > most_columns) {
      *header = tried;
      most_columns = tried.n_columns;
    }
  }
  return most_columns > 0;
}

/* The cells of a line, by the delimiter that gives the most. */
static GStrv
split_most (OdmText line, char *chosen)
{
  GStrv most = NULL;
  for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
    g_auto (GStrv) names = split_names (line, *delimiter);
    if (!most || g_strv_length (names) > g_strv_length (most)) {
      g_strfreev (most);
      most = g_steal_pointer (&names);
      *chosen = *delimiter;
    }
  }
  return most;
}

static gboolean
is_value (OdmText cell)
{
  return odm_text_size (cell) > LONGEST_NAME
         || (cell.at < cell.end && (odm_is_digit (*cell.at) || strchr ("[{(-", *cell.at)));
}

/* The first of the widest lines is likely the header. */
static gboolean
fail_without_header (const GArray *lines, const OdmSchema *schema, GError **error)
{
  g_auto (GStrv) widest = NULL;
  for (guint i = 0; i < lines->len; i++) {
    g_auto (GStrv) names = split_most (g_array_index (lines, OdmText, i), &(char){ 0 });
    if (!widest || g_strv_length (names) > g_strv_length (widest)) {
      g_strfreev (widest);
      widest = g_steal_pointer (&names);
    }
  }
  guint n_names = widest ? g_strv_length (widest) : 0, n_values = 0;
  for (guint i = 0; i < n_names; i++) {
    n_values += is_value (odm_text_from (widest[i])) ? 1 : 0;
    widest[i][MIN (strlen (widest[i]), LONGEST_SHOWN_NAME)] = '\0';
  }
  if (n_names > 1 && 2 * n_values >= n_names)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "this table has no header row; name its %u columns in order, as in %s",
                     n_names, ODM_ASSIGN ("header", "A,B,C"));
  g_autoptr (GError) cause = NULL;
  odm_schema_check_columns (schema, (const char *const *) widest, &cause);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "this is not JSON or the contest's text (six values, then ;;), and as a table "
                   "with commas, tabs or semicolons, %s",
                   cause ? cause->message : "its header has a stray quote");
}

static gboolean
take_given_header (OdmText first_row, const OdmSchema *schema, OdmCsvHeader *header, GError **error)
{
  if (!odm_schema_check_columns (schema, (const char *const *) schema->header, error)) {
    g_prefix_error (error, "in header, ");
    return FALSE;
  }
  guint n_names = g_strv_length (schema->header);
  char chosen = '\0';
  g_strfreev (split_most (first_row, &chosen));
  for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
    g_auto (GStrv) cells = split_names (first_row, *delimiter);
    if (g_strv_length (cells) == n_names) {
      chosen = *delimiter;
      break;
    }
  }
  *header = start_header (chosen);
  for (guint32 index = 0; index < n_names; index++)
    add_name (header, odm_text_from (schema->header[index]), index, schema);
  end_header (header, schema);
  if (odm_schema_keeps (schema))
    note_names (header, schema->header);
  return !header->repeated_key || odm_fail_repeated_name (header->repeated_key->name, error);
}

/* Goes on past line ends inside quoted cells, whatever the delimiter turns out to be. */
static const char *
find_row_end (OdmText text)
{
  gboolean is_quoted = FALSE, may_open = TRUE;
  odm_text_skip_byte_order_mark (&text);
  text.end = text.at + MIN (odm_text_size (text), LONGEST_QUOTED_HEADER);
  for (; text.at < text.end && (is_quoted || !odm_ends_line (*text.at)); text.at++) {
    if (*text.at == '"' && (is_quoted || may_open))
      is_quoted = !is_quoted;
    else if (!is_quoted && *text.at != ' ')
      may_open = strchr (DELIMITERS, *text.at) != NULL;
  }
  return text.at;
}

gboolean
odm_csv_find_header (OdmCursor *cursor, OdmCsvHeader *header, GError **error)
{
  const OdmSchema *schema = cursor->rows->records.schema;
  OdmText text = odm_cursor_get_text (cursor);
  g_autoptr (GArray) titles = g_array_new (FALSE, FALSE, sizeof (OdmText));
  for (int n_titles = 0; n_titles <= MOST_TITLE_ROWS; n_titles++) {
    OdmText rest = odm_text_skip_blanks (text), line = { rest.at, rest.at };
    /* Tabs before the first name are cells. */
    while (line.at > text.at && (line.at[-1] == '\t' || line.at[-1] == ' '))
      line.at--;
    while (line.end < text.end && !odm_ends_line (*line.end))
      line.end++;
    OdmText row = { line.at, find_row_end ((OdmText){ line.at, text.end }) };
    if (MAX (line.end, row.end) == text.end && !cursor->is_last)
      return TRUE;
    if (row.end > line.end && try_header (row, schema, header))
      line = row;
    if ((rest.at == text.end && n_titles == 0) || try_header (line, schema, header)) {
      cursor->at = (const guint8 *) line.end;
      return !header->repeated_key || odm_fail_repeated_name (header->repeated_key->name, error);
    }
    if (schema->header)
      return take_given_header (row, schema, header, error);
    g_array_append_val (titles,
                        ((OdmText){ line.at, MIN (line.end, line.at + LONGEST_QUOTED_HEADER) }));
    text.at = line.end;
  }
  return fail_without_header (titles, schema, error);
}

/* Tables that were joined each bring their header, perhaps with other columns in another order.
 * And the title "Links" passes for a header until the real one follows. */
gboolean
odm_csv_take_later_header (OdmCsvHeader *header, OdmText line, const OdmCsvCell *cells,
                           const OdmSchema *schema)
{
  /* This spares nearly every row the cost of being tried. */
  gboolean has_value = FALSE;
  for (gsize i = 0; i < header->n_columns && !has_value; i++)
    has_value = is_value (cells[i].text);
  OdmCsvHeader later;
  if ((header->has_rows && has_value) || !try_header (line, schema, &later)
      || later.n_columns < MIN (header->n_columns, 2))
    return FALSE;
  *header = later;
  return TRUE;
}
