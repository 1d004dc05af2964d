/* Where rows lie on a map: along their track, or else from their origin to their destination. */
#pragma once

#include "trips/ends.h"

/* Each is NULL unless the batch has it. */
typedef struct {
  const OdmColumn *track, *lats, *lons;
  OdmEndColumns ends;
} OdmLineColumns;

OdmLineColumns odm_line_columns_find (const OdmBatch *batch);

/* Whether a column of this name only repeats the lines. */
gboolean odm_is_line_column (const char *name);

/* Sets `numbers` to longitudes and latitudes in turn. Returns the count of points: 0, or 2 or more.
 */
gsize odm_line_get (const OdmLineColumns *columns, gsize row, OdmBytes *numbers);
