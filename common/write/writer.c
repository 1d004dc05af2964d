#include "write/writer.h"

#include "support/error.h"
#include "write/behind.h"

#define WRITE_SIZE ((gsize) 1 << 20)
#define ROWS_AT_A_TIME 512

struct OdmWriter {
  OdmEncoding *encoding;
  OdmOutput *output;
  OdmBehind *behind; /* NULL for a stream */
  gboolean is_array;
  guint64 n_rows;
  OdmBytes pending;
};

OdmWriter *
odm_writer_new (const OdmWriteSettings *settings, GError **error)
{
  if (!settings->location || !*settings->location) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "there is no output; set location to a file, or to - for standard output");
    return NULL;
  }
  g_autoptr (OdmWriter) writer = g_new0 (OdmWriter, 1);
  if (!(writer->encoding = odm_encoding_new (settings, error))
      || !(writer->output = odm_output_new (settings->location, settings->atomic, error)))
    return NULL;
  writer->behind = odm_output_is_stream (writer->output) ? NULL : odm_behind_new (writer->output);
  const OdmEncoder *encoder = writer->encoding->encoder;
  writer->is_array = encoder->start_array && settings->layout != ODM_LAYOUT_STREAM
                     && !odm_output_is_stream (writer->output);
  if (writer->is_array)
    encoder->start_array (&writer->pending, 0, NULL);
  return g_steal_pointer (&writer);
}

void
odm_writer_free (OdmWriter *writer)
{
  g_clear_pointer (&writer->behind, odm_behind_free);
  g_clear_pointer (&writer->output, odm_output_free);
  g_clear_pointer (&writer->encoding, odm_encoding_free);
  odm_bytes_clear (&writer->pending);
  g_free (writer);
}

const OdmOutput *
odm_writer_get_output (const OdmWriter *writer)
{
  return writer->output;
}

static gboolean
write_pending (OdmWriter *writer, GCancellable *cancellable, GError **error)
{
  OdmSpan rest = { writer->pending.data, writer->pending.size };
  gboolean written = odm_output_write (writer->output, &rest, cancellable, error);
  if (rest.size > 0)
    memmove (writer->pending.data, rest.data, rest.size);
  writer->pending.size = rest.size;
  return written;
}

gboolean
odm_writer_flush (OdmWriter *writer, GCancellable *cancellable, GError **error)
{
  g_auto (OdmBytes) start = { 0 };
  return (!writer->behind || odm_behind_wait (writer->behind, error))
         && write_pending (writer, cancellable, error)
         && (!writer->is_array
             || (writer->encoding->encoder->start_array (&start, writer->n_rows, error)
                 && odm_output_overwrite_start (writer->output, start.data, start.size, error)));
}

gboolean
odm_writer_add (OdmWriter *writer, const OdmBatch *batch, GCancellable *cancellable, GError **error)
{
  if (!odm_encoding_start_batch (writer->encoding, batch, &writer->pending, error))
    return FALSE;
  gsize n_rows = odm_batch_get_n_rows (batch);
  for (gsize row = 0; row < n_rows; row += ROWS_AT_A_TIME) {
    odm_encoding_add_rows (writer->encoding, row, MIN (ROWS_AT_A_TIME, n_rows - row),
                           &writer->pending);
    /* A stream may be interrupted, so it gets the batch only once all of it is encoded. */
    if (writer->pending.size >= WRITE_SIZE && writer->behind
        && !odm_behind_write (writer->behind, &writer->pending, error))
      return FALSE;
  }
  writer->n_rows += n_rows;
  return !odm_output_is_visible (writer->output) || odm_writer_flush (writer, cancellable, error);
}

gboolean
odm_writer_finish (OdmWriter *writer, GCancellable *cancellable, GError **error)
{
  return odm_writer_flush (writer, cancellable, error)
         && odm_output_publish (writer->output, error);
}
