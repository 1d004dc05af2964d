#include "write/table-encoder.h"

#include "batch/batch.h"
#include "io/arrow-loader.h"
#include "support/pool.h"
#include "write/arrow.h"

/* A row group ends with the batch that reaches either. */
#define GROUP_ROWS 131072
#define GROUP_SIZE ((gsize) 32 << 20)

/* Of all groups that are being encoded. */
#define MOST_BYTES_AHEAD ((gsize) 256 << 20)

/* A batch is held for its group's thread to copy, unless it is small, or mostly other columns. */
#define FEWEST_ROWS_HELD 1024
#define LEAST_SHARE_HELD 4

typedef struct {
  OdmTableEncoder *encoder;
  OdmExporter *exporter; /* with the first rows */
  GPtrArray *held;       /* the blocks of each batch after those */
  gsize n_rows, size;
  OdmTaskGroup *task, *write; /* the second finishes the first */
  OdmArrowArray array;
  gpointer encoded;
} Group;

struct OdmTableEncoder {
  const OdmArrowLibrary *library;
  OdmTableKind kind;
  OdmExporter *exporter;
  OdmArrowSchema schema; /* without `release` before the first rows */
  gpointer handle;
  OdmBytes *bytes;     /* of the call at hand */
  OdmOutput *output;   /* takes them instead, if it is set */
  GError *write_error; /* lasts, so that nothing follows a gap */
  OdmPool *pool, *write_pool;
  Group *open;
  GQueue closed;
  gsize closed_size;
};

static Group *
group_new (OdmTableEncoder *self)
{
  Group *group = g_new (Group, 1);
  *group =
      (Group){ self, .held = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref) };
  return group;
}

static void
group_free (Group *group)
{
  odm_task_group_finish (group->write, NULL);
  odm_task_group_finish (group->task, NULL);
  if (group->encoded)
    group->encoder->library->free_group (group->encoded);
  if (group->array.release)
    group->array.release (&group->array);
  g_clear_pointer (&group->exporter, odm_exporter_free);
  g_ptr_array_unref (group->held);
  g_free (group);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Group, group_free)

OdmTableEncoder *
odm_table_encoder_new (OdmTableKind kind, const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmTableEncoder) self = g_new0 (OdmTableEncoder, 1);
  self->kind = kind;
  self->pool = odm_pool_new ("odm-table", (guint) settings->threads);
  self->write_pool = odm_pool_new ("odm-write", 1);
  self->open = group_new (self);
  if (!(self->library = odm_arrow_library_get (error))
      || !(self->exporter = odm_exporter_new (settings->columns, ODM_IDS_OR_ROW_NUMBERS, error)))
    return NULL;
  if (kind == ODM_TABLE_PARQUET)
    odm_exporter_shun_nanoseconds (self->exporter);
  return g_steal_pointer (&self);
}

void
odm_table_encoder_free (OdmTableEncoder *self)
{
  g_queue_clear_full (&self->closed, (GDestroyNotify) group_free);
  group_free (self->open);
  odm_pool_free (self->pool);
  odm_pool_free (self->write_pool);
  if (self->handle)
    self->library->free_encoder (self->handle);
  if (self->schema.release)
    self->schema.release (&self->schema);
  g_clear_pointer (&self->exporter, odm_exporter_free);
  g_clear_error (&self->write_error);
  g_free (self);
}

void
odm_table_encoder_write_to (OdmTableEncoder *self, OdmOutput *output)
{
  self->output = output;
}

static gboolean
fail_to_encode (const OdmArrowFault *fault, GError **error)
{
  if (fault->is_out_of_memory)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "out of memory while encoding: %s",
                     fault->text);
  return odm_fail (error, ODM_JOB_ERROR_WRITE, "the rows cannot be encoded: %s", fault->text);
}

/* ---- On any thread ---- */

static gboolean
copy_held (Group *group, OdmExporter *exporter, GError **error)
{
  for (guint i = 0; i < group->held->len; i++) {
    g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (group->held->pdata[i], error);
    if (!batch || !odm_exporter_add (exporter, batch, error))
      return FALSE;
  }
  g_ptr_array_set_size (group->held, 0);
  return TRUE;
}

static gboolean
encode_group (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Group *group = data;
  const OdmTableEncoder *self = group->encoder;
  OdmArrowFault fault;
  return (!group->exporter
          || (copy_held (group, group->exporter, error)
              && odm_exporter_take_like (group->exporter, &self->schema, &group->array, error)))
         && ((group->encoded = self->library->encode (self->handle, &group->array, &fault))
             || fail_to_encode (&fault, error));
}

/* ---- On one thread at a time ---- */

static void
append (const void *bytes, size_t size, void *data)
{
  OdmTableEncoder *self = data;
  if (!self->output)
    odm_bytes_append (self->bytes, bytes, size);
  else if (!self->write_error)
    odm_output_write (self->output, &(OdmSpan){ bytes, size }, NULL, &self->write_error);
}

/* NULL stands for the end. */
static gboolean
add_group (OdmTableEncoder *self, Group *group, GError **error)
{
  OdmArrowFault fault;
  if (group)
    odm_task_group_finish (g_steal_pointer (&group->task),
                           self->write_error ? NULL : &self->write_error);
  if (!self->write_error
      && !self->library->add_group (self->handle, group ? g_steal_pointer (&group->encoded) : NULL,
                                    &fault)
      && !self->write_error)
    fail_to_encode (&fault, &self->write_error);
  if (self->write_error)
    g_propagate_error (error, g_error_copy (self->write_error));
  return !self->write_error;
}

static gboolean
write_group (G_GNUC_UNUSED gsize task, gpointer group, GError **error)
{
  return add_group (((Group *) group)->encoder, group, error);
}

/* ---- On the caller's ---- */

static gboolean
is_first_group_due (OdmTableEncoder *self)
{
  const Group *first = g_queue_peek_head (&self->closed);
  OdmTaskGroup *task = first->write ? first->write : first->task;
  return !task || odm_task_group_wait (task, 0) || self->closed_size > MOST_BYTES_AHEAD
         || self->closed.length > odm_pool_get_threads (self->pool) + 1;
}

static gboolean
add_groups (OdmTableEncoder *self, gboolean all, GError **error)
{
  while (self->closed.length > 0 && (all || is_first_group_due (self))) {
    g_autoptr (Group) group = g_queue_pop_head (&self->closed);
    self->closed_size -= group->size;
    if (!(group->write ? odm_task_group_finish (g_steal_pointer (&group->write), error)
                       : add_group (self, group, error)))
      return FALSE;
  }
  return TRUE;
}

/* The first group settles the types. One that is awaited at once is not worth a thread. */
static gboolean
close_group (OdmTableEncoder *self, gboolean is_awaited, GError **error)
{
  Group *group = self->open;
  self->open = group_new (self);
  g_queue_push_tail (&self->closed, group);
  self->closed_size += group->size;
  if (self->schema.release) {
    group->exporter = odm_exporter_split (self->exporter);
  } else {
    OdmArrowFault fault;
    odm_exporter_take (self->exporter, &self->schema, &group->array);
    if (!(self->handle =
              self->library->new_encoder (self->kind, &self->schema, append, self, &fault)))
      return fail_to_encode (&fault, error);
  }
  if (is_awaited)
    return encode_group (0, group, error);
  return (group->task = odm_pool_start (self->pool, 1, encode_group, group, NULL, error))
         && (!self->output
             || (group->write =
                     odm_pool_start (self->write_pool, 1, write_group, group, NULL, error)));
}

gboolean
odm_table_encoder_add (OdmTableEncoder *self, const GPtrArray *blocks, const OdmBatch *batch,
                       OdmBytes *bytes, GError **error)
{
  Group *group = self->open;
  gsize n_rows = odm_batch_get_n_rows (batch), size;
  self->bytes = bytes;
  if (!odm_exporter_measure (self->exporter, batch, &size, error))
    return FALSE;
  if (self->schema.release && n_rows >= FEWEST_ROWS_HELD
      && size >= odm_blocks_count_bytes (blocks) / LEAST_SHARE_HELD)
    g_ptr_array_add (group->held, odm_blocks_copy (blocks));
  else if (!copy_held (group, self->exporter, error)
           || !odm_exporter_add (self->exporter, batch, error))
    return FALSE;
  group->n_rows += n_rows;
  group->size += size;
  gboolean is_stream = self->kind == ODM_TABLE_ARROW_STREAM;
  gboolean is_full =
      is_stream ? group->n_rows > 0 : group->n_rows >= GROUP_ROWS || group->size >= GROUP_SIZE;
  return (!is_full || close_group (self, is_stream, error)) && add_groups (self, FALSE, error);
}

gboolean
odm_table_encoder_finish (OdmTableEncoder *self, OdmBytes *bytes, GError **error)
{
  self->bytes = bytes;
  gboolean has_group = !self->schema.release || self->open->n_rows > 0;
  return (!has_group || close_group (self, TRUE, error)) && add_groups (self, TRUE, error)
         && add_group (self, NULL, error);
}
