#include "read/feed.h"

#include "io/decompressor.h"
#include "read/dialect/single-record.h"
#include "read/parser.h"
#include "read/scouts.h"
#include "read/tally.h"

/* A block ends with the step or the message that reaches either. */
#define ENOUGH_ROWS 4096
#define ENOUGH_BYTES ((gsize) 4 << 20)

/* A small push may decompress without end, so it is parsed in steps of so many bytes. */
#define STEP_SIZE ((gsize) 256 << 10)

/* An unfinished record is scanned anew after each push, but above this size only as it grows. */
#define LARGE_RECORD ((gsize) 1 << 20)

/* The rows of a message are all held until its end. */
#define MOST_TRIPS_IN_MESSAGE 1000000

/* The first trips of a stream may all be starts, which have no eta. */
#define RECORDS_TO_SHOW_FIELDS 10000

struct OdmFeed {
  char *name;
  gboolean is_framed;
  OdmSchema *fields;
  OdmParser *parser;
  OdmScouts *scouts; /* may be NULL */
  OdmTally tally;
  GError *error; /* held back until the rows before it are out */

  const OdmSpan *waiting;
  gsize n_waiting;
  OdmSpan only_push;
  OdmSpan pushed; /* what is left of the push that is being read */
  gboolean has_work, has_ended;
  guint64 n_begun, message_offset;
  gsize block_size; /* the bytes that were parsed for it */

  /* The current input. Its first bytes wait here until they tell whether it is compressed. */
  guint8 magic[ODM_COMPRESSION_MAGIC_SIZE];
  gsize magic_size;
  OdmSpan unread_magic;
  gboolean is_sniffed;
  OdmDecompressor *decompressor;
  gsize n_scanned;

  /* A bad first line of JSON Lines may look like any format, or like none. So until a trip shows
   * what the input is, its bytes are kept, and its bad records and its error are held back. */
  gboolean is_in_doubt;
  OdmBytes first_bytes;
  gsize n_answered; /* of those */
  GError *first_fault;
};

static void
start_input (OdmFeed *feed)
{
  g_clear_pointer (&feed->decompressor, odm_decompressor_free);
  feed->magic_size = feed->unread_magic.size = feed->n_scanned = 0;
  feed->is_sniffed = FALSE;
  odm_parser_rewind (feed->parser);
}

OdmFeed *
odm_feed_new (const char *path, gboolean is_framed, const OdmReadOptions *options, GError **error)
{
  OdmSchema *fields = odm_trip_schema_new (options->fields, NULL, error);
  if (!fields)
    return NULL;
  OdmFeed *feed = g_new0 (OdmFeed, 1);
  feed->name = path ? g_filename_display_name (path) : g_strdup ("the stream");
  feed->is_framed = is_framed;
  feed->fields = fields;
  feed->parser = odm_parser_new (fields);
  feed->scouts = options->threads > 1 && !is_framed ? odm_scouts_new (fields, path, options) : NULL;
  feed->tally = (OdmTally){ .listener = options->listener, .is_strict = options->strict };
  odm_rows_set_file (feed->parser->cursor.rows, path);
  return feed;
}

void
odm_feed_free (OdmFeed *feed)
{
  g_clear_pointer (&feed->decompressor, odm_decompressor_free);
  odm_parser_free (feed->parser);
  g_clear_pointer (&feed->scouts, odm_scouts_free);
  odm_schema_free (feed->fields);
  g_clear_error (&feed->error);
  g_clear_error (&feed->first_fault);
  odm_bytes_clear (&feed->first_bytes);
  g_free (feed->name);
  g_free (feed);
}

void
odm_feed_forgive_lines (OdmFeed *feed)
{
  if (feed->is_framed || feed->tally.is_strict)
    return;
  feed->is_in_doubt = TRUE;
  feed->parser->lines.verdict = ODM_LINES_MAYBE;
}

void
odm_feed_push_many (OdmFeed *feed, const OdmSpan *pushes, gsize n_pushes)
{
  feed->waiting = pushes;
  feed->n_waiting = n_pushes;
}

void
odm_feed_push (OdmFeed *feed, OdmSpan bytes)
{
  feed->only_push = bytes;
  odm_feed_push_many (feed, &feed->only_push, 1);
}

guint64
odm_feed_count_read (const OdmFeed *feed)
{
  /* What is left may be of several pushes that were begun as one. */
  gssize n_unread = 0;
  for (gsize left = feed->pushed.size; left > 0; n_unread++)
    left -= MIN (left, feed->waiting[-1 - n_unread].size);
  return feed->n_begun - (guint64) MAX (n_unread, feed->has_work && !feed->has_ended ? 1 : 0);
}

void
odm_feed_end (OdmFeed *feed)
{
  feed->has_ended = feed->has_work = TRUE;
}

/* ---- Bytes ---- */

static OdmSpan
take_push (OdmFeed *feed)
{
  feed->n_waiting--;
  feed->n_begun++;
  return *feed->waiting++;
}

/* Pushes that lie end to end are parsed as one, so a record that spans them is scanned once. */
static void
begin_push (OdmFeed *feed)
{
  OdmSpan *pushed = &feed->pushed;
  *pushed = take_push (feed);
  while (!feed->is_framed && feed->n_waiting > 0 && pushed->size > 0
         && (feed->scouts || pushed->size + feed->waiting->size <= STEP_SIZE)
         && feed->waiting->data == (const guint8 *) pushed->data + pushed->size)
    pushed->size += take_push (feed).size;
  feed->has_work = TRUE;
}

static gsize
take_bytes (OdmSpan *from, guint8 *to, gsize most)
{
  gsize size = MIN (from->size, most);
  if (size > 0) {
    memcpy (to, from->data, size);
    *from = (OdmSpan){ (const guint8 *) from->data + size, from->size - size };
  }
  return size;
}

static gboolean
sniff (OdmFeed *feed, gboolean is_all)
{
  if (feed->is_sniffed)
    return TRUE;
  if (feed->magic_size == 0 && feed->pushed.size >= sizeof feed->magic) {
    feed->decompressor = odm_decompressor_new (feed->pushed.data, sizeof feed->magic);
    return feed->is_sniffed = TRUE;
  }
  feed->magic_size += take_bytes (&feed->pushed, feed->magic + feed->magic_size,
                                  sizeof feed->magic - feed->magic_size);
  /* A line of JSON may be shorter than that, and is not kept waiting. */
  gboolean is_json = feed->magic_size > 0 && (feed->magic[0] == '{' || feed->magic[0] == '[');
  if (feed->magic_size < sizeof feed->magic && !is_all && !is_json)
    return FALSE;
  feed->decompressor = odm_decompressor_new (feed->magic, feed->magic_size);
  feed->unread_magic = (OdmSpan){ feed->magic, feed->magic_size };
  return feed->is_sniffed = TRUE;
}

static gsize
count_bytes_before_piece (const OdmFeed *feed)
{
  return feed->scouts ? odm_scouts_get_gap (feed->scouts, feed->parser) : G_MAXSIZE;
}

/* Hands the parser up to STEP_SIZE bytes, and notes whether that was all there is for now. */
static gboolean
fill_parser (OdmFeed *feed, gboolean is_all, GError **error)
{
  OdmSpan *from = feed->unread_magic.size > 0 ? &feed->unread_magic : &feed->pushed;
  gsize room = MIN (STEP_SIZE, count_bytes_before_piece (feed));
  room = feed->decompressor ? room : MIN (from->size, room);
  guint8 *to = odm_parser_reserve (feed->parser, room);
  gssize size = feed->decompressor ? odm_decompress (feed->decompressor, from, to, room, error)
                                   : (gssize) take_bytes (from, to, room);
  if (size < 0)
    return FALSE;
  feed->has_work = feed->unread_magic.size > 0 || feed->pushed.size > 0 || size == STEP_SIZE;
  gboolean is_last = is_all && !feed->has_work;
  if (is_last && feed->decompressor && !odm_decompressor_may_end (feed->decompressor, error))
    return FALSE;
  odm_parser_commit (feed->parser, (gsize) size, is_last);
  feed->block_size += (gsize) size;
  return TRUE;
}

static gboolean
parse_step (OdmFeed *feed, gboolean is_all, GError **error)
{
  OdmParser *parser = feed->parser;
  if (!sniff (feed, is_all)) {
    feed->has_work = FALSE;
    return TRUE;
  }
  if (!fill_parser (feed, is_all, error))
    return FALSE;
  gboolean is_last = is_all && !feed->has_work;
  if (!is_last && feed->n_scanned > LARGE_RECORD
      && odm_parser_get_pending (parser) < feed->n_scanned + feed->n_scanned / 2)
    return TRUE;
  if (!odm_parser_parse (parser, error))
    return FALSE;
  feed->n_scanned = odm_parser_get_pending (parser);
  return !is_last || odm_format_may_end (parser->format, &parser->cursor.state, error);
}

/* ---- The start of a stream ---- */

static void
take_first_bytes (OdmFeed *feed)
{
  OdmSpan before = feed->pushed;
  if (feed->first_fault) {
    feed->pushed.size -= MIN (before.size, STEP_SIZE);
    if (before.size > 0)
      feed->pushed.data = (const guint8 *) before.data + (before.size - feed->pushed.size);
  } else {
    parse_step (feed, feed->has_ended, &feed->first_fault);
  }
  if (feed->first_fault)
    feed->has_work = feed->pushed.size > 0;
  odm_bytes_append (&feed->first_bytes, before.data, before.size - feed->pushed.size);
}

/* Whole records without a trip's fields, as when the keys are not the usual ones, need not wait. */
static gboolean
answer_first_bytes (OdmFeed *feed)
{
  const OdmParser *parser = feed->parser;
  if (feed->first_fault || parser->cursor.rows->parsed.n_rows == 0
      || odm_text_size (odm_text_skip_blanks (odm_cursor_get_text (&parser->cursor))) > 0
      || !odm_format_may_end (parser->format, &parser->cursor.state, NULL))
    return FALSE;
  /* A line of junk can pass for MessagePack, even with its newline and the start of the next. */
  const OdmBytes *bytes = &feed->first_bytes;
  if (parser->format == &odm_format_msgpack
      && (bytes->data[bytes->size - 1] == '\n' || memmem (bytes->data, bytes->size, "\n{", 2)))
    return FALSE;
  feed->n_answered = bytes->size;
  return TRUE;
}

/* Whether the input has to be read again, as JSON Lines. */
static OdmVerdict
judge_first_bytes (OdmFeed *feed)
{
  const OdmParser *parser = feed->parser;
  OdmRows *rows = parser->cursor.rows;
  const char *bytes = odm_bytes_reserve (&feed->first_bytes, 0);
  OdmVerdict found =
      odm_lines_find_record ((OdmText){ bytes - feed->first_bytes.size, bytes }, rows);
  /* A line of JSON can pass for a table's header. */
  gboolean is_proven = parser->lines.verdict == ODM_LINES_YES || rows->parsed.fields_seen;
  if (is_proven && parser->format != &odm_format_csv)
    return ODM_VERDICT_NO;
  /* Sound JSON and compressed data may hold such a line. */
  gboolean may_hold_line = feed->decompressor || parser->format == &odm_format_json;
  if (found == ODM_VERDICT_YES && (feed->first_fault || !may_hold_line))
    return ODM_VERDICT_YES;
  gboolean is_over = found == ODM_VERDICT_NO || (feed->has_ended && !feed->has_work)
                     || feed->first_bytes.size > ENOUGH_BYTES;
  return is_proven || is_over ? ODM_VERDICT_NO : ODM_VERDICT_UNSURE;
}

static void
start_again_as_lines (OdmFeed *feed)
{
  OdmParser *parser = feed->parser;
  gsize size = feed->first_bytes.size - feed->n_answered;
  g_clear_error (&feed->first_fault);
  odm_rows_go_back (parser->cursor.rows, &(OdmRowsMark){ 0 });
  start_input (feed);
  feed->is_sniffed = feed->has_work = TRUE;
  parser->format = &odm_format_json;
  parser->lines.verdict = ODM_LINES_YES;
  parser->cursor.end_offset = feed->n_answered;
  memcpy (odm_parser_reserve (parser, size), feed->first_bytes.data + feed->n_answered, size);
  odm_parser_commit (parser, size, FALSE);
}

static gboolean
parse_step_in_doubt (OdmFeed *feed, GError **error)
{
  take_first_bytes (feed);
  OdmVerdict is_lines = judge_first_bytes (feed);
  if (is_lines == ODM_VERDICT_UNSURE)
    return TRUE;
  if (is_lines == ODM_VERDICT_YES)
    start_again_as_lines (feed);
  feed->is_in_doubt = FALSE;
  odm_bytes_clear (&feed->first_bytes);
  if (!feed->first_fault)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&feed->first_fault));
  return FALSE;
}

/* ---- Messages ---- */

static gboolean
parse_message (OdmFeed *feed, guint64 first_record, GError **error)
{
  const OdmCursor *cursor = &feed->parser->cursor;
  if (feed->pushed.size == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "it is empty");
  if (odm_single_record_read (cursor->rows, feed->pushed.data, feed->pushed.size)) {
    feed->block_size += feed->pushed.size;
    return TRUE;
  }
  start_input (feed);
  while (feed->has_work) {
    if (!parse_step (feed, TRUE, error))
      return FALSE;
    if (cursor->end_offset > ODM_LARGEST_RECORD
        || cursor->rows->parsed.n_records - first_record > MOST_TRIPS_IN_MESSAGE)
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "it is past the limit of 64 MiB and %s trips; send smaller ones",
                       ODM_COUNT (MOST_TRIPS_IN_MESSAGE));
  }
  return TRUE;
}

static void
read_message (OdmFeed *feed)
{
  OdmRows *rows = feed->parser->cursor.rows;
  OdmRowsMark mark = odm_rows_mark (rows);
  guint64 offset = feed->message_offset;
  g_autoptr (GError) fault = NULL;
  feed->message_offset += feed->pushed.size;
  if (!parse_message (feed, mark.n_records, &fault)) {
    odm_rows_go_back (rows, &mark);
    g_prefix_error (&fault, "the message is unreadable: ");
    odm_rows_add_unreadable (rows, offset, fault->message);
  }
  feed->pushed.size = 0;
  feed->has_work = FALSE;
}

/* ---- Blocks ---- */

static gboolean
has_more (const OdmFeed *feed)
{
  return feed->has_work || feed->n_waiting > 0;
}

static guint64
find_first_fault (const OdmFaults *faults)
{
  return faults->count > 0 ? faults->first->place.record : G_MAXUINT64;
}

/* What comes before a fault goes out, whichever block it happens to share with it. */
static gboolean
keep_strictly (OdmFeed *feed, gsize n_before_step)
{
  OdmRows *rows = feed->parser->cursor.rows;
  guint64 first = MIN (find_first_fault (&rows->parsed.bad_records),
                       find_first_fault (&rows->parsed.bad_values));
  if (first != G_MAXUINT64)
    odm_rows_keep (rows, feed->is_framed ? n_before_step : first);
  return first == G_MAXUINT64;
}

static void
send_scouts (OdmFeed *feed)
{
  if (feed->scouts && !feed->is_in_doubt && feed->is_sniffed && !feed->decompressor
      && feed->unread_magic.size == 0)
    odm_scouts_send (feed->scouts, feed->parser, feed->pushed);
}

/* The parser's own rows, or once they are out, those that a scout has ready. */
static OdmParsed
take_rows (OdmFeed *feed, gboolean has_failed)
{
  OdmParsed parsed = odm_rows_take (feed->parser->cursor.rows);
  if (parsed.n_records > 0 || has_failed || count_bytes_before_piece (feed) > 0)
    return parsed;
  gsize size = odm_scouts_take (feed->scouts, feed->parser, &parsed);
  feed->pushed = (OdmSpan){ (const guint8 *) feed->pushed.data + size, feed->pushed.size - size };
  feed->has_work = feed->pushed.size > 0;
  return parsed;
}

static void
fill_block (OdmFeed *feed, GError **error)
{
  const OdmParsed *parsed = &feed->parser->cursor.rows->parsed;
  gboolean is_sound = TRUE;
  feed->block_size = 0;
  while (
      is_sound && has_more (feed)
      && (feed->is_in_doubt || (parsed->n_rows < ENOUGH_ROWS && feed->block_size < ENOUGH_BYTES))) {
    gsize n_before = parsed->n_rows;
    if (!feed->has_work)
      begin_push (feed);
    send_scouts (feed);
    if (count_bytes_before_piece (feed) == 0)
      return;
    if (feed->is_in_doubt)
      is_sound = parse_step_in_doubt (feed, error);
    else if (!feed->is_framed)
      is_sound = parse_step (feed, feed->has_ended, error);
    else if (!feed->has_ended)
      read_message (feed);
    else
      feed->has_work = FALSE;
    if (feed->tally.is_strict && !keep_strictly (feed, n_before))
      return;
  }
}

static gboolean
conclude (OdmFeed *feed, GError **error)
{
  return odm_tally_end_input (&feed->tally, feed->name, error)
         && (feed->tally.n_records == 0
             || odm_schema_check_choices (feed->fields, feed->tally.fields_seen, error));
}

/* That is an error at the end, which a live stream never reaches. */
static void
warn_of_unseen_fields (const OdmFeed *feed, guint64 n_new_records)
{
  const OdmTally *tally = &feed->tally;
  g_autoptr (GError) unseen = NULL;
  if (tally->n_records >= RECORDS_TO_SHOW_FIELDS
      && tally->n_records - n_new_records < RECORDS_TO_SHOW_FIELDS
      && !odm_schema_check_choices (feed->fields, tally->fields_seen, &unseen))
    odm_warn (&tally->listener, "%s: so far %s", feed->name, unseen->message);
}

static GBytes *
work (OdmFeed *feed)
{
  g_autoptr (GError) fault = NULL;
  fill_block (feed, &fault);
  if (feed->is_in_doubt && !answer_first_bytes (feed))
    return NULL;
  OdmParsed parsed = take_rows (feed, fault != NULL);
  g_autoptr (GBytes) block = parsed.block;
  if (!odm_tally_add (&feed->tally, feed->name, &parsed, &feed->error))
    return g_steal_pointer (&block);
  if (fault) {
    feed->error = g_steal_pointer (&fault);
    odm_tally_place_error (&feed->tally, feed->name, odm_parser_get_offset (feed->parser),
                           &feed->error);
  } else if (feed->has_ended && !feed->has_work) {
    conclude (feed, &feed->error);
  } else {
    odm_tally_warn_early (&feed->tally, feed->name);
    warn_of_unseen_fields (feed, parsed.n_records);
  }
  return g_steal_pointer (&block);
}

gboolean
odm_feed_pull (OdmFeed *feed, GBytes **block, GError **error)
{
  *block = NULL;
  while (!*block && has_more (feed) && !feed->error)
    *block = work (feed);
  if (*block || !feed->error)
    return TRUE;
  g_propagate_error (error, g_error_copy (feed->error));
  return FALSE;
}
