/* Times between places. */
#include "batches.h"
#include "functions.h"

#include "estimate/matrix.h"

typedef struct {
  OdmMatrix *matrix;
  OdmPool *pool;
  double depart;
  GPtrArray *blocks;
  OdmCancel *cancel;
} Job;

static gboolean
add_places (const OdmHeldBatch *batch, gpointer matrix, GError **error)
{
  return odm_matrix_add_places (matrix, batch->view, error);
}

/* Raises if it fails. */
static OdmMatrix *
new_matrix (OdmModel *model, const char *column, PyObject *places, PyObject *warnings)
{
  g_autoptr (GError) error = NULL;
  OdmListener listener = odm_py_listener (warnings);
  g_autoptr (OdmMatrix) matrix = odm_matrix_new (model, column, &error);
  g_autoptr (PyObject) added = matrix ? odm_py_use_batches (places, 1, add_places, matrix) : NULL;
  if (added && odm_matrix_check (matrix, &listener, &error))
    return g_steal_pointer (&matrix);
  if (error)
    odm_py_raise (error);
  return NULL;
}

static gboolean
keep_part (const OdmMatrixPart *part, const double *seconds, gpointer data, GError **error)
{
  const Job *job = data;
  g_ptr_array_add (job->blocks, odm_matrix_part_to_block (job->matrix, part, seconds));
  return odm_cancel_check (job->cancel, error);
}

static gboolean
fill (gpointer data, OdmCancel *cancel, GError **error)
{
  Job *job = data;
  job->cancel = cancel;
  return odm_matrix_for_each_part (job->matrix, job->depart, job->pool, keep_part, job, error);
}

static PyObject *
list_times (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmModel *model;
  const char *column;
  PyObject *places, *departs, *warnings;
  guint threads;
  if (!PyArg_ParseTuple (arguments, "O&sOO!IO!", odm_py_to_model, &model, &column, &places,
                         &PyList_Type, &departs, &threads, &PyList_Type, &warnings))
    return NULL;
  g_autoptr (OdmMatrix) matrix = new_matrix (model, column, places, warnings);
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-matrix", threads);
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (Py_ssize_t i = 0; !PyErr_Occurred () && i < PyList_Size (departs); i++)
    Py_DecRef (odm_py_call_long (
        fill,
        &(Job){ matrix, pool, PyFloat_AsDouble (PyList_GetItem (departs, i)), blocks, NULL }));
  return PyErr_Occurred () ? NULL : odm_py_wrap_each (blocks, NULL);
}

static PyObject *
times_from (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmModel *model;
  const char *column;
  PyObject *origin, *warnings;
  OdmMatrixPart part = { .origins.count = 1 };
  if (!PyArg_ParseTuple (arguments, "O&sOdO!", odm_py_to_model, &model, &column, &origin,
                         &part.depart, &PyList_Type, &warnings))
    return NULL;
  g_autoptr (OdmMatrix) matrix = new_matrix (model, column, origin, warnings);
  if (!matrix)
    return NULL;
  part.destinations.first = odm_matrix_count_places (matrix);
  double span[2];
  g_autoptr (GBytes) places = odm_matrix_add_busiest (matrix, ODM_MAP_PLACES, span);
  g_autofree double *seconds =
      g_new (double, part.destinations.count = odm_block_get_n_rows (places));
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-matrix", 1);
  odm_matrix_fill (matrix, &part, seconds, pool, NULL, NULL);
  g_autoptr (GBytes) times = odm_matrix_part_to_block (matrix, &part, seconds);
  return Py_BuildValue ("NN(dd)", odm_py_wrap_batch (NULL, &places, 1),
                        odm_py_wrap_batch (NULL, &times, 1), span[0], span[1]);
}

PyMethodDef odm_py_matrix_functions[] = {
  { "matrix", list_times, METH_VARARGS, NULL },
  { "times_from", times_from, METH_VARARGS, NULL },
  { 0 },
};
