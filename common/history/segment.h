/* Consecutive trips of a history: a memtable, or an index that never changes.
 *
 * Trips are numbered in the order in which they joined the history. */
#pragma once

#include "device/context.h"
#include "history/memtable.h"
#include "index/packer.h"
#include "index/search.h"

/* A GAtomicRcBox. */
typedef struct {
  guint64 first;
  _Atomic guint64 end; /* while a memtable is last, as far as it may grow */

  OdmMemtable *memtable; /* or else the following */
  OdmIndex *index;       /* NULL if only the GPU has it, which only a fixed history allows */
  OdmLabels labels;      /* zeros unless the index has its windows */
  OdmPairTables *tables; /* may be NULL */
  OdmNumberBounds *bounds;
  OdmGpuIndex *_Atomic gpu; /* the same index, or NULL */

  gboolean is_busy; /* being merged or moved; under the segment set's lock */
} OdmSegment;

OdmSegment *odm_segment_new_memtable (guint64 first, guint window, gsize capacity, GError **error);

/* Takes the index and the labels. */
OdmSegment *odm_segment_new (guint64 first, guint64 n_trips, OdmIndex *index, OdmLabels labels,
                             const OdmBuildOptions *options);

/* One index of the trips first .. end - 1 in an array of segments. It is built on half of the
 * threads, so that searches find a free core. */
OdmSegment *odm_segment_merge (const GPtrArray *parts, guint64 first, guint64 end,
                               OdmBuildOptions options, OdmCancel *cancel, GError **error);

/* The same for a memtable that has ended, without a copy of its trips. */
OdmSegment *odm_segment_index_memtable (const OdmSegment *segment, OdmBuildOptions options,
                                        OdmCancel *cancel, GError **error);

void odm_segment_unref (OdmSegment *segment);

/* On the host and on the GPU, without pair tables. */
gsize odm_segment_count_bytes (const OdmSegment *segment);

/* The segment's own numbers, from 0, for its share of first .. end - 1. */
static inline OdmRange
odm_segment_clip (const OdmSegment *segment, guint64 first, guint64 end)
{
  guint64 own_end = segment->end;
  return (OdmRange){ CLAMP (first, segment->first, own_end) - segment->first,
                     CLAMP (end, segment->first, own_end) - segment->first };
}

/* An array that holds references. */
GPtrArray *odm_segments_new (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSegment, odm_segment_unref)
