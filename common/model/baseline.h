/* A first guess that stays sane far off the data: a curve of ln(seconds) over the logarithm of the
 * best size that a trip has. Beyond the sizes that it has seen, the time goes on in proportion. */
#pragma once

#include "model/places.h"

/* The best first. */
typedef enum {
  ODM_SIZE_SIMPLE_ETA,
  ODM_SIZE_DIST,
  ODM_SIZE_LINKS,
  ODM_SIZE_ENDS, /* the distance between them */
  ODM_N_SIZES
} OdmSize;

/* Only floats, as the model's file holds them. */
typedef struct {
  OdmCurve times[ODM_N_SIZES], metres[ODM_N_SIZES];
  float usual_time, usual_metres; /* of the middle trip, for one that has no size */
  float errands; /* ends that are nearer than this size may be those of an errand */

  /* Between the times by a planner's size and by the route or ends: what the history had, and
   * beyond which the size is a slip. */
  float known_gaps[ODM_SIZE_LINKS], widest_gaps[ODM_SIZE_LINKS];
} OdmBaseline;

/* All are logarithms, and NaN for a size that is missing or not believed. */
typedef struct {
  float sizes[ODM_N_SIZES], times[ODM_N_SIZES]; /* both within the curve's range */
  int best;                                     /* an OdmSize; ODM_N_SIZES without any */
  float excess;                                 /* of the time, for lying beyond that range */
  float oddness[ODM_SIZE_LINKS]; /* for lying further from the route or ends than any plan did */
  float time, metres;
} OdmGuess;

void odm_baseline_fit (OdmBaseline *baseline, const OdmPlaces *places, OdmExamples examples);

ODM_SHARED gboolean
odm_baseline_uses (const OdmBaseline *baseline, int size)
{
  return baseline->times[size].miss > 0;
}

ODM_SHARED gboolean
odm_baseline_knows_metres (const OdmBaseline *baseline)
{
  return baseline->usual_metres != 0;
}

/* So that a trip which ends where it began has a size: in metres, and in a layout's unit. */
#define ODM_LEAST_METRES 1.0F
#define ODM_LEAST_LENGTH 0.1F

/* Short trips are slower, so below its range a time falls less than its distance. */
#define ODM_SHORT_SLOPE 0.7F

/* A planner is not believed if it is e^3 = 20 times below what the route or the ends suggest, or
 * 250 times above, unless the history had such gaps. That catches minutes, kilometres and
 * milliseconds, and spares jams and rounds. */
#define ODM_LEAST_GAP 3.0F
#define ODM_LEAST_GAP_ABOVE 5.5F

/* Five times is enough where the plan's other size and the route agree against it. The ends alone
 * tell too little to overrule a long plan. */
#define ODM_OUTVOTED_GAP 1.6F

/* Nor is its time or distance believed so far beyond the history's: twice, if the other is far
 * from it, or else e^20 times. */
#define ODM_LONE_EXCESS 0.7F
#define ODM_FURTHEST_EXCESS 20.0F

/* Of ends that are so far apart. */
ODM_SHARED float
odm_size_of_ends (const OdmPlaces *places, float distance)
{
  return odm_log (distance
                  + (places->kind == ODM_ENDS_POINTS ? ODM_LEAST_METRES / places->frame.reach
                                                     : ODM_LEAST_LENGTH));
}

ODM_SHARED void
odm_measure_sizes (const OdmPlaces *places, const OdmDeparture *departure, const OdmEnd ends[2],
                   float sizes[ODM_N_SIZES])
{
  gboolean has_route = places->kind == ODM_ENDS_LINKS && departure->n_links > 0;
  gboolean has_dist = !isnan (departure->dist) && !departure->dist_is_driven;
  sizes[ODM_SIZE_SIMPLE_ETA] = isnan (departure->simple_eta)
                                   ? NAN
                                   : odm_log ((float) MIN (departure->simple_eta, G_MAXFLOAT));
  sizes[ODM_SIZE_DIST] = has_dist ? odm_log ((float) MIN (departure->dist, G_MAXFLOAT)) : NAN;
  sizes[ODM_SIZE_LINKS] = has_route ? odm_log ((float) departure->n_links) : NAN;
  sizes[ODM_SIZE_ENDS] = odm_size_of_ends (places, odm_ends_measure (ends, ends + 1));
}

ODM_SHARED float
odm_size_find_excess (int size, float beyond)
{
  float slope = beyond < 0 && size != ODM_SIZE_SIMPLE_ETA ? ODM_SHORT_SLOPE : 1;
  return odm_clamp (slope * beyond, -ODM_FURTHEST_EXCESS, ODM_FURTHEST_EXCESS);
}

/* What the planner's sizes are held against; NaN if there is nothing. */
ODM_SHARED float
odm_guess_get_witness (const OdmGuess *guess, const float *excesses)
{
  int size = isnan (guess->times[ODM_SIZE_LINKS]) ? ODM_SIZE_ENDS : ODM_SIZE_LINKS;
  /* Ends that lie close together may be those of a long round. */
  return guess->times[size] + (size == ODM_SIZE_ENDS && excesses[size] < 0 ? 0 : excesses[size]);
}

ODM_SHARED float
odm_guess_find_gap (const OdmGuess *guess, const float *excesses, int size)
{
  return fabsf (guess->times[size] + excesses[size] - odm_guess_get_witness (guess, excesses));
}

ODM_SHARED void
odm_guess_forget_slips (const OdmBaseline *baseline, OdmGuess *guess, const float *excesses)
{
  const float times[] = { guess->times[0] + excesses[0], guess->times[1] + excesses[1] };
  float witness = odm_guess_get_witness (guess, excesses), apart = fabsf (times[0] - times[1]);
  for (int size = ODM_SIZE_SIMPLE_ETA; size <= ODM_SIZE_DIST; size++) {
    float gap = times[size] - witness, excess = fabsf (excesses[size]);
    gboolean is_far = gap < -baseline->widest_gaps[size]
                      || gap > MAX (baseline->widest_gaps[size], ODM_LEAST_GAP_ABOVE);
    gboolean is_worse = isnan (witness) ? excess > fabsf (excesses[1 - size])
                                        : excess > ODM_LONE_EXCESS
                                              && fabsf (gap) > fabsf (times[1 - size] - witness);
    gboolean is_outvoted = (gap < 0 || !isnan (guess->times[ODM_SIZE_LINKS]))
                           && fabsf (times[1 - size] - witness) < 1 && apart > ODM_OUTVOTED_GAP
                           && fabsf (gap) > baseline->known_gaps[size];
    if ((is_far && !(apart < 1)) || (is_worse && apart > ODM_LEAST_GAP) || is_outvoted
        || excess >= ODM_FURTHEST_EXCESS)
      guess->sizes[size] = guess->times[size] = NAN;
  }
}

/* Sets the sizes and the times. */
ODM_SHARED OdmGuess
odm_baseline_follow_curves (const OdmBaseline *baseline, const float *sizes, gboolean is_direct,
                            float *excesses)
{
  OdmGuess guess = {};
  for (int size = 0; size < ODM_N_SIZES; size++) {
    guess.sizes[size] = guess.times[size] = NAN;
    excesses[size] = 0;
    if (isnan (sizes[size]) || !odm_baseline_uses (baseline, size))
      continue;
    guess.sizes[size] = odm_curve_clamp (&baseline->times[size], sizes[size]);
    if (size == ODM_SIZE_ENDS && is_direct)
      guess.sizes[size] = MAX (guess.sizes[size], baseline->errands);
    guess.times[size] = odm_curve_at (&baseline->times[size], guess.sizes[size]);
    excesses[size] = odm_size_find_excess (size, sizes[size] - guess.sizes[size]);
  }
  return guess;
}

ODM_SHARED float
odm_baseline_guess_metres (const OdmBaseline *baseline, const OdmGuess *guess, const float *sizes)
{
  int size = isnan (guess->sizes[ODM_SIZE_DIST]) ? guess->best : (int) ODM_SIZE_DIST;
  if (size == ODM_N_SIZES || baseline->metres[size].miss == 0)
    return baseline->usual_metres + guess->time - baseline->usual_time;
  float known = odm_curve_clamp (&baseline->metres[size], guess->sizes[size]);
  return odm_curve_at (&baseline->metres[size], known) + sizes[size] - known;
}

ODM_SHARED OdmGuess
odm_baseline_guess_by_sizes (const OdmBaseline *baseline, const float sizes[ODM_N_SIZES],
                             gboolean is_direct)
{
  float excesses[ODM_N_SIZES];
  OdmGuess guess = odm_baseline_follow_curves (baseline, sizes, is_direct, excesses);
  guess.best = ODM_N_SIZES;
  guess.time = baseline->usual_time;
  if (!isnan (sizes[ODM_SIZE_SIMPLE_ETA]) || !isnan (sizes[ODM_SIZE_DIST])) {
    odm_guess_forget_slips (baseline, &guess, excesses);
    for (int size = ODM_SIZE_SIMPLE_ETA; size <= ODM_SIZE_DIST; size++)
      guess.oddness[size] = odm_positive_part (odm_guess_find_gap (&guess, excesses, size)
                                               - baseline->known_gaps[size]);
  }
  for (int size = ODM_N_SIZES; size-- > 0;) {
    if (!isnan (guess.times[size])) {
      guess.best = size;
      guess.excess = excesses[size];
      guess.time = guess.times[size] + guess.excess;
    }
  }
  guess.metres = odm_baseline_knows_metres (baseline)
                     ? odm_baseline_guess_metres (baseline, &guess, sizes)
                     : NAN;
  return guess;
}

ODM_SHARED OdmGuess
odm_baseline_guess (const OdmBaseline *baseline, const OdmPlaces *places,
                    const OdmDeparture *departure, const OdmEnd ends[2])
{
  float sizes[ODM_N_SIZES];
  odm_measure_sizes (places, departure, ends, sizes);
  return odm_baseline_guess_by_sizes (baseline, sizes, departure->is_direct);
}
