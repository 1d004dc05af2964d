/* Which segments to merge next. Fewer make searches cheaper, and each merge costs a build. */
#pragma once

#include "history/segment.h"

/* Each takes the segments oldest first, leaves busy ones alone, and returns places in that array:
 * none if there is nothing to do. */

/* A memtable to index. The last one is still being filled. */
OdmRange odm_plan_indexing (const GPtrArray *segments);

/* Indexes to join. One of `full_size` trips or more is never merged again. */
OdmRange odm_plan_merging (const GPtrArray *segments, guint64 full_size);
