/* Consecutive trips of a live history: recent ones, or an index of older ones.
 *
 * A live history numbers its trips from 0 in the order in which they joined. */
#pragma once

#include "device/backend.h"
#include "history/memtable.h"
#include "index/packer.h"
#include "index/search.h"

/* A GAtomicRcBox. */
typedef struct {
  guint64 first;
  _Atomic guint64 end; /* while a memtable is last, as far as it may grow */

  OdmMemtable *memtable; /* or else the following */
  OdmIndex *index;
  OdmLabels labels;
  OdmCacheSlot *cache;
  OdmNumberBounds *bounds;
  OdmEngine *_Atomic gpu; /* with a copy of the index, or NULL */

  gboolean is_busy; /* being merged or moved; under the segment set's lock */
} OdmSegment;

OdmSegment *odm_segment_new_memtable (guint64 first, guint window, gsize capacity, GError **error);

/* Takes the index and the labels. */
OdmSegment *odm_segment_new_from_index (guint64 first, OdmIndex *index, OdmLabels labels);

/* Indexes the packer's trips, and clears it on success. */
OdmSegment *odm_segment_build (guint64 first, OdmPacker *packer, guint threads, OdmCancel *cancel,
                               GError **error);

/* Indexes a memtable that has ended. */
OdmSegment *odm_segment_index_memtable (const OdmSegment *segment, guint window, guint threads,
                                        OdmCancel *cancel, GError **error);

/* One index of the trips first .. end - 1 in an array of segments. */
OdmSegment *odm_segment_merge (const GPtrArray *parts, guint64 first, guint64 end, guint window,
                               guint threads, OdmCancel *cancel, GError **error);

void odm_segment_unref (OdmSegment *segment);

/* On the host and on the GPU. */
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
