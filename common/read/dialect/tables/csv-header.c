#include "read/dialect/tables/csv-header.h"

#include "read/dialect/values/times.h"

#define MOST_TITLE_ROWS 100
#define ENOUGH_ROWS 20

/* A quote that is still open after so many bytes is part of a title, not of a header. */
#define LONGEST_QUOTED_HEADER 65536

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

static guint32
find_fields (const OdmCsvHeader *header, const OdmSchema *schema)
{
  guint32 fields = 0;
  for (gsize i = 0; i < header->n_columns; i++)
    fields |= 1U << schema->keys[header->columns[i].key].field;
  return fields;
}

/* It is left without columns unless they mark a record. */
static void
end_header (OdmCsvHeader *header, const OdmSchema *schema)
{
  if (!odm_schema_is_marked (schema, find_fields (header, schema)))
    header->n_columns = 0;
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
    g_auto (GStrv) names = odm_csv_split (line, delimiter);
    note_names (&header, names);
  }
  return header;
}

/* A table of one column takes tabs, so that commas are left to its lists. */
static gboolean
try_header (OdmText line, const char *delimiters, const OdmSchema *schema, OdmCsvHeader *header)
{
  gsize most_columns = 0;
  for (const char *delimiter = delimiters; *delimiter; delimiter++) {
    OdmCsvHeader tried = split_header (line, *delimiter, schema);
    if (tried.n_columns > most_columns) {
      *header = tried;
      most_columns = tried.n_columns;
    }
  }
  return most_columns > 0;
}

/* ---- Finding it ---- */

/* Names may start with a digit too, but none is a number or a time. */
static gboolean
is_row (GStrv cells)
{
  gboolean has_number = FALSE;
  for (char **cell = cells; *cell; cell++)
    has_number |= !odm_text_find (odm_text_from (*cell), ' ')
                      ? odm_csv_is_value (odm_text_from (*cell))
                      : odm_text_could_be_time (odm_text_from (*cell));
  return has_number && g_strv_length (cells) > 1
         && 2 * odm_csv_count_values (cells) >= g_strv_length (cells);
}

/* The first of the widest lines is likely the header. Without one, the last row is below any title.
 */
static gboolean
fail_without_header (const GArray *lines, const OdmCursor *cursor, GError **error)
{
  g_auto (GStrv) widest = g_new0 (char *, 1);
  OdmText rows = odm_cursor_get_text (cursor);
  char widest_delimiter = ',', delimiter;
  guint row_width = 0;
  for (guint i = 0; i < lines->len; i++) {
    OdmText line = g_array_index (lines, OdmText, i), rest = { line.end, rows.end };
    g_auto (GStrv) names = odm_csv_split_most (line, &delimiter);
    if (delimiter == ' ' && !odm_csv_is_spaced_table (line, rest)) {
      g_strfreev (names);
      names = odm_csv_split (line, delimiter = ',');
    }
    row_width = is_row (names) ? g_strv_length (names) : row_width;
    if (g_strv_length (names) > g_strv_length (widest)) {
      g_strfreev (widest);
      widest = g_steal_pointer (&names);
      widest_delimiter = delimiter;
      rows.at = rest.at;
    }
  }
  guint n_names = g_strv_length (widest);
  if (is_row (widest))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "this table has no header row; name its %u columns in order, as in %s",
                     row_width, ODM_ASSIGN ("header", "A,B,C"));
  g_autoptr (GError) cause = NULL;
  odm_csv_check_names ((const char *const *) widest, widest_delimiter, rows, cursor, &cause);
  /* Such lines may well be those of another format. */
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT, "%s%s",
      n_names > 1 && widest_delimiter != ';'
          ? ""
          : "this is not JSON or the contest's text (six values, then ;;), and as a table, ",
      cause ? cause->message : "its header has a stray quote");
}

static gboolean
take_given_header (OdmText first_row, const OdmCursor *cursor, OdmCsvHeader *header, GError **error)
{
  const OdmSchema *schema = cursor->rows->records.schema;
  guint n_names = g_strv_length (schema->header);
  char chosen = '\0';
  g_strfreev (odm_csv_split_most (first_row, &chosen));
  for (const char *delimiter = ODM_CSV_DELIMITERS; *delimiter; delimiter++) {
    g_auto (GStrv) cells = odm_csv_split (first_row, *delimiter);
    if (g_strv_length (cells) == n_names) {
      chosen = *delimiter;
      break;
    }
  }
  if (!odm_csv_check_names ((const char *const *) schema->header, chosen,
                            (OdmText){ first_row.at, (const char *) cursor->end }, cursor, error)) {
    g_prefix_error (error, "in header, ");
    return FALSE;
  }
  *header = start_header (chosen);
  for (guint32 index = 0; index < n_names; index++)
    add_name (header, odm_text_from (schema->header[index]), index, schema);
  end_header (header, schema);
  if (odm_schema_keeps (schema))
    note_names (header, schema->header);
  return !header->repeated_key || odm_fail_repeated_name (header->repeated_key->name, error);
}

static gboolean
has_enough_rows (OdmText rows, const OdmCursor *cursor)
{
  guint count = 0;
  for (; rows.at < rows.end && count < ENOUGH_ROWS; rows.at++)
    count += *rows.at == '\n';
  return cursor->is_last || count == ENOUGH_ROWS;
}

/* Where the names leave doubt, the values decide, and a stream may have to wait for them. */
static gboolean
take_header (OdmText line, OdmCursor *cursor, OdmCsvHeader *header, GError **error)
{
  const OdmSchema *schema = cursor->rows->records.schema;
  OdmText rows = { line.end, (const char *) cursor->end };
  guint32 fields = find_fields (header, schema), sure = fields;
  ODM_FOR_BITS (field, fields)
    sure &= schema->type->fields[field].type == ODM_HOLDS_POINT ? ~(1U << field) : G_MAXUINT32;
  gboolean has_dates = FALSE;
  for (gsize i = 0; i < header->n_columns; i++)
    has_dates |= odm_key_may_lack_clock (&schema->keys[header->columns[i].key]);
  if (header->repeated_key)
    return odm_fail_repeated_name (header->repeated_key->name, error);
  if (header->delimiter
      && (has_dates || schema->named_by_input & ~fields || !odm_schema_is_marked (schema, sure))) {
    g_auto (GStrv) names = odm_csv_split (line, header->delimiter);
    gboolean is_final = has_enough_rows (rows, cursor);
    if (!odm_csv_check_names ((const char *const *) names, header->delimiter, rows, cursor,
                              is_final ? error : NULL)) {
      *header = (OdmCsvHeader){ 0 };
      return !is_final;
    }
  }
  cursor->at = (const guint8 *) line.end;
  return TRUE;
}

/* Under a given header: the first line is words, and this one is no row either. */
static gboolean
is_title (OdmText line, gboolean is_first, const OdmSchema *schema)
{
  for (const char *delimiter = ODM_CSV_DELIMITERS; *delimiter; delimiter++) {
    g_auto (GStrv) cells = odm_csv_split (line, *delimiter);
    if (is_first && *delimiter != ' ' && odm_csv_count_values (cells) > 0)
      return FALSE;
    if (g_strv_length (cells) == g_strv_length (schema->header)
        && (*delimiter != ' ' || 2 * odm_csv_count_values (cells) >= g_strv_length (cells)))
      return FALSE;
  }
  return line.at < line.end;
}

static gboolean
has_whole_line (OdmText text)
{
  text = odm_text_skip_blanks (text);
  return odm_text_find (text, '\n') || odm_text_find (text, '\r');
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
      may_open = strchr (ODM_CSV_MARKS, *text.at) != NULL;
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
    if (row.end > line.end && try_header (row, ODM_CSV_MARKS, schema, header))
      line = row;
    if ((rest.at == text.end && n_titles == 0) || try_header (line, ODM_CSV_MARKS, schema, header))
      return take_header (line, cursor, header, error);
    OdmCsvHeader spaced;
    OdmText below = { line.end, text.end };
    if (try_header (line, " ", schema, &spaced)) {
      if (!has_whole_line (below) && !cursor->is_last)
        return TRUE;
      if (odm_csv_is_spaced_table (line, below))
        return take_header (line, cursor, memcpy (header, &spaced, sizeof spaced), error);
    }
    if (schema->header && !is_title (line, n_titles == 0, schema)) {
      cursor->at =
          (const guint8 *) (n_titles > 0 && line.at < line.end ? line.at
                                                               : (const char *) cursor->at);
      return take_given_header (row, cursor, header, error);
    }
    g_array_append_val (titles,
                        ((OdmText){ line.at, MIN (line.end, line.at + LONGEST_QUOTED_HEADER) }));
    text.at = line.end;
  }
  return fail_without_header (titles, cursor, error);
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
    has_value = odm_csv_is_value (cells[i].text);
  OdmCsvHeader later;
  if ((header->has_rows && has_value)
      || !try_header (line, header->delimiter == ' ' ? ODM_CSV_DELIMITERS : ODM_CSV_MARKS, schema,
                      &later)
      || later.n_columns < MIN (header->n_columns, 2))
    return FALSE;
  *header = later;
  return TRUE;
}
