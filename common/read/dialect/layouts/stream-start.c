#include "read/dialect/layouts/stream-start.h"

#define MOST_BYTES_KEPT ((gsize) 4 << 20)

static void
keep_bytes (OdmStreamStart *start, OdmParser *parser)
{
  OdmSource *source = &parser->source;
  OdmSpan before = source->bytes;
  if (start->fault)
    odm_source_pass_bytes (source, MIN (before.size, ODM_FILTER_STEP));
  else
    odm_parser_step (parser, &start->fault);
  if (start->fault)
    parser->is_drained = source->bytes.size == 0;
  odm_bytes_append (&start->bytes, before.data, before.size - source->bytes.size);
}

/* Whether the input has to be read again, as JSON Lines. */
static OdmDetection
judge (OdmStreamStart *start, const OdmParser *parser)
{
  OdmRows *rows = parser->cursor.rows;
  const char *end = odm_bytes_reserve (&start->bytes, 0);
  OdmDetection found = odm_lines_find_record ((OdmText){ end - start->bytes.size, end }, rows);
  /* A line of JSON can pass for a table's header. */
  gboolean is_proven = parser->lines.mode == ODM_LINES_YES || rows->parsed.seen.fields;
  if (is_proven && parser->format != &odm_format_csv)
    return ODM_DETECTED_NO;
  /* Sound JSON and compressed data may hold such a line. */
  gboolean may_hold_line = parser->source.compression.codec || parser->format == &odm_format_json;
  if (found == ODM_DETECTED_YES && (start->fault || !may_hold_line))
    return ODM_DETECTED_YES;
  gboolean is_over = found == ODM_DETECTED_NO || (parser->source.has_ended && parser->is_drained)
                     || start->bytes.size > MOST_BYTES_KEPT;
  return is_proven || is_over ? ODM_DETECTED_NO : ODM_DETECTED_UNSURE;
}

static void
start_again_as_lines (OdmStreamStart *start, OdmParser *parser)
{
  g_clear_error (&start->fault);
  odm_rows_go_back (parser->cursor.rows, &(OdmRowsMark){ 0 });
  odm_parser_rewind (parser);
  parser->format = &odm_format_json;
  parser->lines.mode = ODM_LINES_YES;
  parser->is_drained = FALSE;
  odm_source_open_pushed (&parser->source, start->n_answered, FALSE);
  odm_window_append (&parser->source.stored, start->bytes.data + start->n_answered,
                     start->bytes.size - start->n_answered);
}

gboolean
odm_stream_start_step (OdmStreamStart *start, OdmParser *parser, GError **error)
{
  keep_bytes (start, parser);
  OdmDetection is_lines = judge (start, parser);
  if (is_lines == ODM_DETECTED_UNSURE)
    return TRUE;
  if (is_lines == ODM_DETECTED_YES)
    start_again_as_lines (start, parser);
  GError *fault = g_steal_pointer (&start->fault);
  odm_stream_start_clear (start);
  if (fault)
    g_propagate_error (error, fault);
  return !fault;
}

/* Whole records without any field, as when the keys are not the usual ones, need not wait. */
gboolean
odm_stream_start_answer (OdmStreamStart *start, const OdmParser *parser)
{
  const OdmWindow *window = odm_source_window (&parser->source);
  OdmText rest = { (const char *) window->at, (const char *) window->end };
  if (start->fault || parser->cursor.rows->parsed.n_rows == 0
      || odm_text_size (odm_text_skip_blanks (rest)) > 0
      || !odm_format_may_end (parser->format, &parser->cursor.state, NULL))
    return FALSE;
  /* A line of junk can pass for MessagePack, even with its newline and the start of the next. */
  const OdmBytes *bytes = &start->bytes;
  if (parser->format == &odm_format_msgpack
      && (bytes->data[bytes->size - 1] == '\n' || memmem (bytes->data, bytes->size, "\n{", 2)))
    return FALSE;
  start->n_answered = bytes->size;
  return TRUE;
}

void
odm_stream_start_clear (OdmStreamStart *start)
{
  g_clear_error (&start->fault);
  odm_bytes_clear (&start->bytes);
  start->is_undecided = FALSE;
}
