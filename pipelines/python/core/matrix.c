/* Times between places. */
#include "batches.h"
#include "functions.h"
#include "tensors.h"

#include "batch/block.h"
#include "estimate/matrix-table.h"
#include "support/memory.h"

static const OdmHandleType matrix_type = { "odmatch.Matrix", (GDestroyNotify) odm_matrix_free };

static int
to_matrix (PyObject *handle, gpointer matrix)
{
  return odm_py_unwrap (&matrix_type, handle, matrix);
}

static gboolean
add_places (const OdmHeldBatch *batch, gpointer matrix, GError **error)
{
  return odm_matrix_add_places (matrix, batch->view, error);
}

static PyObject *
matrix_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmRunner *runner;
  const char *column;
  PyObject *places, *warnings;
  if (!PyArg_ParseTuple (arguments, "O&sOO!", odm_py_to_runner, &runner, &column, &places,
                         &PyList_Type, &warnings))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmListener listener = odm_py_listener (warnings);
  OdmMatrix *matrix = odm_matrix_new (runner, column, &error);
  g_autoptr (PyObject) handle = odm_py_wrap (&matrix_type, matrix, NULL, error);
  g_autoptr (PyObject) count = handle ? odm_py_use_batches (places, 1, add_places, matrix) : NULL;
  if (!count)
    return NULL;
  return odm_matrix_check (matrix, &listener, &error) ? Py_BuildValue ("OO", handle, count)
                                                      : odm_py_raise (error);
}

typedef struct {
  OdmMatrix *matrix;
  double depart;
  guint threads;
  OdmFloats seconds; /* or else the rest */
  GPtrArray *blocks;
  OdmCancel *cancel;
} Job;

static gboolean
keep_block (GBytes *block, gpointer data, GError **error)
{
  const Job *job = data;
  g_ptr_array_add (job->blocks, g_bytes_ref (block));
  return odm_cancel_check (job->cancel, error)
         && odm_check_memory (g_bytes_get_size (block), error);
}

static gboolean
list_rows (gpointer data, OdmCancel *cancel, GError **error)
{
  Job *job = data;
  job->cancel = cancel;
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-matrix", job->threads);
  return odm_matrix_stream_table (job->matrix, job->depart, TRUE, pool, keep_block, job, error);
}

static PyObject *
matrix_list (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  Job job = { .blocks = blocks };
  if (!PyArg_ParseTuple (arguments, "O&dI", to_matrix, &job.matrix, &job.depart, &job.threads))
    return NULL;
  g_autoptr (PyObject) done = odm_py_call_long (list_rows, &job);
  return done ? odm_py_wrap_each (blocks, NULL) : NULL;
}

static gboolean
fill (gpointer data, OdmCancel *cancel, GError **error)
{
  const Job *job = data;
  const OdmTensorPlace *place = &job->seconds.place;
  OdmMatrixPart whole = odm_matrix_get_whole (job->matrix, job->depart);
  g_assert (place->count == whole.origins.count * whole.destinations.count);
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-matrix", job->threads);
  return place->ordinal < 0
             ? odm_matrix_fill (job->matrix, &whole, job->seconds.values, pool, cancel, error)
             : odm_matrix_fill_resident (job->matrix, job->depart, job->seconds.values,
                                         place->ordinal, place->stream, pool, error);
}

static PyObject *
matrix_fill (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  Job job = { 0 };
  return PyArg_ParseTuple (arguments, "O&dIO&", to_matrix, &job.matrix, &job.depart, &job.threads,
                           odm_py_to_floats, &job.seconds)
             ? odm_py_call_long (fill, &job)
             : NULL;
}

/* From its first place to the busiest, which it adds. */
static PyObject *
matrix_reach_busiest (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmMatrix *matrix;
  OdmMatrixPart part = { .origins.count = 1 };
  if (!PyArg_ParseTuple (arguments, "O&d", to_matrix, &matrix, &part.depart))
    return NULL;
  part.destinations.first = odm_matrix_count_places (matrix);
  double span[2];
  g_autoptr (GBytes) places = odm_matrix_add_busiest (matrix, ODM_MAP_PLACES, span);
  gsize count = part.destinations.count = odm_block_get_n_rows (places);
  g_autofree float *seconds = g_new (float, count + 1);
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-matrix", 1);
  g_autoptr (GError) error = NULL;
  if (!odm_matrix_fill (matrix, &part, seconds, pool, NULL, &error))
    return odm_py_raise (error);
  return Py_BuildValue ("Ny#(dd)", odm_py_wrap_batch (NULL, &places, 1), (const char *) seconds,
                        (Py_ssize_t) (count * sizeof *seconds), span[0], span[1]);
}

PyMethodDef odm_py_matrix_functions[] = {
  { "matrix_new", matrix_new, METH_VARARGS, NULL },
  { "matrix_list", matrix_list, METH_VARARGS, NULL },
  { "matrix_fill", matrix_fill, METH_VARARGS, NULL },
  { "matrix_reach_busiest", matrix_reach_busiest, METH_VARARGS, NULL },
  { 0 },
};
