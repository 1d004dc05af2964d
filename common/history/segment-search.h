/* Answers some rows of a batch from all segments, each row seeing its own part of the history. */
#pragma once

#include "history/segment.h"
#include "match/listing.h"
#include "support/crew.h"

typedef struct {
  const GPtrArray *segments;
  const OdmQueries *queries;
  OdmRange rows;       /* not empty */
  const guint64 *ends; /* by row, ascending: the number after the newest trip that it sees */
  guint64 most_trips;  /* that a row sees */
  gsize fewest_rows_on_gpu;
  OdmSegment *unsettled; /* the memtable one that the rows' trips were added to, or NULL */
} OdmSegmentSearch;

/* Settles that segment. Sets the rows' totals, and adds to the search's flags and busy time.
 * Only memtables may hold trips that are too new for a row. */
gboolean odm_segment_search_run (const OdmSegmentSearch *part, OdmCrew *crew, OdmSearch *search,
                                 GError **error);

/* Adds the rows to the listing. Searches again only for those whose count is not 0. */
void odm_segment_search_list (const OdmSegmentSearch *part, const guint64 *counts,
                              OdmListing *listing);
