/* A radix sort. Its arrays are equally long, below 2^32, and `items` and `spare` may change places.
 * Items that agree keep their order. Without a pool, the caller does all the work. */
#pragma once

#include "support/pool.h"

/* Sorts by the high 32 bits. */
void odm_sort_by_high_half (guint64 **items, guint64 **spare, gsize count, OdmPool *pool);

/* Sorts the numbers below a count by a key of 64 bits for each. */
typedef struct {
  guint64 *items, *spare;
  guint32 *high_halves;
} OdmKeySort;

static inline void
odm_key_sort_set (const OdmKeySort *sort, gsize number, guint64 key)
{
  sort->items[number] = key << 32 | number;
  sort->high_halves[number] = (guint32) (key >> 32);
}

/* Leaves the numbers in the low halves of the items. */
void odm_key_sort_run (OdmKeySort *sort, gsize count, OdmPool *pool);
