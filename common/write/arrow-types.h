/* Gives kept columns the Arrow types that they came with. */
#pragma once

#include "batch/arrow-abi.h"
#include "batch/column-builder.h"

/* Whether all rows are valid UTF-8. */
gboolean odm_strings_are_utf8 (const OdmColumn *strings);

/* Rewrites the buffers of each column that has a format as Arrow lays that format out. Only views
 * of the builder may be taken from then on, and only to hand its buffers over. */
void odm_column_builder_pack_for_arrow (OdmColumnBuilder *builder);

/* Spark cannot read Parquet's nanoseconds. So timestamps become microseconds where that loses
 * nothing, unless earlier rows stayed as they were. `earlier` may be NULL. */
void odm_column_builder_shun_nanoseconds (OdmColumnBuilder *builder, const OdmArrowSchema *earlier);
