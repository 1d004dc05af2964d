/* The module's functions, by job. odmatch/_core.pyi gives their signatures. */
#pragma once

#include "calls.h"

#include "support/settings.h"

extern PyMethodDef odm_py_batch_functions[], odm_py_reading_functions[],
    odm_py_matching_functions[], odm_py_estimating_functions[], odm_py_settings_functions[],
    odm_py_arrow_functions[], odm_py_features_functions[], odm_py_cutting_functions[],
    odm_py_scoring_functions[], odm_py_matrix_functions[];

/* A converter for PyArg_ParseTuple, from a dict of keywords to an OdmSettings. That borrows the
 * strings, and has the defaults for the rest. */
int odm_py_to_settings (PyObject *keywords, gpointer settings);

/* The same from a handle to an OdmModel, and to an OdmRunner. */
int odm_py_to_model (PyObject *handle, gpointer model);
int odm_py_to_runner (PyObject *handle, gpointer runner);
