/* The reducer, models and training. */
#include "batches.h"
#include "functions.h"
#include "tensors.h"

#include "estimate/reducer.h"
#include "estimate/resident.h"
#include "estimate/suitability.h"
#include "model/trainer.h"
#include "trips/keys.h"
#include "trips/time-kinds.h"
#include "write/arrow.h"

static const OdmHandleType reducer_type = { "odmatch.Reducer", (GDestroyNotify) odm_reducer_free };
static const OdmHandleType model_type = { "odmatch.Model", (GDestroyNotify) odm_model_unref };
static const OdmHandleType runner_type = { "odmatch.Runner", (GDestroyNotify) odm_runner_unref };
static const OdmHandleType output_type = { "odmatch.Output", (GDestroyNotify) odm_output_free };
static const OdmHandleType trainer_type = { "odmatch.Trainer", (GDestroyNotify) odm_trainer_free };

int
odm_py_to_model (PyObject *handle, gpointer model)
{
  return odm_py_unwrap (&model_type, handle, model);
}

int
odm_py_to_runner (PyObject *handle, gpointer runner)
{
  return odm_py_unwrap (&runner_type, handle, runner);
}

/* ---- Estimates ---- */

static PyObject *
runner_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmModel *model;
  OdmSettings settings;
  if (!PyArg_ParseTuple (arguments, "O&O&", odm_py_to_model, &model, odm_py_to_settings, &settings))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmRunner *runner;
  ODM_WITHOUT_GIL (runner = odm_runner_new_in_zone (model, &settings, &error));
  return odm_py_wrap (&runner_type, runner, NULL, error);
}

static PyObject *
runner_has_lost_gpu (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmRunner *runner;
  return odm_py_to_runner (handle, &runner) ? PyBool_FromLong (odm_runner_has_lost_gpu (runner))
                                            : NULL;
}

static PyObject *
runner_answer_tensors (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmRunner *runner;
  OdmResidentTrips trips;
  PyObject *warnings;
  if (!PyArg_ParseTuple (arguments, "O&O!O&", odm_py_to_runner, &runner, &PyList_Type, &warnings,
                         odm_py_to_resident_trips, &trips))
    return NULL;
  OdmListener listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_estimate_resident (runner, &trips, &listener, &error));
  return error ? odm_py_raise (error) : PyBool_FromLong (trips.is_answered);
}

static PyObject *
reducer_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  PyObject *handle, *warnings;
  OdmRunner *runner = NULL;
  if (!PyArg_ParseTuple (arguments, "O&OO!", odm_py_to_settings, &settings, &handle, &PyList_Type,
                         &warnings)
      || (handle != Py_None && !odm_py_to_runner (handle, &runner)))
    return NULL;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  OdmReducer *reducer = odm_reducer_new_with_runner (&settings, runner, &error);
  return odm_py_wrap (&reducer_type, reducer, warnings, error);
}

typedef struct {
  OdmReducer *reducer;
  OdmExporter *exporter;
} Estimating;

static gboolean
export_estimates (const OdmHeldBatch *batch, gpointer data, GError **error)
{
  const Estimating *estimating = data;
  g_autoptr (GBytes) block = odm_reducer_run (estimating->reducer, batch->view, error);
  g_autoptr (OdmHeldBatch) estimated = block ? odm_held_batch_new (batch, &block, 1, error) : NULL;
  return estimated && odm_exporter_add (estimating->exporter, estimated->view, error);
}

static PyObject *
reducer_export (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  Estimating estimating;
  PyObject *reducer, *batches;
  guint threads;
  if (!PyArg_ParseTuple (arguments, "OO&OI", &reducer, odm_py_to_exporter, &estimating.exporter,
                         &batches, &threads)
      || !odm_py_unwrap (&reducer_type, reducer, &estimating.reducer))
    return NULL;
  return odm_py_use_batches (batches, threads, export_estimates, &estimating);
}

/* ---- Models ---- */

static PyObject *
model_open (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *path;
  if (!PyArg_ParseTuple (arguments, "y", &path))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmModel *model;
  ODM_WITHOUT_GIL (model = odm_model_open (path, &error));
  return odm_py_wrap (&model_type, model, NULL, error);
}

static PyObject *
model_describe (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmModel *model;
  if (!odm_py_to_model (handle, &model))
    return NULL;
  const OdmModelFacts *facts = odm_model_get_facts (model);
  g_autofree char *inputs = facts->columns ? g_strjoinv (",", (char **) facts->columns) : NULL;
  return Py_BuildValue ("szs", odm_ends_name (facts->ends),
                        facts->zone ? odm_zone_get_name (facts->zone) : NULL, inputs ? inputs : "");
}

static PyObject *
runner_parse_depart (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmRunner *runner;
  const char *text, *name;
  if (!PyArg_ParseTuple (arguments, "O&sz", odm_py_to_runner, &runner, &text, &name))
    return NULL;
  const OdmZone *zone;
  double depart;
  g_autoptr (GError) error = NULL;
  return odm_zone_find (name, &zone, &error)
                 && odm_model_parse_depart (odm_runner_get_model (runner), "depart", text, zone,
                                            &depart, &error)
             ? PyFloat_FromDouble (depart)
             : odm_py_raise (error);
}

/* For Spark, whose tasks see only seconds. */
static PyObject *
check_time_kinds (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  guint held, asked;
  PyObject *handle;
  OdmModel *model = NULL;
  OdmSettings settings;
  OdmKeyRule keys;
  if (!PyArg_ParseTuple (arguments, "IIO&O", &held, &asked, odm_py_to_settings, &settings, &handle)
      || (handle != Py_None && !odm_py_to_model (handle, &model)))
    return NULL;
  g_autoptr (GError) error = NULL;
  if (odm_key_rule_init (&keys, &settings, &error)
      && (!odm_key_rule_compares_times (&keys, settings.neighbours)
          || odm_time_kinds_check_pair ("the history", held, "the queries", asked, &error))
      && model) {
    g_autoptr (OdmModel) placed = odm_model_place_in_zone (model, keys.zone);
    odm_model_check_time_kinds (placed, "the queries", asked, &error);
  }
  return odm_py_result (error);
}

static PyObject *
output_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *path;
  if (!PyArg_ParseTuple (arguments, "y", &path))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmOutput *output;
  ODM_WITHOUT_GIL (output = odm_output_new (path, ODM_OUTPUT_ATOMIC, &error));
  return odm_py_wrap (&output_type, output, NULL, error);
}

typedef struct {
  OdmTrainer *trainer;
  OdmModel *model;
  OdmOutput *output;
} Request;

static gboolean
save (gpointer data, OdmCancel *cancel, GError **error)
{
  const Request *request = data;
  return odm_model_save (request->model, request->output, cancel, error);
}

static PyObject *
model_save (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  PyObject *model, *output;
  Request request;
  return PyArg_ParseTuple (arguments, "OO", &model, &output)
                 && odm_py_unwrap (&model_type, model, &request.model)
                 && odm_py_unwrap (&output_type, output, &request.output)
             ? odm_py_call_long (save, &request)
             : NULL;
}

/* ---- Training ---- */

static PyObject *
trainer_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  PyObject *warnings;
  if (!PyArg_ParseTuple (arguments, "O&O!", odm_py_to_settings, &settings, &PyList_Type, &warnings))
    return NULL;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  OdmTrainer *trainer = odm_trainer_new (&settings, &error);
  return odm_py_wrap (&trainer_type, trainer, warnings, error);
}

static PyObject *
trainer_add (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmTrainer *trainer;
  OdmHeldBatch *batch;
  PyObject *handle;
  if (!PyArg_ParseTuple (arguments, "OO&", &handle, odm_py_to_batch, &batch)
      || !odm_py_unwrap (&trainer_type, handle, &trainer))
    return NULL;
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_trainer_add (trainer, batch->view, &error));
  return odm_py_result (error);
}

static gboolean
fit (gpointer data, OdmCancel *cancel, GError **error)
{
  Request *request = data;
  return (request->model = odm_trainer_fit (request->trainer, cancel, error)) != NULL;
}

static PyObject *
trainer_fit (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  Request request = { 0 };
  if (!odm_py_unwrap (&trainer_type, handle, &request.trainer))
    return NULL;
  g_autoptr (PyObject) done = odm_py_call_long (fit, &request);
  if (done)
    return odm_py_wrap (&model_type, request.model, NULL, NULL);
  g_clear_pointer (&request.model, odm_model_unref);
  return NULL;
}

PyMethodDef odm_py_estimating_functions[] = {
  { "reducer_new", reducer_new, METH_VARARGS, NULL },
  { "reducer_export", reducer_export, METH_VARARGS, NULL },
  { "model_open", model_open, METH_VARARGS, NULL },
  { "runner_new", runner_new, METH_VARARGS, NULL },
  { "runner_has_lost_gpu", runner_has_lost_gpu, METH_O, NULL },
  { "runner_answer_tensors", runner_answer_tensors, METH_VARARGS, NULL },
  { "runner_parse_depart", runner_parse_depart, METH_VARARGS, NULL },
  { "check_time_kinds", check_time_kinds, METH_VARARGS, NULL },
  { "model_describe", model_describe, METH_O, NULL },
  { "output_new", output_new, METH_VARARGS, NULL },
  { "model_save", model_save, METH_VARARGS, NULL },
  { "trainer_new", trainer_new, METH_VARARGS, NULL },
  { "trainer_add", trainer_add, METH_VARARGS, NULL },
  { "trainer_fit", trainer_fit, METH_O, NULL },
  { 0 },
};
