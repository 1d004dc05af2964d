/* Python's dicts as an input format. As in any other, rows.c gives the values their meaning. */
#pragma once

#include "calls.h"

#include "arrow/import.h"

/* Adds each item of a list as a record. `simplify` is given any value that is not of a built-in
 * type, and returns one that is, or a pair of an OdmValueKind and a float. Returns FALSE with an
 * exception set. */
gboolean odm_py_add_records (OdmImporter *importer, PyObject *items, PyObject *simplify);
