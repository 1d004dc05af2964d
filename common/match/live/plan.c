#include "match/live/plan.h"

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
  OdmRange run = { 0, 0 };
  for (; run.end + 1 < segments->len; run.end++) {
    const OdmSegment *segment = at (segments, run.end);
    if (!segment->recent || segment->is_busy)
      run.begin = run.end + 1;
    else if (run.end + 1 - run.begin == ODM_RECENTS_AN_INDEX || at (segments, run.end + 1)->index)
      return (OdmRange){ run.begin, run.end + 1 };
  }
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
