/* A view of one column. Its buffers are Arrow's, with 64-bit offsets. */
#pragma once

#include <math.h>

#include "odmatch.h"

struct OdmColumn { /* NOLINT(clang-analyzer-optin.performance.Padding): there are few */
  const char *name;
  OdmType type;
  gsize length;
  const guint8 *validity; /* a bit a row; NULL if no value is missing */
  const gint64 *offsets;  /* STRING and LIST: length + 1 of them */
  const void *values;     /* numbers, an ID's keys or a STRING's bytes */
  gsize n_children;
  OdmColumn *children;
  const char *format; /* NULL, or the Arrow type that the values stand for: see logical-type.h */
  guint flags;
  gboolean is_blank; /* see odm_column_make_blank */
};

/* Which columns are written unless `columns` names others. */
enum {
  ODM_COLUMN_FIELD =
      1,               /* of a trip with other ends than a route; written if there are no answers */
  ODM_COLUMN_KEPT = 2, /* written after the others */
  ODM_COLUMN_WRITTEN = ODM_COLUMN_FIELD | ODM_COLUMN_KEPT,
};

/* From this bit on, a column of times has their kinds in its flags; see support/zone.h. */
#define ODM_COLUMN_TIMES_SHIFT 2

/* Starts the name of a kept column that would hide one of a trip's own. It is not written. */
#define ODM_KEPT_PREFIX "kept:"

static inline const char *
odm_column_get_written_name (const OdmColumn *column)
{
  return column->name
         + (g_str_has_prefix (column->name, ODM_KEPT_PREFIX) ? sizeof ODM_KEPT_PREFIX - 1 : 0);
}

/* An ID column has these children, or none if every id is a signed integer. */
enum {
  ODM_ID_CHILD_FORM,
  ODM_ID_CHILD_TEXT,
  ODM_ID_N_CHILDREN
};

static inline gsize
odm_bitmap_size (gsize n_bits)
{
  return (n_bits + 7) / 8;
}

static inline void
odm_bitmap_unset (guint8 *bitmap, gsize bit)
{
  bitmap[bit / 8] &= (guint8) ~(1U << (bit % 8));
}

/* odm_column_has_value for inner loops. */
static inline gboolean
odm_has_value (const OdmColumn *column, gsize row)
{
  return !column->validity || (column->validity[row / 8] >> (row % 8) & 1);
}

/* odm_column_get_id for inner loops. */
static inline OdmId
odm_get_id (const OdmColumn *column, gsize row)
{
  return column->n_children > 0
             ? odm_column_get_id (column, row)
             : (OdmId){ .form = ODM_ID_SIGNED, .key = ((const gint64 *) column->values)[row] };
}

/* A row of a FLOAT64 column; NaN if it is missing. */
static inline double
odm_column_get_number (const OdmColumn *column, gsize row)
{
  return odm_has_value (column, row) ? ((const double *) column->values)[row] : NAN;
}

/* A column without any value, whose buffers are all the same 8 * (length + 1) zeros. A block stores
 * those once for all such columns. A list's items must be empty. */
static inline OdmColumn
odm_column_make_blank (OdmColumn model, gsize length, const gint64 *zeros)
{
  model.length = length;
  model.is_blank = TRUE;
  model.values = model.validity = (const guint8 *) (model.offsets = zeros);
  return model;
}

static inline gboolean
odm_type_has_offsets (OdmType type)
{
  return type == ODM_TYPE_STRING || type == ODM_TYPE_LIST;
}

/* Bytes a row in `values`; 0 for the types that have no fixed width. */
gsize odm_type_width (OdmType type);
const char *odm_type_name (OdmType type);
gsize odm_column_values_size (const OdmColumn *column);
gboolean odm_column_has_any_value (const OdmColumn *column);

/* Of its values and offsets, and its children's. */
gsize odm_column_count_bytes (const OdmColumn *column);
