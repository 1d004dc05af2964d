#include "write/writer.h"

#include "support/error.h"
#include "support/pool.h"
#include "write/log.h"

#define WRITE_SIZE ((gsize) 1 << 20)

struct OdmWriter {
  OdmEncoding *encoding;
  OdmOutput *output;
  gboolean is_array, is_log, has_checked_log;
  gboolean writes_itself; /* the encoding does */
  OdmBytes pending;

  /* A file is written in the background, so that the next rows are encoded meanwhile. The output
   * and `writing` are the task's until it is finished. */
  OdmPool *pool;
  OdmTaskGroup *write;
  OdmBytes writing;
  GError *write_error;
};

OdmWriter *
odm_writer_new (const OdmSettings *settings, GError **error)
{
  if (!settings->location || !*settings->location) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "there is no output; set location to a file, or to - for standard output");
    return NULL;
  }
  if (settings->append && settings->atomic) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "append writes rows as they come; also set atomic=false");
    return NULL;
  }
  OdmOutputMode mode = settings->append   ? ODM_OUTPUT_APPEND
                       : settings->atomic ? ODM_OUTPUT_ATOMIC
                                          : ODM_OUTPUT_IN_PLACE;
  g_autoptr (OdmWriter) writer = g_new0 (OdmWriter, 1);
  writer->pool = odm_pool_new ("odm-write", 1);
  if (!(writer->encoding =
            odm_encoding_new (settings, odm_path_is_stream (settings->location), error))
      || !(writer->output = odm_output_new (settings->location, mode, error)))
    return NULL;
  const OdmEncoder *encoder = odm_encoding_get_encoder (writer->encoding);
  writer->is_log = settings->append && !odm_output_is_stream (writer->output);
  writer->is_array = encoder->start_array && !writer->is_log
                     && settings->layout != ODM_LAYOUT_STREAM
                     && !odm_output_is_stream (writer->output);
  writer->writes_itself = !odm_output_is_visible (writer->output)
                          && odm_encoding_write_to (writer->encoding, writer->output);
  if (writer->is_array)
    encoder->start_array (&writer->pending, 0, NULL);
  return g_steal_pointer (&writer);
}

void
odm_writer_free (OdmWriter *writer)
{
  odm_task_group_finish (writer->write, NULL);
  odm_pool_free (writer->pool);
  g_clear_error (&writer->write_error);
  odm_bytes_clear (&writer->writing);
  g_clear_pointer (&writer->encoding, odm_encoding_free);
  g_clear_pointer (&writer->output, odm_output_free);
  odm_bytes_clear (&writer->pending);
  g_free (writer);
}

const OdmOutput *
odm_writer_get_output (const OdmWriter *writer)
{
  return writer->output;
}

gboolean
odm_writer_settles_types (const OdmWriter *writer)
{
  return odm_encoding_get_encoder (writer->encoding)->table_kind != ODM_TABLE_NONE;
}

static gboolean
write_in_background (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  OdmWriter *writer = data;
  return odm_output_write (writer->output, &(OdmSpan){ writer->writing.data, writer->writing.size },
                           NULL, error);
}

/* A failure lasts, so that a file with a gap is never published. */
static gboolean
finish_write (OdmWriter *writer, GError **error)
{
  odm_task_group_finish (g_steal_pointer (&writer->write), &writer->write_error);
  if (writer->write_error)
    g_propagate_error (error, g_error_copy (writer->write_error));
  return !writer->write_error;
}

static gboolean
start_write (OdmWriter *writer, GError **error)
{
  if (!finish_write (writer, error))
    return FALSE;
  OdmBytes written = writer->writing;
  writer->writing = writer->pending;
  writer->pending = (OdmBytes){ written.data, 0, written.capacity };
  writer->write =
      odm_pool_start (writer->pool, 1, write_in_background, writer, NULL, &writer->write_error);
  return writer->write || finish_write (writer, error);
}

static gboolean
write_pending (OdmWriter *writer, OdmCancel *cancel, GError **error)
{
  if (writer->is_log && writer->pending.size > 0) {
    if (!odm_log_prepare (writer->output, odm_encoding_get_encoder (writer->encoding),
                          odm_encoding_get_header (writer->encoding), !writer->has_checked_log,
                          error))
      return FALSE;
    writer->has_checked_log = TRUE;
  }
  OdmSpan rest = { writer->pending.data, writer->pending.size };
  gboolean written = odm_output_write (writer->output, &rest, cancel, error);
  if (rest.size > 0)
    memmove (writer->pending.data, rest.data, rest.size);
  writer->pending.size = rest.size;
  return written;
}

gboolean
odm_writer_flush (OdmWriter *writer, OdmCancel *cancel, GError **error)
{
  if (writer->writes_itself)
    return TRUE;
  g_auto (OdmBytes) start = { 0 };
  return finish_write (writer, error) && write_pending (writer, cancel, error)
         && (!writer->is_array
             || (odm_encoding_get_encoder (writer->encoding)
                     ->start_array (&start, odm_encoding_count_rows (writer->encoding), error)
                 && odm_output_overwrite_start (writer->output, start.data, start.size, error)));
}

gboolean
odm_writer_add (OdmWriter *writer, const GPtrArray *blocks, OdmCancel *cancel, GError **error)
{
  if (!odm_encoding_add (writer->encoding, blocks, &writer->pending, error))
    return FALSE;
  if (odm_output_is_visible (writer->output))
    return odm_writer_flush (writer, cancel, error);
  return writer->pending.size < WRITE_SIZE || start_write (writer, error);
}

gboolean
odm_writer_complete (OdmWriter *writer, OdmCancel *cancel, GError **error)
{
  return odm_encoding_finish (writer->encoding, &writer->pending, error)
         && odm_writer_flush (writer, cancel, error);
}

gboolean
odm_writer_publish (OdmWriter *writer, GError **error)
{
  return odm_output_publish (writer->output, error);
}

gboolean
odm_writer_finish (OdmWriter *writer, OdmCancel *cancel, GError **error)
{
  return odm_writer_complete (writer, cancel, error) && odm_writer_publish (writer, error);
}
