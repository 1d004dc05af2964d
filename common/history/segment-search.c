#include "history/segment-search.h"

#include "match/columns.h"

/* A multiple of 8, so that a slice begins on a byte of the bitmaps. */
#define SLICE_ROWS 128

static guint64
get_oldest (const OdmSegmentSearch *part, gsize row)
{
  return part->ends[row] - MIN (part->ends[row], part->most_trips);
}

static OdmRange
get_numbers (const OdmSegmentSearch *part, const OdmSegment *segment, gsize row)
{
  return odm_segment_clip (segment, get_oldest (part, row), part->ends[row]);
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
  const OdmSegmentSearch *part;
  const OdmTotals *totals;
  GPtrArray *segments; /* those that are not left to the GPU */
  guint flags;         /* atomic */
} CpuShare;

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
search_memtable (const CpuShare *share, const OdmSegment *segment, OdmRange rows)
{
  const OdmQueries *queries = share->part->queries;
  OdmMemtableScratch scratch = { 0 };
  guint flags = 0;
  for (gsize row = rows.begin; row < rows.end; row++) {
    odm_memtable_prefetch (segment->memtable, queries, row);
    if (!odm_bit_or_true (queries->is_asked, row))
      continue;
    Adder adder = { odm_queries_get_filter (queries, row), odm_found_nothing () };
    odm_memtable_search (segment->memtable, get_numbers (share->part, segment, row), queries, row,
                         scratch, add_match, &adder);
    OdmSummary *sums = &adder.found.summary;
    if (sums->count > 0)
      add_totals (
          share->totals,
          &(OdmTotals){ &sums->count, &sums->log_sum, &sums->squares_low, &sums->squares_high },
          row, (OdmRange){ row, row + 1 });
    flags |= adder.found.has_self_match ? ODM_FLAG_SELF_MATCH : 0;
  }
  return flags;
}

static guint
search_index (const CpuShare *share, const OdmSegment *segment, gsize base, OdmRange rows)
{
  const OdmSegmentSearch *part = share->part;
  guint32 oldest[SLICE_ROWS];
  OdmCutoff cut = { oldest, segment->bounds };
  gboolean is_cut = get_oldest (part, rows.end - 1) > segment->first;
  for (gsize row = rows.begin; row < rows.end && is_cut; row++)
    oldest[row - base] = (guint32) get_numbers (part, segment, row).begin;

  guint64 sums[4][SLICE_ROWS];
  OdmTotals more = { sums[0], sums[1], sums[2], sums[3] };
  OdmQueries queries = slice_queries (part->queries, base, rows.end);
  guint flags = odm_index_search (segment->index, segment->cache, is_cut ? &cut : NULL, &queries,
                                  (OdmRange){ rows.begin - base, rows.end - base }, &more);
  add_totals (share->totals, &more, base, rows);
  return flags;
}

static gsize
count_slices (OdmRange rows)
{
  return (rows.end - 1) / SLICE_ROWS - rows.begin / SLICE_ROWS + 1;
}

static OdmRange
get_slice (const OdmSegmentSearch *part, gsize slice)
{
  gsize base = (part->rows.begin / SLICE_ROWS + slice) * SLICE_ROWS;
  return (OdmRange){ MAX (base, part->rows.begin), MIN (base + SLICE_ROWS, part->rows.end) };
}

static void
search_slice (CpuShare *share, OdmRange rows)
{
  gsize base = rows.begin / SLICE_ROWS * SLICE_ROWS;
  guint flags = 0;
  for (gsize row = rows.begin; row < rows.end; row++)
    odm_totals_set (share->totals, row, &(OdmSummary){ 0 });
  for (guint i = 0; i < share->segments->len; i++) {
    const OdmSegment *segment = share->segments->pdata[i];
    flags |= segment->index ? search_index (share, segment, base, rows)
                            : search_memtable (share, segment, rows);
  }
  g_atomic_int_or (&share->flags, flags);
}

/* ---- On the GPU, meanwhile ---- */

typedef struct {
  OdmSearch search;
  GBytes *block;
  GError *error;
} Flight;

static gsize
get_flight_base (const OdmSegmentSearch *part)
{
  return part->rows.begin / 8 * 8;
}

static void
start_flight (const OdmSegmentSearch *part, Flight *flight)
{
  OdmSearch *search = &flight->search;
  OdmEngine *gpu = search->engine;
  search->queries = slice_queries (part->queries, get_flight_base (part), part->rows.end);
  flight->block = odm_totals_block_new ((OdmLender){ gpu->backend->lend, gpu }, &search->queries,
                                        "", &search->totals);
  gpu->backend->start (gpu, search, &flight->error);
}

static void
finish_flight (Flight *flight)
{
  OdmEngine *gpu = flight->search.engine;
  if (!flight->error)
    gpu->backend->finish (gpu, &flight->search, &flight->error);
}

/* Keeps the first failure. */
static void
add_flight (const OdmSegmentSearch *part, Flight *flight, OdmSearch *whole, GError **failure)
{
  if (!flight->error) {
    add_totals (&whole->totals, &flight->search.totals, get_flight_base (part), part->rows);
    whole->flags |= flight->search.flags;
  }
  if (!*failure)
    *failure = g_steal_pointer (&flight->error);
  g_clear_error (&flight->error);
  g_bytes_unref (flight->block);
}

/* ---- On both, in two rounds: the segment that is being settled has to wait for the second ---- */

typedef struct {
  CpuShare cpu;
  Flight *flights;
  gsize n_flights;
  OdmSegment *settling; /* may be NULL */
  gsize n_commit_tasks;
} Shares;

/* The longest tasks come first. */
static void
run_first_round (gsize task, gpointer data)
{
  Shares *shares = data;
  const OdmSegmentSearch *part = shares->cpu.part;
  if (task < shares->n_commit_tasks)
    odm_memtable_run_commit_task (task, shares->settling->memtable);
  else if ((task -= shares->n_commit_tasks) < shares->n_flights)
    start_flight (part, &shares->flights[task]);
  else
    search_slice (&shares->cpu, get_slice (part, task - shares->n_flights));
}

static void
run_second_round (gsize task, gpointer data)
{
  Shares *shares = data;
  CpuShare *cpu = &shares->cpu;
  if (task < shares->n_flights) {
    finish_flight (&shares->flights[task]);
    return;
  }
  OdmRange rows = get_slice (cpu->part, task - shares->n_flights);
  g_atomic_int_or (&cpu->flags, search_memtable (cpu, shares->settling, rows));
}

/* A few rows are not worth waking a thread for, so their trips are settled at once. */
static void
share_out (const OdmSegmentSearch *part, OdmCrew *crew, Shares *shares)
{
  OdmRange rows = part->rows;
  if (part->unsettled && count_slices (rows) > 1) {
    shares->settling = part->unsettled;
    shares->n_commit_tasks =
        odm_memtable_begin_commit (shares->settling->memtable, odm_crew_count_threads (crew));
  } else if (part->unsettled) {
    odm_memtable_commit (part->unsettled->memtable, crew);
  }
  gboolean is_worth_gpu = odm_range_length (rows) >= part->fewest_rows_on_gpu;
  for (guint i = 0; i < part->segments->len; i++) {
    OdmSegment *segment = part->segments->pdata[i];
    OdmEngine *gpu = is_worth_gpu ? segment->gpu : NULL;
    if (gpu && segment->first >= get_oldest (part, rows.end - 1))
      shares->flights[shares->n_flights++].search.engine = gpu;
    else if (segment != shares->settling && segment->end > get_oldest (part, rows.begin))
      g_ptr_array_add (shares->cpu.segments, segment);
  }
}

gboolean
odm_segment_search_run (const OdmSegmentSearch *part, OdmCrew *crew, OdmSearch *search,
                        GError **error)
{
  g_autofree Flight *flights = g_new0 (Flight, part->segments->len);
  g_autoptr (GPtrArray) on_cpu = g_ptr_array_sized_new (part->segments->len);
  Shares shares = { .cpu = { part, &search->totals, on_cpu, 0 }, .flights = flights };
  share_out (part, crew, &shares);
  gsize n_slices = count_slices (part->rows);
  gint64 start = g_get_monotonic_time ();
  odm_crew_run (crew, shares.n_commit_tasks + shares.n_flights + n_slices, run_first_round,
                &shares);
  search->busy_microseconds = g_get_monotonic_time () - start;
  if (shares.settling)
    odm_memtable_end_commit (shares.settling->memtable);
  odm_crew_run (crew, shares.n_flights + (shares.settling ? n_slices : 0), run_second_round,
                &shares);
  search->flags |= shares.cpu.flags;

  GError *failure = NULL;
  for (gsize i = 0; i < shares.n_flights; i++)
    add_flight (part, &flights[i], search, &failure);
  if (failure)
    g_propagate_error (error, failure);
  return !failure;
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
list_row (const OdmSegmentSearch *part, gsize row, OdmMemtableScratch scratch, OdmListing *listing)
{
  const OdmQueries *queries = part->queries;
  for (guint i = part->segments->len; i-- > 0;) {
    const OdmSegment *segment = part->segments->pdata[i];
    OdmRange numbers = get_numbers (part, segment, row);
    Lister lister = { segment->memtable, odm_queries_get_filter (queries, row), listing };
    if (segment->memtable)
      odm_memtable_search (segment->memtable, numbers, queries, row, scratch, list_match, &lister);
    else
      odm_listing_search (listing, segment->index, &segment->labels, (guint32) numbers.begin);
  }
}

void
odm_segment_search_list (const OdmSegmentSearch *part, const guint64 *counts, OdmListing *listing)
{
  OdmMemtableScratch scratch = { 0 };
  for (gsize row = part->rows.begin; row < part->rows.end; row++) {
    if (counts[row] > 0)
      list_row (part, row, scratch, listing);
    odm_listing_end_row (listing);
  }
}
