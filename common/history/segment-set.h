/* The segments of a live history, and the threads that merge them and move them to the GPU.
 *
 * One thread at a time feeds the segment set and searches it. It never waits for a merge, unless it
 * has added memtables much faster than they could be indexed. */
#pragma once

#include "history/placement.h"
#include "history/segment.h"

typedef struct OdmSegmentSet OdmSegmentSet;

typedef struct {
  OdmPlacementOptions placing;
  guint64 full_size;       /* as for odm_plan_merging */
  guint64 smallest_on_gpu; /* in trips */
  gboolean drops_trips;
} OdmSegmentSetOptions;

/* The history at the end of a batch. */
typedef struct {
  guint64 oldest, end; /* the trips held */
  guint64 n_records;   /* that were offered to it, in files too */
  guint64 n_rows;      /* that were answered */
} OdmSegmentSetMark;

OdmSegmentSet *odm_segment_set_new (const OdmSegmentSetOptions *options, GError **error);
void odm_segment_set_free (OdmSegmentSet *set);

/* ---- For the thread that feeds it. These fail once background work has failed. ---- */

/* Takes the segment, which ends the one before it where it begins. */
gboolean odm_segment_set_append (OdmSegmentSet *set, OdmSegment *segment, GError **error);

/* Ends loading. Under device=cuda, what the segment set holds is on the GPU afterwards. */
gboolean odm_segment_set_open (OdmSegmentSet *set, GError **error);

/* The segments, oldest first, until the search ends. */
const GPtrArray *odm_segment_set_begin_search (OdmSegmentSet *set, GError **error);
void odm_segment_set_end_search (OdmSegmentSet *set, gint64 busy_microseconds);

/* The trips before the mark's oldest may be freed from now on. */
void odm_segment_set_set_mark (OdmSegmentSet *set, OdmSegmentSetMark mark);

/* ---- For any thread ---- */

/* The last mark, and segments that hold all of its trips. */
GPtrArray *odm_segment_set_snapshot (OdmSegmentSet *set, OdmSegmentSetMark *mark);

OdmPlacementStatus odm_segment_set_get_status (OdmSegmentSet *set);

/* Returns once there is no background work left. */
void odm_segment_set_wait_until_idle (OdmSegmentSet *set);
