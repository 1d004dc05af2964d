/* Files, tables and dicts -> batches of trips. */
#include "batches.h"
#include "functions.h"
#include "records.h"
#include <unistd.h>

#include "jobs/needs.h"
#include "model/model.h"
#include "read/sample.h"
#include "trips/fixes.h"
#include "trips/stops.h"

typedef struct {
  GPtrArray *inputs;
  OdmSchema *schema;
  OdmReader *reader;
  GBytes *block;
  pid_t process;
} Files;

static void
files_free (Files *files)
{
  g_clear_pointer (&files->reader, odm_reader_free);
  g_clear_pointer (&files->schema, odm_schema_free);
  g_clear_pointer (&files->block, g_bytes_unref);
  g_clear_pointer (&files->inputs, g_ptr_array_unref);
  g_free (files);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Files, files_free)

static const OdmHandleType files_type = { "odmatch.Reader", (GDestroyNotify) files_free };
static const OdmHandleType importer_type = { "odmatch.Importer",
                                             (GDestroyNotify) odm_importer_free };

typedef struct {
  OdmReadOptions options;
  OdmSettings settings;
  OdmHistoryNeeds needs; /* without a window for queries */
  const char *records;   /* "trips", "fixes" or "places" */
  OdmModel *model;       /* that will answer them, or NULL */
  int trains;
} Reading;

static int
to_reading (PyObject *tuple, gpointer data)
{
  Reading *reading = data;
  OdmHistoryNeeds *needs = &reading->needs;
  PyObject *warnings, *model;
  unsigned long long first_record;
  reading->model = NULL;
  if (!PyArg_ParseTuple (tuple, "O&(Ip)OpsKO!", odm_py_to_settings, &reading->settings,
                         &needs->window, &needs->needs_depart, &model, &reading->trains,
                         &reading->records, &first_record, &PyList_Type, &warnings)
      || (model != Py_None && !odm_py_to_model (model, &reading->model)))
    return 0;
  reading->options = (OdmReadOptions){ .strict = reading->settings.strict,
                                       .threads = (guint) reading->settings.threads,
                                       .first_record = first_record,
                                       .listener = odm_py_listener (warnings) };
  return 1;
}

static OdmSchema *
make_trip_schema (const Reading *reading, GError **error)
{
  g_auto (OdmNeeds) needs = { 0 };
  if (reading->trains)
    odm_needs_add_training (&needs, &reading->settings);
  else if (odm_settings_is_given (&reading->settings, "ends")) /* by a matcher */
    odm_needs_add (&needs, &reading->settings);
  if (reading->model)
    odm_needs_add_model (&needs, odm_model_get_facts (reading->model));
  return odm_needs_new_schema (&needs, &reading->settings,
                               reading->needs.window > 0 ? &reading->needs : NULL, error);
}

/* The caller owns it, and the options borrow it. */
static OdmSchema *
make_schema (Reading *reading, GError **error)
{
  OdmSchema *schema =
      g_str_equal (reading->records, "places")  ? odm_stop_schema_new (&reading->settings, error)
      : g_str_equal (reading->records, "fixes") ? odm_fix_schema_new (&reading->settings, error)
                                                : make_trip_schema (reading, error);
  reading->options.schema = schema;
  return schema;
}

static PyObject *
batch_new_empty (G_GNUC_UNUSED PyObject *module, PyObject *tuple)
{
  Reading reading;
  if (!to_reading (tuple, &reading))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = make_schema (&reading, &error);
  g_autoptr (OdmRows) rows = schema ? odm_rows_new (schema) : NULL;
  g_autoptr (GBytes) block = rows ? odm_rows_to_block (rows) : NULL;
  return block ? odm_py_wrap_batch (NULL, &block, 1) : odm_py_raise (error);
}

/* ---- Names ---- */

static PyObject *
expand_location (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *location;
  if (!PyArg_ParseTuple (arguments, "y", &location))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) inputs = NULL;
  ODM_WITHOUT_GIL (inputs = odm_location_expand (location, &error));
  g_autoptr (PyObject) paths = inputs ? PyList_New (0) : odm_py_raise (error);
  for (guint i = 0; paths && i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    g_autoptr (PyObject) path = PyUnicode_DecodeFSDefault (input->path ? input->path : "-");
    if (!path || PyList_Append (paths, path) < 0)
      return NULL;
  }
  return g_steal_pointer (&paths);
}

static PyObject *
wants_column (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  Reading reading;
  const char *name;
  if (!PyArg_ParseTuple (arguments, "O&s", to_reading, &reading, &name))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = make_schema (&reading, &error);
  return schema ? PyBool_FromLong (odm_schema_wants_column (schema, name, TRUE))
                : odm_py_raise (error);
}

/* Checks a table's columns, and gives the places of those that are read, and its kinds of ends. Its
 * first rows may follow the names. */
static PyObject *
choose_columns (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  Reading reading;
  const char *name;
  PyObject *columns;
  OdmArrowPair head = { 0 };
  if (!PyArg_ParseTuple (arguments, "O&sO!|O&", to_reading, &reading, &name, &PyList_Type, &columns,
                         odm_py_to_arrow, &head))
    return NULL;
  g_autofree const char **names = g_new0 (const char *, (gsize) PyList_Size (columns) + 1);
  for (Py_ssize_t i = 0; i < PyList_Size (columns); i++)
    if (!(names[i] = odm_py_get_text (PyList_GetItem (columns, i))))
      return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = make_schema (&reading, &error);
  g_autoptr (OdmSample) sample = odm_sample_new (head.array ? NULL : names);
  sample->is_probe = !head.array;
  if (head.array) {
    g_auto (OdmArrowView) view;
    odm_arrow_view_init (&view, head.schema, head.array);
    odm_sample_add_batch (sample, &view, (gsize) head.array->length);
  }
  if (schema && *names && !odm_schema_check_sample (schema, sample, &error))
    g_prefix_error (&error, "%s: ", name);
  g_autoptr (PyObject) places = error ? odm_py_raise (error) : PyList_New (0);
  guint32 fields = 0;
  for (long i = 0; places && names[i]; i++) {
    g_autoptr (PyObject) place = PyLong_FromLong (i);
    if (!place
        || (odm_schema_wants_column (schema, names[i], TRUE) && PyList_Append (places, place) < 0))
      return NULL;
  }
  for (guint i = 0; places && i < sample->columns->len; i++) {
    const OdmSampleColumn *column = &g_array_index (sample->columns, OdmSampleColumn, i);
    fields |= odm_sample_find_fields (column, schema);
  }
  g_autoptr (GString) kinds = g_string_new (NULL);
  ODM_FOR_BITS (kind, odm_fields_get_kinds (odm_trip_fields_find_whole (fields)))
    g_string_append_printf (kinds, "%s ", odm_ends_name ((OdmEndsKind) kind));
  return places ? Py_BuildValue ("Os", places, kinds->str) : NULL;
}

/* ---- Files ---- */

static gboolean
add_inputs (Files *files, PyObject *paths, GError **error)
{
  for (Py_ssize_t i = 0; i < PyList_Size (paths); i++) {
    const char *path = PyBytes_AsString (PyList_GetItem (paths, i));
    GPtrArray *more = path ? odm_location_expand (path, error) : NULL;
    if (!more)
      return FALSE;
    if (files->inputs)
      g_ptr_array_extend_and_steal (files->inputs, more);
    else
      files->inputs = more;
  }
  return files->inputs || odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there are no files to read");
}

static PyObject *
reader_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  PyObject *paths;
  Reading reading;
  if (!PyArg_ParseTuple (arguments, "O!O&", &PyList_Type, &paths, to_reading, &reading))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (Files) files = g_new0 (Files, 1);
  if (!add_inputs (files, paths, &error) || !(files->schema = make_schema (&reading, &error)))
    return odm_py_raise (error);
  g_assert (files->inputs);
  files->process = getpid ();
  ODM_WITHOUT_GIL (files->reader = odm_reader_new ((const OdmInput *const *) files->inputs->pdata,
                                                   files->inputs->len, &reading.options));
  return odm_py_wrap (&files_type, g_steal_pointer (&files), reading.options.listener.data, NULL);
}

static gboolean
read_next (gpointer data, OdmCancel *cancel, GError **error)
{
  Files *files = data;
  g_clear_pointer (&files->block, g_bytes_unref);
  return odm_reader_next (files->reader, &files->block, cancel, error);
}

static PyObject *
reader_next (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  Files *files;
  g_autoptr (PyObject) done =
      odm_py_unwrap (&files_type, handle, &files) ? odm_py_call_long (read_next, files) : NULL;
  if (!done)
    return NULL;
  return files->block ? odm_py_wrap_batch (NULL, &files->block, 1) : Py_NewRef (Py_None);
}

/* Its threads may need the GIL to end, which they cannot get once Python has begun to exit. */
static PyObject *
reader_close (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  Files *files;
  if (!odm_py_unwrap (&files_type, handle, &files))
    return NULL;
  OdmReader *reader = files->process == getpid () ? g_steal_pointer (&files->reader) : NULL;
  if (reader)
    ODM_WITHOUT_GIL (odm_reader_free (reader));
  return Py_NewRef (Py_None);
}

static PyObject *
reader_count_records (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  Files *files;
  return odm_py_unwrap (&files_type, handle, &files)
             ? PyLong_FromUnsignedLongLong (odm_reader_get_counts (files->reader).n_records)
             : NULL;
}

/* ---- Tables and dicts ---- */

static int
to_importer (PyObject *handle, gpointer importer)
{
  return odm_py_unwrap (&importer_type, handle, importer);
}

static PyObject *
importer_new (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *name;
  Reading reading;
  int takes_ends;
  if (!PyArg_ParseTuple (arguments, "yO&p", &name, to_reading, &reading, &takes_ends))
    return NULL;
  g_autoptr (GError) error = NULL;
  OdmSchema *schema = make_schema (&reading, &error);
  if (!schema)
    return odm_py_raise (error);
  schema->takes_structs = takes_ends;
  OdmImporter *importer = odm_importer_new (schema, name, &reading.options);
  return odm_py_wrap (&importer_type, importer, reading.options.listener.data, error);
}

static PyObject *
importer_read_arrow (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmImporter *importer;
  OdmArrowPair arrow;
  if (!PyArg_ParseTuple (arguments, "O&O&", to_importer, &importer, odm_py_to_arrow, &arrow))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) blocks = NULL;
  ODM_WITHOUT_GIL (blocks = odm_importer_read_arrow (importer, arrow.schema, arrow.array, &error));
  return odm_py_wrap_each (blocks, error);
}

static PyObject *
importer_read_records (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmImporter *importer;
  OdmPyRecords source;
  if (!PyArg_ParseTuple (arguments, "O&O!OO", to_importer, &importer, &PyList_Type, &source.items,
                         &source.simplify, &source.to_json))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) blocks = odm_importer_read (importer, odm_py_add_records, &source,
                                                    (gsize) PyList_Size (source.items), &error);
  return PyErr_Occurred () ? NULL : odm_py_wrap_each (blocks, error);
}

static PyObject *
importer_look_ahead (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmImporter *importer;
  int looks_ahead;
  return PyArg_ParseTuple (arguments, "O&p", to_importer, &importer, &looks_ahead)
             ? PyBool_FromLong (odm_importer_look_ahead (importer, looks_ahead))
             : NULL;
}

static PyObject *
importer_end (G_GNUC_UNUSED PyObject *module, PyObject *handle)
{
  OdmImporter *importer;
  if (!to_importer (handle, &importer))
    return NULL;
  g_autoptr (GError) error = NULL;
  guint64 n_records;
  return odm_importer_end (importer, &n_records, &error) ? PyLong_FromUnsignedLongLong (n_records)
                                                         : odm_py_raise (error);
}

PyMethodDef odm_py_reading_functions[] = {
  { "expand_location", expand_location, METH_VARARGS, NULL },
  { "wants_column", wants_column, METH_VARARGS, NULL },
  { "choose_columns", choose_columns, METH_VARARGS, NULL },
  { "batch_new_empty", batch_new_empty, METH_O, NULL },
  { "reader_close", reader_close, METH_O, NULL },
  { "reader_new", reader_new, METH_VARARGS, NULL },
  { "reader_next", reader_next, METH_O, NULL },
  { "reader_count_records", reader_count_records, METH_O, NULL },
  { "importer_new", importer_new, METH_VARARGS, NULL },
  { "importer_read_arrow", importer_read_arrow, METH_VARARGS, NULL },
  { "importer_read_records", importer_read_records, METH_VARARGS, NULL },
  { "importer_look_ahead", importer_look_ahead, METH_VARARGS, NULL },
  { "importer_end", importer_end, METH_O, NULL },
  { 0 },
};
