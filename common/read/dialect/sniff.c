/* Tells the format of an input from its first bytes. */
#include "read/format.h"
#include "read/geo/kinds.h"
#include "support/error.h"

#define OUR_MAGIC "\x89ODM"

#define ADDRESS(name) &ODM_FORMAT (name)
static const OdmFormat *const formats[] = { ODM_FORMATS (ADDRESS) };

static const char saved_history[] = "a saved history", parquet[] = "Parquet",
                  arrow_file[] = "an Arrow or Feather file";

/* Some of these would otherwise pass for MessagePack, and others for a table. */
static const struct {
  const char *magic, *what;
} refused[] = {
  { "\x80\x02", "a Python pickle" },
  { "\x80\x03", "a Python pickle" },
  { "\x80\x04", "a Python pickle" },
  { "\x80\x05", "a Python pickle" },
  { "\x93NUMPY", "a NumPy npy file" },
  { "PAR1", parquet },
  { "ARROW1", arrow_file },
  { "SQLite format", "an SQLite database" },
  { "PK\x03\x04", "a zip archive" },
  { "\xd0\xcf\x11\xe0", "an Excel xls workbook" },
  { "BZh9", "compressed with bzip2" },
  { "\3757zXZ", "compressed with xz" },
  { "<", "HTML or XML" },
  { "version https://git-lfs", "a Git LFS pointer, which git lfs pull replaces" },
  { OUR_MAGIC "MODL", "a model, which only etareduce model= opens" },
  { OUR_MAGIC "HIST", saved_history },
};

static OdmDetection
find_refused (OdmText start, const char **what)
{
  OdmDetection detection = ODM_DETECTED_NO;
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++) {
    gsize magic_size = strlen (refused[i].magic);
    if (memcmp (start.at, refused[i].magic, MIN (odm_text_size (start), magic_size)) != 0)
      continue;
    if (odm_text_size (start) >= magic_size) {
      *what = refused[i].what;
      return ODM_DETECTED_YES;
    }
    detection = ODM_DETECTED_UNSURE;
  }
  return detection;
}

gboolean
odm_format_detect (const guint8 *bytes, gsize size, gboolean is_all, const OdmFormat **format,
                   GError **error)
{
  gboolean may_wait = !is_all && size < ODM_SNIFF_SIZE;
  size = MIN (size, ODM_SNIFF_SIZE);
  const char *what = "an unknown format", *gis = odm_geo_detect (bytes, size);
  if (gis)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "this is %s, which cannot come through a pipe, in a message or with gzip or "
                     "zstd around it; name the plain file, or send JSON Lines or CSV",
                     gis);
  OdmText start = { (const char *) bytes, (const char *) bytes + size };
  OdmDetection detection = find_refused (odm_text_skip_blanks (start), &what);
  *format = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (formats) && detection != ODM_DETECTED_YES; i++) {
    if (detection == ODM_DETECTED_UNSURE && may_wait)
      return TRUE;
    if ((detection = formats[i]->recognise (bytes, size)) == ODM_DETECTED_YES)
      *format = formats[i];
  }
  if (what == saved_history)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "this is %s, %s", what,
                     odm_advice (ODM_ADVICE_SAVED_HISTORY));
  if (what == parquet || what == arrow_file)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "this is %s, whose index is at its end, so it cannot come through a pipe or "
                     "with gzip or zstd around it; name the plain file",
                     what);
  const char *way_out =
      odm_text_starts_with (start, OUR_MAGIC)
          ? "give the trips that it was made from"
          : "save the trips as MessagePack, JSON or CSV in UTF-8, plain or with gzip or zstd";
  return *format != NULL || odm_fail (error, ODM_JOB_ERROR_FORMAT, "this is %s; %s", what, way_out);
}
