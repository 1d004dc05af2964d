#include "read/parallel-parse.h"

#include "support/channel.h"
#include "support/pool.h"

/* How many pieces a stream may run ahead. Compressed days of history are parsed side by side only
 * as far as their rows may wait, and those are kept anyway. */
#define QUERY_STREAM_LEAD 2
#define HISTORY_STREAM_LEAD 512

/* The same for row groups, which are decoded side by side only as far as their rows may wait. */
#define QUERY_TABLE_LEAD 128

/* A piece of pushed bytes ends with the step that reaches so many rows. The owner reads the rest.
 */
#define ENOUGH_PUSHED_ROWS 32768

typedef struct {
  OdmParallelParse *parse;
  OdmInputRange range;
  OdmTaskGroup *task;
  OdmChannel *pieces;
  OdmPiece *piece; /* received, and not taken yet */

  /* The task sets these for a range, before it sends its one piece. */
  guint64 start;
  gboolean is_usable, is_skipping_line;
  OdmFormatState end_state;
} Job;

struct OdmParallelParse {
  OdmReadOptions options;
  OdmPool *pool;
  OdmCancel *stop;
  GAsyncQueue *idle_parsers; /* newest first, so that a thread mostly gets its own again */
  GQueue jobs;
};

void
odm_input_range_clear (OdmInputRange *range)
{
  g_clear_pointer (&range->survey, odm_survey_unref);
  g_clear_pointer (&range->table, odm_table_file_unref);
  g_clear_pointer (&range->file, odm_file_unref);
}

static void
piece_free (gpointer data)
{
  OdmPiece *piece = data;
  g_clear_pointer (&piece->parsed.block, g_bytes_unref);
  g_clear_error (&piece->error);
  g_free (piece);
}

static void
job_free (gpointer data)
{
  Job *job = data;
  odm_task_group_finish (job->task, NULL);
  odm_channel_free (job->pieces);
  g_clear_pointer (&job->piece, piece_free);
  odm_input_range_clear (&job->range);
  g_free (job);
}

OdmParallelParse *
odm_parallel_parse_new (const OdmReadOptions *options)
{
  OdmParallelParse *parse = g_new0 (OdmParallelParse, 1);
  parse->options = *options;
  parse->pool = odm_pool_new ("odm-parse", options->threads);
  parse->stop = odm_cancel_new ();
  parse->idle_parsers = g_async_queue_new_full ((GDestroyNotify) odm_parser_free);
  return parse;
}

void
odm_parallel_parse_free (OdmParallelParse *parse)
{
  odm_cancel_request (parse->stop);
  odm_parallel_parse_drop_all (parse);
  odm_pool_free (parse->pool);
  odm_cancel_free (parse->stop);
  g_async_queue_unref (parse->idle_parsers);
  g_free (parse);
}

/* ---- On the pool ---- */

static gboolean
send_piece (Job *job, const OdmPiece *piece)
{
  return odm_channel_send (job->pieces, g_memdup2 (piece, sizeof *piece), job->parse->stop, NULL);
}

static void
parse_stream (Job *job, OdmParser *parser)
{
  OdmPiece piece;
  odm_source_open_stream (&parser->source, job->range.file, TRUE, job->parse->stop);
  if (job->parse->options.forgives_lines && !job->parse->options.strict
      && !job->range.file->input->is_regular)
    parser->lines.mode = ODM_LINES_MAYBE;
  do {
    piece = odm_parser_read (parser, job->parse->options.piece_size, G_MAXSIZE);
    piece.is_quiet = parser->is_drained && !piece.is_last;
  } while (send_piece (job, &piece) && !piece.is_last && !piece.error);
}

static OdmPiece
take_table_piece (const Job *job, OdmRows *rows, guint64 n_parts_done)
{
  const OdmInputRange *range = &job->range;
  guint64 n_parts = odm_table_file_count_parts (range->table);
  return (OdmPiece){ .parsed = odm_rows_take (rows),
                     .end = ODM_NO_BYTE,
                     .position = (guint64) range->file->status.st_size * n_parts_done / n_parts,
                     .is_last = n_parts_done == n_parts,
                     .ends_part = n_parts_done == range->end };
}

static gboolean
send_if_full (OdmRows *rows, gpointer data)
{
  Job *job = data;
  /* Text of that size would make smaller columns. */
  if (odm_column_builder_count_bytes (rows->table) + odm_column_builder_count_bytes (rows->kept)
      < job->parse->options.piece_size / 2)
    return !odm_is_cancelled (job->parse->stop);
  OdmPiece piece = take_table_piece (job, rows, job->range.begin);
  return send_piece (job, &piece);
}

static void
parse_table_part (Job *job, OdmParser *parser)
{
  GError *error = NULL;
  gboolean is_about_record;
  odm_table_file_read (job->range.table, job->range.begin, parser->cursor.rows, send_if_full, job,
                       &is_about_record, &error);
  OdmPiece piece = take_table_piece (job, parser->cursor.rows, job->range.end);
  piece.error = error;
  piece.needs_place = is_about_record;
  send_piece (job, &piece);
}

static gboolean
guess_start (OdmParser *parser, const OdmInputRange *range)
{
  OdmWindow *window = odm_source_window (&parser->source);
  if (!odm_source_fill (&parser->source, range->end, NULL))
    return FALSE;
  odm_cursor_set_window (&parser->cursor, window);
  if (!(range->is_lines ? odm_guess_next_line : range->format->guess) (&parser->cursor))
    return FALSE;
  window->at = parser->cursor.at;
  parser->is_stopped = TRUE; /* what is in hand comes first */
  return TRUE;
}

static void
parse_range (Job *job, OdmParser *parser)
{
  const OdmInputRange *range = &job->range;
  if (range->file)
    odm_source_open_file (&parser->source, range->file, range->begin);
  else
    odm_source_open_memory (&parser->source, range->bytes, range->begin);
  parser->format = range->format;
  parser->cursor.state = range->state;
  parser->cursor.stop_offset = range->end;
  if (range->is_lines)
    parser->lines = (OdmLines){ ODM_LINES_YES, .has_met_newline = TRUE, .has_met_record = TRUE };
  gboolean is_found = range->begin == 0 || guess_start (parser, range);
  job->start = odm_parser_get_offset (parser);
  OdmPiece piece = { 0 };
  if (is_found)
    piece = odm_parser_read (parser, G_MAXSIZE, range->file ? G_MAXSIZE : ENOUGH_PUSHED_ROWS);
  /* Pushed rows go out up to a strict fault, and only the owner can cut them there. */
  gboolean needs_cut = !range->file && job->parse->options.strict
                       && piece.parsed.bad_records.count + piece.parsed.bad_values.count > 0;
  job->is_usable = is_found && !piece.error && !needs_cut;
  job->is_skipping_line = parser->lines.is_skipping;
  job->end_state = parser->cursor.state;
  send_piece (job, &piece);
}

static gboolean
run_job (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Job *job = data;
  OdmParser *parser = g_async_queue_try_pop (job->parse->idle_parsers);
  if (!parser)
    parser = odm_parser_new (job->parse->options.schema);
  odm_parser_set_input (parser, job->range.path, job->range.survey);
  odm_habits_merge (&parser->cursor.rows->records.habits, &job->range.habits);
  (job->range.format  ? parse_range
   : job->range.table ? parse_table_part
                      : parse_stream) (job, parser);
  odm_parser_rewind (parser);
  g_async_queue_push_front (job->parse->idle_parsers, parser);
  return TRUE;
}

/* ---- On the owner's thread ---- */

gboolean
odm_parallel_parse_add (OdmParallelParse *parse, const OdmInputRange *range, GError **error)
{
  guint lead = parse->options.schema->is_history ? HISTORY_STREAM_LEAD
               : range->table                    ? QUERY_TABLE_LEAD
                                                 : QUERY_STREAM_LEAD;
  Job *job = g_new (Job, 1);
  *job = (Job){ parse, *range, .pieces = odm_channel_new (lead, piece_free) };
  if (range->begin == 0)
    job->range.state = (OdmFormatState){ 0 };
  if (range->file)
    g_atomic_rc_box_acquire (range->file);
  if (range->table)
    g_atomic_rc_box_acquire (range->table);
  if (range->survey)
    g_atomic_rc_box_acquire (range->survey);
  if (!(job->task = odm_pool_start (parse->pool, 1, run_job, job, parse->stop, error))) {
    job_free (job);
    return FALSE;
  }
  g_queue_push_tail (&parse->jobs, job);
  return TRUE;
}

const OdmInputRange *
odm_parallel_parse_peek (OdmParallelParse *parse, guint index)
{
  const Job *job = g_queue_peek_nth (&parse->jobs, index);
  return job ? &job->range : NULL;
}

void
odm_parallel_parse_settle (OdmParallelParse *parse)
{
  for (const GList *link = parse->jobs.head; link; link = link->next)
    odm_task_group_wait (((Job *) link->data)->task, ODM_NO_DEADLINE);
}

gboolean
odm_parallel_parse_wait (OdmParallelParse *parse, guint64 *start, OdmCancel *cancel, GError **error)
{
  Job *job = g_queue_peek_head (&parse->jobs);
  if (!job->piece)
    odm_channel_receive (job->pieces, (gpointer *) &job->piece, ODM_NO_DEADLINE, cancel, error);
  if (job->piece)
    *start = job->start;
  return job->piece != NULL;
}

static gboolean
join (const Job *job, OdmParser *owner)
{
  const OdmInputRange *range = &job->range;
  OdmFormatState *state = &owner->cursor.state;
  if (!job->is_usable || job->start != odm_parser_get_offset (owner)
      || range->is_lines != (owner->lines.mode == ODM_LINES_YES))
    return FALSE;
  if (range->format->join && !range->is_lines)
    return range->format->join (state, &job->end_state);
  if (memcmp (state, &range->state, sizeof *state) != 0)
    return FALSE;
  *state = job->end_state;
  owner->lines.is_skipping = job->is_skipping_line;
  return TRUE;
}

OdmPiece
odm_parallel_parse_take (OdmParallelParse *parse, OdmParser *owner)
{
  Job *job = g_queue_peek_head (&parse->jobs);
  OdmPiece piece;
  if (!job->range.format || join (job, owner)) {
    piece = *job->piece;
    g_clear_pointer (&job->piece, g_free);
    if (job->range.format)
      odm_parser_skip_to (owner, piece.end);
    if (!job->range.file)
      odm_habits_merge (
          &owner->cursor.rows->records.habits,
          &(OdmHabits){ piece.parsed.habits.date_order, .fields = piece.parsed.habits.fields });
  } else {
    piece = odm_parser_take (owner, NULL);
  }
  if (job->range.format || piece.ends_part || piece.is_last || piece.error)
    job_free (g_queue_pop_head (&parse->jobs));
  return piece;
}

void
odm_parallel_parse_drop_all (OdmParallelParse *parse)
{
  g_queue_clear_full (&parse->jobs, job_free);
}
