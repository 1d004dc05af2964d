#include "io/filter.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "support/error.h"

/* What one call of a codec took and gave. */
typedef struct {
  gsize n_taken, n_given;
  gboolean ends_frame, has_failed;
} Step;

struct OdmCodec {
  const char *name;
  OdmFilterKind kind;
  gboolean (*recognise) (const guint8 *bytes, gsize size);
  gpointer (*open) (const guint8 *first_bytes, GError **error);
  Step (*step) (gpointer state, const OdmWindow *input, guint8 *room, GError **error);
  GDestroyNotify close;
  const char *truncation;
};

static Step
fail_to_decompress (const char *name, const char *cause, GError **error)
{
  odm_fail (error, ODM_JOB_ERROR_FORMAT,
            "the %s data is invalid (%s); if the file is damaged, copy or write it again", name,
            cause);
  return (Step){ .has_failed = TRUE };
}

/* ---- gzip ---- */

static gboolean
is_gzip (const guint8 *bytes, gsize size)
{
  return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static gpointer
open_gzip (G_GNUC_UNUSED const guint8 *first_bytes, GError **error)
{
  g_autofree z_stream *gzip = g_new0 (z_stream, 1);
  if (inflateInit2 (gzip, 16 + MAX_WBITS) == Z_OK)
    return g_steal_pointer (&gzip);
  odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "there is no memory to decompress it");
  return NULL;
}

static Step
step_gzip (gpointer state, const OdmWindow *input, guint8 *room, GError **error)
{
  z_stream *gzip = state;
  /* Tapes and block devices pad a file with zeros, which gzip itself passes over. */
  gsize n_zeros = 0;
  while (gzip->total_in == 0 && n_zeros < odm_window_size (input) && input->at[n_zeros] == 0)
    n_zeros++;
  if (n_zeros > 0)
    return (Step){ n_zeros, .ends_frame = TRUE };
  gzip->next_in = input->at;
  gzip->avail_in = (uInt) odm_window_size (input);
  gzip->next_out = room;
  gzip->avail_out = ODM_FILTER_STEP;
  int result = inflate (gzip, Z_NO_FLUSH);
  if (result == Z_STREAM_END)
    inflateReset (gzip);
  else if (result != Z_OK && result != Z_BUF_ERROR)
    return fail_to_decompress ("gzip", gzip->msg ? gzip->msg : zError (result), error);
  return (Step){ (gsize) (gzip->next_in - input->at), (gsize) (gzip->next_out - room),
                 .ends_frame = result == Z_STREAM_END };
}

static void
close_gzip (gpointer state)
{
  inflateEnd (state);
  g_free (state);
}

/* ---- zstd ---- */

static gboolean
is_zstd (const guint8 *bytes, gsize size)
{
  guint32 magic = 0;
  memcpy (&magic, bytes, MIN (size, sizeof magic));
  /* pzstd starts with a skippable frame. */
  return magic == ZSTD_MAGICNUMBER
         || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static gpointer
open_zstd (G_GNUC_UNUSED const guint8 *first_bytes, GError **error)
{
  ZSTD_DCtx *zstd = ZSTD_createDCtx ();
  if (!zstd)
    odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "there is no memory to decompress it");
  return zstd;
}

static Step
step_zstd (gpointer state, const OdmWindow *input, guint8 *room, GError **error)
{
  ZSTD_inBuffer from = { input->at, odm_window_size (input), 0 };
  ZSTD_outBuffer to = { room, ODM_FILTER_STEP, 0 };
  gsize result = ZSTD_decompressStream (state, &to, &from);
  if (ZSTD_getErrorCode (result) == ZSTD_error_frameParameter_windowTooLarge) {
    odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "the zstd data needs a window of over 128 MiB; pipe it through zstd -dc --long=31, or "
        "compress it without --long");
    return (Step){ .has_failed = TRUE };
  }
  return ZSTD_isError (result) ? fail_to_decompress ("zstd", ZSTD_getErrorName (result), error)
                               : (Step){ from.pos, to.pos, .ends_frame = result == 0 };
}

static void
close_zstd (gpointer state)
{
  ZSTD_freeDCtx (state);
}

/* ---- UTF-16 ---- */

static gboolean
is_utf16 (const guint8 *bytes, gsize size)
{
  return size >= 2 && (memcmp (bytes, "\xff\xfe", 2) == 0 || memcmp (bytes, "\xfe\xff", 2) == 0);
}

static gpointer
open_utf16 (const guint8 *first_bytes, GError **error)
{
  GIConv converter = g_iconv_open ("UTF-8", *first_bytes == 0xff ? "UTF-16LE" : "UTF-16BE");
  if ((gintptr) converter != -1)
    return converter;
  odm_fail (error, ODM_JOB_ERROR_FORMAT, "this system cannot convert UTF-16; save it as UTF-8");
  return NULL;
}

/* Takes whole characters, up to any that is invalid. */
static Step
step_utf16 (gpointer state, const OdmWindow *input, guint8 *room, GError **error)
{
  char *from = (char *) input->at, *to = (char *) room;
  gsize n_left = odm_window_size (input), n_free = ODM_FILTER_STEP;
  gboolean is_invalid =
      g_iconv (state, &from, &n_left, &to, &n_free) == (gsize) -1 && errno == EILSEQ;
  if (is_invalid)
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "the UTF-16 text has an invalid character; save it again as UTF-8");
  return (Step){ odm_window_size (input) - n_left, ODM_FILTER_STEP - n_free, TRUE, is_invalid };
}

static void
close_utf16 (gpointer state)
{
  g_iconv_close (state);
}

/* ---- The filter ---- */

static const OdmCodec codecs[] = {
  { "gzip", ODM_FILTER_COMPRESSION, is_gzip, open_gzip, step_gzip, close_gzip,
    "the gzip data ends early" },
  { "zstd", ODM_FILTER_COMPRESSION, is_zstd, open_zstd, step_zstd, close_zstd,
    "the zstd data ends early" },
  { "UTF-16", ODM_FILTER_ENCODING, is_utf16, open_utf16, step_utf16, close_utf16,
    "the input ends inside a UTF-16 character" },
};

static const OdmCodec *
find_codec (const guint8 *bytes, gsize size)
{
  for (gsize i = 0; i < G_N_ELEMENTS (codecs); i++)
    if (codecs[i].recognise (bytes, size))
      return &codecs[i];
  return NULL;
}

gboolean
odm_filter_is_needed (const guint8 *bytes, gsize size)
{
  return find_codec (bytes, size) != NULL;
}

void
odm_filter_reset (OdmFilter *filter, OdmFilterKind kind, OdmWindow *input)
{
  if (filter->codec)
    filter->codec->close (filter->state);
  *filter = (OdmFilter){ .undecided = kind,
                         .output = kind == ODM_FILTER_NONE ? input : &filter->window,
                         .window = filter->window };
  odm_window_reset (&filter->window, 0);
}

static gboolean
choose_codec (OdmFilter *filter, OdmWindow *input, GError **error)
{
  gsize size = odm_window_size (input);
  gsize magic_size = filter->undecided == ODM_FILTER_COMPRESSION ? 4 : 2;
  /* A line of JSON may be shorter than that, and is not kept waiting. */
  gboolean is_json = size > 0 && (*input->at == '{' || *input->at == '[');
  filter->window.is_drained = input->is_drained;
  if (size < magic_size && !input->is_last && !is_json)
    return TRUE;
  const OdmCodec *codec = find_codec (input->at, size);
  if (!codec || codec->kind != filter->undecided) {
    filter->output = input;
  } else if ((filter->state = codec->open (input->at, error))) {
    filter->codec = codec;
    filter->name = codec->name;
  } else {
    return FALSE;
  }
  filter->undecided = ODM_FILTER_NONE;
  return TRUE;
}

gboolean
odm_filter_run (OdmFilter *filter, OdmWindow *input, GError **error)
{
  if (filter->undecided != ODM_FILTER_NONE && !choose_codec (filter, input, error))
    return FALSE;
  if (!filter->codec)
    return TRUE;
  OdmWindow *output = filter->output;
  Step step = filter->codec->step (filter->state, input,
                                   odm_window_reserve (output, ODM_FILTER_STEP), error);
  input->at += step.n_taken;
  odm_window_extend (output, step.n_given);
  if (step.has_failed)
    return FALSE;
  gboolean has_moved = step.n_taken + step.n_given > 0, has_input = odm_window_size (input) > 0;
  if (has_moved)
    filter->is_inside_frame = !step.ends_frame;
  filter->has_work = (has_moved && has_input) || step.n_given == ODM_FILTER_STEP;
  if (input->is_last && !filter->has_work && (filter->is_inside_frame || has_input))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s; it is truncated, so copy or write it again",
                     filter->codec->truncation);
  output->is_drained = input->is_drained && !filter->has_work;
  output->is_last = input->is_last && !filter->has_work;
  return TRUE;
}
