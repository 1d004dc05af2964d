#include "read/dialect/csv-header.h"

#include "read/dialect/times.h"
#include "support/settings.h"

#define MOST_TITLE_ROWS 100
#define LONGEST_NAME 256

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

/* It has no columns unless one of them marks a record. */
static OdmCsvHeader
split_header (OdmText line, char delimiter, const OdmSchema *schema)
{
  OdmCsvHeader header = { .delimiter = delimiter,
                          .style = { .decimal_mark = delimiter == ';' ? ',' : '.' } };
  OdmCsvCellEnd end = ODM_CELL_BEFORE_MORE;
  gboolean has_marker = FALSE;
  guint64 seen = 0;
  odm_text_skip_byte_order_mark (&line);
  for (guint32 index = 0; end == ODM_CELL_BEFORE_MORE; index++) {
    OdmCsvCell cell;
    end = odm_csv_take_cell (&line, delimiter, &cell);
    const OdmKey *key = odm_schema_find_key (schema, cell.text.at, odm_text_size (cell.text));
    if (key && seen >> key->number & 1) {
      header.repeated_key = key;
    } else if (key) {
      seen |= (guint64) 1 << key->number;
      has_marker |= key->is_marker;
      header.marker = key->is_marker ? header.n_columns : header.marker;
      header.columns[header.n_columns].key = key->number;
      header.columns[header.n_columns++].index = index;
    }
    if (odm_text_size (cell.text) > 0)
      header.n_cells = index + 1;
  }
  if (!has_marker || (end != ODM_CELL_ENDS_LINE && end != ODM_CELL_ENDS_TEXT))
    header.n_columns = 0;
  return header;
}

/* A table of one column takes tabs, so that commas are left to its lists. */
static gboolean
try_header (OdmText line, const OdmSchema *schema, OdmCsvHeader *header)
{
  gsize most_columns = 0;
  for (const char *delimiter = "\t,;"; *delimiter; delimiter++) {
    OdmCsvHeader tried = split_header (line, *delimiter, schema);
    if (tried.n_columns > most_columns) {
      *header = tried;
      most_columns = tried.n_columns;
    }
  }
  return most_columns > 0;
}

static gboolean
fail_without_header (const OdmSchema *schema, GError **error)
{
  guint field = (guint) __builtin_ctz (schema->markers);
  g_autofree char *keys = odm_schema_list_keys (schema, field);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "this text does not start as JSON or as the contest's (six values, then ;;), "
                   "and no header row names a column %s; if it is a table with commas, tabs or "
                   "semicolons, name its column of %s with %s",
                   keys, schema->type->marker,
                   ODM_ASSIGN_KEY (schema->type->fields[field].names[0]));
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
      may_open = strchr ("\t,;", *text.at) != NULL;
  }
  return text.at;
}

gboolean
odm_csv_find_header (OdmCursor *cursor, OdmCsvHeader *header, GError **error)
{
  const OdmSchema *schema = cursor->rows->records.schema;
  OdmText text = odm_cursor_get_text (cursor);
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
      return !header->repeated_key || odm_fail_repeated_key (header->repeated_key, error);
    }
    text.at = line.end;
  }
  return fail_without_header (schema, error);
}

/* Tables that were joined each bring their header, perhaps with other columns in another order.
 * And the title "Links" passes for a header until the real one follows. */
gboolean
odm_csv_take_later_header (OdmCsvHeader *header, OdmText line, OdmText marker,
                           const OdmSchema *schema)
{
  /* This spares nearly every row the cost of being tried. */
  gsize size = odm_text_size (marker);
  gboolean is_value = size > LONGEST_NAME
                      || (size > 0 && (odm_is_digit (*marker.at) || strchr ("[{(", *marker.at)));
  OdmCsvHeader later;
  if ((header->n_rows > 0 && is_value) || !try_header (line, schema, &later)
      || later.n_columns < MIN (header->n_columns, 2))
    return FALSE;
  *header = later;
  return TRUE;
}

gboolean
odm_csv_check_times (const OdmCsvHeader *header, OdmRecords *records, GError **error)
{
  ODM_FOR_BITS (field,
                header->n_rows < ODM_CSV_FIRST_ROWS ? odm_records_current (records)->fields : 0) {
    const OdmCell *cell = &records->columns[field].cells[records->length];
    if (cell->key->type == ODM_HOLDS_TIME && odm_is_spreadsheet_date (&cell->value))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "%s seems to count days, as a spreadsheet does; format the column like "
                       "2020-08-01 10:00:00 and save it again",
                       cell->key->name);
  }
  return TRUE;
}
