/* A value as some format holds it, and what it means as an id or a number. */
#pragma once

#include "odmatch.h"

typedef enum {
  ODM_VALUE_NIL,
  ODM_VALUE_SIGNED,
  ODM_VALUE_UNSIGNED, /* 2^63 or more */
  ODM_VALUE_FLOAT32,
  ODM_VALUE_FLOAT64,
  ODM_VALUE_TIMESTAMP,  /* `real` is in seconds */
  ODM_VALUE_LOCAL_TIME, /* the same without a zone */
  ODM_VALUE_STRING,
  ODM_VALUE_BOOLEAN, /* `real` is 0 or 1 */
  ODM_VALUE_LIST,
  ODM_VALUE_MAP,
  ODM_VALUE_EXTENSION,
  ODM_VALUE_NUMPY_ARRAY, /* `text` holds the items */
  ODM_VALUE_ROUNDED,     /* `real` was printed without its last digits */
  ODM_VALUE_DURATION,    /* `real` is in seconds, whatever the input's numbers count */
  ODM_VALUE_TIME_OF_DAY, /* the same since midnight */
  ODM_VALUE_POINT,       /* `real` is its longitude */
} OdmValueKind;

typedef struct {
  char letter; /* i, u or f */
  guint8 size, is_big_endian;
} OdmItemType;

typedef struct {
  OdmValueKind kind;
  OdmItemType item_type; /* of a NumPy array */
  union {
    gint64 integer;
    double real;
    const char *text; /* borrowed from the input */
  };
  union {
    gsize size; /* a string's bytes, a list's items or a map's pairs */
    double latitude;
  };
} OdmValue;

/* Field by field: a wider load of what was just stored in parts stalls the processor. */
static inline void
odm_value_copy (OdmValue *to, const OdmValue *from)
{
  to->kind = from->kind;
  to->integer = from->integer;
  to->size = from->size;
}

static inline gboolean
odm_value_is_list (const OdmValue *value)
{
  return value->kind == ODM_VALUE_LIST || value->kind == ODM_VALUE_NUMPY_ARRAY;
}

static inline gboolean
odm_value_is_container (const OdmValue *value)
{
  return odm_value_is_list (value) || value->kind == ODM_VALUE_MAP;
}

/* NaN is how pandas says "missing". */
static inline gboolean
odm_value_is_missing (const OdmValue *value)
{
  gboolean is_float = value->kind == ODM_VALUE_FLOAT64 || value->kind == ODM_VALUE_FLOAT32;
  return value->kind == ODM_VALUE_NIL || (is_float && __builtin_isnan (value->real));
}

/* Each returns FALSE if the value cannot be that. */
gboolean odm_value_to_id (const OdmValue *value, OdmId *id);
gboolean odm_rarer_value_to_number (const OdmValue *value, double *number);
gboolean odm_value_to_flag (const OdmValue *value, double *number);

static inline gboolean
odm_value_to_number (const OdmValue *value, double *number)
{
  if (value->kind == ODM_VALUE_SIGNED)
    *number = (double) value->integer;
  else if (value->kind == ODM_VALUE_FLOAT64 || value->kind == ODM_VALUE_FLOAT32)
    *number = value->real;
  else
    return odm_rarer_value_to_number (value, number);
  return __builtin_isfinite (*number);
}

#define ODM_UUID_SIZE 16
#define ODM_UUID_TEXT_SIZE 36

/* In lower case, and without a NUL. */
void odm_print_uuid (char text[ODM_UUID_TEXT_SIZE], const char bytes[ODM_UUID_SIZE]);

/* As odm_value_to_id, but a UUID has the same key in its 16 bytes as in text. Links cannot do so,
 * since saved histories hold only their keys. */
gboolean odm_value_to_record_id (const OdmValue *value, OdmId *id);

/* For messages: 3.5, the string 'n/a', a map. */
char *odm_value_describe (const OdmValue *value);
