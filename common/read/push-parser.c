#include "read/push-parser.h"

#include "read/dialect/layouts/single-record.h"
#include "read/dialect/layouts/stream-start.h"

/* A piece ends with the step or the message that reaches either. */
#define ENOUGH_ROWS 4096
#define ENOUGH_BYTES ((gsize) 4 << 20)

/* The rows of a message are all held until its end. */
#define MOST_RECORDS_IN_MESSAGE 1000000

/* With more in hand, the parser is inside something larger than a record, such as a map of columns.
 */
#define LARGEST_PENDING ((gsize) 128 << 10)

/* Some inputs, such as a keyed map, defeat every guess. So when no range was of use, so many times
 * their bytes pass before the next try. */
#define REST_AFTER_FAILURE 8

struct OdmPushParser {
  char *path, *name;
  const OdmReadOptions *options;
  OdmParser *parser;
  OdmParallelParse *parallel;
  OdmStreamStart start;

  const OdmSpan *waiting;
  gsize n_waiting, n_current; /* the current pushes lie before those that wait */
  guint64 n_begun, message_offset;
  guint64 rest_end; /* the offset from which a backlog is shared again */
  gboolean has_ended;
};

OdmPushParser *
odm_push_parser_new (const char *path, const OdmReadOptions *options, OdmParser *parser,
                     OdmParallelParse *parallel)
{
  OdmPushParser *self = g_new (OdmPushParser, 1);
  *self = (OdmPushParser){ .options = options, .parser = parser, .parallel = parallel };
  odm_push_parser_set_path (self, path);
  parser->is_drained = TRUE;
  if (options->forgives_lines && !options->is_framed && !options->strict) {
    self->start.is_undecided = TRUE;
    parser->lines.mode = ODM_LINES_MAYBE;
  }
  return self;
}

const char *
odm_push_parser_set_path (OdmPushParser *self, const char *path)
{
  odm_parallel_parse_drop_all (self->parallel);
  odm_parser_set_input (self->parser, path, NULL);
  g_free (self->path);
  g_free (self->name);
  self->path = g_strdup (path);
  return self->name = g_filename_display_name (path ? path : "the stream");
}

void
odm_push_parser_free (OdmPushParser *self)
{
  odm_stream_start_clear (&self->start);
  g_free (self->path);
  g_free (self->name);
  g_free (self);
}

void
odm_push_parser_push (OdmPushParser *self, const OdmSpan *pushes, gsize n_pushes)
{
  self->waiting = pushes;
  self->n_waiting = n_pushes;
}

void
odm_push_parser_end (OdmPushParser *self)
{
  odm_parallel_parse_drop_all (self->parallel);
  odm_parser_push (self->parser, (OdmSpan){ 0 }, self->has_ended = TRUE);
}

guint64
odm_push_parser_count_read (const OdmPushParser *self)
{
  const OdmSource *source = &self->parser->source;
  if (self->parser->is_drained || self->has_ended)
    return self->n_begun;
  /* Even without bytes left, a filter may have more to give. */
  gsize n_unread = 0, left = MAX (1, source->bytes.size + odm_window_size (&source->stored));
  while (left > 0 && n_unread < self->n_current) {
    const OdmSpan *push = self->waiting - ++n_unread;
    left -= MIN (left, push->size);
  }
  return self->n_begun - n_unread;
}

/* Pushes that lie end to end are parsed as one, so that threads can share them. */
static void
begin_pushes (OdmPushParser *self)
{
  OdmSpan bytes = *self->waiting;
  gsize count = 1;
  while (!self->options->is_framed && count < self->n_waiting && bytes.size > 0
         && self->waiting[count].data == (const guint8 *) bytes.data + bytes.size)
    bytes.size += self->waiting[count++].size;
  self->waiting += count;
  self->n_waiting -= count;
  self->n_begun += self->n_current = count;
  odm_parallel_parse_drop_all (self->parallel);
  odm_parser_push (self->parser, bytes, self->options->is_framed);
}

/* ---- Messages ---- */

static gboolean
parse_message (OdmParser *parser, guint64 first_record, GError **error)
{
  OdmRows *rows = parser->cursor.rows;
  OdmSpan bytes = parser->source.bytes;
  gsize most_bytes = rows->records.schema->most_bytes;
  if (bytes.size == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "it is empty");
  if (odm_single_record_read (rows, bytes.data, bytes.size)) {
    parser->piece_size += bytes.size;
    return TRUE;
  }
  for (odm_parser_rewind (parser); !parser->is_drained;) {
    if (!odm_parser_step (parser, error))
      return FALSE;
    if (odm_source_window (&parser->source)->end_offset > ODM_LARGEST_RECORD
        || rows->parsed.n_records - first_record > MOST_RECORDS_IN_MESSAGE)
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "it is past the limit of 64 MiB and %s %s; send smaller ones",
                       ODM_COUNT (MOST_RECORDS_IN_MESSAGE), rows->records.schema->type->many);
    if (most_bytes > 0 && odm_column_builder_count_bytes (rows->table) > most_bytes)
      return odm_fail (error, ODM_JOB_ERROR_TOO_LARGE, "its values take more than %s bytes",
                       ODM_COUNT (most_bytes));
  }
  return TRUE;
}

static void
read_message (OdmPushParser *self, GError **error)
{
  OdmRows *rows = self->parser->cursor.rows;
  OdmRowsMark mark = odm_rows_mark (rows);
  guint64 offset = self->message_offset;
  g_autoptr (GError) fault = NULL;
  self->message_offset += self->parser->source.bytes.size;
  if (!self->has_ended && !parse_message (self->parser, mark.n_records, &fault)) {
    odm_rows_go_back (rows, &mark);
    g_prefix_error (&fault, "the message is unreadable: ");
    if (self->options->refuses_messages)
      g_propagate_error (error, g_steal_pointer (&fault));
    else
      odm_rows_add_unreadable (rows, offset, fault->message);
  }
  self->parser->is_drained = TRUE;
}

/* ---- A backlog ---- */

static gboolean
may_share (const OdmPushParser *self)
{
  const OdmParser *parser = self->parser;
  const OdmSource *source = &parser->source;
  if (self->options->is_framed || self->start.is_undecided || !parser->format
      || !parser->format->guess || odm_source_window (source) != &source->stored
      || odm_window_size (&source->stored) > LARGEST_PENDING
      || source->stored.end_offset < self->rest_end)
    return FALSE;
  return parser->format != &odm_format_json || parser->lines.mode == ODM_LINES_NO
         || parser->lines.has_met_record;
}

static void
share_backlog (OdmPushParser *self)
{
  const OdmParser *parser = self->parser;
  OdmSpan bytes = parser->source.bytes;
  gsize piece_size = self->options->piece_size;
  gsize size = MIN (bytes.size, self->options->threads * piece_size);
  gsize n_ranges = MIN (self->options->threads, 2 * size / piece_size);
  if (n_ranges < 2 || odm_parallel_parse_peek (self->parallel, 0) || !may_share (self))
    return;
  guint64 offset = parser->source.stored.end_offset;
  OdmInputRange range = { .habits = parser->cursor.rows->records.habits,
                          .path = self->path,
                          .format = parser->format,
                          .state = parser->cursor.state,
                          .is_lines = parser->lines.mode == ODM_LINES_YES };
  for (gsize i = 0; i < n_ranges; i++) {
    gsize begin = size * i / n_ranges, end = size * (i + 1) / n_ranges;
    /* A record that overhangs by more than a piece is left to the parser, which knows the limits.
     */
    range.bytes = (OdmSpan){ (const guint8 *) bytes.data + begin,
                             MIN (bytes.size, end + piece_size) - begin };
    range.begin = offset + begin;
    range.end = offset + end;
    /* Without threads, the parser reads it all itself. */
    if (!odm_parallel_parse_add (self->parallel, &range, NULL))
      break;
  }
  /* The caller may let go of the bytes after any block. */
  odm_parallel_parse_settle (self->parallel);
  self->rest_end = offset + (1 + REST_AFTER_FAILURE) * size;
}

/* Whether the parser has got to the rows of a range. */
static gboolean
reach_range (OdmPushParser *self)
{
  guint64 *stop = &self->parser->cursor.stop_offset;
  share_backlog (self);
  *stop = G_MAXUINT64;
  return odm_parallel_parse_peek (self->parallel, 0)
         && odm_parallel_parse_wait (self->parallel, stop, NULL, NULL)
         && odm_parser_get_offset (self->parser) >= *stop;
}

/* ---- Pieces ---- */

static guint64
find_first_fault (const OdmFaults *faults)
{
  return faults->count > 0 ? faults->first->place.record : G_MAXUINT64;
}

/* What comes before a fault goes out, whichever block it happens to share with it. */
static gboolean
keep_strictly (OdmPushParser *self, gsize n_before_step)
{
  OdmRows *rows = self->parser->cursor.rows;
  guint64 first = MIN (find_first_fault (&rows->parsed.bad_records),
                       find_first_fault (&rows->parsed.bad_values));
  if (first != G_MAXUINT64)
    odm_rows_keep (rows, self->options->is_framed ? n_before_step : first);
  return first == G_MAXUINT64;
}

static gboolean
has_more (const OdmPushParser *self)
{
  return !self->parser->is_drained || self->n_waiting > 0;
}

/* Returns whether a range's rows come next. */
static gboolean
fill_piece (OdmPushParser *self, GError **error)
{
  OdmParser *parser = self->parser;
  const OdmParsed *parsed = &parser->cursor.rows->parsed;
  while (!*error && has_more (self)
         && (self->start.is_undecided
             || (parsed->n_rows < ENOUGH_ROWS && parser->piece_size < ENOUGH_BYTES))) {
    gsize n_before = parsed->n_rows;
    if (parser->is_drained)
      begin_pushes (self);
    if (self->options->is_framed)
      read_message (self, error);
    else if (self->start.is_undecided)
      odm_stream_start_step (&self->start, parser, error);
    else if (reach_range (self))
      return parsed->n_records == 0;
    else
      odm_parser_step (parser, error);
    if (self->options->strict && !keep_strictly (self, n_before))
      break;
  }
  return FALSE;
}

gboolean
odm_push_parser_read (OdmPushParser *self, OdmPiece *piece)
{
  GError *error = NULL;
  if (!has_more (self))
    return FALSE;
  gboolean is_range = fill_piece (self, &error);
  if (self->start.is_undecided && !odm_stream_start_answer (&self->start, self->parser))
    return FALSE;
  *piece = is_range ? odm_parallel_parse_take (self->parallel, self->parser)
                    : odm_parser_take (self->parser, error);
  if (is_range && piece->parsed.n_records > 0)
    self->rest_end = 0;
  piece->name = self->name;
  piece->is_last = self->has_ended && self->parser->is_drained;
  piece->needs_place = piece->is_quiet = TRUE;
  return TRUE;
}
