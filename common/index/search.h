/* Searches the index on one thread of the CPU. */
#pragma once

#include "index/tables/pair-tables.h"

/* Gets a range of the head list whose trips all match. Returns FALSE to stop. */
typedef gboolean (*OdmRangeFunc) (OdmRange heads, gpointer data);

/* Returns FALSE if it was stopped. */
gboolean odm_index_intersect (const OdmIndex *index, OdmPair pair, OdmRangeFunc visit,
                              gpointer data);

typedef struct {
  guint32 oldest, newest;
} OdmNumberBounds;

/* Hides an index's oldest trips, to a different extent from each query. */
typedef struct {
  const guint32 *oldest;         /* by row: the lowest number that it sees */
  const OdmNumberBounds *bounds; /* by summary */
} OdmCutoff;

OdmNumberBounds *odm_index_new_number_bounds (const OdmIndex *index);

/* Answers some of the queries, and returns its flags. The tables and the cut may be NULL. */
guint odm_index_search (const OdmIndex *index, OdmPairTables *tables, const OdmCutoff *cut,
                        const OdmQueries *queries, OdmRange rows, const OdmTotals *totals);
