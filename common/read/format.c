#include "read/format.h"

#include "support/error.h"

static const OdmFormat *const formats[] = { &odm_format_msgpack };

/* Some of these would otherwise pass for MessagePack. */
static const struct {
  const char *magic, *what;
} refused[] = {
  { "\x80\x02", "a Python pickle" },
  { "\x80\x03", "a Python pickle" },
  { "\x80\x04", "a Python pickle" },
  { "\x80\x05", "a Python pickle" },
  { "\x93NUMPY", "a NumPy npy file" },
  { "PAR1", "Parquet" },
  { "PK\x03\x04", "a zip archive or an Excel xlsx workbook" },
  { "<", "HTML or XML" },
  { "version ", "a Git LFS pointer, which git lfs pull replaces" },
  { "\x89ODMHIST", "a saved history, which only history= opens, and only as a plain file" },
};

static const char *
find_refused (const guint8 *bytes, gsize size)
{
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++) {
    gsize magic_size = strlen (refused[i].magic);
    if (size >= magic_size && memcmp (bytes, refused[i].magic, magic_size) == 0)
      return refused[i].what;
  }
  return NULL;
}

const OdmFormat *
odm_format_detect (const guint8 *bytes, gsize size, GError **error)
{
  const char *what = find_refused (bytes, size);
  for (gsize i = 0; i < G_N_ELEMENTS (formats) && !what; i++)
    if (formats[i]->recognise (bytes, size))
      return formats[i];
  odm_fail (error, ODM_JOB_ERROR_FORMAT,
            "this is %s; save the trips as a MessagePack array of maps",
            what ? what : "an unknown format");
  return NULL;
}

gboolean
odm_fail_record_too_large (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the record is larger than the limit of 64 MiB; if it is not meant to be, the "
                   "file is damaged");
}
