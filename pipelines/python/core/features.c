/* The self-join behind odmatch.features. */
#include "batches.h"
#include "functions.h"

#include "jobs/self-join.h"

typedef struct {
  OdmSelfJoin *join;
  GPtrArray *batches; /* which the join borrows */
} Job;

static gboolean
add_batch (const OdmHeldBatch *batch, gpointer data, GError **error)
{
  const Job *job = data;
  g_ptr_array_add (job->batches, odm_held_batch_ref ((OdmHeldBatch *) batch));
  return odm_self_join_add (job->join, batch->view, error);
}

static gboolean
run (gpointer data, OdmCancel *cancel, GError **error)
{
  return odm_self_join_run (((const Job *) data)->join, cancel, error);
}

static PyObject *
list_answers (const Job *job)
{
  g_autoptr (PyObject) answers = PyList_New (0);
  for (guint i = 0; answers && i < job->batches->len; i++) {
    g_autoptr (GPtrArray) blocks = odm_self_join_take (job->join, i);
    g_autoptr (PyObject) batch =
        odm_py_wrap_batch (job->batches->pdata[i], (GBytes *const *) blocks->pdata, blocks->len);
    if (!batch || PyList_Append (answers, batch) < 0)
      return NULL;
  }
  return g_steal_pointer (&answers);
}

static PyObject *
self_join (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  PyObject *batches, *warnings;
  if (!PyArg_ParseTuple (arguments, "O&OO!", odm_py_to_settings, &settings, &batches, &PyList_Type,
                         &warnings))
    return NULL;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  Job job = { .join = odm_self_join_new (&settings, &error) };
  if (!job.join)
    return odm_py_raise (error);
  job.batches = g_ptr_array_new_with_free_func (odm_held_batch_unref);
  g_autoptr (PyObject) added =
      odm_py_use_batches (batches, (guint) settings.threads, add_batch, &job);
  g_autoptr (PyObject) done = added ? odm_py_call_long (run, &job) : NULL;
  PyObject *answers = done ? list_answers (&job) : NULL;
  ODM_WITHOUT_GIL (odm_self_join_free (job.join));
  g_ptr_array_unref (job.batches);
  return answers;
}

PyMethodDef odm_py_features_functions[] = {
  { "self_join", self_join, METH_VARARGS, NULL },
  { 0 },
};
