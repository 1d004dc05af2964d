#include "support/sort.h"

#include <string.h>

/* More buckets than this no longer fit the first cache. */
#define MOST_DIGIT_BITS 10

#define FEWEST_A_THREAD 65536
#define MOST_CHUNKS 16

/* A thread takes a chunk of the items at each step. */
typedef struct {
  guint64 *from, *to;
  gsize count, n_chunks;
  const guint32 *high_halves;
  guint shift, bits;
  guint64 varying[MOST_CHUNKS];
  guint32 (*places)[1 << MOST_DIGIT_BITS];
} Sort;

static gsize
count_chunks (gsize count, OdmPool *pool)
{
  if (!pool || count < (gsize) 2 * FEWEST_A_THREAD)
    return 1;
  return MIN (MIN (count / FEWEST_A_THREAD, MOST_CHUNKS), odm_pool_get_threads (pool));
}

static gsize
chunk_start (const Sort *sort, gsize chunk)
{
  return sort->count * chunk / sort->n_chunks;
}

static void
run_step (Sort *sort, OdmTaskFunc step, OdmPool *pool)
{
  if (sort->n_chunks == 1)
    step (0, sort, NULL);
  else
    odm_pool_run (pool, sort->n_chunks, step, sort, NULL, NULL);
}

static gboolean
find_varying_bits (gsize chunk, gpointer data, G_GNUC_UNUSED GError **error)
{
  Sort *sort = data;
  guint64 varying = 0;
  for (gsize i = chunk_start (sort, chunk), end = chunk_start (sort, chunk + 1); i < end; i++)
    varying |= sort->from[i] ^ sort->from[0];
  sort->varying[chunk] = varying;
  return TRUE;
}

static gboolean
count_digits (gsize chunk, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sort *sort = data;
  const guint64 *from = sort->from;
  guint32 *counts = memset (sort->places[chunk], 0, sizeof *counts << sort->bits);
  guint shift = sort->shift, mask = (1U << sort->bits) - 1;
  for (gsize i = chunk_start (sort, chunk), end = chunk_start (sort, chunk + 1); i < end; i++)
    counts[from[i] >> shift & mask]++;
  return TRUE;
}

static gboolean
move_items (gsize chunk, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sort *sort = data;
  guint64 *from = sort->from, *to = sort->to;
  guint32 *places = sort->places[chunk];
  guint shift = sort->shift, mask = (1U << sort->bits) - 1;
  for (gsize i = chunk_start (sort, chunk), end = chunk_start (sort, chunk + 1); i < end; i++)
    to[places[from[i] >> shift & mask]++] = from[i];
  return TRUE;
}

static void
sort_by_digit (Sort *sort, OdmPool *pool)
{
  run_step (sort, count_digits, pool);
  for (guint32 digit = 0, sum = 0; digit < 1U << sort->bits; digit++) {
    for (gsize chunk = 0; chunk < sort->n_chunks; chunk++) {
      sum += sort->places[chunk][digit];
      sort->places[chunk][digit] = sum - sort->places[chunk][digit];
    }
  }
  run_step (sort, move_items, pool);
}

void
odm_sort_by_high_half (guint64 **items, guint64 **spare, gsize count, OdmPool *pool)
{
  guint32 places[MOST_CHUNKS][1 << MOST_DIGIT_BITS];
  Sort sort = { *items, *spare, count, count_chunks (count, pool), .places = places };
  run_step (&sort, find_varying_bits, pool);
  guint64 varying = 0;
  for (gsize chunk = 0; chunk < sort.n_chunks; chunk++)
    varying |= sort.varying[chunk];
  if (varying >> 32 == 0)
    return;
  guint first = 32 + (guint) __builtin_ctzll (varying >> 32), end = g_bit_storage (varying);
  guint n_passes = (end - first + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS;
  sort.bits = (end - first + n_passes - 1) / n_passes;
  for (sort.shift = first; sort.shift < end; sort.shift += sort.bits) {
    sort_by_digit (&sort, pool);
    *items = sort.to;
    *spare = sort.from;
    sort.from = *items;
    sort.to = *spare;
  }
}

static gboolean
bring_high_halves (gsize chunk, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sort *sort = data;
  guint64 *items = sort->from;
  for (gsize i = chunk_start (sort, chunk), end = chunk_start (sort, chunk + 1); i < end; i++)
    items[i] = (guint64) sort->high_halves[(guint32) items[i]] << 32 | (guint32) items[i];
  return TRUE;
}

void
odm_key_sort_run (OdmKeySort *sort, gsize count, OdmPool *pool)
{
  odm_sort_by_high_half (&sort->items, &sort->spare, count, pool);
  Sort step = { sort->items, NULL, count, count_chunks (count, pool),
                .high_halves = sort->high_halves };
  run_step (&step, bring_high_halves, pool);
  odm_sort_by_high_half (&sort->items, &sort->spare, count, pool);
}
