/* Counts numbers by vectors, which compilers will not do by themselves for a plain x86-64. */
#pragma once

#include <glib.h>
#include <string.h>

/* Those above `low` and below `high`. NaN is neither. */
static inline gsize
odm_count_between (const double *numbers, gsize count, double low, double high)
{
  double __attribute__ ((vector_size (16))) pair;
  gint64 __attribute__ ((vector_size (16))) sums = { 0 };
  for (gsize i = 0; i + 1 < count; i += 2) {
    memcpy (&pair, numbers + i, sizeof pair);
    sums -= (pair > low) & (pair < high);
  }
  return (gsize) (sums[0] + sums[1])
         + (count % 2 == 1 && numbers[count - 1] > low && numbers[count - 1] < high);
}
