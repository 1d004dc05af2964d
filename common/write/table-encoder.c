#include "write/table-encoder.h"

#include "io/arrow-loader.h"
#include "support/pool.h"
#include "write/arrow.h"

/* A row group ends with the batch that reaches either. */
#define GROUP_ROWS 131072
#define GROUP_SIZE ((gsize) 32 << 20)

struct OdmTableEncoder {
  const OdmArrowLibrary *library;
  OdmTableKind kind;
  guint threads;
  OdmExporter *exporter;
  OdmArrowSchema schema; /* without `release` before the first rows */
  OdmPool *pool;

  /* These are the task's until it is finished. */
  OdmTaskGroup *task;
  gpointer handle;
  OdmArrowArray group;
  OdmBytes encoded;
};

OdmTableEncoder *
odm_table_encoder_new (OdmTableKind kind, const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmTableEncoder) self = g_new0 (OdmTableEncoder, 1);
  self->kind = kind;
  self->threads = odm_thread_count ((guint) settings->threads);
  self->pool = odm_pool_new ("odm-table", 1);
  if (!(self->library = odm_arrow_library_get (error))
      || !(self->exporter = odm_exporter_new (settings->columns, ODM_IDS_OR_ROW_NUMBERS, error)))
    return NULL;
  return g_steal_pointer (&self);
}

void
odm_table_encoder_free (OdmTableEncoder *self)
{
  odm_task_group_finish (self->task, NULL);
  odm_pool_free (self->pool);
  if (self->handle)
    self->library->free_encoder (self->handle);
  if (self->group.release)
    self->group.release (&self->group);
  if (self->schema.release)
    self->schema.release (&self->schema);
  g_clear_pointer (&self->exporter, odm_exporter_free);
  odm_bytes_clear (&self->encoded);
  g_free (self);
}

static void
append (const void *bytes, size_t size, void *encoded)
{
  odm_bytes_append (encoded, bytes, size);
}

/* NULL ends the table. */
static gboolean
encode (OdmTableEncoder *self, OdmArrowArray *array, GError **error)
{
  OdmArrowFault fault;
  if (!self->handle)
    self->handle = self->library->new_encoder (self->kind, &self->schema, (int) self->threads,
                                               append, &self->encoded, &fault);
  return (self->handle && self->library->encode (self->handle, array, &fault))
         || odm_fail (error, fault.is_out_of_memory ? ODM_JOB_ERROR_NO_MEMORY : ODM_JOB_ERROR_WRITE,
                      "the rows cannot be encoded: %s", fault.text);
}

static gboolean
encode_group (G_GNUC_UNUSED gsize task, gpointer self, GError **error)
{
  return encode (self, &((OdmTableEncoder *) self)->group, error);
}

/* Waits for the task, and moves what has been encoded. */
static gboolean
collect (OdmTableEncoder *self, OdmBytes *bytes, GError **error)
{
  if (!odm_task_group_finish (g_steal_pointer (&self->task), error))
    return FALSE;
  odm_bytes_append (bytes, self->encoded.data, self->encoded.size);
  self->encoded.size = 0;
  return TRUE;
}

static gboolean
take_group (OdmTableEncoder *self, OdmBytes *bytes, GError **error)
{
  if (!collect (self, bytes, error))
    return FALSE;
  if (self->schema.release)
    return odm_exporter_take_like (self->exporter, &self->schema, &self->group, error);
  odm_exporter_take (self->exporter, &self->schema, &self->group);
  return TRUE;
}

gboolean
odm_table_encoder_add (OdmTableEncoder *self, const OdmBatch *batch, OdmBytes *bytes,
                       GError **error)
{
  if (!odm_exporter_add (self->exporter, batch, error))
    return FALSE;
  gsize n_rows = odm_exporter_count_rows (self->exporter);
  if (self->kind == ODM_TABLE_ARROW_STREAM)
    return n_rows == 0
           || (take_group (self, bytes, error) && encode (self, &self->group, error)
               && collect (self, bytes, error));
  if (n_rows < GROUP_ROWS && odm_exporter_count_bytes (self->exporter) < GROUP_SIZE)
    return TRUE;
  return take_group (self, bytes, error)
         && (self->task = odm_pool_start (self->pool, 1, encode_group, self, NULL, error));
}

gboolean
odm_table_encoder_finish (OdmTableEncoder *self, OdmBytes *bytes, GError **error)
{
  gboolean has_group = !self->schema.release || odm_exporter_count_rows (self->exporter) > 0;
  return (!has_group || (take_group (self, bytes, error) && encode (self, &self->group, error)))
         && collect (self, bytes, error) && encode (self, NULL, error)
         && collect (self, bytes, error);
}
