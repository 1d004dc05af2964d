#include "match/live/sweep.h"

#include "match/columns.h"

/* A multiple of 8, so that a slice begins on a byte of the bitmaps. */
#define SLICE_ROWS 128

static guint64
get_oldest (const OdmSweep *sweep, gsize row)
{
  return sweep->ends[row] - MIN (sweep->ends[row], sweep->most_trips);
}

static OdmRange
get_numbers (const OdmSweep *sweep, const OdmSegment *segment, gsize row)
{
  return odm_segment_clip (segment, get_oldest (sweep, row), sweep->ends[row]);
}

/* The queries begin .. end - 1 as a batch of their own. `begin` is a multiple of 8. */
static OdmQueries
slice_queries (const OdmQueries *all, gsize begin, gsize end)
{
  return (OdmQueries){ .n_queries = end - begin,
                       .rule = all->rule,
                       .origins = all->origins + begin,
                       .destinations = all->destinations + begin,
                       .ids = all->ids ? all->ids + begin : NULL,
                       .departs = all->departs ? all->departs + begin : NULL,
                       .is_asked = all->is_asked ? all->is_asked + begin / 8 : NULL,
                       .has_id = all->has_id ? all->has_id + begin / 8 : NULL,
                       .n_seeking_themselves = MAX (all->n_seeking_themselves, begin) - begin };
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
  const OdmSweep *sweep;
  const OdmTotals *totals;
  GPtrArray *segments; /* those that are not left to the GPU */
  guint sightings;     /* atomic */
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
search_recent (const CpuShare *share, const OdmSegment *segment, OdmRange rows)
{
  const OdmQueries *queries = share->sweep->queries;
  OdmRecentMarks marks = { 0 };
  guint sightings = 0;
  for (gsize row = rows.begin; row < rows.end; row++) {
    odm_recent_prefetch (segment->recent, queries, row);
    if (!odm_bit_or_true (queries->is_asked, row))
      continue;
    Adder adder = { odm_queries_get_filter (queries, row), odm_found_nothing () };
    odm_recent_search (segment->recent, get_numbers (share->sweep, segment, row), queries, row,
                       marks, add_match, &adder);
    OdmSummary *sums = &adder.found.summary;
    if (sums->count > 0)
      add_totals (
          share->totals,
          &(OdmTotals){ &sums->count, &sums->log_sum, &sums->squares_low, &sums->squares_high },
          row, (OdmRange){ row, row + 1 });
    sightings |= adder.found.includes_itself ? ODM_SAW_ITSELF : 0;
  }
  return sightings;
}

static guint
search_index (const CpuShare *share, const OdmSegment *segment, gsize base, OdmRange rows)
{
  const OdmSweep *sweep = share->sweep;
  guint32 oldest[SLICE_ROWS];
  OdmCut cut = { oldest, segment->bounds };
  gboolean is_cut = get_oldest (sweep, rows.end - 1) > segment->first;
  for (gsize row = rows.begin; row < rows.end && is_cut; row++)
    oldest[row - base] = (guint32) get_numbers (sweep, segment, row).begin;

  guint64 sums[4][SLICE_ROWS];
  OdmTotals more = { sums[0], sums[1], sums[2], sums[3] };
  OdmQueries queries = slice_queries (sweep->queries, base, rows.end);
  guint sightings = odm_cpu_search (segment->index, segment->cache, is_cut ? &cut : NULL, &queries,
                                    (OdmRange){ rows.begin - base, rows.end - base }, &more);
  add_totals (share->totals, &more, base, rows);
  return sightings;
}

static gsize
count_slices (OdmRange rows)
{
  return (rows.end - 1) / SLICE_ROWS - rows.begin / SLICE_ROWS + 1;
}

static OdmRange
get_slice (const OdmSweep *sweep, gsize slice)
{
  gsize base = (sweep->rows.begin / SLICE_ROWS + slice) * SLICE_ROWS;
  return (OdmRange){ MAX (base, sweep->rows.begin), MIN (base + SLICE_ROWS, sweep->rows.end) };
}

static void
search_slice (CpuShare *share, OdmRange rows)
{
  gsize base = rows.begin / SLICE_ROWS * SLICE_ROWS;
  guint sightings = 0;
  for (gsize row = rows.begin; row < rows.end; row++)
    odm_totals_set (share->totals, row, &(OdmSummary){ 0 });
  for (guint i = 0; i < share->segments->len; i++) {
    const OdmSegment *segment = share->segments->pdata[i];
    sightings |= segment->index ? search_index (share, segment, base, rows)
                                : search_recent (share, segment, rows);
  }
  g_atomic_int_or (&share->sightings, sightings);
}

/* ---- On the GPU, meanwhile ---- */

typedef struct {
  OdmSearch search;
  GBytes *block;
  GError *error;
} Flight;

static gsize
get_flight_base (const OdmSweep *sweep)
{
  return sweep->rows.begin / 8 * 8;
}

static void
start_flight (const OdmSweep *sweep, Flight *flight)
{
  OdmSearch *search = &flight->search;
  OdmEngine *gpu = search->engine;
  search->queries = slice_queries (sweep->queries, get_flight_base (sweep), sweep->rows.end);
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
add_flight (const OdmSweep *sweep, Flight *flight, OdmSearch *whole, GError **failure)
{
  if (!flight->error) {
    add_totals (&whole->totals, &flight->search.totals, get_flight_base (sweep), sweep->rows);
    whole->sightings |= flight->search.sightings;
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
  gsize n_settling_tasks;
} Shares;

/* The longest tasks come first. */
static void
run_first_round (gsize task, gpointer data)
{
  Shares *shares = data;
  const OdmSweep *sweep = shares->cpu.sweep;
  if (task < shares->n_settling_tasks)
    odm_recent_run_settling_task (task, shares->settling->recent);
  else if ((task -= shares->n_settling_tasks) < shares->n_flights)
    start_flight (sweep, &shares->flights[task]);
  else
    search_slice (&shares->cpu, get_slice (sweep, task - shares->n_flights));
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
  OdmRange rows = get_slice (cpu->sweep, task - shares->n_flights);
  g_atomic_int_or (&cpu->sightings, search_recent (cpu, shares->settling, rows));
}

/* A few rows are not worth waking a thread for, so their trips are settled at once. */
static void
share_out (const OdmSweep *sweep, OdmCrew *crew, Shares *shares)
{
  OdmRange rows = sweep->rows;
  if (sweep->unsettled && count_slices (rows) > 1) {
    shares->settling = sweep->unsettled;
    shares->n_settling_tasks =
        odm_recent_begin_settling (shares->settling->recent, odm_crew_count_threads (crew));
  } else if (sweep->unsettled) {
    odm_recent_settle (sweep->unsettled->recent, crew);
  }
  gboolean is_worth_gpu = odm_range_length (rows) >= sweep->fewest_rows_on_gpu;
  for (guint i = 0; i < sweep->segments->len; i++) {
    OdmSegment *segment = sweep->segments->pdata[i];
    OdmEngine *gpu = is_worth_gpu ? segment->gpu : NULL;
    if (gpu && segment->first >= get_oldest (sweep, rows.end - 1))
      shares->flights[shares->n_flights++].search.engine = gpu;
    else if (segment != shares->settling && segment->end > get_oldest (sweep, rows.begin))
      g_ptr_array_add (shares->cpu.segments, segment);
  }
}

gboolean
odm_sweep_search (const OdmSweep *sweep, OdmCrew *crew, OdmSearch *search, GError **error)
{
  g_autofree Flight *flights = g_new0 (Flight, sweep->segments->len);
  g_autoptr (GPtrArray) on_cpu = g_ptr_array_sized_new (sweep->segments->len);
  Shares shares = { .cpu = { sweep, &search->totals, on_cpu, 0 }, .flights = flights };
  share_out (sweep, crew, &shares);
  gsize n_slices = count_slices (sweep->rows);
  gint64 start = g_get_monotonic_time ();
  odm_crew_run (crew, shares.n_settling_tasks + shares.n_flights + n_slices, run_first_round,
                &shares);
  search->busy_microseconds = g_get_monotonic_time () - start;
  if (shares.settling)
    odm_recent_end_settling (shares.settling->recent);
  odm_crew_run (crew, shares.n_flights + (shares.settling ? n_slices : 0), run_second_round,
                &shares);
  search->sightings |= shares.cpu.sightings;

  GError *failure = NULL;
  for (gsize i = 0; i < shares.n_flights; i++)
    add_flight (sweep, &flights[i], search, &failure);
  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}

/* ---- Listing ---- */

typedef struct {
  const OdmRecent *recent;
  OdmFilter filter;
  OdmListing *listing;
} Lister;

static gboolean
list_match (gsize number, const OdmTrip *trip, gpointer data)
{
  Lister *lister = data;
  OdmPastTrip past = odm_recent_get (lister->recent, number);
  return !odm_filter_keeps (&lister->filter, trip)
         || odm_listing_add_older (lister->listing, &past);
}

static void
list_row (const OdmSweep *sweep, gsize row, OdmRecentMarks marks, OdmListing *listing)
{
  const OdmQueries *queries = sweep->queries;
  for (guint i = sweep->segments->len; i-- > 0;) {
    const OdmSegment *segment = sweep->segments->pdata[i];
    OdmRange numbers = get_numbers (sweep, segment, row);
    Lister lister = { segment->recent, odm_queries_get_filter (queries, row), listing };
    if (segment->recent)
      odm_recent_search (segment->recent, numbers, queries, row, marks, list_match, &lister);
    else
      odm_listing_search (listing, segment->index, &segment->labels, (guint32) numbers.begin);
  }
}

void
odm_sweep_list (const OdmSweep *sweep, const guint64 *counts, OdmListing *listing)
{
  OdmRecentMarks marks = { 0 };
  for (gsize row = sweep->rows.begin; row < sweep->rows.end; row++) {
    if (counts[row] > 0)
      list_row (sweep, row, marks, listing);
    odm_listing_end_row (listing);
  }
}
