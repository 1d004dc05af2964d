/* The self-join behind odmatch.features. */
#include "batches.h"
#include "functions.h"

#include "jobs/feature-columns.h"
#include "jobs/self-join.h"

typedef struct {
  OdmSelfJoin *join;
  gsize n_batches;
  GPtrArray *answered; /* the blocks of each */
} Job;

static gboolean
add_batch (const OdmHeldBatch *batch, gpointer data, GError **error)
{
  Job *job = data;
  job->n_batches++;
  return odm_self_join_add (job->join, batch->blocks, error);
}

static gboolean
run (gpointer data, OdmCancel *cancel, GError **error)
{
  const Job *job = data;
  if (!odm_self_join_end_input (job->join, error))
    return FALSE;
  while (job->answered->len < job->n_batches) {
    GPtrArray *blocks = odm_self_join_next (job->join, cancel, error);
    if (!blocks)
      return FALSE;
    g_ptr_array_add (job->answered, blocks);
  }
  return TRUE;
}

static PyObject *
list_answers (const Job *job)
{
  g_autoptr (PyObject) answers = PyList_New (0);
  for (guint i = 0; answers && i < job->answered->len; i++) {
    const GPtrArray *blocks = job->answered->pdata[i];
    g_autoptr (PyObject) batch =
        odm_py_wrap_batch (NULL, (GBytes *const *) blocks->pdata, blocks->len);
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
  g_autofree char *usual = odm_feature_columns_list_usual (settings.ages ? settings.ages : "");
  settings.columns = odm_is_set (settings.columns) ? settings.columns : usual;
  g_autoptr (GError) error = NULL;
  Job job = { .join = odm_self_join_new (&settings, &error) };
  if (!job.join)
    return odm_py_raise (error);
  odm_self_join_expect_to_be_held (job.join);
  job.answered = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  g_autoptr (PyObject) added =
      odm_py_use_batches (batches, (guint) settings.threads, add_batch, &job);
  g_autoptr (PyObject) done = added ? odm_py_call_long (run, &job) : NULL;
  PyObject *answers = done ? list_answers (&job) : NULL;
  ODM_WITHOUT_GIL (odm_self_join_free (job.join));
  g_ptr_array_unref (job.answered);
  return answers;
}

PyMethodDef odm_py_features_functions[] = {
  { "self_join", self_join, METH_VARARGS, NULL },
  { 0 },
};
