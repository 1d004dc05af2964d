/* The steps of answering one query. The CPU and the GPU both compile this. */
#pragma once

#include "index/layout.h"

/* A query is heavy if it needs more probes than this, or matches more trips than that. */
#define ODM_LIGHT_PROBES 1024
#define ODM_LIGHT_MATCHES 8192

typedef struct {
  gsize n_queries;
  OdmRule rule;
  const gint64 *start_keys, *end_keys;
  const gint64 *ids;               /* may be NULL; without has_id, a fingerprint or 0 */
  const double *departs;           /* may be NULL */
  const guint8 *is_asked, *has_id; /* a bit a query; NULL for all */
  gsize n_self_checks;             /* the first so many; see OdmFilter */
} OdmQueries;

enum {
  ODM_FLAG_SELF_MATCH = 1, /* a query matched a trip with its own id */
  ODM_FLAG_KNOWN_KEY = 2,  /* a query's origin or destination is in the index */
};

typedef struct {
  guint64 *counts, *log_sums, *squares_low, *squares_high;
} OdmTotals;

typedef struct {
  OdmRange heads, runs;
} OdmPair;

ODM_SHARED gboolean
odm_bit_or_true (const guint8 *bitmap, gsize bit)
{
  return !bitmap || (bitmap[bit / 8] >> (bit % 8) & 1);
}

ODM_SHARED OdmFilter
odm_queries_get_filter (const OdmQueries *queries, gsize row)
{
  gint64 id = queries->ids ? queries->ids[row] : 0;
  gboolean has_order_id = queries->ids && odm_bit_or_true (queries->has_id, row);
  gint64 detail = has_order_id ? 0 : id & ODM_DETAIL_BITS;
  OdmFilter filter = { queries->rule,
                       queries->departs ? queries->departs[row] : 0,
                       id - detail,
                       (guint16) detail,
                       has_order_id || id != 0,
                       row < queries->n_self_checks };
  return filter;
}

ODM_SHARED OdmPair
odm_queries_find_pair (const OdmQueries *queries, gsize row, const OdmIndex *index)
{
  OdmPair pair = { { 0, 0 }, { 0, 0 } };
  if (odm_bit_or_true (queries->is_asked, row)) {
    pair.heads = odm_lists_find (&index->heads, queries->start_keys[row]);
    pair.runs = odm_lists_find (&index->tails, queries->end_keys[row]);
  }
  return pair;
}

ODM_SHARED OdmSums
odm_totals_get (const OdmTotals *totals, gsize row)
{
  OdmSums sums = { totals->counts[row], totals->log_sums[row], totals->squares_low[row],
                   totals->squares_high[row] };
  return sums;
}

ODM_SHARED void
odm_totals_set (const OdmTotals *totals, gsize row, const OdmSums *sums)
{
  totals->counts[row] = sums->count;
  totals->log_sums[row] = sums->log_sum;
  totals->squares_low[row] = sums->squares_low;
  totals->squares_high[row] = sums->squares_high;
}

ODM_SHARED guint
odm_pair_get_flags (OdmPair pair)
{
  return odm_range_length (pair.heads) + odm_range_length (pair.runs) > 0 ? ODM_FLAG_KNOWN_KEY : 0;
}

/* The shorter side probes the longer: each head looks for its run, or each run for its heads. */
ODM_SHARED gboolean
odm_pair_probes_by_head (OdmPair pair)
{
  return odm_range_length (pair.heads) < odm_range_length (pair.runs) / 2;
}

ODM_SHARED gsize
odm_pair_count_probes (OdmPair pair)
{
  return odm_pair_probes_by_head (pair) ? odm_range_length (pair.heads)
                                        : odm_range_length (pair.runs) / 2;
}

/* The first place in the range whose value is at least `rank`, or its end. */
ODM_SHARED gsize
odm_bisect (const guint32 *values, OdmRange range, guint32 rank)
{
  for (gsize length = odm_range_length (range); length > 0;) {
    gsize half = length / 2;
    gboolean is_below = values[range.begin + half] < rank;
    range.begin += is_below ? half + 1 : 0;
    length = is_below ? length - half - 1 : half;
  }
  return range.begin;
}

/* The same, in fewer steps if that place is near the beginning. */
ODM_SHARED gsize
odm_gallop (const guint32 *values, OdmRange range, guint32 rank)
{
  gsize step = 1;
  for (; step <= odm_range_length (range) && values[range.begin + step - 1] < rank; step *= 2)
    range.begin += step;
  range.end = MIN (range.end, range.begin + step - 1);
  return odm_bisect (values, range, rank);
}

/* Tail lists have even lengths, so an odd place lies between a run's two ends. */
ODM_SHARED gboolean
odm_is_inside_run (gsize first_place_above_rank)
{
  return first_place_above_rank % 2 == 1;
}

ODM_SHARED void
odm_found_add_heads (OdmFound *found, const OdmFilter *filter, const OdmIndex *index, gsize begin,
                     gsize end, guint step)
{
  for (gsize at = begin; at < end; at += step)
    odm_found_add_trip (found, filter, &index->trips[index->heads.values[at]]);
}

/* Adds this lane's share of a range of heads that all match, by summaries where it can. */
ODM_SHARED void
odm_found_add_range (OdmFound *found, const OdmFilter *filter, const OdmIndex *index,
                     OdmRange range, guint lane, guint n_lanes)
{
  gsize first = (range.begin + ODM_SUMMARY_SPAN - 1) / ODM_SUMMARY_SPAN,
        last = range.end / ODM_SUMMARY_SPAN;
  /* A lane that has to open a summary is alone with it, which pays only if all lanes have one. */
  if (first + n_lanes / 4 >= last) {
    odm_found_add_heads (found, filter, index, range.begin + lane, range.end, n_lanes);
    return;
  }
  odm_found_add_heads (found, filter, index, range.begin + lane, first * ODM_SUMMARY_SPAN, n_lanes);
  odm_found_add_heads (found, filter, index, last * ODM_SUMMARY_SPAN + lane, range.end, n_lanes);
  for (gsize number = first + lane; number < last; number += n_lanes)
    if (!odm_found_add_summary (found, filter, &index->summaries[number]))
      odm_found_add_heads (found, filter, index, number * ODM_SUMMARY_SPAN,
                           (number + 1) * ODM_SUMMARY_SPAN, 1);
}
