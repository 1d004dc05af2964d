#include "model/curve.h"

#include <stdlib.h>

/* Fewer points would give a knot their noise. */
#define FEWEST_A_KNOT 30

#define LEAST_MISS 1e-4F

/* Also of points, by their x and then their y. */
static int
compare_floats (const void *one, const void *other)
{
  float a = *(const float *) one, b = *(const float *) other;
  return (a > b) - (a < b);
}

static int
compare_points (const void *one, const void *other)
{
  const OdmCurvePoint *a = one, *b = other;
  return a->x != b->x ? compare_floats (&a->x, &b->x) : compare_floats (&a->y, &b->y);
}

void
odm_sort_floats (float *values, gsize count)
{
  if (count > 1)
    qsort (values, count, sizeof *values, compare_floats);
}

/* n values cut the line into n + 1 parts, and the next value is as likely in each. */
float
odm_quantile (const float *sorted, gsize count, double share)
{
  double place = CLAMP (share * (double) (count + 1) - 1, 0, (double) (count - 1));
  gsize below = (gsize) place, above = MIN (below + 1, count - 1);
  return sorted[below] + (float) (place - (double) below) * (sorted[above] - sorted[below]);
}

float
odm_median (float *values, gsize count)
{
  odm_sort_floats (values, count);
  return count > 0 ? odm_quantile (values, count, 0.5) : 0;
}

/* A knot for each run of points. The runs are shorter at the ends, and never part equal xs. */
OdmCurve
odm_curve_fit (OdmCurvePoint *points, gsize count, double share)
{
  static const double run_ends[ODM_CURVE_KNOTS] = { 0.005, 0.02, 0.06, 0.15, 0.3,   0.5,
                                                    0.7,   0.85, 0.94, 0.98, 0.995, 1 };
  OdmCurve curve = { 0 };
  if (count == 0)
    return curve;
  g_autofree float *values = g_new (float, count);
  qsort (points, count, sizeof *points, compare_points);
  for (gsize run = 0, first = 0, knot = 0; first < count; run++) {
    gsize end = MAX ((gsize) (run_ends[run] * (double) count), first + 1);
    while (end < count && points[end].x == points[end - 1].x)
      end++;
    if (end < count && MIN (end - first, count - end) < FEWEST_A_KNOT)
      continue;
    float x = points[(first + end) / 2].x;
    for (gsize i = first; i < end; i++)
      values[i - first] = points[i].y - 0.7F * odm_clamp (points[i].x - x, -0.5F, 0.5F);
    odm_sort_floats (values, end - first);
    for (gsize i = knot++; i < ODM_CURVE_KNOTS; i++) {
      curve.xs[i] = x;
      curve.ys[i] = odm_quantile (values, end - first, share);
    }
    first = end;
  }
  for (gsize i = 0; i < count; i++)
    values[i] = fabsf (points[i].y - odm_curve_at (&curve, points[i].x));
  curve.miss = fmaxf (odm_median (values, count), LEAST_MISS);
  curve.middle = points[count / 2].x;
  return curve;
}
