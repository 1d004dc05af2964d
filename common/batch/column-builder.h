/* A column that grows a row at a time. A STRUCT builder serves as a whole table. */
#pragma once

#include <math.h>

#include "batch/block.h"
#include "support/bytes.h"

typedef struct OdmColumnBuilder OdmColumnBuilder;

struct OdmColumnBuilder {
  char *name;
  OdmType type;
  gsize length;
  OdmBytes validity; /* reaches only to the last missing value */
  OdmBytes offsets, values;
  GPtrArray *children;
  OdmColumn *child_views;
  char *format;
  guint flags;
};

OdmColumnBuilder *odm_column_builder_new (const char *name, OdmType type);
void odm_column_builder_free (OdmColumnBuilder *builder);

/* Adds a STRUCT's member or a LIST's items, which the parent owns. */
OdmColumnBuilder *odm_column_builder_add_child (OdmColumnBuilder *parent, const char *name,
                                                OdmType type);
OdmColumnBuilder *odm_column_builder_add_child_like (OdmColumnBuilder *parent,
                                                     const OdmColumn *model);

/* The same with a format that odm_logical_type_find knows, and the type that is stored for it. */
OdmColumnBuilder *odm_column_builder_add_child_as (OdmColumnBuilder *parent, const char *name,
                                                   const char *format);

/* An empty STRUCT with the names and types of a batch's columns. */
OdmColumnBuilder *odm_column_builder_new_like (const OdmBatch *batch);

static inline OdmColumnBuilder *
odm_column_builder_get_child (const OdmColumnBuilder *parent, guint index)
{
  return parent->children->pdata[index];
}

/* Empties the builder and keeps its memory. */
void odm_column_builder_reset (OdmColumnBuilder *builder);

/* Adds rows of a fixed-width column for the caller to fill. */
static inline gpointer
odm_column_builder_extend (OdmColumnBuilder *builder, gsize n_rows, gsize width)
{
  builder->length += n_rows;
  return odm_bytes_extend (&builder->values, n_rows * width);
}

static inline void
odm_column_builder_add_int64 (OdmColumnBuilder *builder, gint64 value)
{
  *(gint64 *) odm_column_builder_extend (builder, 1, sizeof value) = value;
}

static inline void
odm_column_builder_add_float64 (OdmColumnBuilder *builder, double value)
{
  *(double *) odm_column_builder_extend (builder, 1, sizeof value) = value;
}

void odm_column_builder_add_string (OdmColumnBuilder *builder, const char *text, gsize size);
void odm_column_builder_add_missing (OdmColumnBuilder *builder);

/* Only for odm_column_builder_pad. */
void odm_column_builder_add_gap (OdmColumnBuilder *builder, gsize n_rows);

/* Adds missing values until it has so many rows. */
static inline void
odm_column_builder_pad (OdmColumnBuilder *builder, gsize length)
{
  if (builder->length < length)
    odm_column_builder_add_gap (builder, length - builder->length);
}

/* Drops all but the first rows, if it has more. */
void odm_column_builder_shorten (OdmColumnBuilder *builder, gsize length);

/* Only for odm_column_builder_add_id. */
void odm_column_builder_add_id_form (OdmColumnBuilder *builder, const OdmId *id);

static inline void
odm_column_builder_add_id (OdmColumnBuilder *builder, const OdmId *id)
{
  if (id->form != ODM_ID_SIGNED)
    odm_column_builder_add_id_form (builder, id);
  odm_column_builder_add_int64 (builder, id->key);
}

/* To a column of ids. */
void odm_column_builder_add_row_numbers (OdmColumnBuilder *builder, gint64 first, gsize count);

/* NaN adds a missing value. */
static inline void
odm_column_builder_add_number (OdmColumnBuilder *builder, double value)
{
  if (isnan (value))
    odm_column_builder_add_missing (builder);
  else
    odm_column_builder_add_float64 (builder, value);
}

void odm_column_builder_add_numbers (OdmColumnBuilder *builder, const double *values, gsize count);

/* Makes a row of what the children were given since the last row. */
void odm_column_builder_end_row (OdmColumnBuilder *builder);

/* Copies rows from a column of the same shape. */
void odm_column_builder_add_rows (OdmColumnBuilder *builder, const OdmColumn *from, gsize first,
                                  gsize count);

/* Of its values and offsets, and its children's. */
gsize odm_column_builder_count_bytes (const OdmColumnBuilder *builder);

/* Good until the builder changes. */
OdmColumn odm_column_builder_view (OdmColumnBuilder *builder);

/* A block whose columns are the members of a STRUCT builder. */
GBytes *odm_column_builder_to_block (OdmColumnBuilder *table, gsize n_rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmColumnBuilder, odm_column_builder_free)
