#include "history/segment-search.h"

#include <stdatomic.h>

#include "index/totals.h"

/* Multiples of 8, so that a slice begins on a byte of the bitmaps. A long slice prefetches better,
 * but leaves threads idle unless there are many. */
#define SHORT_SLICE 128
#define LONG_SLICE 256
#define MANY_ROWS 8192

/* Waking a thread costs more than answering this many. */
#define FEW_ROWS 32

/* One segment's part in a search. */
typedef struct {
  OdmSegment *segment;

  /* On the GPU. */
  OdmSearch search;
  GBytes *block; /* for its totals, or NULL if those are the whole search's */
  GError *error;
} Share;

struct OdmSegmentSearch {
  OdmSnapshot snapshot;
  OdmSearch *whole;
  OdmPool *pool;
  gsize slice_rows, n_slices;
  OdmSegment *committing; /* may be NULL */
  gsize n_commit_tasks;
  OdmTaskGroup *background;
  atomic_uint flags;
  _Atomic gint64 busy_microseconds; /* summed over threads */

  /* The GPU's shares fill the array from its start, and the CPU's from its end, the oldest last. */
  gsize n_on_gpu, n_on_cpu;
  Share shares[];
};

static guint64
get_end (const OdmSnapshot *snapshot, gsize row)
{
  return snapshot->ends ? snapshot->ends[row] : snapshot->end;
}

static guint64
get_oldest (const OdmSnapshot *snapshot, gsize row)
{
  return get_end (snapshot, row) - MIN (get_end (snapshot, row), snapshot->most_trips);
}

static OdmRange
get_numbers (const OdmSnapshot *snapshot, const OdmSegment *segment, gsize row)
{
  return odm_segment_clip (segment, get_oldest (snapshot, row), get_end (snapshot, row));
}

/* The queries begin .. end - 1 as a batch of their own. `begin` is a multiple of 8. */
static OdmQueries
slice_queries (const OdmQueries *all, gsize begin, gsize end)
{
  return (OdmQueries){ .n_queries = end - begin,
                       .rule = all->rule,
                       .start_keys = all->start_keys + begin,
                       .end_keys = all->end_keys + begin,
                       .ids = all->ids ? all->ids + begin : NULL,
                       .departs = all->departs ? all->departs + begin : NULL,
                       .is_asked = all->is_asked ? all->is_asked + begin / 8 : NULL,
                       .has_id = all->has_id ? all->has_id + begin / 8 : NULL,
                       .n_self_checks = MAX (all->n_self_checks, begin) - begin };
}

static OdmTotals
totals_from (const OdmTotals *totals, gsize row)
{
  return (OdmTotals){ totals->counts + row, totals->log_sums + row, totals->squares_low + row,
                      totals->squares_high + row };
}

/* `more` starts at row `base`. */
static void
add_totals (const OdmTotals *totals, const OdmTotals *more, gsize base, OdmRange rows)
{
  OdmTotals to = totals_from (totals, rows.begin), from = totals_from (more, rows.begin - base);
  odm_totals_add (&to, &from, odm_range_length (rows));
}

/* ---- On the CPU ---- */

typedef struct {
  OdmFilter filter;
  OdmFound found;
} Adder;

static gboolean
add_match (G_GNUC_UNUSED gsize number, const OdmTrip *trip, gpointer data)
{
  Adder *adder = data;
  odm_found_add_trip (&adder->found, &adder->filter, trip);
  return TRUE;
}

static guint
search_memtable (const OdmSegmentSearch *part, const OdmSegment *segment, OdmRange rows)
{
  const OdmQueries *queries = &part->whole->queries;
  OdmMemtableScratch scratch = { 0 };
  guint flags = 0;
  for (gsize row = rows.begin; row < rows.end; row++) {
    odm_memtable_prefetch (segment->memtable, queries, row);
    if (!odm_bit_or_true (queries->is_asked, row))
      continue;
    Adder adder = { odm_queries_get_filter (queries, row), odm_found_nothing () };
    odm_memtable_search (segment->memtable, get_numbers (&part->snapshot, segment, row), queries,
                         row, scratch, add_match, &adder);
    OdmSums *sums = &adder.found.summary.sums;
    if (sums->count > 0)
      add_totals (
          &part->whole->totals,
          &(OdmTotals){ &sums->count, &sums->log_sum, &sums->squares_low, &sums->squares_high },
          row, (OdmRange){ row, row + 1 });
    flags |= adder.found.has_self_match ? ODM_FLAG_SELF_MATCH : 0;
  }
  return flags;
}

static guint
search_index (const OdmSegmentSearch *part, const OdmSegment *segment, OdmRange rows,
              gboolean is_first)
{
  gsize base = rows.begin / 8 * 8;
  guint32 oldest[LONG_SLICE];
  OdmCutoff cutoff = { oldest, segment->bounds };
  gboolean is_cut = get_oldest (&part->snapshot, rows.end - 1) > segment->first;
  for (gsize row = rows.begin; row < rows.end && is_cut; row++)
    oldest[row - base] = (guint32) get_numbers (&part->snapshot, segment, row).begin;

  guint64 sums[4][LONG_SLICE];
  OdmTotals totals = is_first ? totals_from (&part->whole->totals, base)
                              : (OdmTotals){ sums[0], sums[1], sums[2], sums[3] };
  OdmQueries queries = slice_queries (&part->whole->queries, base, rows.end);
  guint flags =
      odm_index_search (segment->index, segment->tables, is_cut ? &cutoff : NULL, &queries,
                        (OdmRange){ rows.begin - base, rows.end - base }, &totals);
  if (!is_first)
    add_totals (&part->whole->totals, &totals, base, rows);
  return flags;
}

static OdmRange
get_slice (const OdmSegmentSearch *part, gsize slice)
{
  OdmRange rows = part->snapshot.rows;
  gsize base = (rows.begin / part->slice_rows + slice) * part->slice_rows;
  return (OdmRange){ MAX (base, rows.begin), MIN (base + part->slice_rows, rows.end) };
}

static gboolean
search_slice (gsize slice, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmSegmentSearch *part = data;
  gint64 start = g_get_monotonic_time ();
  OdmRange rows = get_slice (part, slice);
  const Share *end = part->shares + part->snapshot.segments->len;
  if (part->n_on_cpu == 0 || end[-1].segment->memtable)
    for (gsize row = rows.begin; row < rows.end; row++)
      odm_totals_set (&part->whole->totals, row, &(OdmSums){ 0 });
  guint flags = 0;
  for (gsize i = 0; i < part->n_on_cpu; i++) {
    const OdmSegment *segment = (end - 1 - i)->segment;
    flags |= segment->memtable ? search_memtable (part, segment, rows)
                               : search_index (part, segment, rows, i == 0);
  }
  part->flags |= flags;
  part->busy_microseconds += g_get_monotonic_time () - start;
  return TRUE;
}

/* ---- On the GPU, meanwhile ---- */

static void
start_on_gpu (OdmSegmentSearch *part, Share *share)
{
  OdmGpuIndex *index = share->segment->gpu;
  OdmContext *context = index->context;
  OdmSearch *search = &share->search;
  OdmRange rows = part->snapshot.rows;
  search->queries = slice_queries (&part->whole->queries, rows.begin / 8 * 8, rows.end);
  search->timeline = share == part->shares ? part->whole->timeline : NULL;
  if (share == part->shares && part->n_slices == 0)
    search->totals = totals_from (&part->whole->totals, rows.begin);
  else
    share->block = odm_totals_block_new ((OdmLender){ context->backend->lend, context },
                                         &search->queries, "", TRUE, &search->totals);
  context->backend->start (index, search, &share->error);
}

static void
finish_on_gpu (Share *share)
{
  OdmGpuIndex *index = share->segment->gpu;
  if (!share->error)
    index->context->backend->finish (index, &share->search, &share->error);
}

/* Keeps the first failure. */
static void
add_from_gpu (OdmSegmentSearch *part, Share *share, GError **failure)
{
  OdmRange rows = part->snapshot.rows;
  if (!*failure)
    *failure = g_steal_pointer (&share->error);
  if (!*failure && share->block)
    add_totals (&part->whole->totals, &share->search.totals, rows.begin / 8 * 8, rows);
  part->flags |= share->search.flags;
  g_clear_error (&share->error);
  g_clear_pointer (&share->block, g_bytes_unref);
}

/* ---- Listing ---- */

typedef struct {
  const OdmMemtable *memtable;
  OdmFilter filter;
  OdmListing *listing;
} Lister;

static gboolean
list_match (gsize number, const OdmTrip *trip, gpointer data)
{
  Lister *lister = data;
  OdmPastTrip past = odm_memtable_get (lister->memtable, number);
  return !odm_filter_keeps (&lister->filter, trip)
         || odm_listing_add_older (lister->listing, &past);
}

static void
list_row (const OdmSnapshot *snapshot, gsize row, OdmMemtableScratch scratch, OdmListing *listing)
{
  const OdmQueries *queries = listing->queries;
  for (guint i = snapshot->segments->len; i-- > 0;) {
    const OdmSegment *segment = snapshot->segments->pdata[i];
    OdmRange numbers = get_numbers (snapshot, segment, row);
    Lister lister = { segment->memtable, odm_queries_get_filter (queries, row), listing };
    if (segment->memtable)
      odm_memtable_search (segment->memtable, numbers, queries, row, scratch, list_match, &lister);
    else
      odm_listing_search (listing, segment->index, segment->tables, &segment->labels,
                          (guint32) numbers.begin);
  }
}

/* Searches again only for the rows whose count is not 0. */
static void
list_rows (const OdmSnapshot *snapshot, const guint64 *counts, OdmListing *listing)
{
  OdmMemtableScratch scratch = { 0 };
  for (gsize row = snapshot->rows.begin; row < snapshot->rows.end; row++) {
    if (counts[row] > 0)
      list_row (snapshot, row, scratch, listing);
    odm_listing_end_row (listing);
  }
}

/* ---- On both, in two rounds: the memtable that is being committed has to wait for the second ----
 */

static void
share_out (OdmSegmentSearch *part)
{
  const OdmSnapshot *snapshot = &part->snapshot;
  OdmRange rows = snapshot->rows;
  part->slice_rows = odm_range_length (rows) >= MANY_ROWS ? LONG_SLICE : SHORT_SLICE;
  part->n_slices = (rows.end - 1) / part->slice_rows - rows.begin / part->slice_rows + 1;
  /* A few rows are not worth waking a thread for, so their trips are committed at once. */
  if (snapshot->uncommitted && part->n_slices > 1) {
    part->committing = snapshot->uncommitted;
    part->n_commit_tasks =
        odm_memtable_begin_commit (part->committing->memtable, odm_pool_get_threads (part->pool));
  } else if (snapshot->uncommitted) {
    odm_memtable_commit (snapshot->uncommitted->memtable, part->pool);
  }
  gboolean is_worth_gpu = odm_range_length (rows) >= snapshot->fewest_rows_on_gpu;
  for (guint i = 0, n_segments = snapshot->segments->len; i < n_segments; i++) {
    OdmSegment *segment = snapshot->segments->pdata[i];
    if (is_worth_gpu && segment->gpu && segment->first >= get_oldest (snapshot, rows.end - 1))
      part->shares[part->n_on_gpu++].segment = segment;
    else if (segment != part->committing && segment->end > get_oldest (snapshot, rows.begin))
      part->shares[n_segments - ++part->n_on_cpu].segment = segment;
  }
  if (part->n_on_gpu > 0 && part->n_on_cpu == 0 && !part->committing && rows.begin % 8 == 0)
    part->n_slices = 0;
}

/* The longest tasks come first. */
static gboolean
run_first_round (gsize task, gpointer data, GError **error)
{
  OdmSegmentSearch *part = data;
  if (task < part->n_commit_tasks)
    return odm_memtable_run_commit_task (task, part->committing->memtable, error);
  if ((task -= part->n_commit_tasks) >= part->n_on_gpu)
    return search_slice (task - part->n_on_gpu, part, error);
  start_on_gpu (part, &part->shares[task]);
  return TRUE;
}

static gboolean
run_second_round (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmSegmentSearch *part = data;
  if (task < part->n_on_gpu)
    finish_on_gpu (&part->shares[task]);
  else
    part->flags |=
        search_memtable (part, part->committing, get_slice (part, task - part->n_on_gpu));
  return TRUE;
}

OdmSegmentSearch *
odm_segment_search_start (const OdmSnapshot *snapshot, OdmPool *pool, OdmSearch *search)
{
  OdmSegmentSearch *part = g_malloc0 (sizeof *part + snapshot->segments->len * sizeof (Share));
  part->snapshot = *snapshot;
  part->whole = search;
  part->pool = pool;
  if (odm_range_length (snapshot->rows) > 0)
    share_out (part);
  /* Staging a large batch takes longer than the GPU needs for it, so batches are staged side by
   * side. If no thread can start, this one does the work. */
  gsize n_tasks = part->n_commit_tasks + part->n_on_gpu + part->n_slices;
  if (!snapshot->ends
      && odm_range_length (snapshot->rows) > (part->n_slices > 0 ? FEW_ROWS : MANY_ROWS))
    part->background = odm_pool_start (pool, n_tasks, run_first_round, part, NULL, NULL);
  if (!part->background)
    odm_pool_run (pool, n_tasks, run_first_round, part, NULL, NULL);
  return part;
}

gboolean
odm_segment_search_finish (OdmSegmentSearch *unfinished, OdmListing *listing, GPtrArray **segments,
                           gint64 *busy_microseconds, GError **error)
{
  g_autofree OdmSegmentSearch *part = unfinished;
  odm_task_group_finish (part->background, NULL);
  if (part->committing)
    odm_memtable_end_commit (part->committing->memtable);
  odm_pool_run (part->pool, part->n_on_gpu + (part->committing ? part->n_slices : 0),
                run_second_round, part, NULL, NULL);
  GError *failure = NULL;
  for (gsize i = 0; i < part->n_on_gpu; i++)
    add_from_gpu (part, &part->shares[i], &failure);
  part->whole->flags |= part->flags;

  /* Batches that learn cannot overlap, so each can use only a thread a slice. */
  gsize threads = odm_pool_get_threads (part->pool);
  threads = part->snapshot.ends ? CLAMP (part->n_slices, 1, threads) : threads;
  *busy_microseconds = part->busy_microseconds / (gint64) threads;
  *segments = part->snapshot.segments;
  if (failure)
    g_propagate_error (error, failure);
  else if (listing)
    list_rows (&part->snapshot, part->whole->totals.counts, listing);
  return !failure;
}
