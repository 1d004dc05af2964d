#include "read/dialect/layouts/lines.h"

#include "read/dialect/layouts/layout.h"

/* How long an error is held back, in case the input is JSON Lines after all. */
#define MOST_LINES_TRIED 100
#define MOST_BYTES_TRIED ((gsize) 1 << 20)

static const OdmSyntax *const json = &odm_syntax_json;

/* Without its newline. */
static OdmText
first_line (OdmText text)
{
  const char *newline = odm_text_find (text, '\n');
  return (OdmText){ text.at, newline ? newline : text.end };
}

/* ---- Is it JSON Lines? ---- */

static gboolean
is_record (OdmText line, OdmRows *rows)
{
  OdmScanner scanner = odm_scanner_open (json, line, rows);
  OdmValueKind kind;
  return odm_text_starts_with (line, "{") && json->record (&scanner) == ODM_SCAN_OK
         && odm_records_get_marker (&rows->records) > ODM_MARKER_FAULTY
         && json->peek (&scanner, &kind) == ODM_SCAN_SHORT;
}

OdmDetection
odm_lines_find_record (OdmText start, OdmRows *rows)
{
  OdmText rest = { start.at, start.at + MIN (odm_text_size (start), MOST_BYTES_TRIED) };
  for (int i = 0; i < MOST_LINES_TRIED; i++) {
    const char *newline = odm_text_find (rest, '\n');
    if (!newline)
      return odm_text_size (start) < MOST_BYTES_TRIED ? ODM_DETECTED_UNSURE : ODM_DETECTED_NO;
    rest.at = newline + 1;
    odm_rows_flush (rows); /* frees the strings of the line before */
    if (is_record (first_line (rest), rows))
      return ODM_DETECTED_YES;
  }
  return ODM_DETECTED_NO;
}

/* Such as [1, 2]: it is one bad line, and no array of bad records. */
static gboolean
is_list_of_values (OdmScanner scanner)
{
  OdmValue list = { 0 };
  OdmValueKind kind;
  if (json->value (&scanner, &list) != ODM_SCAN_OK || list.kind != ODM_VALUE_LIST)
    return FALSE;
  OdmContainer items = odm_container_open (&list);
  gboolean has_item;
  for (; json->next (&scanner, &items, &has_item) == ODM_SCAN_OK; odm_container_count (&items)) {
    OdmValue item = { 0 };
    if (!has_item)
      return items.left != ODM_UNCOUNTED;
    if (json->peek (&scanner, &kind) != ODM_SCAN_OK || kind == ODM_VALUE_MAP
        || json->value (&scanner, &item) != ODM_SCAN_OK
        || json->skip_contents (&scanner, &item, 0) != ODM_SCAN_OK)
      break;
  }
  return FALSE;
}

/* Arrays of records, wrappers and whatever is spread over lines are documents. */
static gboolean
starts_with_record_on_one_line (OdmText text, OdmRows *rows)
{
  text.end = text.at + MIN (odm_text_size (text), ODM_LARGEST_RECORD);
  OdmScanner scanner = odm_scanner_open (json, first_line (text), rows);
  OdmMapLayout layout;
  if (!odm_text_starts_with (text, "{"))
    return odm_text_starts_with (text, "[") && is_list_of_values (scanner);
  return odm_detect_layout (&scanner, TRUE, &layout) == ODM_SCAN_OK
         && layout.shape == ODM_SHAPE_RECORD;
}

/* ---- A value ---- */

/* Anything but a record after a record, with its end known. */
static gboolean
take_document (OdmCursor *cursor, const guint8 *end, GError **error)
{
  OdmRowsMark mark = odm_rows_mark (cursor->rows);
  OdmCursor document = *cursor;
  document.stop_offset = G_MAXUINT64;
  document.end = end;
  document.end_offset = odm_cursor_offset (cursor, end);
  if (!odm_format_parse (&odm_format_json, &document, error)) {
    odm_rows_go_back (cursor->rows, &mark);
    return FALSE;
  }
  cursor->state = document.state;
  return TRUE;
}

static gboolean
add_rows (OdmLines *lines, OdmCursor *cursor, const guint8 *end, GError **error)
{
  OdmRows *rows = cursor->rows;
  if (lines->has_met_record && odm_records_current (&rows->records)->whole.kind == ODM_VALUE_MAP)
    return odm_rows_add (rows, odm_cursor_offset (cursor, cursor->at), error);
  if (is_list_of_values (odm_scanner_open (json, odm_cursor_get_text (cursor), rows)))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "it is an array, but not of %s",
                     rows->records.schema->type->many);
  gboolean looks_like_record = odm_records_get_marker (&rows->records) > ODM_MARKER_FAULTY;
  odm_rows_flush (rows);
  guint64 n_before = rows->parsed.n_records;
  if (!take_document (cursor, end, error))
    return FALSE;
  lines->has_met_record |= looks_like_record && rows->parsed.n_records == n_before + 1;
  return TRUE;
}

static gboolean
fail_on_scan (OdmScanResult result, const OdmSchema *schema, guint64 byte, GError **error)
{
  switch (result) {
    case ODM_SCAN_SHORT:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "it ends inside a value; send each %s whole, on one line",
                       schema->type->one);
    case ODM_SCAN_TOO_LARGE:
      return odm_fail_record_too_large (error);
    case ODM_SCAN_TOO_LONG:
      return odm_fail_list_too_long (schema, error);
    case ODM_SCAN_TOO_DEEP:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT, "values are nested deeper than the limit of %d",
                       ODM_DEEPEST_NESTING);
    default:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "byte %s cannot stand there in a %s; send one JSON map a line",
                       ODM_COUNT (byte), schema->type->one);
  }
}

static OdmScanResult
scan_value (OdmScanner *scanner, OdmCursor *cursor)
{
  OdmValueKind kind = ODM_VALUE_NIL;
  OdmScanResult result = json->peek (scanner, &kind);
  if (result != ODM_SCAN_INVALID)
    cursor->at = scanner->at;
  ODM_TRY (result);
  if (kind == ODM_VALUE_NIL)
    return ODM_SCAN_INVALID;
  result = json->record (scanner);
  const guint8 *reach = result == ODM_SCAN_SHORT ? scanner->end : scanner->at;
  return (gsize) (reach - cursor->at) > ODM_LARGEST_RECORD ? ODM_SCAN_TOO_LARGE : result;
}

/* ---- A line ---- */

/* Takes the whole values on as much of a line as has come. Stays before one that it fails on. */
static gboolean
take_values (OdmLines *lines, OdmCursor *cursor, OdmText line, GError **error)
{
  OdmScanner scanner = odm_scanner_open (json, line, cursor->rows);
  OdmScanResult result;
  for (; (result = scan_value (&scanner, cursor)) == ODM_SCAN_OK; cursor->at = scanner.at)
    if (!add_rows (lines, cursor, scanner.at, error))
      return FALSE;
  gboolean may_grow = scanner.end == cursor->end;
  return (result == ODM_SCAN_SHORT && (may_grow || cursor->at == scanner.end))
         || fail_on_scan (result, scanner.records->schema, odm_cursor_offset (cursor, scanner.at),
                          error);
}

/* With no newline anywhere, a bad "line" would swallow all the records after it. */
static gboolean
wait_for_first_newline (OdmLines *lines, OdmCursor *cursor, GError **error)
{
  odm_rows_flush (cursor->rows);
  if (!cursor->is_last && (gsize) (cursor->end - cursor->at) < MOST_BYTES_TRIED)
    return TRUE;
  lines->mode = ODM_LINES_NO;
  return odm_format_parse (&odm_format_json, cursor, error);
}

static gboolean
parse_lines (OdmLines *lines, OdmCursor *cursor, GError **error)
{
  while (cursor->at < cursor->end && odm_cursor_offset (cursor, cursor->at) < cursor->stop_offset) {
    OdmText line = first_line (odm_cursor_get_text (cursor));
    gboolean is_whole = line.end < (const char *) cursor->end;
    g_autoptr (GError) fault = NULL;
    lines->has_met_newline |= is_whole;
    if (!lines->is_skipping && !take_values (lines, cursor, line, &fault)) {
      if (!lines->has_met_newline)
        return wait_for_first_newline (lines, cursor, error);
      g_prefix_error (&fault, "the line is unreadable: ");
      odm_rows_add_unreadable (cursor->rows, odm_cursor_offset (cursor, cursor->at),
                               fault->message);
      lines->is_skipping = TRUE;
    }
    if (!is_whole && !lines->is_skipping)
      break;
    cursor->at = is_whole ? (const guint8 *) line.end + 1 : cursor->end;
    lines->is_skipping = !is_whole;
  }
  odm_rows_flush (cursor->rows);
  return TRUE;
}

/* Empty arrays tell nothing. */
static OdmText
skip_to_first_value (OdmCursor *cursor)
{
  OdmText text = odm_text_skip_blanks (odm_cursor_get_text (cursor));
  while (odm_text_starts_with (text, "[]")) {
    cursor->at = (const guint8 *) text.at + 2;
    text = odm_text_skip_blanks (odm_cursor_get_text (cursor));
  }
  return text;
}

/* The reader of documents would enter an array at once. */
static gboolean
may_become_list_of_values (OdmText text)
{
  return odm_text_starts_with (text, "[") && odm_text_size (text) < MOST_BYTES_TRIED
         && !odm_text_find (text, '{') && !odm_text_find (text, '\n');
}

gboolean
odm_lines_parse (OdmLines *lines, OdmCursor *cursor, GError **error)
{
  OdmText text = odm_cursor_get_text (cursor);
  if (lines->mode == ODM_LINES_MAYBE) {
    text = skip_to_first_value (cursor);
    if (starts_with_record_on_one_line (text, cursor->rows))
      lines->mode = ODM_LINES_YES;
    else if (!cursor->is_last && may_become_list_of_values (text))
      return TRUE;
  }
  if (lines->mode == ODM_LINES_YES)
    return parse_lines (lines, cursor, error);
  gboolean is_sound = odm_format_parse (&odm_format_json, cursor, error);
  if ((const char *) cursor->at > text.at)
    lines->mode = ODM_LINES_NO;
  return is_sound;
}
