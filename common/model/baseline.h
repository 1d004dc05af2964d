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
  OdmSize best;                                 /* ODM_N_SIZES without any */
  float excess;                                 /* of the time, for lying beyond that range */
  float oddness[ODM_SIZE_LINKS]; /* for lying further from the route or ends than any plan did */
  float time, metres;
} OdmGuess;

void odm_baseline_fit (OdmBaseline *baseline, const OdmPlaces *places, OdmExamples examples);

OdmGuess odm_baseline_guess (const OdmBaseline *baseline, const OdmPlaces *places,
                             const OdmDeparture *departure, const OdmEnd ends[2]);

static inline gboolean
odm_baseline_uses (const OdmBaseline *baseline, OdmSize size)
{
  return baseline->times[size].miss > 0;
}

static inline gboolean
odm_baseline_knows_metres (const OdmBaseline *baseline)
{
  return baseline->usual_metres != 0;
}
