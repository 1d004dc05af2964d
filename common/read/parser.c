#include "read/parser.h"

/* An unfinished record is scanned anew at each step, but above these sizes only as it grows. */
#define LARGE_IN_FILE ((gsize) 128 << 10)
#define LARGE_IN_PUSHES ((gsize) 1 << 20)

#define SURVEY_STEP ((gsize) 256 << 10)

static OdmHabits
survey_in_hand (gconstpointer data, const OdmSchema *asking)
{
  const OdmParser *owner = data;
  const OdmWindow *window = odm_source_window (&owner->source);
  g_autoptr (OdmParser) parser = odm_parser_new (asking);
  const OdmHabits *habits = &parser->cursor.rows->records.habits;
  if (owner->format->clear) /* its state cannot be copied */
    return *habits;
  parser->format = owner->format;
  parser->lines = owner->lines;
  parser->cursor.state = owner->state_in_hand;
  odm_source_open_pushed (&parser->source, 0, FALSE);
  gboolean is_unfiltered = window == &owner->source.stored && !owner->source.file;
  odm_window_append (&parser->source.stored, window->at, odm_window_size (window));
  odm_parser_push (parser, is_unfiltered ? owner->source.bytes : (OdmSpan){ 0 },
                   is_unfiltered ? owner->source.has_ended : window->is_last);
  for (gboolean goes_on = TRUE; goes_on;) {
    OdmPiece piece = odm_parser_read (parser, SURVEY_STEP, G_MAXSIZE);
    goes_on = !piece.error && !parser->is_drained && !odm_habits_answer (habits, 0, asking);
    g_clear_pointer (&piece.parsed.block, g_bytes_unref);
    g_clear_error (&piece.error);
  }
  return *habits;
}

OdmParser *
odm_parser_new (const OdmSchema *schema)
{
  OdmParser *parser = g_new0 (OdmParser, 1);
  parser->cursor.rows = odm_rows_new (schema);
  parser->in_hand = (OdmSurvey){ survey_in_hand, parser, .answered = G_MAXUINT };
  odm_parser_set_input (parser, NULL, NULL);
  odm_parser_rewind (parser);
  return parser;
}

void
odm_parser_set_input (OdmParser *parser, const char *path, OdmSurvey *survey)
{
  odm_rows_set_file (parser->cursor.rows, path);
  parser->in_hand.habits = (OdmHabits){ 0 };
  parser->cursor.rows->records.survey = survey ? survey : &parser->in_hand;
}

static void
clear_state (OdmParser *parser)
{
  if (parser->format && parser->format->clear)
    parser->format->clear (&parser->cursor.state);
}

void
odm_parser_free (OdmParser *parser)
{
  clear_state (parser);
  odm_rows_free (parser->cursor.rows);
  odm_source_clear (&parser->source);
  odm_survey_clear (&parser->in_hand);
  g_free (parser);
}

void
odm_parser_rewind (OdmParser *parser)
{
  clear_state (parser);
  odm_source_open_pushed (&parser->source, 0, TRUE);
  parser->format = NULL;
  parser->cursor = (OdmCursor){ .stop_offset = G_MAXUINT64, .rows = parser->cursor.rows };
  parser->lines = (OdmLines){ 0 };
  parser->n_scanned = 0;
  parser->is_stopped = parser->is_last = FALSE;
}

void
odm_parser_push (OdmParser *parser, OdmSpan bytes, gboolean is_last)
{
  parser->source.bytes = bytes;
  parser->source.has_ended = is_last;
  parser->is_stopped = parser->is_drained = FALSE;
}

static gboolean
is_worth_scanning (const OdmParser *parser, const OdmWindow *window)
{
  gsize size = odm_window_size (window), scanned = parser->n_scanned;
  if (parser->source.file)
    return window->is_drained || scanned <= LARGE_IN_FILE || size >= 2 * scanned;
  return window->is_last || scanned <= LARGE_IN_PUSHES || size >= scanned + scanned / 2;
}

static gboolean
parse_window (OdmParser *parser, OdmWindow *window, GError **error)
{
  OdmCursor *cursor = &parser->cursor;
  odm_cursor_set_window (cursor, window);
  if (!parser->format
      && !odm_format_detect (window->at, odm_window_size (window), window->is_last, &parser->format,
                             error))
    return FALSE;
  if (!parser->format)
    return TRUE;
  cursor->n_stored = odm_source_get_position (&parser->source);
  parser->state_in_hand = cursor->state;
  parser->in_hand.answered = 0;
  gboolean is_sound = parser->format == &odm_format_json
                          ? odm_lines_parse (&parser->lines, cursor, error)
                          : odm_format_parse (parser->format, cursor, error);
  parser->in_hand.answered = G_MAXUINT;
  window->at = cursor->at;
  parser->piece_size += cursor->n_unpacked;
  cursor->n_unpacked = 0;
  parser->is_stopped = odm_window_offset (window) >= cursor->stop_offset;
  parser->n_scanned = parser->is_stopped ? 0 : odm_window_size (window);
  if (!is_sound || parser->is_stopped)
    return is_sound;
  if (parser->n_scanned > ODM_LARGEST_RECORD && !cursor->has_own_limit)
    return odm_fail_record_too_large (error);
  if (!(parser->is_last = window->is_last))
    return TRUE;
  return parser->n_scanned > 0 ? odm_fail_truncated (cursor, error)
                               : odm_format_may_end (parser->format, &cursor->state, error);
}

gboolean
odm_parser_step (OdmParser *parser, GError **error)
{
  g_autoptr (GError) fault = NULL;
  guint64 end_before = odm_source_window (&parser->source)->end_offset;
  if (!parser->is_stopped)
    odm_source_fill (&parser->source, parser->cursor.stop_offset, &fault);
  OdmWindow *window = odm_source_window (&parser->source);
  parser->piece_size += window->end_offset - end_before;
  /* The records before a fault of the source come first, so that its message names the right one.
   */
  gboolean is_sound =
      (!fault && !is_worth_scanning (parser, window)) || parse_window (parser, window, error);
  parser->is_drained = window->is_drained && (!parser->is_stopped || window->at == window->end);
  if (is_sound && fault)
    g_propagate_error (error, g_error_copy (fault));
  return is_sound && !fault;
}

void
odm_parser_skip_to (OdmParser *parser, guint64 offset)
{
  OdmWindow *window = &parser->source.stored;
  odm_source_skip_to (&parser->source, offset);
  parser->n_scanned = 0;
  parser->is_stopped = window->at < window->end;
  parser->is_drained = window->is_drained && !parser->is_stopped;
}

OdmPiece
odm_parser_take (OdmParser *parser, GError *error)
{
  parser->piece_size = 0;
  return (OdmPiece){ .parsed = odm_rows_take (parser->cursor.rows),
                     .end = odm_parser_get_offset (parser),
                     .position = odm_source_get_position (&parser->source),
                     .error = error,
                     .needs_place = parser->format != NULL,
                     .is_last = parser->is_last };
}

OdmPiece
odm_parser_read (OdmParser *parser, gsize enough_bytes, gsize enough_rows)
{
  GError *error = NULL;
  parser->source.deadline = ODM_NO_DEADLINE;
  while (odm_parser_step (parser, &error) && !parser->is_stopped && !parser->is_drained
         && parser->piece_size < enough_bytes && parser->cursor.rows->parsed.n_rows < enough_rows)
    continue;
  return odm_parser_take (parser, error);
}
