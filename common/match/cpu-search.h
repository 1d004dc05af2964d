/* Searches the index on one thread of the CPU. */
#pragma once

#include "match/cache.h"

/* Gets a range of the head list whose trips all match. Returns FALSE to stop. */
typedef gboolean (*OdmRangeFunc) (OdmRange heads, gpointer data);

/* Returns FALSE if it was stopped. */
gboolean odm_cpu_intersect (const OdmIndex *index, OdmPair pair, OdmRangeFunc visit, gpointer data);

/* Answers some of the queries, and returns its sightings. */
guint odm_cpu_search (const OdmIndex *index, OdmCacheSlot *cache, const OdmQueries *queries,
                      OdmRange rows, const OdmTotals *totals);
