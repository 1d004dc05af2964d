/* The matcher, with a history that may grow. */
#include "batches.h"
#include "functions.h"
#include "tensors.h"

#include "estimate/classic.h"
#include "index/query-columns.h"
#include "match/matcher.h"
#include "trips/time-kinds.h"

static const OdmHandleType matcher_type = { "odmatch.Matcher", (GDestroyNotify) odm_matcher_unref };

static int
to_matcher (PyObject *handle, gpointer matcher)
{
  return odm_py_unwrap (&matcher_type, handle, matcher);
}

/* ---- The history ---- */

static PyObject *
matcher_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmSettings settings;
  PyObject *warnings;
  if (!PyArg_ParseTuple (arguments, "O&O!", odm_py_to_settings, &settings, &PyList_Type, &warnings))
    return NULL;
  settings.takes_trips = TRUE;
  settings.listener = odm_py_listener (warnings);
  g_autoptr (GError) error = NULL;
  OdmMatcher *matcher;
  ODM_WITHOUT_GIL (matcher = odm_matcher_new (&settings, &error));
  return odm_py_wrap (&matcher_type, matcher, warnings, error);
}

static PyObject *
call_on_matcher (PyObject *handle, OdmLongCall call)
{
  OdmMatcher *matcher;
  return to_matcher (handle, &matcher) ? odm_py_call_long (call, matcher) : NULL;
}

static gboolean
load (gpointer matcher, OdmCancel *cancel, GError **error)
{
  return odm_matcher_load (matcher, cancel, error);
}

static PyObject *
matcher_load (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  return call_on_matcher (handle, load);
}

static gboolean
add_batch (const OdmHeldBatch *batch, gpointer matcher, GError **error)
{
  return odm_matcher_add (matcher, batch->view, error);
}

static PyObject *
matcher_add (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmMatcher *matcher;
  PyObject *batches;
  guint threads;
  if (!PyArg_ParseTuple (arguments, "O&OI", to_matcher, &matcher, &batches, &threads))
    return NULL;
  g_autoptr (PyObject) n_rows = odm_py_use_batches (batches, threads, add_batch, matcher);
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_matcher_end_adding (matcher, &error));
  return n_rows && error ? odm_py_raise (error) : g_steal_pointer (&n_rows);
}

static gboolean
flush (gpointer matcher, OdmCancel *cancel, GError **error)
{
  return odm_matcher_flush (matcher, cancel, error);
}

static PyObject *
matcher_flush (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  return call_on_matcher (handle, flush);
}

typedef struct {
  OdmMatcher *matcher;
  const char *path;
} Saving;

static gboolean
save (gpointer data, OdmCancel *cancel, GError **error)
{
  const Saving *saving = data;
  return odm_matcher_save (saving->matcher, saving->path, cancel, error) >= 0;
}

static PyObject *
matcher_save (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  Saving saving;
  return PyArg_ParseTuple (arguments, "O&y", to_matcher, &saving.matcher, &saving.path)
             ? odm_py_call_long (save, &saving)
             : NULL;
}

static PyObject *
matcher_get_stats (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmMatcher *matcher;
  if (!to_matcher (handle, &matcher))
    return NULL;
  OdmMatchStats stats;
  ODM_WITHOUT_GIL (stats = odm_matcher_get_stats (matcher));
  const OdmPlacement *place = &stats.placement;
  return Py_BuildValue (
      "{ss,ss,ss,sk,sk,sk,sk,sk,sk,sk,sk,ss,sO}", "device", place->device, "device_name",
      place->description, "reason", place->reason, "history_trips", stats.history_trips,
      "bad_history_records", stats.bad_history_records, "duplicate_trips", stats.duplicate_trips,
      "dropped_trips", stats.dropped_trips, "bytes_held", place->bytes_held, "rows", stats.rows,
      "matched_rows", stats.matched_rows, "bad_rows", stats.bad_rows, "ends",
      odm_ends_name (stats.ends), "ends_settled", stats.are_ends_settled ? Py_True : Py_False);
}

/* What a reader of its queries must know, and a saved history may have brought. */
static PyObject *
matcher_get_settings (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmMatcher *matcher;
  if (!to_matcher (handle, &matcher))
    return NULL;
  const OdmSettings *settings = odm_matcher_get_settings (matcher);
  return Py_BuildValue ("{ss,sz}", "same", settings->same ? settings->same : "", "timezone",
                        odm_is_set (settings->timezone) ? settings->timezone : NULL);
}

/* ---- Queries ---- */

/* Here, `ends` are those of a model. */
static PyObject *
matcher_set_rule (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmMatcher *matcher;
  OdmSettings settings;
  if (!PyArg_ParseTuple (arguments, "O&O&", to_matcher, &matcher, odm_py_to_settings, &settings))
    return NULL;
  settings.model_ends = settings.ends;
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_matcher_set_rule (matcher, &settings, &error));
  return odm_py_result (error);
}

static GPtrArray *
answer (OdmMatcher *matcher, const OdmBatch *batch, GError **error)
{
  OdmMatchJob *job = odm_matcher_submit (matcher, batch, error);
  return job ? odm_matcher_finish (matcher, job, error) : NULL;
}

static PyObject *
matcher_answer (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmMatcher *matcher;
  OdmHeldBatch *batch;
  if (!PyArg_ParseTuple (arguments, "O&O&", to_matcher, &matcher, odm_py_to_batch, &batch))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) blocks = NULL;
  ODM_WITHOUT_GIL (blocks = answer (matcher, batch->view, &error));
  return blocks ? odm_py_wrap_batch (batch, (GBytes *const *) blocks->pdata, blocks->len)
                : odm_py_raise (error);
}

static PyObject *
matcher_answer_tensors (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmMatcher *matcher;
  OdmSettings settings;
  OdmResidentPairs pairs;
  if (!PyArg_ParseTuple (arguments, "O&O&O&", to_matcher, &matcher, odm_py_to_settings, &settings,
                         odm_py_to_resident_pairs, &pairs))
    return NULL;
  g_autoptr (GError) error = NULL;
  if (odm_classic_rule_init (&pairs.rule, &settings, &error))
    ODM_WITHOUT_GIL (odm_matcher_answer_resident (matcher, &pairs, &error));
  return error ? odm_py_raise (error) : PyBool_FromLong (pairs.is_answered);
}

static PyObject *
matcher_end_stream (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmMatcher *matcher;
  if (!to_matcher (handle, &matcher))
    return NULL;
  g_autoptr (GError) error = NULL;
  ODM_WITHOUT_GIL (odm_matcher_end_stream (matcher, &error));
  return odm_py_result (error);
}

/* ---- For Spark ---- */

static PyObject *
batch_add_keys (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmHeldBatch *batch;
  OdmSettings settings;
  int are_queries;
  if (!PyArg_ParseTuple (arguments, "O&O&p", odm_py_to_batch, &batch, odm_py_to_settings, &settings,
                         &are_queries))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_auto (OdmKeyColumns) keys = { 0 };
  OdmKeyRule rule;
  OdmQueryColumns asked = { 0 };
  if (!odm_key_rule_init (&rule, &settings, &error)
      || !odm_key_columns_init (&keys, batch->view, &rule, &error)
      || !odm_query_columns_init (&asked, batch->view, &keys,
                                  &(OdmRule){ .neighbours = ODM_NEIGHBOURS_OTHERS }, TRUE, &error))
    return odm_py_raise (error);
  gsize n_lacking;
  g_autoptr (GBytes) routes = odm_key_columns_to_routes (&keys, odm_batch_get_n_rows (batch->view),
                                                         are_queries, &n_lacking),
                     ids = odm_query_columns_make_id_block (&asked);
  odm_query_columns_clear (&asked);
  return Py_BuildValue ("NkI", odm_py_wrap_batch (batch, (GBytes *[]){ routes, ids }, 2), n_lacking,
                        odm_batch_get_time_kinds (batch->view));
}

static PyObject *
count_keys (G_GNUC_UNUSED PyObject *module, PyObject *keywords)
{
  OdmSettings settings;
  if (!odm_py_to_settings (keywords, &settings))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmKeyRule rule;
  return odm_key_rule_init (&rule, &settings, &error)
             ? PyLong_FromLong (odm_key_rule_count_keys (&rule))
             : odm_py_raise (error);
}

PyMethodDef odm_py_matching_functions[] = {
  { "batch_add_keys", batch_add_keys, METH_VARARGS, NULL },
  { "count_keys", count_keys, METH_O, NULL },
  { "matcher_new", matcher_new, METH_VARARGS, NULL },
  { "matcher_load", matcher_load, METH_O, NULL },
  { "matcher_add", matcher_add, METH_VARARGS, NULL },
  { "matcher_flush", matcher_flush, METH_O, NULL },
  { "matcher_save", matcher_save, METH_VARARGS, NULL },
  { "matcher_get_stats", matcher_get_stats, METH_O, NULL },
  { "matcher_get_settings", matcher_get_settings, METH_O, NULL },
  { "matcher_set_rule", matcher_set_rule, METH_VARARGS, NULL },
  { "matcher_answer", matcher_answer, METH_VARARGS, NULL },
  { "matcher_answer_tensors", matcher_answer_tensors, METH_VARARGS, NULL },
  { "matcher_end_stream", matcher_end_stream, METH_O, NULL },
  { 0 },
};
