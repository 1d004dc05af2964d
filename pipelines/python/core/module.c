/* odmatch._core: common/ as plain functions on handles. */
#include "functions.h"
#include "records.h"

#include "jobs/backtest.h"
#include "write/arrow.h"

static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "odmatch._core", .m_size = -1 };

static PyObject *
new_constants (void)
{
  return Py_BuildValue (
      "{ss si si si si si si si si si si}", "VERSION", ODM_VERSION, "BACKTEST_PASSES",
      ODM_BACKTEST_PASSES, "NO_USABLE_RECORD", ODM_JOB_ERROR_NO_USABLE_RECORD, "FLOAT32",
      ODM_VALUE_FLOAT32, "TIMESTAMP", ODM_VALUE_TIMESTAMP, "LOCAL_TIME", ODM_VALUE_LOCAL_TIME,
      "DURATION", ODM_VALUE_DURATION, "DATE_ORDER", ODM_JOB_ERROR_DATE_ORDER, "IDS_OR_ROW_NUMBERS",
      ODM_IDS_OR_ROW_NUMBERS, "IDS_OR_NULLS", ODM_IDS_OR_NULLS, "KEYS_OR_NULLS", ODM_KEYS_OR_NULLS);
}

PyMODINIT_FUNC PyInit__core (void);

PyMODINIT_FUNC
PyInit__core (void)
{
  odm_set_front_end (ODM_FRONT_END_PYTHON);
  g_autoptr (PyObject) module = PyModule_Create (&definition);
  g_autoptr (PyObject) constants = module ? new_constants () : NULL;
  if (!constants || PyDict_Update (PyModule_GetDict (module), constants) < 0
      || PyModule_AddFunctions (module, odm_py_batch_functions) < 0
      || PyModule_AddFunctions (module, odm_py_reading_functions) < 0
      || PyModule_AddFunctions (module, odm_py_matching_functions) < 0
      || PyModule_AddFunctions (module, odm_py_estimating_functions) < 0
      || PyModule_AddFunctions (module, odm_py_scoring_functions) < 0
      || PyModule_AddFunctions (module, odm_py_matrix_functions) < 0
      || PyModule_AddFunctions (module, odm_py_arrow_functions) < 0
      || PyModule_AddFunctions (module, odm_py_features_functions) < 0
      || PyModule_AddFunctions (module, odm_py_cutting_functions) < 0
      || PyModule_AddFunctions (module, odm_py_settings_functions) < 0)
    return NULL;
  return g_steal_pointer (&module);
}
