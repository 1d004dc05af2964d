/* The index, laid out alike on the CPU, on the GPU and in a saved history.
 *
 * Trips are ordered by their last links, so those that share an ending stand together. A trip's
 * place in that order is its rank. A link's head list holds the ranks of the trips that start near
 * it. Its tail list holds runs of ranks, and stays short however many trips end near it. The
 * matches of a query are the part of one head list that lies inside the runs of one tail list. */
#pragma once

#include "index/aggregate.h"

G_BEGIN_DECLS

/* Each so many entries of the head lists have a summary. */
#define ODM_SUMMARY_SPAN 256

/* An ascending list of ranks for each key. */
typedef struct {
  gsize n_keys, n_values;
  guint bucket_bits;
  guint64 *keys;    /* ascending */
  guint64 *starts;  /* n_keys + 1 places in `values` */
  guint32 *buckets; /* for each value of the top bits, the first key at or above it */
  guint32 *values;
  guint32 *windows; /* optional: by rank, `window` numbers of keys, from the trip's end inwards */
} OdmLists;

typedef struct {
  guint window;
  gsize n_trips;
  OdmTrip *trips; /* by rank */
  OdmLists heads;
  OdmLists tails; /* values come in pairs: the first rank of a run, and the rank after it */
  OdmSummary *summaries;
} OdmIndex;

/* Places in a list's values: begin .. end - 1. */
typedef struct {
  gsize begin, end;
} OdmRange;

ODM_SHARED gsize
odm_range_length (OdmRange range)
{
  return range.end - range.begin;
}

/* An odd multiplier spreads ids over the top bits, and can be undone. */
ODM_SHARED guint64
odm_scramble (gint64 link)
{
  return (guint64) link * 0x9e3779b97f4a7c15U;
}

ODM_SHARED gint64
odm_unscramble (guint64 key)
{
  return (gint64) (key * 0xf1de83e19937733dU);
}

ODM_SHARED guint
odm_bucket_bits (gsize n_keys)
{
  guint bits = 1;
  while (n_keys >> bits > 1)
    bits++;
  return bits;
}

ODM_SHARED gsize
odm_lists_count_buckets (const OdmLists *lists)
{
  return ((gsize) 1 << lists->bucket_bits) + 1;
}

ODM_SHARED gsize
odm_index_count_summaries (const OdmIndex *index)
{
  return index->heads.n_values / ODM_SUMMARY_SPAN;
}

ODM_SHARED gsize
odm_first_key_from (const guint64 *keys, gsize low, gsize high, guint64 key)
{
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (keys[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* The key's number, or n_keys. */
ODM_SHARED gsize
odm_lists_find_key (const OdmLists *lists, guint64 key)
{
  const guint32 *bucket = lists->buckets + (key >> (64 - lists->bucket_bits));
  gsize number = odm_first_key_from (lists->keys, bucket[0], bucket[1], key);
  return number < bucket[1] && lists->keys[number] == key ? number : lists->n_keys;
}

ODM_SHARED OdmRange
odm_lists_get (const OdmLists *lists, gsize number)
{
  OdmRange list = { 0, 0 };
  if (number < lists->n_keys) {
    list.begin = lists->starts[number];
    list.end = lists->starts[number + 1];
  }
  return list;
}

ODM_SHARED OdmRange
odm_lists_find (const OdmLists *lists, gint64 link)
{
  return odm_lists_get (lists, odm_lists_find_key (lists, odm_scramble (link)));
}

/* ---- On the host ---- */

typedef enum {
  ODM_ARRAY_TRIPS,
  ODM_ARRAY_SUMMARIES,
  ODM_ARRAY_HEAD_KEYS,
  ODM_ARRAY_HEAD_STARTS,
  ODM_ARRAY_HEAD_BUCKETS,
  ODM_ARRAY_HEAD_VALUES,
  ODM_ARRAY_TAIL_KEYS,
  ODM_ARRAY_TAIL_STARTS,
  ODM_ARRAY_TAIL_BUCKETS,
  ODM_ARRAY_TAIL_VALUES,
  ODM_N_SEARCH_ARRAYS, /* the rest serve only to list matches and to save */
  ODM_ARRAY_HEAD_WINDOWS = ODM_N_SEARCH_ARRAYS,
  ODM_ARRAY_TAIL_WINDOWS,
  ODM_N_ARRAYS
} OdmArrayName;

typedef struct {
  gpointer *data; /* the index's own pointer */
  gsize size;     /* in bytes, by the index's counts */
} OdmArray;

/* For whatever copies, saves or frees an index. */
OdmArray odm_index_get_array (const OdmIndex *index, OdmArrayName name);

gsize odm_index_count_bytes (const OdmIndex *index);

/* A GAtomicRcBox whose arrays come from odm_try_alloc. */
OdmIndex *odm_index_new (guint window, gsize n_trips);
void odm_index_unref (OdmIndex *index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmIndex, odm_index_unref)

G_END_DECLS
