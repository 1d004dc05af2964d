/* The cutter behind odmatch.cut_trips. */
#include "batches.h"
#include "functions.h"

#include "cut/cutter.h"

typedef struct {
  OdmCutter *cutter;
  GPtrArray *blocks;
} Job;

static gboolean
take_trips (const Job *job, OdmCancel *cancel, GError **error)
{
  for (GBytes *block; odm_cancel_check (cancel, error); g_ptr_array_add (job->blocks, block))
    if (!(block = odm_cutter_take (job->cutter)))
      return TRUE;
  return FALSE;
}

static gboolean
add_batch (const OdmHeldBatch *batch, gpointer job, GError **error)
{
  return odm_cutter_add (((Job *) job)->cutter, batch->view, error)
         && take_trips (job, NULL, error);
}

static gboolean
end (gpointer job, OdmCancel *cancel, GError **error)
{
  return odm_cutter_end (((Job *) job)->cutter, TRUE, error) && take_trips (job, cancel, error);
}

static PyObject *
cut (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  PyObject *batches, *warnings;
  if (!PyArg_ParseTuple (arguments, "O&OO!", odm_py_to_settings, &settings, &batches, &PyList_Type,
                         &warnings))
    return NULL;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmCutter) cutter = odm_cutter_new (&settings, &error);
  if (!cutter)
    return odm_py_raise (error);
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  Job job = { cutter, blocks };
  g_autoptr (PyObject) added =
      odm_py_use_batches (batches, (guint) settings.threads, add_batch, &job);
  g_autoptr (PyObject) done = added ? odm_py_call_long (end, &job) : NULL;
  return done ? odm_py_wrap_each (blocks, NULL) : NULL;
}

PyMethodDef odm_py_cutting_functions[] = {
  { "cut", cut, METH_VARARGS, NULL },
  { 0 },
};
