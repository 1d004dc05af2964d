/* Files, tables and dicts -> batches of trips. */
#include "batches.h"
#include "functions.h"
#include "records.h"
#include <unistd.h>

#include "trips/schema.h"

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
  const char *fields;
  OdmHistoryNeeds needs; /* without a window for queries */
  guint reach;           /* the links to keep at each end of a query's route; 0: all */
} Reading;

static int
to_reading (PyObject *tuple, gpointer data)
{
  Reading *reading = data;
  OdmReadOptions *options = &reading->options;
  OdmHistoryNeeds *needs = &reading->needs;
  PyObject *warnings;
  unsigned long long first_record;
  *reading = (Reading){ 0 };
  if (!PyArg_ParseTuple (tuple, "zpI(Ipp)IKO!", &reading->fields, &options->strict,
                         &options->threads, &needs->window, &needs->needs_depart,
                         &needs->needs_order_id, &reading->reach, &first_record, &PyList_Type,
                         &warnings))
    return 0;
  options->first_record = first_record;
  options->listener = odm_py_listener (warnings);
  return 1;
}

/* The caller owns it, and the options borrow it. */
static OdmSchema *
make_schema (Reading *reading, GError **error)
{
  const OdmHistoryNeeds *needs = reading->needs.window > 0 ? &reading->needs : NULL;
  OdmSchema *schema = odm_trip_schema_new (reading->fields, needs, error);
  if (schema && !needs)
    schema->list_ends = reading->reach;
  reading->options.schema = schema;
  return schema;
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
find_field (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *choices, *name;
  Py_ssize_t size;
  if (!PyArg_ParseTuple (arguments, "zs#", &choices, &name, &size))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (choices, NULL, &error);
  if (!schema)
    return odm_py_raise (error);
  const OdmKey *key = odm_schema_find_key (schema, name, (gsize) size);
  return Py_BuildValue ("z", key ? odm_field_name (key->field) : NULL);
}

static PyObject *
check_columns (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  const char *name, *choices;
  PyObject *columns;
  if (!PyArg_ParseTuple (arguments, "sO!z", &name, &PyList_Type, &columns, &choices))
    return NULL;
  g_autofree const char **names = g_new0 (const char *, (gsize) PyList_GET_SIZE (columns) + 1);
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE (columns); i++)
    if (!(names[i] = PyUnicode_AsUTF8 (PyList_GET_ITEM (columns, i))))
      return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (choices, NULL, &error);
  if (schema && !odm_schema_check_columns (schema, names, &error))
    g_prefix_error (&error, "%s: ", name);
  return odm_py_result (error);
}

/* ---- Files ---- */

static gboolean
add_inputs (Files *files, PyObject *paths, GError **error)
{
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE (paths); i++) {
    const char *path = PyBytes_AsString (PyList_GET_ITEM (paths, i));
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
  if (!odm_py_unwrap (&files_type, handle, &files) || !odm_py_call_long (read_next, files))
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
  Py_RETURN_NONE;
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
wrap_each (const GPtrArray *blocks, const GError *error)
{
  g_autoptr (PyObject) batches = blocks ? PyList_New (0) : odm_py_raise (error);
  for (guint i = 0; blocks && batches && i < blocks->len; i++) {
    g_autoptr (PyObject) batch = odm_py_wrap_batch (NULL, (GBytes *const *) &blocks->pdata[i], 1);
    if (!batch || PyList_Append (batches, batch) < 0)
      return NULL;
  }
  return g_steal_pointer (&batches);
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
  return wrap_each (blocks, error);
}

static PyObject *
importer_read_records (G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
  OdmImporter *importer;
  OdmPyRecords source;
  if (!PyArg_ParseTuple (arguments, "O&O!O", to_importer, &importer, &PyList_Type, &source.items,
                         &source.simplify))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) blocks = odm_importer_read (importer, odm_py_add_records, &source,
                                                    (gsize) PyList_GET_SIZE (source.items), &error);
  return PyErr_Occurred () ? NULL : wrap_each (blocks, error);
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
  { "find_field", find_field, METH_VARARGS, NULL },
  { "check_columns", check_columns, METH_VARARGS, NULL },
  { "reader_close", reader_close, METH_O, NULL },
  { "reader_new", reader_new, METH_VARARGS, NULL },
  { "reader_next", reader_next, METH_O, NULL },
  { "reader_count_records", reader_count_records, METH_O, NULL },
  { "importer_new", importer_new, METH_VARARGS, NULL },
  { "importer_read_arrow", importer_read_arrow, METH_VARARGS, NULL },
  { "importer_read_records", importer_read_records, METH_VARARGS, NULL },
  { "importer_end", importer_end, METH_O, NULL },
  { 0 },
};
