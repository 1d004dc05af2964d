#include "io/decompressor.h"

#define ZLIB_CONST
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "support/error.h"

struct OdmDecompressor {
  ZSTD_DCtx *zstd; /* NULL for gzip */
  z_stream gzip;
  gboolean is_inside_frame;
};

static gboolean
is_zstd (const guint8 *bytes, gsize size)
{
  guint32 magic = 0;
  memcpy (&magic, bytes, MIN (size, sizeof magic));
  /* pzstd starts with a skippable frame. */
  return magic == ZSTD_MAGICNUMBER
         || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

gboolean
odm_is_compressed (const guint8 *bytes, gsize size)
{
  return is_zstd (bytes, size) || (size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b);
}

OdmDecompressor *
odm_decompressor_new (const guint8 *bytes, gsize size)
{
  if (!odm_is_compressed (bytes, size))
    return NULL;
  OdmDecompressor *decompressor = g_new0 (OdmDecompressor, 1);
  if (is_zstd (bytes, size) ? !(decompressor->zstd = ZSTD_createDCtx ())
                            : inflateInit2 (&decompressor->gzip, 16 + MAX_WBITS) != Z_OK)
    g_error ("failed to allocate a decompressor");
  return decompressor;
}

void
odm_decompressor_free (OdmDecompressor *decompressor)
{
  if (decompressor->zstd)
    ZSTD_freeDCtx (decompressor->zstd);
  else
    inflateEnd (&decompressor->gzip);
  g_free (decompressor);
}

/* One call of a library: what it took and gave, and what it found wrong. */
typedef struct {
  gsize taken, written;
  gboolean ends_frame;
  const char *fault;
} Step;

static Step
step_zstd (ZSTD_DCtx *zstd, const OdmSpan *in, void *out, gsize room)
{
  ZSTD_inBuffer from = { in->data, in->size, 0 };
  ZSTD_outBuffer to = { out, room, 0 };
  gsize result = ZSTD_decompressStream (zstd, &to, &from);
  return (Step){ from.pos, to.pos, result == 0,
                 ZSTD_isError (result) ? ZSTD_getErrorName (result) : NULL };
}

static Step
step_gzip (z_stream *gzip, const OdmSpan *in, void *out, gsize room)
{
  uInt n_in = gzip->avail_in = (uInt) MIN (in->size, G_MAXINT);
  uInt n_out = gzip->avail_out = (uInt) MIN (room, G_MAXINT);
  gzip->next_in = in->data;
  gzip->next_out = out;
  int result = inflate (gzip, Z_NO_FLUSH);
  Step step = { n_in - gzip->avail_in, n_out - gzip->avail_out, result == Z_STREAM_END, NULL };
  if (step.ends_frame)
    inflateReset (gzip);
  else if (result != Z_OK && result != Z_BUF_ERROR)
    step.fault = gzip->msg ? gzip->msg : zError (result);
  return step;
}

static const char *
name_of (const OdmDecompressor *decompressor)
{
  return decompressor->zstd ? "zstd" : "gzip";
}

gssize
odm_decompress (OdmDecompressor *decompressor, OdmSpan *in, guint8 *out, gsize room, GError **error)
{
  Step step = decompressor->zstd ? step_zstd (decompressor->zstd, in, out, room)
                                 : step_gzip (&decompressor->gzip, in, out, room);
  if (step.fault) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "the %s data is invalid (%s); if the file is damaged, copy or write it again",
              name_of (decompressor), step.fault);
    return -1;
  }
  if (step.taken > 0 || step.written > 0)
    decompressor->is_inside_frame = !step.ends_frame;
  *in = (OdmSpan){ (const guint8 *) in->data + step.taken, in->size - step.taken };
  return (gssize) step.written;
}

gboolean
odm_decompressor_may_end (const OdmDecompressor *decompressor, GError **error)
{
  if (!decompressor->is_inside_frame)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the %s data ends early; it is truncated, so copy or write it again",
                   name_of (decompressor));
}
