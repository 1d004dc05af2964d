#include "history/compactor.h"

/* An index joins those after it once that makes it so many times larger, so a trip is built again
 * only a few times. */
#define GROWTH 4

static const OdmSegment *
at (const GPtrArray *segments, gsize place)
{
  return segments->pdata[place];
}

OdmRange
odm_plan_indexing (const GPtrArray *segments)
{
  for (gsize place = 0; place + 1 < segments->len; place++)
    if (at (segments, place)->memtable && !at (segments, place)->is_busy)
      return (OdmRange){ place, place + 1 };
  return (OdmRange){ 0, 0 };
}

static gboolean
may_merge (const OdmSegment *segment, guint64 full_size)
{
  return segment->index && !segment->is_busy && segment->end - segment->first < full_size;
}

OdmRange
odm_plan_merging (const GPtrArray *segments, guint64 full_size)
{
  for (gsize begin = 0; begin < segments->len; begin++) {
    const OdmSegment *oldest = at (segments, begin);
    gsize end = begin;
    guint64 size = 0;
    while (end < segments->len && size < full_size && may_merge (at (segments, end), full_size))
      size = at (segments, end++)->end - oldest->first;
    if (size >= MIN (full_size, GROWTH * (oldest->end - oldest->first)))
      return (OdmRange){ begin, end };
  }
  return (OdmRange){ 0, 0 };
}
