/* Tables with commas, tabs, semicolons, bars or spaces between their cells, and a header that names
 * them. */
#include "read/dialect/tables/csv-header.h"
#include "read/keep/kept.h"
#include "read/sample.h"

typedef struct {
  OdmCsvHeader header;
  gboolean is_guess;
  gboolean has_changed; /* since the guess: another header came, or another decimal mark */
} State;

G_STATIC_ASSERT (sizeof (State) <= sizeof (OdmFormatState));

typedef struct {
  const char *start;
  OdmCsvCell cells[ODM_MOST_COLUMNS + 1]; /* as the header's columns, and room for any other */
  gsize n_columns;
  gsize n_cells, n_filled; /* the latter up to the last that is not empty */
  OdmCsvCellEnd end;
} Row;

/* The loop keeps its state in locals, which a store to the row cannot change. */
static OdmText
split_row (OdmText text, const OdmCsvHeader *header, Row *row)
{
  odm_text_skip_byte_order_mark (&text);
  row->start = text.at;
  row->n_columns = header->n_columns;
  gsize n_found = 0, n_cells = 0, n_filled = 0;
  OdmCsvCellEnd end;
  do {
    OdmCsvCell *cell = &row->cells[n_found];
    end = odm_csv_take_cell (&text, header->delimiter, cell);
    if (n_found < header->n_columns && header->columns[n_found].index == n_cells)
      n_found++;
    n_cells++;
    if (odm_text_size (cell->text) > 0 || end == ODM_CELL_UNCLOSED || end == ODM_CELL_STRAY_QUOTE)
      n_filled = n_cells;
  } while (end == ODM_CELL_BEFORE_MORE);
  for (; n_found < header->n_columns; n_found++)
    row->cells[n_found] = (OdmCsvCell){ .text = { text.at, text.at } };
  row->n_cells = n_cells;
  row->n_filled = n_filled;
  row->end = end;
  return text;
}

static gboolean
check_row (const OdmCursor *cursor, const OdmCsvHeader *header, const Row *row, const char *end,
           GError **error)
{
  if (row->end == ODM_CELL_STRAY_QUOTE)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "cell %s has stray text after its closing quote; write a quote inside a "
                     "quoted cell as two%s",
                     ODM_COUNT (row->n_cells),
                     memmem (row->start, odm_text_size ((OdmText){ row->start, end }), "\\\"", 2)
                         ? ", not after a backslash (in Spark, set the option escape to a quote)"
                         : "");
  if (row->end == ODM_CELL_UNCLOSED
      || (row->end == ODM_CELL_ENDS_TEXT && row->n_cells < header->n_cells))
    return odm_fail_truncated (cursor, error);
  if (row->n_cells >= header->n_cells && row->n_filled <= header->n_cells)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "expected %s cells, as in the header, but the row has %s; quote cells that hold "
                   "the delimiter, and remove rows that are not %s",
                   ODM_COUNT (header->n_cells), ODM_COUNT (row->n_cells),
                   cursor->rows->records.schema->type->many);
}

static gboolean
is_quantity (const OdmCursor *cursor, const OdmCsvHeader *header, guint index)
{
  for (gsize i = 0; i < header->n_columns; i++) {
    OdmFieldType type = cursor->rows->records.schema->keys[header->columns[i].key].type;
    if (header->columns[i].index == index)
      return type == ODM_HOLDS_NUMBER || type == ODM_HOLDS_DURATION;
  }
  return FALSE;
}

/* Portals write "1,260" seconds beside 3.5 miles. Any cell of the next rows may show that, but
 * against semicolons only a quantity does, since 2.1 may be a version or an id. */
static gboolean
has_only_decimal_points (const OdmCursor *cursor, const OdmCsvHeader *header, const Row *row)
{
  OdmText text = { row->start, (const char *) cursor->end };
  gboolean has_points = FALSE;
  for (guint n_rows = 0, index = 0; n_rows < ODM_SAMPLE_ROWS && text.at < text.end;) {
    OdmCsvCell cell;
    gboolean ends_row = odm_csv_take_cell (&text, header->delimiter, &cell) != ODM_CELL_BEFORE_MORE;
    char mark = odm_cell_find_decimal_mark (cell.text);
    if (mark == ',')
      return FALSE;
    has_points |=
        mark == '.' && (header->style.decimal_mark == '.' || is_quantity (cursor, header, index));
    n_rows += ends_row;
    index = ends_row ? 0 : index + 1;
  }
  return has_points;
}

static gboolean
read_cell (const OdmCursor *cursor, OdmCsvHeader *header, const Row *row, OdmText text,
           const OdmKey *key, GError **error)
{
  OdmRecords *records = &cursor->rows->records;
  OdmNumberStyle *style = &header->style;
  if (odm_cell_read_plain (text, key, style, records))
    return TRUE;
  /* Decimal commas are only a guess from the semicolons, until a number has relied on them. */
  gboolean is_guess = style->decimal_mark == ',' && !style->has_relied_on_mark;
  if (odm_cell_read (text, key, style, records, NULL) && !(is_guess && style->has_relied_on_mark))
    return TRUE;
  if ((is_guess || style->decimal_mark == '.') && has_only_decimal_points (cursor, header, row))
    *style = (OdmNumberStyle){ '.', !is_guess && style->has_relied_on_mark, TRUE };
  return odm_cell_read (text, key, style, records, error);
}

static gboolean
read_cells (OdmCursor *cursor, OdmCsvHeader *header, const Row *row, GError **error)
{
  OdmRecords *records = &cursor->rows->records;
  odm_record_begin (odm_records_current (records), NULL);
  for (gsize i = 0; i < row->n_columns; i++) {
    const OdmKey *key = &records->schema->keys[header->columns[i].key];
    OdmText text = row->cells[i].text;
    if (row->end == ODM_CELL_ENDS_TEXT && header->columns[i].index + 1 == row->n_cells
        && !key->is_incidental && odm_cell_is_unclosed (text))
      return odm_fail_truncated (cursor, error);
    if (!read_cell (cursor, header, row, odm_csv_get_text (&row->cells[i], records->texts), key,
                    error))
      return FALSE;
  }
  return TRUE;
}

/* For the record that is added next. */
static gboolean
keep_cells (OdmRows *rows, const OdmCsvHeader *header, OdmText line, GError **error)
{
  if (rows->kept_names != header->names) {
    g_auto (GStrv) split = g_strsplit (header->names, ODM_CSV_NAME_MARK, -1);
    const char *const *names = (const char *const *) split;
    if (!odm_schema_check_columns (rows->records.schema, names, error)
        || !odm_rows_find_all_kept (rows, names, rows->kept_by_place, error))
      return FALSE;
    rows->kept_names = header->names;
  }
  OdmCsvCellEnd end = ODM_CELL_BEFORE_MORE;
  for (guint i = 0; i < rows->kept_by_place->len && end == ODM_CELL_BEFORE_MORE; i++) {
    OdmCsvCell cell;
    end = odm_csv_take_cell (&line, header->delimiter, &cell);
    if (rows->kept_by_place->pdata[i])
      odm_kept_set_text (rows->kept_by_place->pdata[i], odm_rows_count (rows),
                         odm_csv_get_text (&cell, rows->records.texts));
  }
  return TRUE;
}

static gboolean
read_row (OdmCursor *cursor, OdmCsvHeader *header, const Row *row, const char *end, GError **error)
{
  State *state = (State *) &cursor->state;
  char decimal_mark = header->style.decimal_mark;
  OdmText line = { row->start, end };
  if (odm_text_size (line) > ODM_LARGEST_RECORD)
    return odm_fail_record_too_large (error);
  if (odm_csv_take_later_header (header, line, row->cells, cursor->rows->records.schema)) {
    state->has_changed = TRUE;
    return !header->repeated_key || odm_fail_repeated_name (header->repeated_key->name, error);
  }
  if (!check_row (cursor, header, row, end, error) || !read_cells (cursor, header, row, error)
      || (header->names && !keep_cells (cursor->rows, header, line, error)))
    return FALSE;
  header->has_rows = TRUE;
  state->has_changed |= header->style.decimal_mark != decimal_mark;
  return odm_rows_add (cursor->rows, odm_cursor_offset (cursor, cursor->at), error);
}

/* Empty rows are taken with the row after them, so that the limit on a record bounds them. */
static gboolean
read_rows (OdmCursor *cursor, OdmCsvHeader *header, GError **error)
{
  OdmText text = odm_cursor_get_text (cursor);
  Row row;
  while (text.at < text.end) {
    if (odm_cursor_offset (cursor, (const guint8 *) text.at) >= cursor->stop_offset) {
      cursor->at = (const guint8 *) text.at;
      return TRUE;
    }
    if (odm_ends_line (*text.at)) {
      text.at++;
      continue;
    }
    text = split_row (text, header, &row);
    if ((row.end == ODM_CELL_ENDS_TEXT || row.end == ODM_CELL_UNCLOSED) && !cursor->is_last)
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
  OdmCsvHeader *header = &((State *) &cursor->state)->header;
  cursor->rows->records.is_table = TRUE;
  if (!header->delimiter && !odm_csv_find_header (cursor, header, error))
    return FALSE;
  return !header->delimiter || read_rows (cursor, header, error);
}

/* Any text may be a table, whose header is further down. */
static OdmDetection
recognise (const guint8 *bytes, gsize size)
{
  for (gsize i = 0; i < size && bytes[i] != '\n'; i++)
    if (bytes[i] < ' ' && !g_ascii_isspace (bytes[i]))
      return ODM_DETECTED_NO;
  return ODM_DETECTED_YES;
}

/* Takes the next line for a row below the header that the state has. */
static gboolean
guess (OdmCursor *cursor)
{
  State *state = (State *) &cursor->state;
  state->header.style.has_relied_on_mark = state->has_changed = FALSE;
  state->is_guess = state->header.has_rows = TRUE;
  return state->header.delimiter && odm_guess_next_line (cursor);
}

static gboolean
have_same_layout (const OdmCsvHeader *one, const OdmCsvHeader *other)
{
  return one->delimiter == other->delimiter && one->style.decimal_mark == other->style.decimal_mark
         && one->names == other->names && one->n_cells == other->n_cells
         && one->n_columns == other->n_columns
         && memcmp (one->columns, other->columns, one->n_columns * sizeof *one->columns) == 0;
}

static gboolean
join (OdmFormatState *known_state, const OdmFormatState *guessed_state)
{
  OdmCsvHeader *known = &((State *) known_state)->header;
  const State *guessed = (const State *) guessed_state;
  if (!guessed->is_guess) {
    *known = guessed->header;
    return TRUE;
  }
  if (guessed->has_changed || !known->has_rows || !have_same_layout (known, &guessed->header))
    return FALSE;
  known->style.has_relied_on_mark |= guessed->header.style.has_relied_on_mark;
  known->style.groups_by_commas |= guessed->header.style.groups_by_commas;
  return TRUE;
}

const OdmFormat odm_format_csv = {
  .name = "CSV", .recognise = recognise, .parse = parse, .guess = guess, .join = join
};
