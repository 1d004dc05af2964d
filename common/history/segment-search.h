/* Answers some rows of a batch from all segments, each row seeing its own part of the history.
 *
 * The first segment writes its sums straight into the totals, and the others add to them. So a
 * history of one segment costs what a search of that segment does. */
#pragma once

#include "history/listing.h"
#include "history/segment.h"
#include "support/pool.h"

typedef struct OdmSegmentSearch OdmSegmentSearch;

/* The history as those rows see it. */
typedef struct {
  GPtrArray *segments;
  OdmRange rows;
  guint64 end;         /* the number after the newest trip */
  const guint64 *ends; /* the same by row, if rows learn; only memtables may hold newer trips */
  guint64 most_trips;  /* that a row sees */
  gsize fewest_rows_on_gpu;
  OdmSegment *uncommitted; /* the memtable that the rows' trips were added to, or NULL */
} OdmSnapshot;

/* Unless rows learn, it returns while the pool and the GPU are still at work. */
OdmSegmentSearch *odm_segment_search_start (const OdmSnapshot *snapshot, OdmPool *pool,
                                            OdmSearch *search);

/* Commits that memtable, sets the rows' totals, and adds to the search's flags. Then adds the rows
 * to the listing, which may be NULL. Frees the search, and gives back what it started with, and for
 * how long it took all of the threads that it could use. */
gboolean odm_segment_search_finish (OdmSegmentSearch *part, OdmListing *listing,
                                    GPtrArray **segments, gint64 *busy_microseconds,
                                    GError **error);
