#include "support/sort.h"

#include <string.h>

/* More buckets than this no longer fit the first cache. */
#define MOST_DIGIT_BITS 10

static void
sort_by_digit (const guint64 *from, guint64 *to, gsize count, guint shift, guint bits)
{
  guint32 places[1 << MOST_DIGIT_BITS], mask = (1U << bits) - 1;
  memset (places, 0, sizeof *places << bits);
  for (gsize i = 0; i < count; i++)
    places[from[i] >> shift & mask]++;
  for (guint32 digit = 0, sum = 0; digit <= mask; digit++) {
    sum += places[digit];
    places[digit] = sum - places[digit];
  }
  for (gsize i = 0; i < count; i++)
    to[places[from[i] >> shift & mask]++] = from[i];
}

void
odm_sort_by_high_half (guint64 **items, guint64 **spare, gsize count)
{
  guint64 varying = 0;
  for (gsize i = 0; i < count; i++)
    varying |= (*items)[i] ^ (*items)[0];
  if (varying >> 32 == 0)
    return;
  guint first = 32 + (guint) __builtin_ctzll (varying >> 32), end = g_bit_storage (varying);
  guint n_passes = (end - first + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS;
  guint bits = (end - first + n_passes - 1) / n_passes;
  for (guint shift = first; shift < end; shift += bits) {
    guint64 *from = *items;
    sort_by_digit (from, *spare, count, shift, bits);
    *items = *spare;
    *spare = from;
  }
}
