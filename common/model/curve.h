/* Quantiles of samples, and curves through them. */
#pragma once

#include "model/arithmetic.h"

/* What is fitted to all trips looks at so many of them, evenly spread. */
#define ODM_MOST_SAMPLED 32768

void odm_sort_floats (float *values, gsize count);

/* Of at least one sorted value. A further value falls below it with the chance `share`. */
float odm_quantile (const float *sorted, gsize count, double share);

/* Sorts them. 0 without any. */
float odm_median (float *values, gsize count);

#define ODM_CURVE_KNOTS 12

/* Straight between its knots. Only floats, as the model's file holds them. */
typedef struct {
  float xs[ODM_CURVE_KNOTS], ys[ODM_CURVE_KNOTS]; /* the last knot is repeated to fill them */
  float miss;   /* the median distance of its points from it; 0 if it had none */
  float middle; /* their median x */
} OdmCurve;

typedef struct {
  float x, y;
} OdmCurvePoint;

/* Through this quantile of the points, which it sorts. */
OdmCurve odm_curve_fit (OdmCurvePoint *points, gsize count, double share);

ODM_SHARED float
odm_curve_clamp (const OdmCurve *curve, float x)
{
  return odm_clamp (x, curve->xs[0], curve->xs[ODM_CURVE_KNOTS - 1]);
}

/* Beyond its knots it is level. */
ODM_SHARED float
odm_curve_at (const OdmCurve *curve, float x)
{
  int knot = 0;
  for (int i = 1; i < ODM_CURVE_KNOTS - 1; i++)
    knot += curve->xs[i] < x;
  float along = (x - curve->xs[knot]) / (curve->xs[knot + 1] - curve->xs[knot] + 1e-20F);
  return curve->ys[knot] + odm_clamp (along, 0, 1) * (curve->ys[knot + 1] - curve->ys[knot]);
}
