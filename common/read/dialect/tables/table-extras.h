/* Columns that a table's file has without storing them. */
#pragma once

#include "read/dialect/values/text.h"
#include "read/schema.h"

/* A partitioned folder keeps some in its names, as in slice_id=12/part-0.parquet. Gives names and
 * values in turn, the innermost folder's first. A missing value is "". */
GPtrArray *odm_find_partition_values (const char *path);

/* pandas writes an index of evenly spaced integers as its bounds. */
typedef struct {
  const OdmKey *key;
  gint64 start, step;
  guint64 length;
} OdmRangeIndex;

/* Whether pandas' metadata has such an index, under one of the schema's keys. */
gboolean odm_find_range_index (OdmText metadata, const OdmSchema *schema, OdmRangeIndex *index);

/* Spark stores an interval as a plain number of microseconds, and says so only in its own schema.
 */
gboolean odm_is_spark_interval (OdmText spark_schema, const char *column);
