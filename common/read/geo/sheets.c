#include "read/geo/sheets.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/geo-loader.h"
#include "read/dialect/csv-header.h"
#include "read/geo/layers.h"

/* The line, without empty cells at its end. It starts at NULL if the sheet has none. */
static OdmText
find_header (const OdmBytes *csv, const OdmSchema *schema)
{
  if (csv->size == 0)
    return (OdmText){ 0 };
  g_autoptr (OdmRows) rows = odm_rows_new (schema);
  OdmCursor cursor = { csv->data,   csv->data + csv->size, csv->size,
                       G_MAXUINT64, .is_last = TRUE,       .rows = rows };
  OdmCsvHeader header = { 0 };
  if (!odm_csv_find_header (&cursor, &header, NULL) || header.n_columns == 0)
    return (OdmText){ 0 };
  OdmText line = { (const char *) cursor.at, (const char *) cursor.at };
  for (gboolean is_quoted = FALSE;
       line.at > (const char *) csv->data && (is_quoted || line.at[-1] != '\n');)
    is_quoted ^= *--line.at == '"';
  while (line.end > line.at && line.end[-1] == ',')
    line.end--;
  return line;
}

/* Gives OdmTexts. Without any sheet that fits, the largest gets the message about its columns. */
static gboolean
choose_sheets (const GPtrArray *sheets, const OdmSchema *schema, GArray *chosen, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  OdmText first = { 0 }, largest = { 0 };
  gboolean are_alike = TRUE;
  for (guint i = 0; i < sheets->len; i++) {
    const OdmSheet *sheet = sheets->pdata[i];
    OdmText header = find_header (&sheet->csv, schema),
            text = { .at = (const char *) sheet->csv.data };
    text.end = text.at ? text.at + sheet->csv.size : NULL;
    largest = odm_text_size (text) > odm_text_size (largest) ? text : largest;
    if (!header.at)
      continue;
    first = first.at ? first : header;
    are_alike &= odm_text_size (header) == odm_text_size (first)
                 && g_ascii_strncasecmp (header.at, first.at, odm_text_size (first)) == 0;
    g_array_append_val (chosen, ((OdmText){ header.at, text.end }));
    g_ptr_array_add (names, sheet->name);
  }
  if (chosen->len == 0)
    g_array_append_val (chosen, largest);
  return are_alike || odm_fail_to_choose ("sheets", names, schema, error);
}

static gboolean
write_texts (int fd, const GArray *texts)
{
  for (guint i = 0; i < texts->len; i++) {
    OdmText text = g_array_index (texts, OdmText, i);
    if (write (fd, text.at, odm_text_size (text)) != (gssize) odm_text_size (text))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_file_unpack_workbook (const OdmFile *file, const OdmSchema *schema, OdmFile **unpacked,
                          GError **error)
{
  const OdmInput *input = file->input;
  *unpacked = NULL;
  const OdmGeoLibrary *library = odm_geo_library_get (error);
  if (!library || !library->is_workbook (input->path))
    return library != NULL;
  g_autoptr (GPtrArray) sheets = library->read_workbook (input->path, error);
  g_autoptr (GArray) texts = g_array_new (FALSE, FALSE, sizeof (OdmText));
  if (!sheets || !odm_file_is_unchanged (file, error)
      || !choose_sheets (sheets, schema, texts, error))
    return FALSE;
  g_autoptr (OdmFile) csv = g_atomic_rc_box_new0 (OdmFile);
  csv->input = input;
  if ((csv->fd = memfd_create ("sheets", MFD_CLOEXEC)) < 0 || !write_texts (csv->fd, texts)
      || lseek (csv->fd, 0, SEEK_SET) != 0 || fstat (csv->fd, &csv->status) != 0)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "its sheets cannot be held in memory: %s",
                     g_strerror (errno));
  *unpacked = g_steal_pointer (&csv);
  return TRUE;
}
