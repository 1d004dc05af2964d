/* The C library's exp and log where there is no C library: on a GPU. The CPU compiles this too, for
 * its tests.
 *
 * glibc's and musl's results lie within 0.511 (exp) and 0.519 (log) units in the last place of the
 * true value. So they are the nearest double, unless the true value is close to halfway between
 * two. This computes it to about 80 bits, and tells when it is that close: 3 or 4 times in 100. */
#pragma once

#include "index/aggregate.h"

/* A number as the sum of two doubles. `high` is that sum, rounded. */
typedef struct {
  double high, low;
} OdmDoubleDouble;

/* Exact. */
ODM_SHARED OdmDoubleDouble
odm_two_sum (double one, double other)
{
  double sum = one + other, part = sum - one;
  OdmDoubleDouble result = { sum, (one - (sum - part)) + (other - part) };
  return result;
}

/* whole + one * other */
ODM_SHARED OdmDoubleDouble
odm_add_product (double whole, OdmDoubleDouble one, OdmDoubleDouble other)
{
  double product = one.high * other.high;
  double rest = fma (one.high, other.high, -product) + one.high * other.low + one.low * other.high;
  OdmDoubleDouble sum = odm_two_sum (whole, product);
  return odm_two_sum (sum.high, sum.low + rest);
}

/* For |x| up to 600. */
ODM_SHARED OdmDoubleDouble
odm_exp_precisely (double x)
{
  /* ln 2, whose first part has so few bits that its multiples are exact. */
  const double ln2_high = 0x1.62e42fefa3800p-1, ln2_low = 0x1.ef35793c7673p-45;
  double twos = rint (x / ln2_high), low = twos * ln2_low;
  OdmDoubleDouble rest = odm_two_sum (x - twos * ln2_high, -low);
  rest.low -= fma (twos, ln2_low, -low);

  /* Taylor's series times 18!, which makes each coefficient an integer that a double holds. */
  OdmDoubleDouble sum = { 1, 0 };
  double coefficient = 1;
  for (int power = 18; power > 0; power--)
    sum = odm_add_product (coefficient *= power, sum, rest);
  double high = sum.high / coefficient;
  sum = odm_two_sum (high, (fma (-high, coefficient, sum.high) + sum.low) / coefficient);
  OdmDoubleDouble result = { ldexp (sum.high, (int) twos), ldexp (sum.low, (int) twos) };
  return result;
}

/* Both return whether the C library is sure to give *result. */

ODM_SHARED gboolean
odm_predict_exp (double x, double *result)
{
  if (!(fabs (x) <= 600))
    return FALSE;
  OdmDoubleDouble precise = odm_exp_precisely (x);
  *result = precise.high;
  return precise.high + 1.03 * precise.low == precise.high;
}

/* One step of Newton's method mends any log that is nearly right. */
ODM_SHARED gboolean
odm_predict_log (double x, double *result)
{
  double rough = log (x);
  if (!(fabs (rough) <= 600 && fabs (rough) >= 0.01))
    return FALSE;
  OdmDoubleDouble back = odm_exp_precisely (rough);
  OdmDoubleDouble precise = odm_two_sum (rough, (x - back.high - back.low) / x);
  *result = precise.high;
  return precise.high + 1.045 * precise.low == precise.high;
}
