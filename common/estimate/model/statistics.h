/* Quantiles, and least squares with a few terms. */
#pragma once

#include <glib.h>

void odm_sort_floats (float *values, gsize count);

/* Of at least one sorted value. A further value falls below it with the chance `share`. */
float odm_quantile (const float *sorted, gsize count, double share);

#define ODM_N_TERMS 4

/* The normal equations. They start as zeros. */
typedef struct {
  double sums[ODM_N_TERMS][ODM_N_TERMS + 1];
} OdmSquares;

void odm_squares_add (OdmSquares *squares, const float terms[ODM_N_TERMS], double target,
                      double weight);

/* Draws each weight to its prior, as strongly as `ridge` says, which must be above 0. */
void odm_squares_solve (OdmSquares squares, const float prior[ODM_N_TERMS],
                        const double ridge[ODM_N_TERMS], float weights[ODM_N_TERMS]);

static inline float
odm_weigh_terms (const float terms[ODM_N_TERMS], const float weights[ODM_N_TERMS])
{
  float sum = 0;
  for (int i = 0; i < ODM_N_TERMS; i++)
    sum += terms[i] * weights[i];
  return sum;
}
