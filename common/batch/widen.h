/* Joins rows whose columns differ, as those of two files may. A column's type widens to hold both:
 * integers to floats, a time to the finer unit, and anything else to text. */
#pragma once

#include "batch/column-builder.h"

/* Whether the builder has the column's type, down to its children's. */
gboolean odm_column_builder_is_like (const OdmColumnBuilder *builder, const OdmColumn *column);

/* Copies rows from a column of any type. */
void odm_column_builder_append (OdmColumnBuilder *builder, const OdmColumn *from, gsize first,
                                gsize count);

/* The same, but a union's values go in as those of a single type. */
void odm_column_builder_append_flat (OdmColumnBuilder *builder, const OdmColumn *from);

/* A table's column of that name, in any case, or NULL. */
OdmColumnBuilder *odm_table_find_column (const OdmColumnBuilder *table, const char *name);

/* Copies rows to a STRUCT builder, by the columns' names. What either side lacks is missing. */
void odm_table_append (OdmColumnBuilder *table, const OdmBatch *batch, gsize first, gsize count);
