/* Python's dicts as an input format. As in any other, rows.c gives the values their meaning. */
#pragma once

#include "calls.h"

#include "arrow/import.h"

/* The kind of a timedelta. In a field that takes no duration, rows.c finds it a wrong value. */
#define ODM_PY_DURATION ODM_VALUE_EXTENSION

/* Adds each item of a list as a record. `simplify` is given any value that is not of a built-in
 * type, and returns one that is, or a pair of an OdmValueKind and a float. Returns FALSE with an
 * exception set. */
gboolean odm_py_add_records (OdmImporter *importer, PyObject *items, PyObject *simplify);
