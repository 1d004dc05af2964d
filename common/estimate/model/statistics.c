#include "estimate/model/statistics.h"

#include <stdlib.h>

static int
compare_floats (const void *one, const void *other)
{
  float a = *(const float *) one, b = *(const float *) other;
  return (a > b) - (a < b);
}

void
odm_sort_floats (float *values, gsize count)
{
  qsort (values, count, sizeof *values, compare_floats);
}

/* n values cut the line into n + 1 parts, and the next value is as likely in each. */
float
odm_quantile (const float *sorted, gsize count, double share)
{
  double token = CLAMP (share * (double) (count + 1) - 1, 0, (double) (count - 1));
  gsize below = (gsize) token, above = MIN (below + 1, count - 1);
  return sorted[below] + (float) (token - (double) below) * (sorted[above] - sorted[below]);
}

void
odm_squares_add (OdmSquares *squares, const float terms[ODM_N_TERMS], double target, double weight)
{
  for (int i = 0; i < ODM_N_TERMS; i++) {
    for (int j = 0; j < ODM_N_TERMS; j++)
      squares->sums[i][j] += weight * terms[i] * terms[j];
    squares->sums[i][ODM_N_TERMS] += weight * terms[i] * target;
  }
}

/* The pull makes the matrix positive definite, so elimination needs no pivoting. */
void
odm_squares_solve (OdmSquares squares, const float prior[ODM_N_TERMS],
                   const double ridge[ODM_N_TERMS], float weights[ODM_N_TERMS])
{
  double (*rows)[ODM_N_TERMS + 1] = squares.sums;
  for (int i = 0; i < ODM_N_TERMS; i++) {
    rows[i][i] += ridge[i];
    rows[i][ODM_N_TERMS] += ridge[i] * prior[i];
  }
  for (int i = 0; i < ODM_N_TERMS; i++) {
    for (int other = 0; other < ODM_N_TERMS; other++) {
      double factor = other == i ? 0 : rows[other][i] / rows[i][i];
      for (int j = i; j <= ODM_N_TERMS; j++)
        rows[other][j] -= factor * rows[i][j];
    }
  }
  for (int i = 0; i < ODM_N_TERMS; i++)
    weights[i] = (float) (rows[i][ODM_N_TERMS] / rows[i][i]);
}
