#include "read/format.h"

#include "support/error.h"

#define OUR_MAGIC "\x89ODM"

static const OdmFormat *const formats[] = { &odm_format_msgpack, &odm_format_json,
                                            &odm_format_contest, &odm_format_csv };

/* Some of these would otherwise pass for MessagePack, and others for a table. */
static const struct {
  const char *magic, *what;
} refused[] = {
  { "\x80\x02", "a Python pickle" },
  { "\x80\x03", "a Python pickle" },
  { "\x80\x04", "a Python pickle" },
  { "\x80\x05", "a Python pickle" },
  { "\x93NUMPY", "a NumPy npy file" },
  { "PAR1", "Parquet" },
  { "ARROW1", "an Arrow or Feather file" },
  { "SQLite format", "an SQLite database" },
  { "PK\x03\x04", "a zip archive or an Excel xlsx workbook" },
  { "\xd0\xcf\x11\xe0", "an Excel xls workbook" },
  { "BZh9", "compressed with bzip2" },
  { "\3757zXZ", "compressed with xz" },
  { "<", "HTML or XML" },
  { "version https://git-lfs", "a Git LFS pointer, which git lfs pull replaces" },
  { OUR_MAGIC "MODL", "a model, which only etareduce model= opens" },
  { OUR_MAGIC "HIST", "a saved history, which only history= opens, and only as a plain file" },
};

static OdmVerdict
find_refused (OdmText start, const char **what)
{
  OdmVerdict verdict = ODM_VERDICT_NO;
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++) {
    gsize magic_size = strlen (refused[i].magic);
    if (memcmp (start.at, refused[i].magic, MIN (odm_text_size (start), magic_size)) != 0)
      continue;
    if (odm_text_size (start) >= magic_size) {
      *what = refused[i].what;
      return ODM_VERDICT_YES;
    }
    verdict = ODM_VERDICT_UNSURE;
  }
  return verdict;
}

static const char *
find_way_out (OdmText start)
{
  gsize size = strlen (OUR_MAGIC);
  return odm_text_size (start) >= size && memcmp (start.at, OUR_MAGIC, size) == 0
             ? "give the trips that it was made from"
             : "save the trips as MessagePack, JSON or CSV in UTF-8, plain or with gzip or zstd";
}

gboolean
odm_format_detect (const guint8 *bytes, gsize size, gboolean is_all, const OdmFormat **format,
                   GError **error)
{
  gboolean may_wait = !is_all && size < ODM_SNIFF_SIZE;
  size = MIN (size, ODM_SNIFF_SIZE);
  const char *what = "an unknown format";
  OdmText start = { (const char *) bytes, (const char *) bytes + size };
  OdmVerdict verdict = find_refused (odm_text_skip_blanks (start), &what);
  *format = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (formats) && verdict != ODM_VERDICT_YES; i++) {
    if (verdict == ODM_VERDICT_UNSURE && may_wait)
      return TRUE;
    if ((verdict = formats[i]->recognise (bytes, size)) == ODM_VERDICT_YES)
      *format = formats[i];
  }
  return *format != NULL
         || odm_fail (error, ODM_JOB_ERROR_FORMAT, "this is %s; %s", what, find_way_out (start));
}

gboolean
odm_format_may_end (const OdmFormat *format, const OdmFormatState *state, GError **error)
{
  return !format->may_end || format->may_end (state, error);
}

gboolean
odm_fail_record_too_large (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the record is larger than the limit of 64 MiB; if it is not meant to be, the "
                   "file is damaged");
}

gboolean
odm_fail_too_many_links (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the trip has more than the limit of %s links; if it is not meant to, the file "
                   "is damaged",
                   ODM_COUNT (ODM_MOST_LINKS));
}

gboolean
odm_fail_truncated (const OdmCursor *cursor, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "the input ends inside this record, at byte %s; it is truncated, so copy or write it again",
      ODM_COUNT (cursor->end_offset));
}
