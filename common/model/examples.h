/* The finished trips that a model learns from. */
#pragma once

#include "model/curve.h"
#include "model/departure.h"
#include "model/slabs.h"
#include "odmatch.h"

typedef struct {
  float north, east;     /* degrees from the origin */
  float seconds, metres; /* since then, and along the track */
} OdmTrackFix;

typedef struct {
  OdmDeparture departure;
  float eta, driven;      /* the second may be NaN */
  guint32 n_fixes;        /* 0 unless it has a track with times */
  int utc_offset : 24;    /* seconds, of the model's clocks when it departed */
  bool has_odd_times : 1; /* which do not fit its track or its eta */
  const OdmTrackFix *fixes;
} OdmExample;

/* Oldest first. Those without a depart come before the others, in the order they were added. */
typedef struct {
  const OdmExample **each;
  gsize count;
} OdmExamples;

static inline gsize
odm_examples_count_sampled (OdmExamples examples)
{
  return MIN (examples.count, ODM_MOST_SAMPLED);
}

static inline const OdmExample *
odm_examples_get_sampled (OdmExamples examples, gsize number)
{
  return examples
      .each[(2 * number + 1) * examples.count / (2 * odm_examples_count_sampled (examples))];
}

/* A batch's columns of outcomes. Any but `etas` may be NULL. */
typedef struct {
  const OdmColumn *etas, *drivens, *lons, *times;
} OdmOutcomeColumns;

/* Of a row whose departure has been read. It keeps nothing of the batch's, and takes memory from
 * the slabs. */
OdmExample odm_example_read (const OdmDeparture *departure, const OdmDepartures *departures,
                             const OdmOutcomeColumns *outcomes, gsize row, OdmSlabs *slabs);

/* ---- Parts of tracks ---- */

/* A part that is shorter than this share of its trip is mostly the noise of its fixes. */
#define ODM_SHORTEST_PART 0.03F

/* The chance that a part begins after its trip did, and that it ends before. */
#define ODM_CUT_ODDS 0.4F

/* Makes it the part from one of its fixes to a later one, if that is long enough to learn from. */
ODM_SHARED void
odm_example_cut (OdmExample *example, guint32 first, guint32 last)
{
  const OdmTrackFix *ends[2] = { &example->fixes[first], &example->fixes[last] },
                    *end = &example->fixes[example->n_fixes - 1];
  OdmDeparture *departure = &example->departure;
  float seconds = ends[1]->seconds - ends[0]->seconds, metres = ends[1]->metres - ends[0]->metres;
  if ((first == 0 && ends[1] == end) || seconds < ODM_SHORTEST_PART * example->eta)
    return;
  const double lat = departure->points[0][0], lon = departure->points[0][1];
  for (guint side = 0; side < 2; side++) {
    departure->points[side][0] = lat + ends[side]->north;
    departure->points[side][1] = odm_wrap_degrees (lon + ends[side]->east);
  }
  departure->depart += ends[0]->seconds;
  departure->is_moving = departure->is_moving || first > 0;
  departure->is_passing = ends[1] != end;
  odm_departure_hide_sizes (departure);
  example->eta = seconds;
  example->driven = metres > 0 ? example->driven * (metres / end->metres) : NAN;
}

ODM_SHARED guint32
odm_skip_some_fixes (guint32 most, guint64 *random)
{
  float share = odm_random (random);
  gboolean skips = odm_random (random) < ODM_CUT_ODDS;
  return skips ? MIN (1 + (guint32) (share * sqrtf (share) * (float) most), most) : 0;
}

/* Makes it a random part of its track, if it has one. */
ODM_SHARED void
odm_example_cut_at_random (OdmExample *example, guint64 *random)
{
  if (example->n_fixes == 0)
    return;
  guint32 first = odm_skip_some_fixes (example->n_fixes - 2, random);
  odm_example_cut (example, first,
                   example->n_fixes - 1
                       - odm_skip_some_fixes (example->n_fixes - 2 - first, random));
}
