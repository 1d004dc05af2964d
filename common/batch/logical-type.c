#include "batch/logical-type.h"

#include <string.h>

#define INTEGERS(kind) ODM_TYPE_INT64, ODM_LOGICAL_##kind

static const OdmLogicalType types[] = {
  { "U", ODM_TYPE_STRING, ODM_LOGICAL_PLAIN, 8, 0 },
  { "u", ODM_TYPE_STRING, ODM_LOGICAL_PLAIN, 4, 0 },
  { "Z", ODM_TYPE_STRING, ODM_LOGICAL_PLAIN, 8, 0 },
  { "z", ODM_TYPE_STRING, ODM_LOGICAL_PLAIN, 4, 0 },
  { "g", ODM_TYPE_FLOAT64, ODM_LOGICAL_PLAIN, 8, 0 },
  { "f", ODM_TYPE_FLOAT64, ODM_LOGICAL_FLOAT32, 4, 0 },
  { "l", INTEGERS (PLAIN), 8, 0 },
  { "i", INTEGERS (PLAIN), 4, 0 },
  { "s", INTEGERS (PLAIN), 2, 0 },
  { "c", INTEGERS (PLAIN), 1, 0 },
  { "I", INTEGERS (PLAIN), 4, 0 },
  { "S", INTEGERS (PLAIN), 2, 0 },
  { "C", INTEGERS (PLAIN), 1, 0 },
  { "L", ODM_TYPE_UINT64, ODM_LOGICAL_PLAIN, 8, 0 },
  { "b", ODM_TYPE_UINT8, ODM_LOGICAL_BOOLEAN, 0, 0 },
  { ODM_FORMAT_NULL, ODM_TYPE_STRING, ODM_LOGICAL_NULL, 0, 0 },
  { ODM_FORMAT_UNION, ODM_TYPE_STRUCT, ODM_LOGICAL_UNION, 0, 0 },
  { "+s", ODM_TYPE_STRUCT, ODM_LOGICAL_PLAIN, 0, 0 },
  { "+L", ODM_TYPE_LIST, ODM_LOGICAL_PLAIN, 8, 0 },
  { "+l", ODM_TYPE_LIST, ODM_LOGICAL_PLAIN, 4, 0 },
  { "d:", ODM_TYPE_STRING, ODM_LOGICAL_DECIMAL, 16, 0 },
  { "tss:", INTEGERS (TIMESTAMP), 8, 1 },
  { "tsm:", INTEGERS (TIMESTAMP), 8, 1000 },
  { "tsu:", INTEGERS (TIMESTAMP), 8, 1000000 },
  { "tsn:", INTEGERS (TIMESTAMP), 8, 1000000000 },
  { "tdD", INTEGERS (DATE), 4, 0 },
  { "tdm", INTEGERS (DATE), 8, 1000 },
  { "tts", INTEGERS (TIME_OF_DAY), 4, 1 },
  { "ttm", INTEGERS (TIME_OF_DAY), 4, 1000 },
  { "ttu", INTEGERS (TIME_OF_DAY), 8, 1000000 },
  { "ttn", INTEGERS (TIME_OF_DAY), 8, 1000000000 },
  { "tDs", INTEGERS (DURATION), 8, 1 },
  { "tDm", INTEGERS (DURATION), 8, 1000 },
  { "tDu", INTEGERS (DURATION), 8, 1000000 },
  { "tDn", INTEGERS (DURATION), 8, 1000000000 },
};

const OdmLogicalType *
odm_logical_type_find (const char *format)
{
  for (const OdmLogicalType *type = types; type < types + G_N_ELEMENTS (types); type++) {
    gsize at = 0;
    while (type->format[at] && type->format[at] == format[at])
      at++;
    /* A decimal has a precision and a scale. A third number would change its width. */
    if (!type->format[at] && (!format[at] || format[at - 1] == ':'))
      return type->kind != ODM_LOGICAL_DECIMAL || strchr (format, ',') == strrchr (format, ',')
                 ? type
                 : NULL;
  }
  return NULL;
}
