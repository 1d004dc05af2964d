#include "read/reader.h"

#include "batch/regrouper.h"
#include "io/arrow-loader.h"
#include "read/diagnostics.h"
#include "read/geo/kinds.h"
#include "read/geo/sheets.h"
#include "read/keep/unifier.h"
#include "read/push-parser.h"
#include "support/memory.h"
#include "support/threads.h"

#define USUAL_PIECE_SIZE ((gsize) 4 << 20)
#define SURVEY_PIECE_SIZE ((gsize) 128 << 10)

/* A range that begins inside an array cannot tell whether the file ends too soon, so the owner
 * reads the last one again. It is kept short. */
#define LAST_RANGE_SIZE ((gsize) 64 << 10)

/* How many ranges each thread may run ahead. History is small once parsed, and is kept anyway. */
#define QUERY_LEAD 2
#define HISTORY_LEAD 8

struct OdmReader {
  OdmReadOptions options;
  OdmParser *parser; /* owns the current input, unless that is a stream */
  OdmParallelParse *parallel;
  OdmPushParser *pushes; /* NULL for files */
  OdmDiagnostics diagnostics;
  OdmUnifier unifier;
  const char *name;        /* of the last piece */
  OdmRegrouper *regrouper; /* NULL without a batch size */
  guint64 n_pushes_read;
  gboolean is_quiet, has_ended;
  guint64 bytes_before, position; /* of the inputs that have ended, and of the current one */
  GError *error;                  /* held back until the rows before it are out */

  const OdmInput *const *current; /* under reads_apart */
  const OdmInput *const *unopened;
  gsize n_unopened;
  OdmInputRange next_range; /* without a file between inputs */
  GError *plan_error;       /* held back until the inputs before it have ended */
  OdmFile *file;            /* the one that the next piece is of; NULL between inputs */
  OdmSurvey *survey;        /* of that one, or NULL */
  OdmCancel *stop;          /* ends the surveys */
  OdmHabits habits;         /* of all pieces so far */
};

/* ---- Reading a file once more ---- */

typedef struct {
  OdmSurvey survey;
  const OdmInput *input;
  const OdmReader *owner;
} FileSurvey;

static OdmHabits
survey_file (gconstpointer data, const OdmSchema *asking)
{
  const FileSurvey *file = data;
  OdmReadOptions options = { asking, .piece_size = SURVEY_PIECE_SIZE,
                             .threads = asking->question != ODM_ASK_DATE_ORDER
                                            ? 1
                                            : file->owner->options.threads };
  g_autoptr (OdmReader) reader = odm_reader_new (&file->input, 1, &options);
  GBytes *block;
  while (!odm_habits_answer (&reader->habits, reader->diagnostics.n_records, asking)
         && odm_reader_next (reader, &block, file->owner->stop, NULL) && block)
    g_bytes_unref (block);
  return reader->habits;
}

static OdmSurvey *
new_survey (const OdmReader *reader, const OdmInput *input)
{
  FileSurvey *file = g_atomic_rc_box_new (FileSurvey);
  *file = (FileSurvey){ { survey_file, file, .is_repeatable = TRUE }, input, reader };
  return &file->survey;
}

/* ---- Cutting files into ranges ---- */

/* Leaves it NULL for a table's file, and for one that can only be read as a stream. */
static gboolean
find_own_format (const OdmReader *reader, OdmInputRange *range, GError **error)
{
  guint8 head[ODM_SNIFF_SIZE];
  gsize file_size = (gsize) range->file->status.st_size, size = MIN (sizeof head, file_size);
  if (!odm_read_at (range->file->fd, head, size, 0, error))
    return FALSE;
  OdmTableKind kind = odm_table_kind_detect (head, size);
  if (kind != ODM_TABLE_NONE)
    return (range->table =
                odm_table_file_open (range->path, file_size, kind, reader->options.schema, error))
           != NULL;
  if (size == 0 || odm_filter_is_needed (head, size))
    return TRUE;
  if (!odm_format_detect (head, size, TRUE, &range->format, error))
    return FALSE;
  if (!range->format->guess) {
    range->format = NULL;
  } else if (file_size > reader->options.piece_size) {
    /* Later ranges need what the format learns at the start, such as a table's header. */
    g_autoptr (OdmRows) rows = odm_rows_new (reader->options.schema);
    OdmCursor cursor = { head, head + size, size, G_MAXUINT64, .rows = rows };
    odm_format_parse (range->format, &cursor, NULL);
    range->state = cursor.state;
  }
  return TRUE;
}

static gboolean
find_range_format (const OdmReader *reader, OdmInputRange *range, GError **error)
{
  const OdmFile *stored = range->file;
  if (!odm_file_describe_geo (stored))
    return find_own_format (reader, range, error);
  OdmFile *sheets;
  if (!odm_file_unpack_workbook (stored, reader->options.schema, &sheets, error))
    return FALSE;
  if (!sheets)
    return (range->table = odm_table_file_open_layers (stored, reader->options.schema, error))
           != NULL;
  odm_file_unref (range->file);
  range->file = sheets;
  return find_own_format (reader, range, error);
}

static gboolean
open_next_input (OdmReader *reader, GError **error)
{
  const OdmInput *input = *reader->unopened++;
  reader->n_unopened--;
  reader->next_range = (OdmInputRange){ odm_file_open (input, error), .path = input->path };
  if (!reader->next_range.file)
    return FALSE;
  reader->next_range.survey = input->is_regular ? new_survey (reader, input) : NULL;
  if (find_range_format (reader, &reader->next_range, error))
    return TRUE;
  g_prefix_error (error, "%s: ", input->name);
  return FALSE;
}

static gboolean
has_room (OdmReader *reader)
{
  const OdmReadOptions *options = &reader->options;
  const OdmInputRange *first = odm_parallel_parse_peek (reader->parallel, 0);
  guint lead = options->schema->is_history ? HISTORY_LEAD : QUERY_LEAD;
  /* A table's part holds many pieces. */
  guint most = first && first->table ? options->threads + (options->threads + 3) / 4
                                     : options->threads * lead;
  return !odm_parallel_parse_peek (reader->parallel, most - 1);
}

static void
plan_ranges (OdmReader *reader)
{
  OdmInputRange *range = &reader->next_range;
  while (!reader->plan_error && has_room (reader)
         && (range->file
             || (reader->n_unopened > 0 && open_next_input (reader, &reader->plan_error)))) {
    guint64 size = range->table    ? odm_table_file_count_parts (range->table)
                   : range->format ? (guint64) range->file->status.st_size
                                   : 0;
    range->begin = range->end;
    range->end = MIN (range->begin + (range->table ? 1 : reader->options.piece_size), size);
    if (!range->table && range->begin > 0 && size - range->begin > 2 * LAST_RANGE_SIZE)
      range->end = MIN (range->end, size - LAST_RANGE_SIZE);
    odm_parallel_parse_add (reader->parallel, range, &reader->plan_error);
    if (range->end == size)
      odm_input_range_clear (range);
  }
}

/* ---- The files' pieces, in order ---- */

static void
begin_file (OdmReader *reader, const OdmInputRange *range)
{
  reader->file = g_atomic_rc_box_acquire (range->file);
  odm_parser_rewind (reader->parser);
  odm_source_open_file (&reader->parser->source, reader->file, 0);
  g_clear_pointer (&reader->survey, odm_survey_unref);
  reader->survey = range->survey ? g_atomic_rc_box_acquire (range->survey) : NULL;
  odm_parser_set_input (reader->parser, range->path, reader->survey);
  reader->parser->format = range->format;
}

static void
end_file (OdmReader *reader, OdmPiece *piece)
{
  GError *change = NULL;
  if (!odm_file_is_unchanged (reader->file, &change)) {
    g_clear_error (&piece->error);
    piece->error = change;
    piece->needs_place = FALSE;
  } else if (!piece->needs_place) {
    g_prefix_error (&piece->error, "%s: ", piece->name);
  }
  g_clear_pointer (&reader->file, odm_file_unref);
}

/* Returns FALSE after the last piece, and if it fails. */
static gboolean
read_file_piece (OdmReader *reader, OdmPiece *piece, OdmCancel *cancel, GError **error)
{
  OdmParser *parser = reader->parser;
  const OdmInputRange *range = odm_parallel_parse_peek (reader->parallel, 0);
  if (!odm_cancel_check (cancel, error))
    return FALSE;
  if (!reader->file && !range) {
    if (reader->plan_error)
      g_propagate_error (error, g_error_copy (reader->plan_error));
    reader->has_ended = !reader->plan_error;
    return FALSE;
  }
  if (!reader->file)
    begin_file (reader, range);
  parser->cursor.stop_offset = G_MAXUINT64;
  if (range && range->file == reader->file
      && !odm_parallel_parse_wait (reader->parallel, &parser->cursor.stop_offset, cancel, error))
    return FALSE;
  *piece = odm_parser_get_offset (parser) < parser->cursor.stop_offset
               ? odm_parser_read (parser, reader->options.piece_size, G_MAXSIZE)
               : odm_parallel_parse_take (reader->parallel, parser);
  piece->name = reader->file->input->name;
  if (piece->is_last || piece->error)
    end_file (reader, piece);
  plan_ranges (reader);
  return TRUE;
}

/* ---- Any input ---- */

static OdmReader *
reader_new (OdmReadOptions options, guint most_threads, gsize usual_piece_size)
{
  options.threads = MIN (odm_thread_count (options.threads), most_threads);
  options.piece_size = options.piece_size > 0 ? options.piece_size : usual_piece_size;
  OdmReader *reader = g_new0 (OdmReader, 1);
  reader->options = options;
  reader->stop = odm_cancel_new ();
  reader->parser = odm_parser_new (options.schema);
  reader->parallel = odm_parallel_parse_new (&options);
  reader->diagnostics = odm_diagnostics_start (&options);
  reader->unifier.schema = options.schema;
  reader->regrouper = options.batch_size > 0 ? odm_regrouper_new (options.batch_size) : NULL;
  return reader;
}

/* The first rows that are written settle a table's types, so those of later files must be known by
 * then. A file that cannot be opened fails when its turn comes. */
static void
learn_kept_types (OdmReader *reader, const OdmInput *input)
{
  if (!odm_schema_keeps (reader->options.schema))
    return;
  OdmInputRange range = { input->is_regular ? odm_file_open (input, NULL) : NULL,
                          .path = input->path };
  if (range.file && find_range_format (reader, &range, NULL) && range.table) {
    OdmParsed none = { .block = g_bytes_ref (odm_table_file_get_shape (range.table)) };
    odm_unifier_apply (&reader->unifier, &none, NULL);
    g_clear_pointer (&none.block, g_bytes_unref);
  }
  odm_input_range_clear (&range);
}

OdmReader *
odm_reader_new (const OdmInput *const *inputs, gsize n_inputs, const OdmReadOptions *options)
{
  OdmReader *reader = reader_new (*options, ODM_MOST_THREADS, USUAL_PIECE_SIZE);
  reader->current = reader->unopened = inputs;
  reader->n_unopened = n_inputs;
  reader->diagnostics.has_several |= n_inputs > 1 && !options->reads_apart;
  for (gsize i = 0; i < (options->reads_apart ? 1 : n_inputs); i++)
    learn_kept_types (reader, inputs[i]);
  plan_ranges (reader);
  return reader;
}

void
odm_reader_begin_next_input (OdmReader *reader)
{
  reader->has_ended = FALSE;
  reader->diagnostics = odm_diagnostics_start (&reader->options);
  odm_unifier_clear (&reader->unifier);
  learn_kept_types (reader, *++reader->current);
  if (reader->regrouper) {
    odm_regrouper_free (reader->regrouper);
    reader->regrouper = odm_regrouper_new (reader->options.batch_size);
  }
}

OdmReader *
odm_reader_new_pushed (const char *path, const OdmReadOptions *options)
{
  OdmReader *reader = reader_new (*options, ODM_MOST_PUSH_THREADS, ODM_PUSH_PIECE_SIZE);
  reader->pushes = odm_push_parser_new (path, &reader->options, reader->parser, reader->parallel);
  return reader;
}

void
odm_reader_push (OdmReader *reader, const OdmSpan *pushes, gsize n_pushes)
{
  odm_push_parser_push (reader->pushes, pushes, n_pushes);
}

void
odm_reader_set_path (OdmReader *reader, const char *path)
{
  reader->name = odm_push_parser_set_path (reader->pushes, path);
}

void
odm_reader_end_pushes (OdmReader *reader)
{
  odm_push_parser_end (reader->pushes);
}

void
odm_reader_free (OdmReader *reader)
{
  odm_cancel_request (reader->stop);
  odm_parallel_parse_free (reader->parallel);
  odm_cancel_free (reader->stop);
  g_clear_pointer (&reader->pushes, odm_push_parser_free);
  odm_parser_free (reader->parser);
  g_clear_pointer (&reader->regrouper, odm_regrouper_free);
  odm_unifier_clear (&reader->unifier);
  odm_input_range_clear (&reader->next_range);
  g_clear_pointer (&reader->file, odm_file_unref);
  g_clear_pointer (&reader->survey, odm_survey_unref);
  g_clear_error (&reader->plan_error);
  g_clear_error (&reader->error);
  g_free (reader);
}

/* Returns its block, if any. */
static GBytes *
accept_piece (OdmReader *reader, OdmPiece *piece)
{
  OdmDiagnostics *diagnostics = &reader->diagnostics;
  reader->is_quiet = piece->is_quiet;
  reader->position = piece->position;
  reader->name = piece->name;
  odm_habits_merge (&reader->habits, &piece->parsed.habits);
  if (!odm_unifier_apply (&reader->unifier, &piece->parsed, &reader->error)
      || !odm_diagnostics_add (diagnostics, piece->name, &piece->parsed, &reader->error)) {
    g_clear_error (&piece->error);
    /* Only pushed rows were cut before the fault. */
    if (!reader->pushes)
      g_clear_pointer (&piece->parsed.block, g_bytes_unref);
  } else if ((reader->error = piece->error)) {
    if (piece->needs_place)
      odm_diagnostics_place_error (diagnostics, piece->name, piece->end, &reader->error);
  } else if (piece->is_last) {
    reader->bytes_before += reader->position;
    reader->position = 0;
    reader->has_ended = reader->pushes || reader->options.reads_apart;
    odm_diagnostics_end_input (diagnostics, piece->name, piece->ends_part, &reader->error);
  } else if (piece->is_quiet) {
    odm_diagnostics_warn_early (diagnostics, piece->name);
    if (reader->pushes)
      odm_diagnostics_warn_of_unseen_keys (diagnostics, piece->name);
  }
  return piece->parsed.block;
}

static GBytes *
regroup (OdmReader *reader, GBytes *block)
{
  if (!reader->regrouper)
    return block;
  if (block)
    odm_regrouper_push (reader->regrouper, block);
  return odm_regrouper_pop (reader->regrouper, reader->is_quiet || reader->has_ended);
}

gboolean
odm_reader_next (OdmReader *reader, GBytes **block, OdmCancel *cancel, GError **error)
{
  GError *failure = NULL;
  *block = regroup (reader, NULL);
  for (gboolean has_piece = TRUE; has_piece && !*block && !reader->error && !reader->has_ended;) {
    OdmPiece piece;
    if (!odm_check_memory (0, &reader->error))
      break;
    has_piece = reader->pushes ? odm_push_parser_read (reader->pushes, &piece)
                               : read_file_piece (reader, &piece, cancel, &failure);
    *block = regroup (reader, has_piece ? accept_piece (reader, &piece) : NULL);
  }
  if (reader->pushes && (!reader->regrouper || !odm_regrouper_is_cutting (reader->regrouper)))
    reader->n_pushes_read = odm_push_parser_count_read (reader->pushes);
  if (*block)
    return TRUE;
  if (failure || reader->error) {
    g_propagate_error (error, failure ? failure : g_error_copy (reader->error));
    return FALSE;
  }
  return !reader->has_ended || odm_reader_get_counts (reader).n_records == 0
         || (odm_diagnostics_check_usable (&reader->diagnostics, error)
             && odm_diagnostics_check_keys (&reader->diagnostics, error));
}

OdmReadCounts
odm_reader_get_counts (const OdmReader *reader)
{
  return (OdmReadCounts){ reader->diagnostics.n_records - reader->options.first_record,
                          reader->diagnostics.n_bad_records,
                          reader->bytes_before + reader->position, reader->n_pushes_read };
}

const char *
odm_reader_get_name (const OdmReader *reader)
{
  return reader->name;
}

char *
odm_reader_list_keys (const OdmReader *reader)
{
  const OdmSchema *schema = reader->options.schema;
  GString *list = g_string_new (NULL);
  for (guint field = 0; field < schema->type->n_fields; field++)
    for (guint i = 0; i < schema->n_keys; i++)
      if (schema->keys[i].field == field
          && odm_keys_seen_has_key (&reader->diagnostics.seen, &schema->keys[i]))
        g_string_append_printf (list, "%s%s=%s", list->len > 0 ? "," : "",
                                schema->type->fields[field].names[0], schema->keys[i].name);
  return g_string_free (list, FALSE);
}

GBytes *
odm_reader_new_empty_block (OdmReader *reader)
{
  return odm_unifier_new_empty_block (&reader->unifier);
}
