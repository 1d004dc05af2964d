#include "io/source.h"

#include <errno.h>
#include <unistd.h>

#include "support/channel.h"
#include "support/pool.h"

/* Small enough to be parsed out of the core's own cache. Files are read, not mapped, because a
 * mapped file that shrinks kills the process. */
#define READ_SIZE ((gsize) 128 << 10)

/* What is read past the stop offset, at first, to finish the last record. */
#define OVERHANG ((gsize) 16 << 10)

/* How long a pipe's bytes wait for more to fill their batch. */
#define LIVE_DELAY (2 * G_TIME_SPAN_MILLISECOND)

#define CHUNKS_AHEAD 3

typedef struct {
  OdmWindow window;
  guint64 position;
} Chunk;

struct OdmReadAhead {
  OdmSource source; /* the task's own */
  OdmPool *pool;
  OdmTaskGroup *task;
  OdmChannel *filled;
  Chunk chunks[CHUNKS_AHEAD + 2]; /* used in turn; each side of the channel holds one more */
  guint64 position;               /* of the last one received */
};

/* ---- Files and memory ---- */

static gboolean
read_file (OdmSource *source, gsize wanted, GError **error)
{
  OdmWindow *stored = &source->stored;
  guint64 n_left = (guint64) source->file->status.st_size - stored->end_offset;
  gsize size = MIN (MIN (wanted, READ_SIZE), n_left);
  if (!odm_read_at (source->file->fd, odm_window_reserve (stored, size), size, stored->end_offset,
                    error))
    return FALSE;
  odm_window_extend (stored, size);
  stored->is_last = stored->is_drained = size == n_left;
  return TRUE;
}

void
odm_source_pass_bytes (OdmSource *source, gsize size)
{
  OdmSpan *bytes = &source->bytes;
  if (size > 0)
    *bytes = (OdmSpan){ (const guint8 *) bytes->data + size, bytes->size - size };
  source->stored.is_drained = bytes->size == 0;
  source->stored.is_last = bytes->size == 0 && source->has_ended;
}

static gboolean
read_in_place (OdmSource *source, gsize wanted, G_GNUC_UNUSED GError **error)
{
  gsize size = MIN (MIN (wanted, READ_SIZE), source->bytes.size);
  odm_window_extend (&source->stored, size);
  odm_source_pass_bytes (source, size);
  return TRUE;
}

/* They are copied, because an unfinished record outlives them. */
static gboolean
read_pushed (OdmSource *source, gsize wanted, G_GNUC_UNUSED GError **error)
{
  gsize size = MIN (wanted, source->bytes.size);
  odm_window_append (&source->stored, source->bytes.data, size);
  odm_source_pass_bytes (source, size);
  return TRUE;
}

/* ---- Streams ---- */

static gboolean
read_stream (OdmSource *source, gsize wanted, GError **error)
{
  OdmWindow *stored = &source->stored;
  while (odm_wait_for_fd (source->file->fd, G_IO_IN, source->cancel, error)) {
    gssize size = read (source->file->fd, odm_window_reserve (stored, wanted), wanted);
    if (size >= 0) {
      odm_window_extend (stored, (gsize) size);
      stored->is_last = size == 0;
      stored->is_drained = size == 0 || !source->file->input->is_regular;
      return TRUE;
    }
    if (errno != EINTR && errno != EAGAIN)
      return odm_fail (error, ODM_JOB_ERROR_READ, "reading failed: %s", g_strerror (errno));
  }
  return FALSE;
}

static gboolean
send_chunks (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmReadAhead *ahead = data;
  GError *fault = NULL;
  gboolean has_more = TRUE;
  for (guint64 n_sent = 0; has_more;) {
    has_more = odm_source_fill (&ahead->source, G_MAXUINT64, &fault);
    OdmWindow *window = odm_source_window (&ahead->source);
    has_more = has_more && !window->is_last;
    if (odm_window_size (window) == 0)
      continue;
    /* The two trade buffers, so that nothing is copied. */
    Chunk *chunk = &ahead->chunks[n_sent++ % G_N_ELEMENTS (ahead->chunks)];
    OdmBytes spare = chunk->window.buffer;
    *chunk = (Chunk){ *window, ahead->source.stored.end_offset };
    window->buffer = spare;
    odm_window_reset (window, window->end_offset);
    has_more &= odm_channel_send (ahead->filled, chunk, ahead->source.cancel, NULL);
  }
  odm_channel_close (ahead->filled, fault);
  return TRUE;
}

static gboolean
receive_chunk (OdmSource *source, G_GNUC_UNUSED gsize wanted, GError **error)
{
  Chunk *chunk;
  OdmChannelResult result = odm_channel_receive (source->read_ahead->filled, (gpointer *) &chunk,
                                                 source->deadline, source->cancel, error);
  source->stored.is_last = result == ODM_CHANNEL_END;
  source->stored.is_drained = !chunk;
  if (chunk) {
    odm_window_append (&source->stored, chunk->window.at, odm_window_size (&chunk->window));
    source->read_ahead->position = chunk->position;
  }
  if (source->deadline == ODM_NO_DEADLINE && !source->file->input->is_regular)
    source->deadline = g_get_monotonic_time () + LIVE_DELAY;
  return result != ODM_CHANNEL_FAILED;
}

static void
read_ahead_free (OdmReadAhead *ahead)
{
  odm_cancel_request (ahead->source.cancel);
  odm_task_group_finish (ahead->task, NULL);
  odm_pool_free (ahead->pool);
  odm_channel_free (ahead->filled);
  for (gsize i = 0; i < G_N_ELEMENTS (ahead->chunks); i++)
    odm_bytes_clear (&ahead->chunks[i].window.buffer);
  odm_cancel_free (ahead->source.cancel);
  odm_source_clear (&ahead->source);
  g_free (ahead);
}

/* NULL if no thread can start. The pool is its own, since a pipe may hold a thread for ever. */
static OdmReadAhead *
read_ahead_new (const OdmFile *file)
{
  OdmReadAhead *ahead = g_new0 (OdmReadAhead, 1);
  odm_source_open_stream (&ahead->source, file, FALSE, odm_cancel_new ());
  ahead->pool = odm_pool_new ("odm-stream", 1);
  ahead->filled = odm_channel_new (CHUNKS_AHEAD, NULL);
  if (!(ahead->task = odm_pool_start (ahead->pool, 1, send_chunks, ahead, NULL, NULL)))
    g_clear_pointer (&ahead, read_ahead_free);
  return ahead;
}

/* ---- Any source ---- */

void
odm_source_open_pushed (OdmSource *source, guint64 offset, gboolean has_filters)
{
  g_clear_pointer (&source->read_ahead, read_ahead_free);
  source->read = read_pushed;
  source->file = NULL;
  odm_window_reset (&source->stored, offset);
  odm_filter_reset (&source->compression, has_filters ? ODM_FILTER_COMPRESSION : ODM_FILTER_NONE,
                    &source->stored);
  odm_filter_reset (&source->encoding, has_filters ? ODM_FILTER_ENCODING : ODM_FILTER_NONE,
                    &source->stored);
}

void
odm_source_open_file (OdmSource *source, const OdmFile *file, guint64 offset)
{
  odm_source_open_pushed (source, offset, FALSE);
  source->read = read_file;
  source->file = file;
}

void
odm_source_open_memory (OdmSource *source, OdmSpan bytes, guint64 offset)
{
  odm_source_open_pushed (source, offset, FALSE);
  source->read = read_in_place;
  source->bytes = bytes;
  source->stored.at = source->stored.end = bytes.data;
}

void
odm_source_open_stream (OdmSource *source, const OdmFile *file, gboolean reads_ahead,
                        OdmCancel *cancel)
{
  OdmReadAhead *ahead = reads_ahead ? read_ahead_new (file) : NULL;
  odm_source_open_pushed (source, 0, !ahead);
  source->read = ahead ? receive_chunk : read_stream;
  source->read_ahead = ahead;
  source->file = file;
  source->cancel = cancel;
  source->deadline = ODM_NO_DEADLINE;
}

void
odm_source_clear (OdmSource *source)
{
  odm_source_open_pushed (source, 0, FALSE);
  odm_bytes_clear (&source->stored.buffer);
  odm_bytes_clear (&source->compression.window.buffer);
  odm_bytes_clear (&source->encoding.window.buffer);
}

static gboolean
fill_decompressed (OdmSource *source, guint64 stop_offset, GError **error)
{
  guint64 n_before_stop = stop_offset - MIN (stop_offset, source->stored.end_offset);
  /* Past the stop, reads grow with the record that is unfinished. */
  gsize wanted = MAX (n_before_stop, odm_window_size (&source->stored));
  wanted = MIN (wanted, ODM_FILTER_STEP - OVERHANG) + OVERHANG;
  if ((source->compression.has_work || source->read (source, wanted, error))
      && odm_filter_run (&source->compression, &source->stored, error))
    return TRUE;
  if (source->read == read_stream)
    g_prefix_error (error, "by byte %s of the file as it is stored, ",
                    ODM_COUNT (source->stored.end_offset));
  return FALSE;
}

gboolean
odm_source_fill (OdmSource *source, guint64 stop_offset, GError **error)
{
  return (source->encoding.has_work || fill_decompressed (source, stop_offset, error))
         && odm_filter_run (&source->encoding, source->compression.output, error);
}

void
odm_source_skip_to (OdmSource *source, guint64 offset)
{
  OdmWindow *stored = &source->stored;
  if (offset <= stored->end_offset) {
    stored->at = stored->end - (stored->end_offset - offset);
    return;
  }
  gsize n_unread = offset - stored->end_offset;
  odm_window_reset (stored, offset);
  if (!source->file)
    odm_source_pass_bytes (source, n_unread);
}

guint64
odm_source_get_position (const OdmSource *source)
{
  return source->read_ahead ? source->read_ahead->position : odm_window_offset (&source->stored);
}
