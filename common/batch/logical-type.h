/* What a kept column's values stand for, beyond the few types that a batch stores. It is told by an
 * Arrow format string, so a column leaves with the type that it came with. */
#pragma once

#include "batch/column.h"

typedef enum {
  ODM_LOGICAL_PLAIN, /* what its stored type says */
  ODM_LOGICAL_NULL,  /* not known, since it has had no value */
  ODM_LOGICAL_BOOLEAN,
  ODM_LOGICAL_FLOAT32,
  ODM_LOGICAL_DECIMAL, /* stored as its digits */
  ODM_LOGICAL_DATE,
  ODM_LOGICAL_TIME_OF_DAY,
  ODM_LOGICAL_TIMESTAMP,
  ODM_LOGICAL_DURATION,
  ODM_LOGICAL_UNION, /* a struct, of whose members at most one has a value */
} OdmLogicalKind;

typedef struct {
  const char *format; /* if it ends in a colon, parameters follow */
  OdmType stored;
  OdmLogicalKind kind;
  guint width;  /* in Arrow, the bytes of a number or an offset */
  gint64 ticks; /* in a second; 0 for days */
} OdmLogicalType;

#define ODM_FORMAT_NULL "n"
#define ODM_FORMAT_UNION "+us"

/* NULL if no column can have that format. */
const OdmLogicalType *odm_logical_type_find (const char *format);

static inline OdmLogicalKind
odm_format_get_kind (const char *format)
{
  return format ? odm_logical_type_find (format)->kind : ODM_LOGICAL_PLAIN;
}

/* Whether a timestamp is a moment, and not what some clock showed. */
static inline gboolean
odm_format_has_zone (const char *format)
{
  return format[sizeof "tss:" - 1] != '\0';
}

/* The column that holds a row's value: itself, or one of its members. NULL if it is missing. */
static inline const OdmColumn *
odm_column_find_holder (const OdmColumn *column, gsize row)
{
  if (!odm_has_value (column, row))
    return NULL;
  if (column->type != ODM_TYPE_STRUCT || odm_format_get_kind (column->format) != ODM_LOGICAL_UNION)
    return column;
  for (gsize i = 0; i < column->n_children; i++)
    if (odm_has_value (&column->children[i], row))
      return odm_column_find_holder (&column->children[i], row);
  return NULL;
}
