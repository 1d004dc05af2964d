#include "index/tables/lookups.h"

#include "support/memory.h"

/* What so many queries fetch still fits the first cache. */
#define GROUP 16

void
odm_lookups_init (OdmLookups *lookups, OdmPairTables *tables, const OdmQueries *queries)
{
  lookups->tables = tables;
  lookups->sorted = odm_pair_tables_get_sorted (tables, odm_rule_get_order (&queries->rule));
  lookups->queries = queries;
  lookups->count = 0;
}

gboolean
odm_lookups_add (OdmLookups *lookups, gsize row, gsize start_key, gsize end_key)
{
  const OdmPairTable *table = odm_pair_tables_find (
      lookups->tables, odm_rule_get_order (&lookups->queries->rule), start_key);
  if (!table)
    return FALSE;
  odm_prefetch_bytes (table, sizeof *table);
  lookups->waiting[lookups->count++] = (OdmLookup){ table, row, (guint32) end_key };
  return TRUE;
}

typedef struct {
  const guint32 *values;
  OdmRange range;
  guint32 wanted;
} Bisection;

/* odm_bisect for all at once, a step of each in turn. Leaves the place in range.begin. */
static void
bisect_each (Bisection *bisections, gsize count)
{
  guint8 open[2 * GROUP];
  gsize n_open = 0;
  for (gsize i = 0; i < count; i++) {
    open[n_open] = (guint8) i;
    n_open += odm_range_length (bisections[i].range) > 0 ? 1 : 0;
  }
  while (n_open > 0) {
    gsize n_still_open = 0;
    for (gsize i = 0; i < n_open; i++) {
      Bisection *one = &bisections[open[i]];
      OdmRange range = one->range;
      gsize middle = (range.begin + range.end) / 2;
      gsize is_below = -(gsize) (one->values[middle] < one->wanted);
      range.begin += (middle + 1 - range.begin) & is_below;
      range.end = middle + ((range.end - middle) & is_below);
      odm_prefetch (one->values + (range.begin + range.end) / 2);
      one->range = range;
      open[n_still_open] = open[i];
      n_still_open += range.begin < range.end ? 1 : 0;
    }
    n_open = n_still_open;
  }
}

/* As odm_sorted_trips_find. */
static void
find_positions (const OdmSortedTrips *sorted, gsize n_trips, const OdmFilter *filters, gsize count,
                OdmRange *positions)
{
  gboolean picks_any = FALSE;
  for (gsize i = 0; i < count; i++) {
    positions[i] = (OdmRange){ 0, 0 };
    picks_any |= odm_filter_picks_positions (&filters[i]);
  }
  for (gsize length = n_trips + 1; length > 1 && picks_any; length -= length / 2)
    for (gsize i = 0; i < count; i++)
      if (odm_filter_picks_positions (&filters[i]))
        odm_sorted_trips_narrow (sorted, &filters[i], length / 2, &positions[i]);
}

/* As odm_pair_table_find. */
static void
find_entries (const OdmLookup *group, gsize count, const OdmRange *positions, OdmPairEntries *pairs)
{
  Bisection bisections[2 * GROUP];
  for (gsize i = 0; i < count; i++)
    bisections[i] = (Bisection){ group[i].table->end_keys,
                                 { 0, group[i].table->n_end_keys },
                                 group[i].end_key };
  bisect_each (bisections, count);
  for (gsize i = 0; i < count; i++)
    pairs[i].entries =
        odm_pair_table_get_entries (group[i].table, bisections[i].range.begin, group[i].end_key);
  for (gsize i = 0; i < count; i++) {
    const guint32 *values = group[i].table->positions;
    OdmRange entries = pairs[i].entries;
    if (odm_range_length (positions[i]) == 0)
      entries.end = entries.begin;
    bisections[2 * i] = (Bisection){ values, entries, (guint32) positions[i].begin };
    bisections[2 * i + 1] = (Bisection){ values, entries, (guint32) positions[i].end };
  }
  bisect_each (bisections, 2 * count);
  for (gsize i = 0; i < count; i++)
    pairs[i].picked =
        (OdmRange){ bisections[2 * i].range.begin, bisections[2 * i + 1].range.begin };
}

static void
prefetch_sums (const OdmPairTable *table, const OdmSortedTrips *sorted, OdmRange range)
{
  OdmRange whole = odm_round_to_spans (range);
  odm_prefetch (&table->prefix_sums[whole.begin / ODM_PREFIX_SPAN]);
  odm_prefetch (&table->prefix_sums[whole.end / ODM_PREFIX_SPAN]);
  for (gsize at = range.begin; at < whole.begin; at++)
    odm_prefetch (&sorted->log_etas[table->positions[at]]);
  for (gsize at = whole.end; at < range.end; at++)
    odm_prefetch (&sorted->log_etas[table->positions[at]]);
}

guint
odm_lookups_answer (const OdmLookups *lookups, const OdmIndex *index, const OdmTotals *totals)
{
  guint flags = lookups->count > 0 ? ODM_FLAG_KNOWN_KEY : 0;
  const OdmSortedTrips *sorted = lookups->sorted;
  for (gsize first = 0; first < lookups->count; first += GROUP) {
    const OdmLookup *group = lookups->waiting + first;
    gsize count = MIN (GROUP, lookups->count - first);
    OdmFilter filters[GROUP];
    OdmRange positions[GROUP];
    OdmPairEntries pairs[GROUP];
    for (gsize i = 0; i < count; i++)
      filters[i] = odm_queries_get_filter (lookups->queries, group[i].row);
    find_positions (sorted, index->n_trips, filters, count, positions);
    find_entries (group, count, positions, pairs);
    for (gsize i = 0; i < count; i++)
      prefetch_sums (group[i].table, sorted, odm_pair_entries_to_add (pairs[i], &filters[i].rule));
    for (gsize i = 0; i < count; i++) {
      OdmFound found = odm_pair_table_answer (group[i].table, sorted, index, pairs[i], &filters[i]);
      odm_totals_set (totals, group[i].row, &found.summary.sums);
      flags |= found.has_self_match ? ODM_FLAG_SELF_MATCH : 0;
    }
  }
  return flags;
}
