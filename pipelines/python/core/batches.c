#include "batches.h"

#include "batch/batch.h"
#include "functions.h"

#include <unistd.h>

#include "read/formats/arrow.h"
#include "support/channel.h"
#include "support/pool.h"
#include "write/arrow.h"

#define MOST_WAITING 8

static const OdmHandleType batch_type = { "odmatch.Batch", odm_held_batch_unref };
static const OdmHandleType exporter_type = { "odmatch.Exporter",
                                             (GDestroyNotify) odm_exporter_free };

/* ---- Batches ---- */

static void
clear_batch (gpointer data)
{
  OdmHeldBatch *batch = data;
  odm_batch_free (batch->view);
  g_ptr_array_unref (batch->blocks);
}

OdmHeldBatch *
odm_held_batch_ref (OdmHeldBatch *batch)
{
  return g_atomic_rc_box_acquire (batch);
}

void
odm_held_batch_unref (gpointer batch)
{
  g_atomic_rc_box_release_full (batch, clear_batch);
}

OdmHeldBatch *
odm_held_batch_new (const OdmHeldBatch *earlier, GBytes *const *blocks, gsize n_blocks,
                    GError **error)
{
  g_autoptr (OdmHeldBatch) batch = g_atomic_rc_box_new0 (OdmHeldBatch);
  batch->blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (guint i = 0; earlier && i < earlier->blocks->len; i++)
    g_ptr_array_add (batch->blocks, g_bytes_ref (earlier->blocks->pdata[i]));
  for (gsize i = 0; i < n_blocks; i++)
    g_ptr_array_add (batch->blocks, g_bytes_ref (blocks[i]));
  return (batch->view = odm_batch_new_from_blocks (batch->blocks, error)) ? g_steal_pointer (&batch)
                                                                          : NULL;
}

PyObject *
odm_py_wrap_batch (const OdmHeldBatch *earlier, GBytes *const *blocks, gsize n_blocks)
{
  g_autoptr (GError) error = NULL;
  OdmHeldBatch *batch = odm_held_batch_new (earlier, blocks, n_blocks, &error);
  return odm_py_wrap (&batch_type, batch, NULL, error);
}

PyObject *
odm_py_wrap_each (const GPtrArray *blocks, const GError *error)
{
  g_autoptr (PyObject) batches = blocks ? PyList_New (0) : odm_py_raise (error);
  for (guint i = 0; blocks && batches && i < blocks->len; i++) {
    g_autoptr (PyObject) batch = odm_py_wrap_batch (NULL, (GBytes *const *) &blocks->pdata[i], 1);
    if (!batch || PyList_Append (batches, batch) < 0)
      return NULL;
  }
  return g_steal_pointer (&batches);
}

int
odm_py_to_batch (PyObject *handle, gpointer batch)
{
  return odm_py_unwrap (&batch_type, handle, batch);
}

/* NULL at the end, or with an exception set. A list runs no code that would notice Ctrl-C. */
static OdmHeldBatch *
next_batch (PyObject *iterator)
{
  g_autoptr (PyObject) handle = PyErr_CheckSignals () == 0 ? PyIter_Next (iterator) : NULL;
  OdmHeldBatch *batch;
  return handle && odm_py_to_batch (handle, &batch) ? odm_held_batch_ref (batch) : NULL;
}

typedef struct {
  OdmBatchFunc use;
  gpointer data;
  GQueue warnings;
  OdmChannel *batches;
  OdmCancel *stop;
} Consumer;

/* Takes the batch. Its warnings come after those of making the batches, or their order would be a
 * race. */
static gboolean
consume (Consumer *consumer, OdmHeldBatch *batch, GError **error)
{
  odm_py_hold_warnings (&consumer->warnings);
  gboolean is_used = consumer->use (batch, consumer->data, error);
  odm_py_hold_warnings (NULL);
  odm_held_batch_unref (batch);
  return is_used;
}

static gboolean
consume_all (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Consumer *consumer = data;
  gpointer batch;
  gboolean is_well = TRUE;
  while (is_well
         && odm_channel_receive (consumer->batches, &batch, ODM_NO_DEADLINE, consumer->stop, NULL)
                == ODM_CHANNEL_ITEM)
    is_well = consume (consumer, batch, error);
  odm_channel_close (consumer->batches, NULL);
  return is_well;
}

/* The consumer's thread stayed behind in the middle of its work, so nothing may be freed. */
static PyObject *
refuse_forked_child (void)
{
  if (!PyErr_Occurred ())
    PyErr_SetString (PyExc_RuntimeError, "the process forked while these trips were being read; "
                                         "fork before the call, or set threads=1");
  return NULL;
}

PyObject *
odm_py_use_batches (PyObject *iterable, guint threads, OdmBatchFunc use, gpointer data)
{
  g_autoptr (PyObject) iterator = PyObject_GetIter (iterable);
  if (!iterator)
    return NULL;
  Consumer consumer = { use, data, .batches = odm_channel_new (MOST_WAITING, odm_held_batch_unref),
                        .stop = odm_cancel_new () };
  OdmPool *pool = odm_pool_new ("odm-consume", 1);
  OdmTaskGroup *task = NULL;
  pid_t process = 0; /* that started the task */
  g_autoptr (GError) error = NULL;
  gsize n_rows = 0;
  gboolean goes_on = TRUE;
  for (gsize number = 0; goes_on; number++) {
    OdmHeldBatch *batch = next_batch (iterator);
    if (task && process != getpid ())
      return refuse_forked_child ();
    if (!batch)
      break;
    /* A lone batch starts no thread. If none can start, this one does the work. */
    if (number == 1 && odm_thread_count (threads) > 1) {
      task = odm_pool_start (pool, 1, consume_all, &consumer, NULL, NULL);
      process = getpid ();
    }
    n_rows += odm_batch_get_n_rows (batch->view);
    ODM_WITHOUT_GIL (goes_on = task ? odm_channel_send (consumer.batches, batch, NULL, NULL)
                                    : consume (&consumer, batch, &error));
  }
  if (PyErr_Occurred ())
    odm_cancel_request (consumer.stop);
  odm_channel_close (consumer.batches, NULL);
  ODM_WITHOUT_GIL (odm_task_group_finish (task, &error));
  odm_pool_free (pool);
  odm_channel_free (consumer.batches);
  odm_cancel_free (consumer.stop);
  odm_py_release_warnings (&consumer.warnings);
  return error || PyErr_Occurred () ? odm_py_raise (error) : PyLong_FromSize_t (n_rows);
}

static PyObject *
batch_count_rows (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmHeldBatch *batch;
  return odm_py_to_batch (handle, &batch) ? PyLong_FromSize_t (odm_batch_get_n_rows (batch->view))
                                          : NULL;
}

/* ---- From Arrow ---- */

int
odm_py_to_arrow (PyObject *capsules, gpointer arrow)
{
  OdmArrowPair *pair = arrow;
  PyObject *schema, *array;
  return PyArg_ParseTuple (capsules, "OO", &schema, &array)
         && (pair->schema = PyCapsule_GetPointer (schema, "arrow_schema"))
         && (pair->array = PyCapsule_GetPointer (array, "arrow_array"));
}

static PyObject *
batch_add_columns (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmHeldBatch *batch;
  OdmArrowPair arrow;
  int are_totals;
  if (!PyArg_ParseTuple (arguments, "O&O&p", odm_py_to_batch, &batch, odm_py_to_arrow, &arrow,
                         &are_totals))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) block = NULL;
  OdmBlockRole role = are_totals ? ODM_ROLE_MATCH : ODM_ROLE_PLAIN;
  ODM_WITHOUT_GIL (block = odm_arrow_to_block (arrow.schema, arrow.array, role, &error));
  return block ? odm_py_wrap_batch (batch, &block, 1) : odm_py_raise (error);
}

/* ---- To Arrow ---- */

int
odm_py_to_exporter (PyObject *handle, gpointer exporter)
{
  return odm_py_unwrap (&exporter_type, handle, exporter);
}

static PyObject *
exporter_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *columns;
  int id_style;
  if (!PyArg_ParseTuple (arguments, "zi", &columns, &id_style))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmExporter *exporter = odm_exporter_new (columns, (OdmIdStyle) id_style, &error);
  return odm_py_wrap (&exporter_type, exporter, NULL, error);
}

static gboolean
export_batch (const OdmHeldBatch *batch, gpointer exporter, GError **error)
{
  return odm_exporter_add (exporter, batch->view, error);
}

static PyObject *
exporter_add (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmExporter *exporter;
  PyObject *batches;
  guint threads;
  return PyArg_ParseTuple (arguments, "O&OI", odm_py_to_exporter, &exporter, &batches, &threads)
             ? odm_py_use_batches (batches, threads, export_batch, exporter)
             : NULL;
}

/* A consumer that has taken the contents has cleared `release`. */
static void
free_schema (PyObject *capsule)
{
  g_autofree OdmArrowSchema *schema = PyCapsule_GetPointer (capsule, "arrow_schema");
  if (schema->release)
    schema->release (schema);
}

static void
free_array (PyObject *capsule)
{
  g_autofree OdmArrowArray *array = PyCapsule_GetPointer (capsule, "arrow_array");
  if (array->release)
    array->release (array);
}

static PyObject *
wrap_arrow (OdmArrowSchema *schema, OdmArrowArray *array)
{
  return Py_BuildValue ("NN", PyCapsule_New (schema, "arrow_schema", free_schema),
                        PyCapsule_New (array, "arrow_array", free_array));
}

static PyObject *
exporter_take (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmExporter *exporter;
  if (!odm_py_to_exporter (handle, &exporter))
    return NULL;
  OdmArrowSchema *schema = g_new (OdmArrowSchema, 1);
  OdmArrowArray *array = g_new (OdmArrowArray, 1);
  ODM_WITHOUT_GIL (odm_exporter_take (exporter, schema, array));
  return wrap_arrow (schema, array);
}

static PyObject *
exporter_take_batch (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmExporter *exporter;
  OdmHeldBatch *batch;
  if (!PyArg_ParseTuple (arguments, "O&O&", odm_py_to_exporter, &exporter, odm_py_to_batch, &batch))
    return NULL;
  g_autofree OdmArrowSchema *schema = g_new (OdmArrowSchema, 1);
  g_autofree OdmArrowArray *array = g_new (OdmArrowArray, 1);
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_exporter_take_batch (exporter, batch->blocks, schema, array, &error));
  return error ? odm_py_raise (error)
               : wrap_arrow (g_steal_pointer (&schema), g_steal_pointer (&array));
}

PyMethodDef odm_py_batch_functions[] = {
  { "batch_count_rows", batch_count_rows, METH_O, NULL },
  { "batch_add_columns", batch_add_columns, METH_VARARGS, NULL },
  { "exporter_new", exporter_new, METH_VARARGS, NULL },
  { "exporter_add", exporter_add, METH_VARARGS, NULL },
  { "exporter_take", exporter_take, METH_O, NULL },
  { "exporter_take_batch", exporter_take_batch, METH_VARARGS, NULL },
  { 0 },
};
