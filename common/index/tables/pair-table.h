/* Pair tables, with which a query costs the same however popular its ends are. The CPU and the GPU
 * both compile this.
 *
 * The trips are sorted by what the filter looks at: finish times under neighbours=past, or else
 * ids. A trip's place in that order is its position, so a filter picks one range of positions. The
 * table of a start key lists, for each end key, the positions of the trips that have both. A query
 * bisects that list, and subtracts two prefix sums. */
#pragma once

#include "index/query.h"

/* There are prefix sums before each so many entries of a table. */
#define ODM_PREFIX_SPAN 16

/* A search of the index is slower than a table only beyond so many probes and matches. */
#define ODM_CHEAP_STEPS 64

typedef enum {
  ODM_ORDER_BY_ID,
  ODM_ORDER_BY_FINISH,
  ODM_N_ORDERS
} OdmOrder;

typedef union {
  gint64 id;
  double finish;
} OdmSortValue;

/* By position. */
typedef struct {
  OdmSortValue *values;
  gint64 *log_etas;
  guint32 *ranks;
} OdmSortedTrips;

typedef struct {
  const guint32 *end_keys;  /* their numbers in the tail lists, ascending */
  const guint32 *starts;    /* n_end_keys + 1 places in `positions` */
  const guint32 *positions; /* ascending for each end key */
  const OdmSums *prefix_sums;
  gsize n_end_keys;
} OdmPairTable;

ODM_SHARED OdmOrder
odm_rule_get_order (const OdmRule *rule)
{
  return rule->neighbours == ODM_NEIGHBOURS_PAST ? ODM_ORDER_BY_FINISH : ODM_ORDER_BY_ID;
}

ODM_SHARED OdmSortValue
odm_trip_get_sort_value (const OdmTrip *trip, OdmOrder order)
{
  OdmSortValue value = { trip->id };
  if (order == ODM_ORDER_BY_FINISH)
    value.finish = trip->finish;
  return value;
}

/* Orders as the value does, with NaN last. */
ODM_SHARED guint64
odm_trip_get_sort_key (const OdmTrip *trip, OdmOrder order)
{
  return order == ODM_ORDER_BY_ID ? (guint64) trip->id ^ (guint64) 1 << 63
                                  : odm_time_get_sort_key (trip->finish);
}

ODM_SHARED void
odm_sorted_trips_set (const OdmSortedTrips *sorted, gsize position, const OdmIndex *index,
                      guint32 rank, OdmOrder order)
{
  sorted->values[position] = odm_trip_get_sort_value (&index->trips[rank], order);
  sorted->log_etas[position] = index->trips[rank].log_eta;
  sorted->ranks[position] = rank;
}

ODM_SHARED gboolean
odm_is_before_end (const OdmFilter *filter, OdmSortValue value)
{
  return odm_rule_get_order (&filter->rule) == ODM_ORDER_BY_FINISH
             ? odm_filter_is_old_enough (filter, value.finish)
             : value.id <= filter->id;
}

ODM_SHARED gboolean
odm_is_before_begin (const OdmFilter *filter, OdmSortValue value)
{
  return odm_rule_get_order (&filter->rule) == ODM_ORDER_BY_FINISH
             ? odm_filter_is_too_old (filter, value.finish) & odm_is_before_end (filter, value)
             : value.id < filter->id;
}

ODM_SHARED gboolean
odm_filter_picks_positions (const OdmFilter *filter)
{
  return odm_rule_get_order (&filter->rule) == ODM_ORDER_BY_FINISH || filter->has_id;
}

/* A step of two bisections, each of which has `half` or more positions left. */
ODM_SHARED void
odm_sorted_trips_narrow (const OdmSortedTrips *sorted, const OdmFilter *filter, gsize half,
                         OdmRange *range)
{
  const OdmSortValue *values = sorted->values;
  range->begin += half & -(gsize) odm_is_before_begin (filter, values[range->begin + half - 1]);
  range->end += half & -(gsize) odm_is_before_end (filter, values[range->end + half - 1]);
}

/* The positions of the trips of the right age, or of those that may have the query's id. */
ODM_SHARED OdmRange
odm_sorted_trips_find (const OdmSortedTrips *sorted, gsize n_trips, const OdmFilter *filter)
{
  OdmRange range = { 0, 0 };
  for (gsize length = n_trips + 1; length > 1 && odm_filter_picks_positions (filter);
       length -= length / 2)
    odm_sorted_trips_narrow (sorted, filter, length / 2, &range);
  return range;
}

/* The entries of an end key, given where a bisection of the table's end keys has stopped. */
ODM_SHARED OdmRange
odm_pair_table_get_entries (const OdmPairTable *table, gsize place, gsize end_key)
{
  OdmRange entries = { 0, 0 };
  if (place < table->n_end_keys && table->end_keys[place] == end_key) {
    entries.begin = table->starts[place];
    entries.end = table->starts[place + 1];
  }
  return entries;
}

ODM_SHARED const OdmTrip *
odm_pair_table_get_trip (const OdmPairTable *table, const OdmSortedTrips *sorted,
                         const OdmIndex *index, gsize entry)
{
  return &index->trips[sorted->ranks[table->positions[entry]]];
}

/* A query's trips in a table. */
typedef struct {
  OdmRange entries; /* all that have its two ends */
  OdmRange picked;  /* those among them that odm_sorted_trips_find gives */
} OdmPairEntries;

ODM_SHARED OdmPairEntries
odm_pair_table_find (const OdmPairTable *table, gsize end_key, OdmRange positions)
{
  OdmRange all = { 0, table->n_end_keys };
  OdmRange entries = odm_pair_table_get_entries (
      table, odm_bisect (table->end_keys, all, (guint32) end_key), end_key);
  OdmPairEntries pair = { entries,
                          { odm_bisect (table->positions, entries, (guint32) positions.begin),
                            odm_bisect (table->positions, entries, (guint32) positions.end) } };
  return pair;
}

/* The entries to add up. Any that the filter refuses are subtracted afterwards. */
ODM_SHARED OdmRange
odm_pair_entries_to_add (OdmPairEntries pair, const OdmRule *rule)
{
  return odm_rule_get_order (rule) == ODM_ORDER_BY_FINISH ? pair.picked : pair.entries;
}

ODM_SHARED OdmSums
odm_sorted_trips_add_up (const OdmSortedTrips *sorted, const guint32 *positions, gsize begin,
                         gsize end)
{
  OdmSums sums = { 0, 0, 0, 0 };
  for (gsize at = begin; at < end; at++)
    odm_sums_add (&sums, odm_sums_of (sorted->log_etas[positions[at]]));
  return sums;
}

/* The part of a range that prefix sums cover, which may be empty. */
ODM_SHARED OdmRange
odm_round_to_spans (OdmRange range)
{
  OdmRange whole = { (range.begin + ODM_PREFIX_SPAN - 1) / ODM_PREFIX_SPAN * ODM_PREFIX_SPAN,
                     range.end / ODM_PREFIX_SPAN * ODM_PREFIX_SPAN };
  if (whole.begin > whole.end)
    whole.begin = whole.end = range.end;
  return whole;
}

ODM_SHARED OdmSums
odm_pair_table_add_up (const OdmPairTable *table, const OdmSortedTrips *sorted, OdmRange range)
{
  OdmRange whole = odm_round_to_spans (range);
  OdmSums sums = table->prefix_sums[whole.end / ODM_PREFIX_SPAN];
  odm_sums_subtract (&sums, table->prefix_sums[whole.begin / ODM_PREFIX_SPAN]);
  odm_sums_add (&sums,
                odm_sorted_trips_add_up (sorted, table->positions, range.begin, whole.begin));
  odm_sums_add (&sums, odm_sorted_trips_add_up (sorted, table->positions, whole.end, range.end));
  return sums;
}

/* Sets the sums, but not their bounds. */
ODM_SHARED OdmFound
odm_pair_table_answer (const OdmPairTable *table, const OdmSortedTrips *sorted,
                       const OdmIndex *index, OdmPairEntries pair, const OdmFilter *filter)
{
  OdmFound found = odm_found_nothing ();
  found.summary.sums =
      odm_pair_table_add_up (table, sorted, odm_pair_entries_to_add (pair, &filter->rule));
  if (odm_rule_get_order (&filter->rule) == ODM_ORDER_BY_FINISH)
    return found;
  for (gsize at = pair.picked.begin; at < pair.picked.end; at++) {
    const OdmTrip *trip = odm_pair_table_get_trip (table, sorted, index, at);
    if (odm_filter_keeps (filter, trip))
      found.has_self_match |= odm_filter_is_trip (filter, trip);
    else
      odm_sums_subtract (&found.summary.sums, odm_sums_of (trip->log_eta));
  }
  return found;
}
