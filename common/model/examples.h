/* The finished trips that a model learns from. */
#pragma once

#include "model/curve.h"
#include "model/departures.h"

typedef struct {
  float north, east;     /* degrees from the origin */
  float seconds, metres; /* since then, and along the track */
} OdmTrackFix;

typedef struct {
  OdmDeparture departure;
  float eta, driven;  /* the second may be NaN */
  guint32 n_fixes;    /* 0 unless it has a track with times */
  bool has_odd_times; /* which do not fit its track or its eta */
  const OdmTrackFix *fixes;
  guint64 tie_break; /* orders trips of one depart, or without any */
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

/* From all that a model of that kind reads, and nothing else. */
void odm_example_set_tie_break (OdmExample *example, OdmEndsKind kind, guint n_values);

void odm_examples_sort (OdmExamples examples);

/* Makes it the part from one of its fixes to a later one, if that is long enough to learn from. */
void odm_example_cut (OdmExample *example, guint32 first, guint32 last);

/* Leaves what a matrix knows. */
void odm_departure_hide_sizes (OdmDeparture *departure);
