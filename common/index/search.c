#include "index/search.h"

#include "index/tables/lookups.h"
#include "support/memory.h"

/* A search waits on memory, not on arithmetic, so these many go side by side. */
#define N_PROBES 32
#define STAGE_ROWS ((gsize) 4)

#define KEYS_COMPARED 4

/* odm_bisect for many ranks at once. Their loads do not depend on each other, so they overlap. */
static void
bisect_together (const guint32 *values, OdmRange range, const guint32 *ranks, gsize count,
                 gsize *places)
{
  for (gsize i = 0; i < count; i++)
    places[i] = range.begin;
  gsize length = odm_range_length (range);
  for (; length > 1; length -= length / 2)
    for (gsize i = 0; i < count; i++)
      places[i] += (length / 2) & -(gsize) (values[places[i] + length / 2 - 1] < ranks[i]);
  for (gsize i = 0; i < count && length == 1; i++)
    places[i] += values[places[i]] < ranks[i] ? 1 : 0;
}

/* Finds ascending ranks, and drops from `rest` what lies before them all. */
static void
probe (const guint32 *values, OdmRange *rest, const guint32 *ranks, gsize count, gboolean is_last,
       gsize *places)
{
  OdmRange near = { rest->begin,
                    is_last ? rest->end : odm_gallop (values, *rest, ranks[count - 1]) };
  bisect_together (values, near, ranks, count, places);
  rest->begin = near.end;
}

static gboolean
probe_by_head (const OdmIndex *index, OdmPair pair, OdmRangeFunc visit, gpointer data)
{
  for (gsize first = pair.heads.begin; first < pair.heads.end; first += N_PROBES) {
    gsize count = MIN (N_PROBES, pair.heads.end - first), places[N_PROBES];
    guint32 ranks_above[N_PROBES] = { 0 };
    for (gsize i = 0; i < count; i++)
      ranks_above[i] = index->heads.values[first + i] + 1;
    probe (index->tails.values, &pair.runs, ranks_above, count, first + count == pair.heads.end,
           places);
    for (gsize i = 0; i < count; i++)
      if (odm_is_inside_run (places[i]) && !visit ((OdmRange){ first + i, first + i + 1 }, data))
        return FALSE;
  }
  return TRUE;
}

static gboolean
probe_by_run (const OdmIndex *index, OdmPair pair, OdmRangeFunc visit, gpointer data)
{
  const guint32 *heads = index->heads.values, *runs = index->tails.values;
  for (gsize first = pair.runs.begin; first < pair.runs.end; first += (gsize) 2 * N_PROBES) {
    gsize count = MIN (N_PROBES, (pair.runs.end - first) / 2), places[N_PROBES];
    guint32 run_starts[N_PROBES] = { 0 };
    for (gsize i = 0; i < count; i++)
      run_starts[i] = runs[first + 2 * i];
    probe (heads, &pair.heads, run_starts, count, first + 2 * count == pair.runs.end, places);
    for (gsize i = 0; i < count; i++) {
      OdmRange inside = { places[i], pair.heads.end };
      guint32 run_end = runs[first + 2 * i + 1];
      if (inside.begin == inside.end || heads[inside.begin] >= run_end)
        continue;
      inside.end = odm_gallop (heads, inside, run_end);
      if (!visit (inside, data))
        return FALSE;
    }
  }
  return TRUE;
}

gboolean
odm_index_intersect (const OdmIndex *index, OdmPair pair, OdmRangeFunc visit, gpointer data)
{
  return (odm_pair_probes_by_head (pair) ? probe_by_head : probe_by_run) (index, pair, visit, data);
}

typedef struct {
  const OdmIndex *index;
  OdmFilter filter;
  OdmFound found;
  gsize n_steps;
} Adder;

static gboolean
add_range (OdmRange heads, gpointer data)
{
  Adder *adder = data;
  adder->n_steps += odm_range_length (heads);
  odm_found_add_range (&adder->found, &adder->filter, adder->index, heads, 0, 1);
  return TRUE;
}

static OdmFound
answer (const OdmIndex *index, OdmPairTables *tables, gint64 start_key, OdmPair pair,
        OdmFilter filter)
{
  Adder adder = { index, filter, odm_found_nothing (), odm_pair_count_probes (pair) };
  odm_index_intersect (index, pair, add_range, &adder);
  odm_pair_tables_charge (tables, odm_rule_get_order (&filter.rule), start_key, adder.n_steps);
  return adder.found;
}

OdmNumberBounds *
odm_index_new_number_bounds (const OdmIndex *index)
{
  OdmNumberBounds *bounds = g_new (OdmNumberBounds, odm_index_count_summaries (index) + 1);
  for (gsize number = 0; number < odm_index_count_summaries (index); number++) {
    const guint32 *ranks = index->heads.values + number * ODM_SUMMARY_SPAN;
    OdmNumberBounds span = { G_MAXUINT32, 0 };
    for (gsize i = 0; i < ODM_SUMMARY_SPAN && index->summaries[number].sums.count > 0; i++) {
      guint32 trip = index->trips[ranks[i]].number;
      span = (OdmNumberBounds){ MIN (span.oldest, trip), MAX (span.newest, trip) };
    }
    bounds[number] = span;
  }
  return bounds;
}

typedef struct {
  const OdmIndex *index;
  const OdmNumberBounds *bounds;
  guint32 oldest;
  OdmFilter filter;
  OdmFound found;
} CutAdder;

/* Returns FALSE, and adds nothing, if the span's trips have to be seen one by one. */
static gboolean
add_cut_span (CutAdder *adder, gsize number)
{
  return adder->bounds[number].newest < adder->oldest
         || (adder->bounds[number].oldest >= adder->oldest
             && odm_found_add_summary (&adder->found, &adder->filter,
                                       &adder->index->summaries[number]));
}

static gboolean
add_cut_range (OdmRange heads, gpointer data)
{
  CutAdder *adder = data;
  for (gsize at = heads.begin; at < heads.end;) {
    if (at % ODM_SUMMARY_SPAN == 0 && at + ODM_SUMMARY_SPAN <= heads.end
        && add_cut_span (adder, at / ODM_SUMMARY_SPAN)) {
      at += ODM_SUMMARY_SPAN;
      continue;
    }
    const OdmTrip *trip = &adder->index->trips[adder->index->heads.values[at++]];
    if (trip->number >= adder->oldest)
      odm_found_add_trip (&adder->found, &adder->filter, trip);
  }
  return TRUE;
}

static OdmFound
answer_cut (const OdmIndex *index, const OdmCutoff *cut, gsize row, OdmPair pair, OdmFilter filter)
{
  CutAdder adder = { index, cut->bounds, cut->oldest[row], filter, odm_found_nothing () };
  odm_index_intersect (index, pair, add_cut_range, &adder);
  return adder.found;
}

static const guint32 *
get_bucket (const OdmLists *lists, gint64 link)
{
  return lists->buckets + (odm_scramble (link) >> (64 - lists->bucket_bits));
}

static void
prefetch_key (const OdmLists *lists, gint64 link)
{
  guint32 number = *get_bucket (lists, link);
  odm_prefetch (lists->keys + number);
  odm_prefetch (lists->starts + number);
  odm_prefetch (lists->keys + number + KEYS_COMPARED);
  odm_prefetch (lists->starts + number + KEYS_COMPARED);
}

/* As odm_lists_find, and gives the number of a key that it finds. A bucket holds a key or two, and
 * a wrong guess of which costs more than comparing four. */
static inline OdmRange
find_list (const OdmLists *lists, gint64 link, gsize *found)
{
  guint64 key = odm_scramble (link);
  gsize number = *get_bucket (lists, link);
  const guint64 *keys = lists->keys + number;
  if (G_UNLIKELY (number + KEYS_COMPARED >= lists->n_keys || keys[KEYS_COMPARED] < key))
    return odm_lists_get (lists, *found = odm_lists_find_key (lists, key));
  for (gsize i = 0; i < KEYS_COMPARED; i++)
    number += keys[i] < key ? 1 : 0;
  *found = number;
  return (OdmRange){ lists->starts[number],
                     lists->starts[number + (lists->keys[number] == key ? 1 : 0)] };
}

/* All of a short list, or else the places where a bisection begins. */
static inline void
prefetch_list (const guint32 *values, OdmRange list)
{
  for (gsize eighth = 0; eighth <= 8; eighth++)
    odm_prefetch (values + list.begin + odm_range_length (list) * eighth / 8);
}

static gboolean
may_match (OdmPair pair)
{
  return odm_range_length (pair.heads) > 0 && odm_range_length (pair.runs) > 0;
}

/* An empty pair if a table will answer the row instead. */
static OdmPair
find_pair (const OdmIndex *index, const OdmQueries *queries, gsize row, OdmLookups *lookups)
{
  if (!odm_bit_or_true (queries->is_asked, row))
    return (OdmPair){ 0 };
  gsize start_key, end_key;
  OdmPair pair = { find_list (&index->heads, queries->start_keys[row], &start_key),
                   find_list (&index->tails, queries->end_keys[row], &end_key) };
  if (lookups && may_match (pair) && odm_lookups_add (lookups, row, start_key, end_key))
    return (OdmPair){ 0 };
  prefetch_list (index->heads.values, pair.heads);
  prefetch_list (index->tails.values, pair.runs);
  return pair;
}

static gboolean
is_among (gsize row, OdmRange rows)
{
  return row - rows.begin < odm_range_length (rows);
}

/* A query passes four stages, STAGE_ROWS apart. Each asks for the memory that the next will need,
 * which then arrives while other queries are answered. */
static guint
search_slice (const OdmIndex *index, OdmPairTables *tables, const OdmCutoff *cut,
              const OdmQueries *queries, OdmRange rows, const OdmTotals *totals)
{
  guint flags = 0;
  OdmPair pairs[2 * STAGE_ROWS];
  OdmLookups lookups;
  odm_lookups_init (&lookups, tables, queries);
  for (gsize front = rows.begin; front < rows.end + 3 * STAGE_ROWS; front++) {
    gsize row = front;
    if (is_among (row, rows)) {
      odm_prefetch (get_bucket (&index->heads, queries->start_keys[row]));
      odm_prefetch (get_bucket (&index->tails, queries->end_keys[row]));
    }
    if (is_among (row -= STAGE_ROWS, rows)) {
      prefetch_key (&index->heads, queries->start_keys[row]);
      prefetch_key (&index->tails, queries->end_keys[row]);
    }
    if (is_among (row -= STAGE_ROWS, rows))
      pairs[row % (2 * STAGE_ROWS)] =
          find_pair (index, queries, row, lookups.sorted && !cut ? &lookups : NULL);
    if (is_among (row -= STAGE_ROWS, rows)) {
      OdmPair pair = pairs[row % (2 * STAGE_ROWS)];
      OdmFilter filter = odm_queries_get_filter (queries, row);
      OdmFound found = odm_found_nothing ();
      if (may_match (pair))
        found = cut ? answer_cut (index, cut, row, pair, filter)
                    : answer (index, tables, queries->start_keys[row], pair, filter);
      odm_totals_set (totals, row, &found.summary.sums);
      flags |= odm_pair_get_flags (pair) | (found.has_self_match ? ODM_FLAG_SELF_MATCH : 0);
    }
  }
  return flags | odm_lookups_answer (&lookups, index, totals);
}

guint
odm_index_search (const OdmIndex *index, OdmPairTables *tables, const OdmCutoff *cut,
                  const OdmQueries *queries, OdmRange rows, const OdmTotals *totals)
{
  guint flags = 0;
  for (gsize row = rows.begin; row < rows.end; row += ODM_MOST_LOOKUPS)
    flags |= search_slice (index, tables, cut, queries,
                           (OdmRange){ row, MIN (row + ODM_MOST_LOOKUPS, rows.end) }, totals);
  return flags;
}
