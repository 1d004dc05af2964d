/* The segments of a history, and the workers that merge them and move them to the GPU.
 *
 * One thread at a time feeds the segment set. It never waits for a merge, unless it has added
 * memtables much faster than they could be indexed. */
#pragma once

#include "device/policy.h"
#include "history/options.h"
#include "history/segment.h"

typedef struct OdmSegmentSet OdmSegmentSet;

/* The history at the end of a batch. */
typedef struct {
  guint64 oldest, end; /* the trips held */
  guint64 n_records;   /* that were offered to it, in files too */
  guint64 n_rows;      /* that were answered */
  guint64 n_bad_records, n_duplicates;
  gsize n_bytes; /* beside the segments */
  double newest_finish;
} OdmHistoryMark;

/* The options and the policy must outlive it. */
OdmSegmentSet *odm_segment_set_new (const OdmHistoryOptions *options, OdmPolicy *policy,
                                    GError **error);
void odm_segment_set_free (OdmSegmentSet *set);

/* ---- For the thread that feeds it. These fail once background work has failed. ---- */

/* Takes the segment, which ends the one before it where it begins. */
gboolean odm_segment_set_append (OdmSegmentSet *set, OdmSegment *segment, GError **error);

/* Ends loading, and may be called again. If a GPU is wanted, every index that it can use is on it
 * afterwards. */
gboolean odm_segment_set_open (OdmSegmentSet *set, GError **error);

/* The trips before the mark's oldest may be freed from now on. */
void odm_segment_set_set_mark (OdmSegmentSet *set, OdmHistoryMark mark);

/* ---- For any thread ---- */

/* The segments, oldest first, for the end of the search to give back. Several searches may run. */
GPtrArray *odm_segment_set_begin_search (OdmSegmentSet *set, GError **error);
void odm_segment_set_end_search (OdmSegmentSet *set, GPtrArray *segments, gint64 busy_microseconds);

/* The last mark, and segments that hold all of its trips. */
GPtrArray *odm_segment_set_snapshot (OdmSegmentSet *set, OdmHistoryMark *mark);

/* The device is "" until loading has ended. */
OdmPlacement odm_segment_set_get_placement (OdmSegmentSet *set, OdmHistoryMark *mark);

/* Returns once there is no background work left. */
void odm_segment_set_wait_until_idle (OdmSegmentSet *set);
