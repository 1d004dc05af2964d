/* Scores and backtests. */
#include "batches.h"
#include "functions.h"

#include "jobs/backtest.h"

static const OdmHandleType scorer_type = { "odmatch.Scorer", (GDestroyNotify) odm_scorer_free };
static const OdmHandleType backtest_type = { "odmatch.Backtest",
                                             (GDestroyNotify) odm_backtest_free };

static int
to_scorer (PyObject *handle, gpointer scorer)
{
  return odm_py_unwrap (&scorer_type, handle, scorer);
}

static int
to_backtest (PyObject *handle, gpointer test)
{
  return odm_py_unwrap (&backtest_type, handle, test);
}

static PyObject *
check_by (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *by;
  g_autoptr (GError) error = NULL;
  if (PyArg_ParseTuple (arguments, "z", &by))
    odm_score_check_by (by, &error);
  return odm_py_result (error);
}

static PyObject *
scorer_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  double usual_time;
  if (!PyArg_ParseTuple (arguments, "O&d", odm_py_to_settings, &settings, &usual_time))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmScorer *scorer = odm_scorer_new (&settings, &error);
  if (scorer)
    odm_scorer_set_usual_time (scorer, usual_time);
  return odm_py_wrap (&scorer_type, scorer, NULL, error);
}

static PyObject *
scorer_add (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmScorer *scorer;
  OdmHeldBatch *batch;
  if (!PyArg_ParseTuple (arguments, "O&O&", to_scorer, &scorer, odm_py_to_batch, &batch))
    return NULL;
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_scorer_add (scorer, batch->view, NULL, &error));
  return odm_py_result (error);
}

static PyObject *
scorer_finish (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmScorer *scorer;
  const char *by;
  PyObject *warnings;
  if (!PyArg_ParseTuple (arguments, "O&zO!", to_scorer, &scorer, &by, &PyList_Type, &warnings))
    return NULL;
  OdmListener listener = odm_py_listener (warnings);
  odm_scorer_warn (scorer, &listener);
  g_autoptr (OdmColumnBuilder) table = odm_score_table_new (FALSE);
  odm_score_table_add (table, NULL, scorer, by);
  g_autoptr (GBytes) block = odm_column_builder_to_block (table, table->length);
  return odm_py_wrap_batch (NULL, &block, 1);
}

/* ---- Backtests ---- */

static PyObject *
backtest_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  const char *split;
  double test_share;
  PyObject *warnings;
  if (!PyArg_ParseTuple (arguments, "O&zdO!", odm_py_to_settings, &settings, &split, &test_share,
                         &PyList_Type, &warnings))
    return NULL;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  OdmBacktest *test;
  ODM_WITHOUT_GIL (test = odm_backtest_new (&settings, split, test_share, &error));
  return odm_py_wrap (&backtest_type, test, warnings, error);
}

static gboolean
add_batch (const OdmHeldBatch *batch, gpointer test, GError **error)
{
  return odm_backtest_add (test, batch->view, error);
}

static gboolean
end_pass (gpointer test, OdmCancel *cancel, GError **error)
{
  return odm_backtest_end_pass (test, cancel, error);
}

static PyObject *
backtest_pass (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmBacktest *test;
  PyObject *batches;
  guint threads;
  if (!PyArg_ParseTuple (arguments, "O&OI", to_backtest, &test, &batches, &threads))
    return NULL;
  g_autoptr (PyObject) added = odm_py_use_batches (batches, threads, add_batch, test);
  return added ? odm_py_call_long (end_pass, test) : NULL;
}

static PyObject *
backtest_finish (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmBacktest *test;
  const char *by;
  if (!PyArg_ParseTuple (arguments, "O&z", to_backtest, &test, &by))
    return NULL;
  g_autoptr (GBytes) block = odm_backtest_to_block (test, by);
  return odm_py_wrap_batch (NULL, &block, 1);
}

PyMethodDef odm_py_scoring_functions[] = {
  { "check_by", check_by, METH_VARARGS, NULL },
  { "scorer_new", scorer_new, METH_VARARGS, NULL },
  { "scorer_add", scorer_add, METH_VARARGS, NULL },
  { "scorer_finish", scorer_finish, METH_VARARGS, NULL },
  { "backtest_new", backtest_new, METH_VARARGS, NULL },
  { "backtest_pass", backtest_pass, METH_VARARGS, NULL },
  { "backtest_finish", backtest_finish, METH_VARARGS, NULL },
  { 0 },
};
