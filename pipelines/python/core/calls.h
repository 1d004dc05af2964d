/* What every call from Python into common/ needs: handles, errors, warnings and Ctrl-C.
 *
 * The module is private. The package checks the arguments, and lets one thread at a time use a
 * handle. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000 /* one build serves Python 3.10 and later */
#include "support/cancel.h"
#include "support/error.h"
#include <Python.h>

/* In the headers of Python 3.12 these take no reference, which 3.10 and 3.11 need. Use Py_NewRef.
 */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE
#pragma GCC poison Py_RETURN_NONE Py_RETURN_TRUE Py_RETURN_FALSE
#pragma GCC poison Py_RETURN_NOTIMPLEMENTED Py_RETURN_RICHCOMPARE

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PyObject, Py_DecRef)

static inline const char *
odm_py_get_text (PyObject *string)
{
  return PyUnicode_AsUTF8AndSize (string, NULL);
}

/* Releases the GIL for one statement. */
#define ODM_WITHOUT_GIL(statement)                                                                 \
  do {                                                                                             \
    PyThreadState *thread_state = PyEval_SaveThread ();                                            \
    statement;                                                                                     \
    PyEval_RestoreThread (thread_state);                                                           \
  } while (0)

typedef struct {
  const char *name;
  GDestroyNotify free; /* called without the GIL */
} OdmHandleType;

/* Takes the pointer, and keeps `kept`, if any, alive as long. For NULL it raises the error. */
PyObject *odm_py_wrap (const OdmHandleType *type, gpointer pointer, PyObject *kept,
                       const GError *error);

/* Sets *pointer, or raises and returns 0, as a converter of PyArg_ParseTuple does. */
int odm_py_unwrap (const OdmHandleType *type, PyObject *handle, gpointer pointer);

/* Returns NULL. The exception's `_code` is the OdmJobError. One that is already set, such as
 * KeyboardInterrupt, goes first. */
PyObject *odm_py_raise (const GError *error);

/* None, unless there is an error or an exception. */
PyObject *odm_py_result (const GError *error);

/* Appends warnings to a list, from any thread. */
OdmListener odm_py_listener (PyObject *list);

/* Until this is called with NULL, the thread's warnings wait in `held` to be released. */
void odm_py_hold_warnings (GQueue *held);
void odm_py_release_warnings (GQueue *held);

typedef gboolean (*OdmLongCall) (gpointer data, OdmCancel *cancel, GError **error);

/* Runs the call without the GIL, and cancels it if a signal's handler raises. Returns None. */
PyObject *odm_py_call_long (OdmLongCall call, gpointer data);
