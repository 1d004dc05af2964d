#include "io/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/decompressor.h"
#include "support/cancel.h"
#include "support/error.h"
#include "support/threads.h"

#define N_CHUNKS 4

typedef struct {
  guint8 bytes[ODM_STREAM_CHUNK];
  gsize size;
  guint64 position;
} Chunk;

struct OdmStream {
  int fd;
  OdmCancel *stop, *outer;
  OdmCancelWatch outer_watch;
  GThread *pump;
  guint64 position;

  /* The pump's own. */
  guint8 raw[ODM_STREAM_CHUNK];
  guint64 n_read;

  /* The lock protects the ring's counts and the ending. Each chunk belongs to one side. */
  GMutex lock;
  GCond changed;
  guint64 n_filled, n_taken;
  gboolean has_ended;
  GError *error;
  Chunk ring[N_CHUNKS];
};

/* Returns 0 at the end and -1 on failure. */
static gssize
read_raw (OdmStream *stream, gsize at, GError **error)
{
  while (odm_wait_for_fd (stream->fd, G_IO_IN, stream->stop, error)) {
    gssize got = read (stream->fd, stream->raw + at, sizeof stream->raw - at);
    if (got >= 0) {
      stream->n_read += (guint64) got;
      return got;
    }
    if (errno != EINTR && errno != EAGAIN) {
      odm_fail (error, ODM_JOB_ERROR_READ, "reading failed: %s", g_strerror (errno));
      break;
    }
  }
  return -1;
}

static Chunk *
wait_for_free_chunk (OdmStream *stream, GError **error)
{
  ODM_LOCK (&stream->lock);
  while (odm_cancel_check (stream->stop, error)) {
    if (stream->n_filled - stream->n_taken < N_CHUNKS)
      return &stream->ring[stream->n_filled % N_CHUNKS];
    g_cond_wait (&stream->changed, &stream->lock);
  }
  return NULL;
}

static gboolean
pass_on (OdmStream *stream, OdmDecompressor *decompressor, OdmSpan raw, GError **error)
{
  for (gboolean has_more = TRUE; has_more;) {
    Chunk *chunk = wait_for_free_chunk (stream, error);
    if (!chunk)
      return FALSE;
    gssize size = (gssize) raw.size;
    if (!decompressor)
      memcpy (chunk->bytes, raw.data, raw.size);
    else if ((size = odm_decompress (decompressor, &raw, chunk->bytes, ODM_STREAM_CHUNK, error))
             < 0)
      return FALSE;
    has_more = decompressor && (raw.size > 0 || size == ODM_STREAM_CHUNK);
    chunk->size = (gsize) size;
    chunk->position = stream->n_read;
    ODM_LOCK (&stream->lock);
    stream->n_filled += size > 0 ? 1 : 0;
    g_cond_broadcast (&stream->changed);
  }
  return TRUE;
}

static gboolean
pump_all (OdmStream *stream, GError **error)
{
  gsize size = 0;
  gssize got = 1;
  while (size < ODM_COMPRESSION_MAGIC_SIZE && got > 0) {
    if ((got = read_raw (stream, size, error)) < 0)
      return FALSE;
    size += (gsize) got;
  }
  g_autoptr (OdmDecompressor) decompressor = odm_decompressor_new (stream->raw, size);
  while (size > 0) {
    if (!pass_on (stream, decompressor, (OdmSpan){ stream->raw, size }, error))
      return FALSE;
    if (got > 0 && (got = read_raw (stream, 0, error)) < 0)
      return FALSE;
    size = (gsize) got;
  }
  return !decompressor || odm_decompressor_may_end (decompressor, error);
}

static gpointer
pump (gpointer data)
{
  OdmStream *stream = data;
  GError *error = NULL;
  if (!pump_all (stream, &error))
    g_prefix_error (&error, "by byte %s of the file as it is stored, ", ODM_COUNT (stream->n_read));
  ODM_LOCK (&stream->lock);
  stream->has_ended = TRUE;
  stream->error = error;
  g_cond_broadcast (&stream->changed);
  return NULL;
}

static void
stop (gpointer data)
{
  OdmStream *stream = data;
  odm_cancel_request (stream->stop);
  ODM_LOCK (&stream->lock);
  g_cond_broadcast (&stream->changed);
}

OdmStream *
odm_stream_new (int fd, OdmCancel *cancel)
{
  OdmStream *stream = g_new0 (OdmStream, 1);
  stream->fd = fd;
  g_mutex_init (&stream->lock);
  g_cond_init (&stream->changed);
  stream->stop = odm_cancel_new ();
  stream->outer = cancel;
  stream->outer_watch = (OdmCancelWatch){ .wake = stop, .data = stream };
  odm_cancel_add_watch (cancel, &stream->outer_watch);
  if (odm_is_cancelled (cancel))
    stop (stream);
  stream->pump = g_thread_new ("odm-stream", pump, stream);
  return stream;
}

void
odm_stream_free (OdmStream *stream)
{
  odm_cancel_remove_watch (stream->outer, &stream->outer_watch);
  stop (stream);
  g_thread_join (stream->pump);
  odm_cancel_free (stream->stop);
  g_clear_error (&stream->error);
  g_mutex_clear (&stream->lock);
  g_cond_clear (&stream->changed);
  g_free (stream);
}

static OdmStreamResult
wait_for_bytes (OdmStream *stream, gint64 deadline, GError **error)
{
  ODM_LOCK (&stream->lock);
  while (stream->n_taken == stream->n_filled) {
    if (stream->has_ended && !stream->error)
      return ODM_STREAM_END;
    if (stream->has_ended) {
      g_propagate_error (error, g_error_copy (stream->error));
      return ODM_STREAM_FAILED;
    }
    if (deadline == 0)
      g_cond_wait (&stream->changed, &stream->lock);
    else if (!g_cond_wait_until (&stream->changed, &stream->lock, deadline))
      return ODM_STREAM_QUIET;
  }
  return ODM_STREAM_BYTES;
}

OdmStreamResult
odm_stream_read (OdmStream *stream, guint8 *buffer, gsize *size, gint64 deadline, GError **error)
{
  *size = 0;
  OdmStreamResult result = wait_for_bytes (stream, deadline, error);
  if (result != ODM_STREAM_BYTES)
    return result;
  const Chunk *chunk = &stream->ring[stream->n_taken % N_CHUNKS];
  memcpy (buffer, chunk->bytes, *size = chunk->size);
  stream->position = chunk->position;
  ODM_LOCK (&stream->lock);
  stream->n_taken++;
  g_cond_broadcast (&stream->changed);
  return result;
}

guint64
odm_stream_get_position (const OdmStream *stream)
{
  return stream->position;
}
