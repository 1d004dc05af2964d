#include "calls.h"

#include <unistd.h>

#include "read/import.h"
#include "support/pool.h"

#define SIGNAL_CHECK_MICROSECONDS 20000

/* ---- Handles ---- */

typedef struct {
  const OdmHandleType *type;
  gpointer pointer;
  PyObject *kept;
  pid_t process;
} Handle;

static void
handle_free (PyObject *capsule)
{
  Handle *handle = PyCapsule_GetPointer (capsule, PyCapsule_GetName (capsule));
  /* A forked child has none of the threads that freeing would wait for. */
  if (handle->process == getpid ())
    ODM_WITHOUT_GIL (handle->type->free (handle->pointer));
  Py_XDECREF (handle->kept);
  g_free (handle);
}

PyObject *
odm_py_wrap (const OdmHandleType *type, gpointer pointer, PyObject *kept, const GError *error)
{
  if (!pointer)
    return odm_py_raise (error);
  Handle *handle = g_new (Handle, 1);
  PyObject *capsule = PyCapsule_New (handle, type->name, handle_free);
  if (capsule) {
    *handle = (Handle){ type, pointer, Py_XNewRef (kept), getpid () };
  } else {
    type->free (pointer);
    g_free (handle);
  }
  return capsule;
}

int
odm_py_unwrap (const OdmHandleType *type, PyObject *capsule, gpointer pointer)
{
  const Handle *handle = PyCapsule_GetPointer (capsule, type->name);
  if (handle)
    memcpy (pointer, &handle->pointer, sizeof handle->pointer);
  return handle != NULL;
}

/* ---- Errors and warnings ---- */

static PyObject *
exception_for (const GError *error)
{
  if (error->domain == ODM_TYPE_ERROR)
    return PyExc_TypeError;
  if (error->domain != ODM_JOB_ERROR)
    return error->domain == ODM_ERROR ? PyExc_ValueError : PyExc_RuntimeError;
  switch (error->code) {
    case ODM_JOB_ERROR_SETTINGS:
    case ODM_JOB_ERROR_FORMAT:
    case ODM_JOB_ERROR_TOO_LARGE:
    case ODM_JOB_ERROR_DATE_ORDER:
    case ODM_JOB_ERROR_NO_USABLE_RECORD:
      return PyExc_ValueError;
    case ODM_JOB_ERROR_NOT_FOUND:
      return PyExc_FileNotFoundError;
    case ODM_JOB_ERROR_READ:
    case ODM_JOB_ERROR_WRITE:
    case ODM_JOB_ERROR_NO_SPACE:
      return PyExc_OSError;
    case ODM_JOB_ERROR_NO_MEMORY:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

PyObject *
odm_py_raise (const GError *error)
{
  if (PyErr_Occurred ())
    return NULL;
  g_autofree char *message = g_utf8_make_valid (error->message, -1);
  g_autoptr (PyObject) exception = PyObject_CallFunction (exception_for (error), "s", message);
  g_autoptr (PyObject) code =
      exception ? PyLong_FromLong (error->domain == ODM_JOB_ERROR ? error->code : -1) : NULL;
  if (code && PyObject_SetAttrString (exception, "_code", code) == 0)
    PyErr_SetObject (exception_for (error), exception);
  return NULL;
}

PyObject *
odm_py_result (const GError *error)
{
  if (error)
    return odm_py_raise (error);
  return PyErr_Occurred () ? NULL : Py_NewRef (Py_None);
}

typedef struct {
  char *message;
  PyObject *list;
} HeldWarning;

static GPrivate held_warnings; /* a GQueue, or NULL */

static void
keep_warning (const char *message, gpointer list)
{
  GQueue *held = g_private_get (&held_warnings);
  if (held) {
    g_queue_push_tail (
        held, g_memdup2 (&(HeldWarning){ g_strdup (message), list }, sizeof (HeldWarning)));
    return;
  }
  PyGILState_STATE state = PyGILState_Ensure ();
  PyObject *text = PyUnicode_DecodeUTF8 (message, (Py_ssize_t) strlen (message), "replace");
  if (!text || PyList_Append (list, text) < 0)
    PyErr_WriteUnraisable (NULL);
  Py_XDECREF (text);
  PyGILState_Release (state);
}

OdmListener
odm_py_listener (PyObject *list)
{
  return (OdmListener){ .warn = keep_warning, .data = list };
}

void
odm_py_hold_warnings (GQueue *held)
{
  g_private_set (&held_warnings, held);
}

void
odm_py_release_warnings (GQueue *held)
{
  for (HeldWarning *warning; (warning = g_queue_pop_head (held)); g_free (warning)) {
    keep_warning (warning->message, warning->list);
    g_free (warning->message);
  }
}

/* ---- Long calls ---- */

typedef struct {
  OdmLongCall function;
  gpointer data;
  OdmCancel *cancel;
} Call;

static gboolean
run_call (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  const Call *call = data;
  return call->function (call->data, call->cancel, error);
}

/* Python runs a signal's handler only on its main thread, so the work goes to another. */
PyObject *
odm_py_call_long (OdmLongCall function, gpointer data)
{
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-call", 1);
  g_autoptr (GError) error = NULL;
  Call call = { function, data, cancel };
  OdmTaskGroup *task = odm_pool_start (pool, 1, run_call, &call, NULL, &error);
  for (gboolean is_done = !task; !is_done && PyErr_CheckSignals () == 0;)
    ODM_WITHOUT_GIL (
        is_done = odm_task_group_wait (task, g_get_monotonic_time () + SIGNAL_CHECK_MICROSECONDS));
  odm_cancel_request (cancel);
  ODM_WITHOUT_GIL (odm_task_group_finish (task, &error));
  return odm_py_result (error);
}
