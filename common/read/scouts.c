#include "read/scouts.h"

#include "support/crew.h"
#include "support/memory.h"

/* A piece ends with the step that reaches so many rows, and the parser reads the rest of it. */
#define ENOUGH_ROWS 32768
#define STEP_SIZE ((gsize) 32 << 10)

/* With more, the parser is inside something too large to be a trip, such as a map of columns. */
#define LARGEST_PENDING ((gsize) 128 << 10)

/* Some inputs, such as a keyed map, defeat every guess. So when no piece was of use, so many times
 * their bytes pass before the next try. */
#define REST_AFTER_FAILURE 8

typedef struct {
  _Alignas(ODM_ALIGNMENT) OdmCursor cursor; /* at the piece's end */
  guint64 begin;
  OdmParsed parsed; /* without a block if the piece is of no use */
} Scout;

struct OdmScouts {
  Scout scouts[ODM_MOST_SCOUTS];
  guint n_scouts;
  gsize piece_size;
  gboolean is_strict;
  OdmCrew *crew; /* NULL until there is a backlog */

  /* What they were last sent to do. */
  const OdmFormat *format;
  OdmFormatState state;
  OdmSpan bytes;
  guint64 begin, end; /* the offsets of what the pieces share */
  guint n_pieces, next;
  guint64 rest_end; /* the offset from which they go out again */
};

OdmScouts *
odm_scouts_new (const OdmSchema *fields, const char *path, const OdmReadOptions *options)
{
  OdmScouts *scouts = odm_alloc (sizeof *scouts);
  *scouts = (OdmScouts){
    .n_scouts = MIN (options->threads, ODM_MOST_SCOUTS),
    .piece_size = options->piece_size > 0 ? options->piece_size : ODM_SCOUT_PIECE_SIZE,
    .is_strict = options->strict,
  };
  for (guint i = 0; i < scouts->n_scouts; i++)
    odm_rows_set_file (scouts->scouts[i].cursor.rows = odm_rows_new (fields), path);
  return scouts;
}

void
odm_scouts_free (OdmScouts *scouts)
{
  for (guint i = 0; i < scouts->n_scouts; i++) {
    g_clear_pointer (&scouts->scouts[i].parsed.block, g_bytes_unref);
    odm_rows_free (scouts->scouts[i].cursor.rows);
  }
  g_clear_pointer (&scouts->crew, odm_crew_free);
  odm_free (scouts);
}

static gboolean
reads_lines (const OdmParser *parser)
{
  return parser->format == &odm_format_json && parser->lines.verdict == ODM_LINES_YES;
}

/* ---- On each thread ---- */

static gboolean
wants_more_rows (const OdmCursor *cursor)
{
  return cursor->rows->parsed.n_rows < ENOUGH_ROWS;
}

static gboolean
parse_whole_lines (const OdmScouts *scouts, Scout *scout)
{
  OdmCursor *cursor = &scout->cursor;
  const guint8 *stop = cursor->end - (cursor->end_offset - cursor->stop_offset);
  const guint8 *before = memchr (cursor->at, '\n', (gsize) (stop - cursor->at));
  if (!before)
    return FALSE;
  const guint8 *last = memchr (stop, '\n', (gsize) (cursor->end - stop));
  last = last ? last : memrchr (before, '\n', (gsize) (stop - before));
  cursor->stop_offset = G_MAXUINT64;
  cursor->at = before + 1;
  cursor->state = scouts->state;
  scout->begin = odm_cursor_offset (cursor, cursor->at);
  OdmLines lines = { .verdict = ODM_LINES_YES, .has_met_newline = TRUE, .has_met_record = TRUE };
  while (cursor->at <= last && wants_more_rows (cursor)) {
    const guint8 *from = cursor->at + MIN (STEP_SIZE, (gsize) (last - cursor->at));
    const guint8 *end = (const guint8 *) memchr (from, '\n', (gsize) (last + 1 - from)) + 1;
    cursor->end_offset = odm_cursor_offset (cursor, cursor->at) + (guint64) (end - cursor->at);
    cursor->end = end;
    if (!odm_lines_parse (&lines, cursor, NULL))
      return FALSE;
  }
  return TRUE;
}

static gboolean
parse_from_guess (const OdmScouts *scouts, Scout *scout)
{
  OdmCursor *cursor = &scout->cursor;
  if (!scouts->format->guess (cursor))
    return FALSE;
  guint64 stop = cursor->stop_offset, at = scout->begin = odm_cursor_offset (cursor, cursor->at);
  for (gboolean has_bytes = TRUE; has_bytes && at < stop && wants_more_rows (cursor);) {
    cursor->stop_offset = MIN (stop, at + STEP_SIZE);
    if (!odm_format_parse (scouts->format, cursor, NULL))
      return FALSE;
    at = odm_cursor_offset (cursor, cursor->at);
    has_bytes = at >= cursor->stop_offset;
  }
  return TRUE;
}

/* The parser meets a fault again, and then reports it in its place. */
static void
parse_piece (gsize number, gpointer data)
{
  OdmScouts *scouts = data;
  Scout *scout = &scouts->scouts[number];
  const guint8 *bytes = scouts->bytes.data;
  guint64 size = scouts->end - scouts->begin;
  scout->cursor = (OdmCursor){
    .at = bytes + size * number / scouts->n_pieces,
    .end = bytes + scouts->bytes.size,
    .end_offset = scouts->begin + scouts->bytes.size,
    .stop_offset = scouts->begin + size * (number + 1) / scouts->n_pieces,
    .rows = scout->cursor.rows,
  };
  gboolean is_sound =
      (scouts->format == &odm_format_json ? parse_whole_lines : parse_from_guess) (scouts, scout);
  OdmParsed *parsed = &scout->parsed;
  *parsed = odm_rows_take (scout->cursor.rows);
  if (!is_sound || (scouts->is_strict && parsed->bad_records.count + parsed->bad_values.count > 0))
    g_clear_pointer (&parsed->block, g_bytes_unref);
}

/* ---- For the parser's thread ---- */

static void
skip_useless_pieces (OdmScouts *scouts, const OdmParser *parser)
{
  for (; scouts->next < scouts->n_pieces; scouts->next++) {
    Scout *scout = &scouts->scouts[scouts->next];
    if (scout->parsed.block && scout->begin >= parser->cursor.end_offset)
      return;
    g_clear_pointer (&scout->parsed.block, g_bytes_unref);
  }
}

/* In a JSON document the parser stops before the comma, and so never gets to a guess. */
static gboolean
may_scout (const OdmParser *parser)
{
  if (!parser->format || !parser->format->guess || parser->converter)
    return FALSE;
  return parser->format != &odm_format_json
         || (reads_lines (parser) && parser->lines.has_met_record);
}

void
odm_scouts_send (OdmScouts *scouts, const OdmParser *parser, OdmSpan bytes)
{
  gsize size = MIN (bytes.size, scouts->n_scouts * scouts->piece_size);
  gsize n_pieces = MIN (scouts->n_scouts, 2 * size / scouts->piece_size);
  if (n_pieces < 2 || odm_parser_get_pending (parser) > LARGEST_PENDING
      || scouts->next < scouts->n_pieces || parser->cursor.end_offset < scouts->rest_end
      || !may_scout (parser))
    return;
  scouts->format = parser->format;
  scouts->state = parser->cursor.state;
  /* A record that overhangs by more than a piece is left to the parser, which knows the limits. */
  scouts->bytes = (OdmSpan){ bytes.data, MIN (bytes.size, size + scouts->piece_size) };
  scouts->begin = parser->cursor.end_offset;
  scouts->end = scouts->begin + size;
  scouts->n_pieces = (guint) n_pieces;
  scouts->next = 0;
  scouts->rest_end = scouts->end + REST_AFTER_FAILURE * size;
  if (!scouts->crew)
    scouts->crew = odm_crew_new ("odm-parse", scouts->n_scouts);
  odm_crew_run (scouts->crew, n_pieces, parse_piece, scouts);
  skip_useless_pieces (scouts, parser);
}

gsize
odm_scouts_get_gap (const OdmScouts *scouts, const OdmParser *parser)
{
  return scouts->next < scouts->n_pieces
             ? scouts->scouts[scouts->next].begin - parser->cursor.end_offset
             : G_MAXSIZE;
}

static gboolean
join (const OdmScouts *scouts, const Scout *scout, OdmParser *parser)
{
  OdmFormatState *state = &parser->cursor.state;
  if (odm_parser_get_pending (parser) > 0 || parser->format != scouts->format
      || !may_scout (parser))
    return FALSE;
  if (!reads_lines (parser))
    return !scouts->format->join || scouts->format->join (state, &scout->cursor.state);
  if (parser->lines.is_skipping || memcmp (state, &scouts->state, sizeof *state) != 0)
    return FALSE;
  *state = scout->cursor.state;
  return TRUE;
}

gsize
odm_scouts_take (OdmScouts *scouts, OdmParser *parser, OdmParsed *parsed)
{
  Scout *scout = &scouts->scouts[scouts->next++];
  gsize size = 0;
  if (join (scouts, scout, parser)) {
    size = odm_cursor_offset (&scout->cursor, scout->cursor.at) - scout->begin;
    parser->cursor.end_offset += size;
    scouts->rest_end = scouts->end;
    *parsed = scout->parsed;
    scout->parsed.block = NULL;
  }
  g_clear_pointer (&scout->parsed.block, g_bytes_unref);
  skip_useless_pieces (scouts, parser);
  return size;
}
