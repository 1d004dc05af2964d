/* Tables with commas, tabs or semicolons between their cells, and a header that names them. */
#include "read/dialect/cells.h"
#include "read/format.h"
#include "support/error.h"

#define MOST_TITLE_ROWS 100
#define LONGEST_NAME 256

/* A quote that is still open after so many bytes is part of a title, not of a header. */
#define LONGEST_QUOTED_HEADER 65536

/* Among many more rows, a time in seconds would look like a spreadsheet's date by chance. */
#define ROWS_CHECKED_FOR_DATES 8

typedef struct {
  const OdmKey *key;
  gsize index;
} Column;

typedef struct {
  char delimiter; /* 0 before the header */
  OdmNumberStyle style;
  guint64 n_rows;
  gsize n_cells; /* up to the last that has a name */
  gsize n_columns;
  Column columns[ODM_MOST_FIELD_KEYS]; /* those that we read, from left to right */
  const OdmKey *link_key, *repeated_key;
} Header;

G_STATIC_ASSERT (sizeof (Header) <= sizeof (OdmFormatState));

typedef struct {
  OdmText text; /* without its quotes and the space around it */
  gboolean has_doubled_quotes;
} Cell;

typedef enum {
  CELL_BEFORE_MORE,
  CELL_ENDS_LINE,
  CELL_ENDS_TEXT,
  CELL_UNCLOSED,
  CELL_STRAY_QUOTE,
} CellEnd;

typedef struct {
  const char *start;
  Cell cells[ODM_MOST_FIELD_KEYS]; /* as the header's columns */
  gsize n_cells, n_filled;         /* the latter up to the last that is not empty */
  CellEnd end;
} Row;

static gboolean
ends_line (char c)
{
  return c == '\n' || c == '\r';
}

static void
skip_spaces (OdmText *text)
{
  while (text->at < text->end && *text->at == ' ')
    text->at++;
}

static gboolean
take_quoted (OdmText *text, Cell *cell)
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

static CellEnd
take_cell (OdmText *text, char delimiter, Cell *cell)
{
  skip_spaces (text);
  *cell = (Cell){ .text = { text->at, text->at } };
  if (text->at == text->end || *text->at != '"') {
    while (text->at < text->end && *text->at != delimiter && !ends_line (*text->at))
      text->at++;
    cell->text.end = text->at;
  } else if (!take_quoted (text, cell)) {
    cell->text.end = cell->text.at;
    return CELL_UNCLOSED;
  }
  cell->text = odm_text_trim (cell->text);
  if (text->at == text->end)
    return CELL_ENDS_TEXT;
  char next = *text->at++;
  return next == delimiter  ? CELL_BEFORE_MORE
         : ends_line (next) ? CELL_ENDS_LINE
                            : CELL_STRAY_QUOTE;
}

static void
skip_byte_order_mark (OdmText *text)
{
  if (odm_text_starts_with (*text, ODM_BYTE_ORDER_MARK))
    text->at += strlen (ODM_BYTE_ORDER_MARK);
}

/* ---- The header ---- */

static void
add_column (Header *header, const OdmKey *key, gsize index)
{
  for (gsize i = 0; i < header->n_columns; i++) {
    if (header->columns[i].key == key) {
      header->repeated_key = key;
      return;
    }
  }
  header->columns[header->n_columns++] = (Column){ key, index };
  if (key->field == ODM_FIELD_LINK_ID)
    header->link_key = key;
}

static Header
split_header (OdmText line, char delimiter, const OdmFields *fields)
{
  Header header = { .delimiter = delimiter,
                    .style = { .decimal_mark = delimiter == ';' ? ',' : '.' } };
  CellEnd end = CELL_BEFORE_MORE;
  skip_byte_order_mark (&line);
  for (gsize index = 0; end == CELL_BEFORE_MORE; index++) {
    Cell cell;
    end = take_cell (&line, delimiter, &cell);
    const OdmKey *key = odm_fields_find (fields, cell.text.at, odm_text_size (cell.text));
    if (key)
      add_column (&header, key, index);
    if (odm_text_size (cell.text) > 0)
      header.n_cells = index + 1;
  }
  if (end != CELL_ENDS_LINE && end != CELL_ENDS_TEXT)
    header.link_key = NULL;
  return header;
}

/* A table of one column takes tabs, so that commas are left to its lists. */
static gboolean
try_header (OdmText line, const OdmFields *fields, Header *header)
{
  Header best = { 0 };
  for (const char *delimiter = "\t,;"; *delimiter; delimiter++) {
    Header tried = split_header (line, *delimiter, fields);
    if (tried.link_key && tried.n_columns > best.n_columns)
      best = tried;
  }
  if (best.link_key)
    *header = best;
  return best.link_key != NULL;
}

static gboolean
check_header (const Header *header, GError **error)
{
  return !header->repeated_key
         || odm_fail (error, ODM_JOB_ERROR_FORMAT, "two columns are named %s; remove or rename one",
                      header->repeated_key->name);
}

static gboolean
fail_without_header (const OdmFields *fields, GError **error)
{
  const char *choice = odm_fields_get_choice (fields, ODM_FIELD_LINK_ID);
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "this text does not start as JSON or as the contest's (six values, then ;;), and "
      "no header row names a column %s; "
      "if it is a table with commas, tabs or semicolons, name its column of links "
      "with fields=link_id=KEY",
      choice ? choice : "link_id, link_ids or links");
}

/* Goes on past line ends inside quoted cells, whatever the delimiter turns out to be. */
static const char *
find_row_end (OdmText text)
{
  gboolean is_quoted = FALSE, may_open = TRUE;
  skip_byte_order_mark (&text);
  text.end = text.at + MIN (odm_text_size (text), LONGEST_QUOTED_HEADER);
  for (; text.at < text.end && (is_quoted || !ends_line (*text.at)); text.at++) {
    if (*text.at == '"' && (is_quoted || may_open))
      is_quoted = !is_quoted;
    else if (!is_quoted && *text.at != ' ')
      may_open = strchr ("\t,;", *text.at) != NULL;
  }
  return text.at;
}

/* Stays at the start until the header is whole. */
static gboolean
find_header (OdmCursor *cursor, Header *header, GError **error)
{
  const OdmFields *fields = cursor->rows->record.fields;
  OdmText text = odm_cursor_get_text (cursor);
  for (int n_titles = 0; n_titles <= MOST_TITLE_ROWS; n_titles++) {
    OdmText rest = odm_text_skip_blanks (text), line = { rest.at, rest.at };
    /* Tabs before the first name are cells. */
    while (line.at > text.at && (line.at[-1] == '\t' || line.at[-1] == ' '))
      line.at--;
    while (line.end < text.end && !ends_line (*line.end))
      line.end++;
    OdmText row = { line.at, find_row_end ((OdmText){ line.at, text.end }) };
    if (MAX (line.end, row.end) == text.end && !cursor->is_last)
      return TRUE;
    if (row.end > line.end && try_header (row, fields, header))
      line = row;
    if ((rest.at == text.end && n_titles == 0) || try_header (line, fields, header)) {
      cursor->at = (const guint8 *) line.end;
      return check_header (header, error);
    }
    text.at = line.end;
  }
  return fail_without_header (fields, error);
}

/* ---- The rows ---- */

static void
split_row (OdmText *text, const Header *header, Row *row)
{
  skip_byte_order_mark (text);
  row->start = text->at;
  row->n_cells = row->n_filled = 0;
  gsize n_found = 0;
  do {
    Cell cell;
    row->end = take_cell (text, header->delimiter, &cell);
    if (n_found < header->n_columns && header->columns[n_found].index == row->n_cells)
      row->cells[n_found++] = cell;
    row->n_cells++;
    if (odm_text_size (cell.text) > 0 || row->end == CELL_UNCLOSED || row->end == CELL_STRAY_QUOTE)
      row->n_filled = row->n_cells;
  } while (row->end == CELL_BEFORE_MORE);
  for (; n_found < header->n_columns; n_found++)
    row->cells[n_found] = (Cell){ .text = { text->at, text->at } };
}

/* Spares nearly every row the cost of being tried as a header. */
static gboolean
has_plain_route (const Header *header, const Row *row)
{
  for (gsize i = 0; i < header->n_columns; i++) {
    if (header->columns[i].key != header->link_key)
      continue;
    OdmText route = row->cells[i].text;
    gsize size = odm_text_size (route);
    return size > LONGEST_NAME
           || (size > 0 && (odm_is_digit (*route.at) || strchr ("[{(", *route.at)));
  }
  return FALSE;
}

/* Tables that were joined each bring their header, perhaps with other columns in another order.
 * And the title "Links" passes for a header until the real one follows. */
static gboolean
take_later_header (Header *header, const Row *row, OdmText line, const OdmFields *fields)
{
  Header later;
  if ((header->n_rows > 0 && has_plain_route (header, row)) || !try_header (line, fields, &later)
      || later.n_columns < MIN (header->n_columns, 2))
    return FALSE;
  *header = later;
  return TRUE;
}

static gboolean
check_row (const OdmCursor *cursor, const Header *header, const Row *row, GError **error)
{
  if (row->end == CELL_STRAY_QUOTE)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "cell %s has stray text after its closing quote; write a quote inside a "
                     "quoted cell as two",
                     ODM_COUNT (row->n_cells));
  if (row->end == CELL_UNCLOSED || (row->end == CELL_ENDS_TEXT && row->n_cells < header->n_cells))
    return odm_fail_truncated (cursor, error);
  if (row->n_cells >= header->n_cells && row->n_filled <= header->n_cells)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "expected %s cells, as in the header, but the row has %s; quote cells that hold "
                   "the delimiter, and remove rows that are not trips",
                   ODM_COUNT (header->n_cells), ODM_COUNT (row->n_cells));
}

static OdmText
undouble_quotes (OdmText text, GStringChunk *texts)
{
  char *start = g_string_chunk_insert_len (texts, text.at, text.end - text.at), *out = start;
  for (; text.at < text.end; text.at += *text.at == '"' ? 2 : 1)
    *out++ = *text.at;
  return (OdmText){ start, out };
}

static gboolean
read_cell (Header *header, const OdmKey *key, const Cell *cell, OdmRecord *record, GError **error)
{
  OdmText text =
      cell->has_doubled_quotes ? undouble_quotes (cell->text, record->texts) : cell->text;
  if (key->field == ODM_FIELD_LINK_ID)
    return odm_cell_read_links (text, key, record, error);
  if (key->field != ODM_FIELD_ORDER_ID)
    return odm_cell_read_quantity (text, key, &header->style, record, error);
  OdmValue id = odm_text_to_id (text);
  odm_record_set (record, key, &id);
  return TRUE;
}

static gboolean
check_depart (const OdmRecord *record, GError **error)
{
  const OdmKey *key = record->keys[ODM_FIELD_DEPART];
  return !key || !odm_is_spreadsheet_date (&record->values[ODM_FIELD_DEPART])
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "%s seems to count days, as a spreadsheet does; format the column like "
                      "2020-08-01 10:00:00 and save it again",
                      key->name);
}

static gboolean
add_row (OdmCursor *cursor, Header *header, const Row *row, GError **error)
{
  OdmRecord *record = &cursor->rows->record;
  odm_record_forget_texts (record);
  odm_record_begin_map (record);
  for (gsize i = 0; i < header->n_columns; i++) {
    const Column *column = &header->columns[i];
    if (row->end == CELL_ENDS_TEXT && column->index + 1 == row->n_cells
        && odm_cell_is_unclosed (row->cells[i].text))
      return odm_fail_truncated (cursor, error);
    if (!read_cell (header, column->key, &row->cells[i], record, error))
      return FALSE;
  }
  return (header->n_rows++ >= ROWS_CHECKED_FOR_DATES || check_depart (record, error))
         && odm_rows_add (cursor->rows, odm_cursor_offset (cursor, cursor->at), error);
}

static gboolean
read_row (OdmCursor *cursor, Header *header, const Row *row, const char *end, GError **error)
{
  const OdmFields *fields = cursor->rows->record.fields;
  OdmText line = { row->start, end };
  if (odm_text_size (line) > ODM_LARGEST_RECORD)
    return odm_fail_record_too_large (error);
  if (take_later_header (header, row, line, fields))
    return check_header (header, error);
  return check_row (cursor, header, row, error) && add_row (cursor, header, row, error);
}

/* Empty rows are taken with the row after them, so that the limit on a record bounds them. */
static gboolean
read_rows (OdmCursor *cursor, Header *header, GError **error)
{
  OdmText text = odm_cursor_get_text (cursor);
  Row row;
  while (text.at < text.end) {
    if (ends_line (*text.at)) {
      text.at++;
      continue;
    }
    split_row (&text, header, &row);
    if ((row.end == CELL_ENDS_TEXT || row.end == CELL_UNCLOSED) && !cursor->is_last)
      return TRUE;
    if (row.n_filled == 0)
      continue;
    cursor->at = (const guint8 *) row.start;
    if (!read_row (cursor, header, &row, text.at, error))
      return FALSE;
    cursor->at = (const guint8 *) text.at;
  }
  if (cursor->is_last)
    cursor->at = cursor->end;
  return TRUE;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  Header *header = (Header *) &cursor->state;
  if (!header->delimiter && !find_header (cursor, header, error))
    return FALSE;
  return !header->delimiter || read_rows (cursor, header, error);
}

/* Any text may be a table, whose header is further down. */
static OdmVerdict
recognise (const guint8 *bytes, gsize size)
{
  for (gsize i = 0; i < size && bytes[i] != '\n'; i++)
    if (bytes[i] < ' ' && !g_ascii_isspace (bytes[i]))
      return ODM_VERDICT_NO;
  return ODM_VERDICT_YES;
}

/* A newline may lie inside quotes, and only the start tells the columns, so there is no guess. */
const OdmFormat odm_format_csv = { .recognise = recognise, .parse = parse };
