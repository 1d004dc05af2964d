/* pyarrow as the core's Arrow library, through odmatch/_files.py. The core's threads call it, so
 * whoever waits for those must not hold the GIL. */
#include "batches.h"
#include "functions.h"

#include "io/arrow-loader.h"

static PyObject *file_class;

#define WITH_GIL                                                                                   \
  G_GNUC_UNUSED __attribute__ ((cleanup (release_gil))) PyGILState_STATE gil = PyGILState_Ensure ()

static void
release_gil (const PyGILState_STATE *state)
{
  PyGILState_Release (*state);
}

/* Turns the exception, if there is one, into the fault. Returns whether there was none. */
static bool
went_well (OdmArrowFault *fault)
{
  if (!PyErr_Occurred ())
    return true;
  fault->is_past_limit = PyErr_ExceptionMatches (PyExc_OverflowError);
  fault->is_out_of_memory = PyErr_ExceptionMatches (PyExc_MemoryError);
  g_autoptr (PyObject) type = NULL, exception = NULL, traceback = NULL;
  PyErr_Fetch (&type, &exception, &traceback);
  g_autoptr (PyObject) message = PyObject_Str (exception ? exception : type);
  const char *text = message ? odm_py_get_text (message) : NULL;
  g_strlcpy (fault->text, text ? text : "pyarrow failed", sizeof fault->text);
  PyErr_Clear ();
  return false;
}

static void *
open_file (const char *path, OdmTableKind kind, int64_t most_bytes, OdmArrowSchema *schema,
           int64_t *n_parts, OdmArrowFault *fault)
{
  WITH_GIL;
  g_autoptr (PyObject) file =
      PyObject_CallFunction (file_class, "yil", path, kind == ODM_TABLE_PARQUET, most_bytes);
  g_autoptr (PyObject) facts = file ? PyObject_CallMethod (file, "describe", NULL) : NULL;
  PyObject *capsule;
  OdmArrowSchema *exported;
  if (facts && PyArg_ParseTuple (facts, "Ol", &capsule, n_parts)
      && (exported = PyCapsule_GetPointer (capsule, "arrow_schema"))) {
    *schema = *exported;
    exported->release = NULL;
  }
  return went_well (fault) ? g_steal_pointer (&file) : NULL;
}

static void
close_file (void *file)
{
  WITH_GIL;
  Py_DecRef (file);
}

static bool
count_rows (void *file, int64_t part, int64_t *n_rows, OdmArrowFault *fault)
{
  WITH_GIL;
  g_autoptr (PyObject) count = PyObject_CallMethod (file, "count_rows", "l", part);
  *n_rows = count ? PyLong_AsLong (count) : 0;
  return went_well (fault);
}

static bool
read_part (void *file, int64_t part, const int *columns, size_t n_columns, OdmArrowBatchFunc take,
           void *data, OdmArrowFault *fault)
{
  WITH_GIL;
  g_autoptr (PyObject) batches =
      PyObject_CallMethod (file, "read", "ly#", part, columns ? (const char *) columns : "",
                           (Py_ssize_t) (n_columns * sizeof *columns));
  for (bool goes_on = batches != NULL; goes_on;) {
    g_autoptr (PyObject) capsules = PyIter_Next (batches);
    OdmArrowPair batch;
    if ((goes_on = capsules && odm_py_to_arrow (capsules, &batch)))
      ODM_WITHOUT_GIL (goes_on = take (batch.schema, batch.array, data));
  }
  return went_well (fault);
}

static PyObject *
use_pyarrow (G_GNUC_UNUSED PyObject *module, PyObject *given)
{
  static const OdmArrowLibrary pyarrow = { open_file, close_file, count_rows, .read = read_part };
  g_autoptr (PyObject) G_GNUC_UNUSED old = file_class;
  file_class = Py_NewRef (given);
  odm_arrow_library_set (&pyarrow);
  return Py_NewRef (Py_None);
}

PyMethodDef odm_py_arrow_functions[] = {
  { "use_pyarrow", use_pyarrow, METH_O, NULL },
  { 0 },
};
