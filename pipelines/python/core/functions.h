/* The module's functions, by job. odmatch/_core.pyi gives their signatures. */
#pragma once

#include "calls.h"

extern PyMethodDef odm_py_batch_functions[], odm_py_reading_functions[],
    odm_py_matching_functions[], odm_py_estimating_functions[];
