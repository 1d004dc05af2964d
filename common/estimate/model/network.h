/* A small network that corrects the baseline's prediction from a trip's route and time.
 *
 * Every sum is taken in one fixed order, so that no compiler's vectors change the result. */
#pragma once

#include "estimate/model/baseline.h"
#include "estimate/model/route-embedding.h"

#define ODM_HOURS_A_WEEK 168

/* The time inputs at each whole hour of the week, and last for a trip without a depart. */
typedef float OdmHours[ODM_HOURS_A_WEEK + 1][ODM_WIDTH];

/* The units, layer after layer. The two outputs see all of them. */
enum {
  ODM_N_PLAIN_INPUTS = 16,
  ODM_ROUTE_INPUTS = ODM_N_PLAIN_INPUTS,
  ODM_TIME_INPUTS = ODM_ROUTE_INPUTS + ODM_WIDTH,
  ODM_N_INPUTS = ODM_TIME_INPUTS + ODM_WIDTH,
  ODM_N_FIRST = 32,
  ODM_N_SECOND = 16,
  ODM_N_UNITS = ODM_N_INPUTS + ODM_N_FIRST + ODM_N_SECOND
};

/* Only floats, as the model's file holds them. One input is always 1, and is the first layer's
 * bias. */
typedef struct {
  float first[ODM_N_INPUTS][ODM_N_FIRST];
  float second[ODM_N_FIRST][ODM_N_SECOND], second_bias[ODM_N_SECOND];
  float pace[ODM_N_UNITS], log_scale[ODM_N_UNITS];
} OdmNetwork;

#define ODM_N_WEIGHTS (sizeof (OdmNetwork) / sizeof (float))

typedef float OdmUnits[ODM_N_UNITS];

/* Sets the plain inputs. */
void odm_units_describe (OdmUnits units, const OdmBaseline *baseline, const OdmBaselineOutput *base,
                         const OdmFeatures *features, const OdmRouteUsage *route_usage);

/* How far a route's turns are unknown, from 0 to 1. */
float odm_novelty (const OdmFeatures *features, const OdmRouteUsage *route_usage);

/* The route inputs are the sums over its steps times this. */
float odm_route_weight (const OdmFeatures *features);

/* Fills the layers from the inputs, and returns what to add to the baseline's prediction. */
OdmPrediction odm_network_forward (const OdmNetwork *network, OdmUnits units);

/* After a run. Given the loss's gradient in each output, adds its gradient in each weight to
 * `gradients`, and sets those in the route and time inputs. */
void odm_network_backward (const OdmNetwork *network, const OdmUnits units, OdmPrediction gradient,
                           OdmNetwork *gradients, OdmUnits unit_gradients);

/* Four floats, which both SSE and NEON hold in a register. They need not be aligned. */
typedef float OdmQuad __attribute__ ((vector_size (16), aligned (4), may_alias));

/* to += factor * from, for a count that 4 divides. */
static inline void
odm_add_scaled (float *restrict to, float factor, const float *restrict from, int count)
{
  for (int i = 0; i < count; i += 4)
    *(OdmQuad *) (to + i) += factor * *(const OdmQuad *) (from + i);
}

/* Of ODM_WIDTH numbers. */
static inline float
odm_sum_squares (const float *numbers)
{
  float sum = 0;
  for (int i = 0; i < ODM_WIDTH; i++)
    sum += numbers[i] * numbers[i];
  return sum;
}
