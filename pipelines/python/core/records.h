/* Python's dicts as an input format. */
#pragma once

#include "calls.h"

#include "read/import.h"

/* `simplify` is given any value that is not of a built-in type, and returns one that is, or a pair
 * of an OdmValueKind and a float. */
typedef struct {
  PyObject *items, *simplify, *to_json;
} OdmPyRecords;

/* An OdmImportFunc for OdmPyRecords. It may fail with an exception in place of an error. */
gboolean odm_py_add_records (gconstpointer data, gsize first, gsize end, OdmRows *rows,
                             GError **error);
