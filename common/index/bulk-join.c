#include "index/bulk-join.h"

#include <stdatomic.h>

#include "index/key-table.h"
#include "support/memory.h"
#include "support/sort.h"

#define SLICE_ROWS 16384
#define PREFETCH_ROWS 16
#define KEYS_A_TURN 8

/* The keys that some query has are numbered from 1. Any other is 0, and can match nothing. */
enum {
  START,
  END,
  N_SIDES
};

typedef struct {
  double finish;
  gint64 log_eta;
  guint32 end_keys[]; /* `window` of them */
} Trip;

typedef struct {
  double depart;
  guint32 end_key;
  guint32 place; /* among the answers */
} Query;

/* For each start key, some rows in order of time. */
typedef struct {
  OdmKeySort order;
  guint32 *keys; /* `width` for each row */
  guint width;
  gsize *starts; /* by key, and one more */
  guint32 *rows;
} Lists;

/* Some rows of one batch. `first` counts the rows of the slices before. */
typedef struct {
  const OdmJoinBatch *batch;
  OdmRange rows;
  gsize first;
} Slice;

typedef struct {
  const OdmRule *rules;
  gsize n_rules, n_rows, n_threads, trip_size;
  guint window;
  OdmPool *pool;
  OdmCancel *cancel;
  GArray *slices;
  OdmKeyTable (*tables)[N_SIDES]; /* by thread, until the first has all keys */
  gsize n_keys[N_SIDES];          /* with 0 */
  guint8 *trips;                  /* by row */
  Query *queries;                 /* the same */
  Lists finished, asked;
  OdmSums *answers; /* in the order of `asked`, and then by rule */
  atomic_size_t next_key;
} Join;

static const Slice *
get_slice (const Join *join, gsize number)
{
  return &g_array_index (join->slices, Slice, number);
}

static inline Trip *
get_trip (const Join *join, gsize row)
{
  return (Trip *) (join->trips + row * join->trip_size);
}

static gboolean
run (Join *join, gsize n_tasks, OdmTaskFunc task, GError **error)
{
  return odm_pool_run (join->pool, n_tasks, task, join, join->cancel, error);
}

/* ---- Numbering the keys ---- */

static inline void
note_key (OdmKeyTable *table, guint64 key)
{
  guint32 *entry = odm_key_table_find (table, key);
  if (!*entry)
    odm_key_table_add (table, entry, key);
}

static gboolean
collect_keys (gsize thread, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Join *join = data;
  OdmKeyTable starts = odm_key_table_new (join->n_rows), ends = odm_key_table_new (join->n_rows);
  for (gsize number = thread; number < join->slices->len; number += join->n_threads) {
    const Slice *slice = get_slice (join, number);
    const OdmQueries *queries = &slice->batch->queries;
    for (gsize row = slice->rows.begin; row < slice->rows.end; row++) {
      if (odm_bit_or_true (queries->is_asked, row)) {
        note_key (&starts, (guint64) queries->start_keys[row]);
        note_key (&ends, (guint64) queries->end_keys[row]);
      }
    }
  }
  join->tables[thread][START] = starts;
  join->tables[thread][END] = ends;
  return TRUE;
}

static gboolean
merge_keys (gsize side, gpointer data, G_GNUC_UNUSED GError **error)
{
  Join *join = data;
  OdmKeyTable all = join->tables[0][side];
  for (gsize thread = 1; thread < join->n_threads; thread++)
    for (gsize i = 0; i < join->tables[thread][side].n_groups; i++)
      note_key (&all, join->tables[thread][side].groups[i].key);
  join->tables[0][side] = all;
  join->n_keys[side] = all.n_groups + 1;
  return TRUE;
}

/* A key that a window repeats counts once. */
static inline void
number_window (OdmKeyTable table, const gint64 *keys, gssize step, guint n_keys, guint32 *numbers)
{
  guint64 seen = 0;
  for (guint i = 0; i < n_keys; i++) {
    guint32 number = *odm_key_table_find (&table, (guint64) keys[(gssize) i * step]);
    for (guint earlier = 0; seen >> number % 64 & 1 && earlier < i; earlier++)
      number = numbers[earlier] == number ? 0 : number;
    seen |= (guint64) 1 << number % 64;
    numbers[i] = number;
  }
}

static inline void
describe_trip (const Join *join, const OdmTripColumns *columns, gsize row, gsize number)
{
  Trip *trip = memset (get_trip (join, number), 0, join->trip_size);
  guint32 *start_keys = join->finished.keys + number * join->window;
  memset (start_keys, 0, join->window * sizeof *start_keys);
  OdmPastTrip past;
  gint64 room[2 * ODM_LARGEST_WINDOW];
  if (odm_trip_columns_get (columns, row, room, &past) && !isnan (past.trip.finish)) {
    *trip = (Trip){ past.trip.finish, past.trip.log_eta };
    number_window (join->tables[0][START], past.ends.start_keys, 1, past.trip.n_keys, start_keys);
    number_window (join->tables[0][END], past.ends.end_keys, past.ends.end_step, past.trip.n_keys,
                   trip->end_keys);
  }
  odm_key_sort_set (&join->finished.order, number, odm_time_get_sort_key (trip->finish));
}

static inline void
describe_query (const Join *join, const OdmQueries *queries, gsize row, gsize number)
{
  Query query = { 0 };
  guint32 start_key = 0;
  if (odm_bit_or_true (queries->is_asked, row)) {
    start_key = *odm_key_table_find (&join->tables[0][START], (guint64) queries->start_keys[row]);
    query.end_key = *odm_key_table_find (&join->tables[0][END], (guint64) queries->end_keys[row]);
    query.depart = queries->departs[row];
  }
  join->queries[number] = query;
  join->asked.keys[number] = start_key;
  odm_key_sort_set (&join->asked.order, number, odm_time_get_sort_key (query.depart));
}

static gboolean
describe_rows (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Slice *slice = get_slice (data, task);
  for (gsize row = slice->rows.begin, number = slice->first; row < slice->rows.end;
       row++, number++) {
    describe_trip (data, &slice->batch->trips, row, number);
    describe_query (data, &slice->batch->queries, row, number);
  }
  return TRUE;
}

/* ---- Listing the rows by start key: a counting sort, which keeps their order of time ---- */

typedef struct {
  const Lists *lists;
  gsize n_rows, n_keys, n_chunks;
  gsize *places; /* by chunk and key: first counts */
} Listing;

static gboolean
count_or_list (gsize chunk, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Listing *listing = data;
  const Lists lists = *listing->lists;
  gsize *places = listing->places + chunk * listing->n_keys;
  gsize end = listing->n_rows * (chunk + 1) / listing->n_chunks;
  if (!lists.rows)
    memset (places, 0, listing->n_keys * sizeof *places);
  for (gsize at = listing->n_rows * chunk / listing->n_chunks; at < end; at++) {
    gsize row = (guint32) lists.order.items[at];
    gsize later = (guint32) lists.order.items[MIN (at + PREFETCH_ROWS, end - 1)];
    odm_prefetch_bytes (lists.keys + later * lists.width, lists.width * sizeof *lists.keys);
    for (const guint32 *key = lists.keys + row * lists.width, *last = key + lists.width; key < last;
         key++) {
      if (!lists.rows)
        places[*key]++;
      else if (*key != 0)
        lists.rows[places[*key]++] = (guint32) row;
    }
  }
  return TRUE;
}

static void
turn_counts_into_places (const Listing *listing, gsize *starts)
{
  gsize sum = 0;
  for (gsize key = 1; key < listing->n_keys; key++) {
    starts[key] = sum;
    for (gsize chunk = 0; chunk < listing->n_chunks; chunk++) {
      gsize *place = &listing->places[chunk * listing->n_keys + key];
      sum += *place;
      *place = sum - *place;
    }
  }
  starts[listing->n_keys] = sum;
}

static void
drop_order (Lists *lists)
{
  g_clear_pointer (&lists->order.items, odm_free);
  g_clear_pointer (&lists->order.spare, odm_free);
  g_clear_pointer (&lists->order.high_halves, odm_free);
  g_clear_pointer (&lists->keys, odm_free);
}

static gboolean
make_lists (Join *join, Lists *lists, GError **error)
{
  odm_key_sort_run (&lists->order, join->n_rows, join->pool);
  /* Where keys seldom repeat, a count for each thread would outweigh the lists. */
  Listing listing = { lists, join->n_rows, join->n_keys[START], .n_chunks = 1 };
  listing.n_chunks = CLAMP (join->n_rows / listing.n_keys, 1, join->n_threads);
  gboolean is_done =
      (listing.places = odm_try_alloc (listing.n_chunks * listing.n_keys * sizeof (gsize), error))
      && (lists->starts = odm_try_alloc ((listing.n_keys + 1) * sizeof (gsize), error))
      && odm_pool_run (join->pool, listing.n_chunks, count_or_list, &listing, join->cancel, error);
  if (is_done)
    turn_counts_into_places (&listing, lists->starts);
  is_done =
      is_done
      && (lists->rows = odm_try_alloc (lists->starts[listing.n_keys] * sizeof (guint32), error))
      && odm_pool_run (join->pool, listing.n_chunks, count_or_list, &listing, join->cancel, error);
  odm_free (listing.places);
  drop_order (lists);
  return is_done;
}

/* ---- The sweep of one start key ---- */

/* A thread's own. */
typedef struct {
  guint32 *slots;   /* by end key: its place among the running sums, or 0 if it is not asked for */
  OdmBytes running; /* OdmSums */
  OdmBytes queries; /* in order of departure, each with its slot for a place */
  gsize *n_cut;     /* by rule: the queries whose too old trips have all been added */
  gsize n_ended;    /* those whose old enough trips have */
  gsize n_queries;
  OdmSums *answers;
} Sweep;

static void
gather_queries (const Join *join, gsize key, Sweep *sweep)
{
  gsize first = join->asked.starts[key], n_queries = join->asked.starts[key + 1] - first;
  const guint32 *rows = join->asked.rows + first;
  Query *own = odm_bytes_reserve (&sweep->queries, n_queries * sizeof *own);
  guint32 n_slots = 1;
  for (gsize i = 0; i < n_queries; i++) {
    odm_prefetch (&join->queries[rows[MIN (i + PREFETCH_ROWS, n_queries - 1)]]);
    Query *query = &join->queries[rows[i]];
    query->place = (guint32) (first + i);
    if (sweep->slots[query->end_key] == 0)
      sweep->slots[query->end_key] = n_slots++;
    /* NOLINTNEXTLINE: the analyser thinks that the room reserved may be 0 bytes */
    own[i] = (Query){ query->depart, query->end_key, sweep->slots[query->end_key] };
  }
  memset (odm_bytes_reserve (&sweep->running, n_slots * sizeof (OdmSums)), 0,
          n_slots * sizeof (OdmSums));
  memset (sweep->n_cut, 0, join->n_rules * sizeof *sweep->n_cut);
  sweep->n_ended = 0;
  sweep->n_queries = n_queries;
  sweep->answers = join->answers + first * join->n_rules;
}

/* Takes the running sums for the queries that must not have a trip of this finish among them. No
 * query counts NaN, which so ends them all. */
static inline void
take_sums_before (const Join *join, Sweep *sweep, double finish)
{
  const Query *queries = (const Query *) sweep->queries.data;
  const OdmSums *running = (const OdmSums *) sweep->running.data;
  gsize n_rules = join->n_rules;
  for (gsize rule = 0; rule < n_rules; rule++) {
    for (gsize i; (i = sweep->n_cut[rule]) < sweep->n_queries; sweep->n_cut[rule]++) {
      if (odm_filter_is_too_old (&(OdmFilter){ join->rules[rule], .depart = queries[i].depart },
                                 finish))
        break;
      sweep->answers[i * n_rules + rule] = running[queries[i].place];
    }
  }
  for (gsize i; (i = sweep->n_ended) < sweep->n_queries; sweep->n_ended++) {
    if (odm_filter_is_old_enough (&(OdmFilter){ *join->rules, .depart = queries[i].depart },
                                  finish))
      break;
    for (OdmSums *answer = sweep->answers + i * n_rules;
         answer < sweep->answers + (i + 1) * n_rules; answer++) {
      OdmSums sums = running[queries[i].place];
      odm_sums_subtract (&sums, *answer);
      *answer = sums;
    }
  }
}

static void
sweep_key (const Join *join, gsize key, Sweep *sweep)
{
  gather_queries (join, key, sweep);
  OdmSums *running = (OdmSums *) sweep->running.data;
  const guint32 *rows = join->finished.rows, *slots = sweep->slots;
  gsize end = join->finished.starts[key + 1], last = join->finished.starts[join->n_keys[START]] - 1;
  for (gsize at = join->finished.starts[key]; at < end && sweep->n_ended < sweep->n_queries; at++) {
    odm_prefetch_bytes (get_trip (join, rows[MIN (at + PREFETCH_ROWS, last)]), join->trip_size);
    const Trip *trip = get_trip (join, rows[at]);
    take_sums_before (join, sweep, trip->finish);
    OdmSums one = odm_sums_of (trip->log_eta);
    for (guint i = 0, window = join->window; i < window; i++)
      odm_sums_add (&running[slots[trip->end_keys[i]]], one);
  }
  take_sums_before (join, sweep, NAN);
  for (gsize i = 0; i < sweep->n_queries; i++)
    sweep->slots[((const Query *) sweep->queries.data)[i].end_key] = 0;
}

/* Popular keys tend to be met, and so numbered, first. That leaves the short sweeps for last. */
static gboolean
sweep_keys (G_GNUC_UNUSED gsize thread, gpointer data, GError **error)
{
  Join *join = data;
  Sweep sweep = { g_new0 (guint32, join->n_keys[END]),
                  .n_cut = g_new (gsize, join->n_rules + ODM_ALIGNMENT) };
  gsize n_keys = join->n_keys[START], first;
  while (!odm_is_cancelled (join->cancel)
         && (first = atomic_fetch_add (&join->next_key, KEYS_A_TURN)) < n_keys)
    for (gsize key = first; key < MIN (first + KEYS_A_TURN, n_keys); key++)
      sweep_key (join, key, &sweep);
  g_free (sweep.slots);
  g_free (sweep.n_cut);
  odm_bytes_clear (&sweep.running);
  odm_bytes_clear (&sweep.queries);
  return odm_cancel_check (join->cancel, error);
}

static gboolean
set_totals (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Join *join = data;
  const Slice *slice = get_slice (join, task);
  const Query *queries = join->queries + slice->first;
  for (gsize i = 0, n_rows = odm_range_length (slice->rows); i < n_rows; i++) {
    odm_prefetch (
        &join->answers[queries[MIN (i + PREFETCH_ROWS, n_rows - 1)].place * join->n_rules]);
    const OdmSums *answers = &join->answers[queries[i].place * join->n_rules];
    for (gsize rule = 0; rule < join->n_rules; rule++)
      odm_totals_set (&slice->batch->totals[rule], slice->rows.begin + i,
                      queries[i].end_key != 0 ? &answers[rule] : &(OdmSums){ 0 });
  }
  return TRUE;
}

/* ---- All steps ---- */

static gboolean
allocate_lists (Lists *lists, gsize n_rows, guint width, GError **error)
{
  lists->width = width;
  return (lists->order.items = odm_try_alloc (n_rows * sizeof (guint64), error))
         && (lists->order.spare = odm_try_alloc (n_rows * sizeof (guint64), error))
         && (lists->order.high_halves = odm_try_alloc (n_rows * sizeof (guint32), error))
         && (lists->keys = odm_try_alloc (n_rows * width * sizeof (guint32), error));
}

static gboolean
take_steps (Join *join, GError **error)
{
  return run (join, join->n_threads, collect_keys, error) && run (join, N_SIDES, merge_keys, error)
         && (join->trips = odm_try_alloc (join->n_rows * join->trip_size, error))
         && (join->queries = odm_try_alloc (join->n_rows * sizeof (Query), error))
         && allocate_lists (&join->finished, join->n_rows, join->window, error)
         && allocate_lists (&join->asked, join->n_rows, 1, error)
         && run (join, join->slices->len, describe_rows, error)
         && make_lists (join, &join->asked, error) && make_lists (join, &join->finished, error)
         && (join->answers = odm_try_alloc (join->n_rows * join->n_rules * sizeof (OdmSums), error))
         && run (join, join->n_threads, sweep_keys, error)
         && run (join, join->slices->len, set_totals, error);
}

static void
clear_lists (Lists *lists)
{
  drop_order (lists);
  odm_free (lists->starts);
  odm_free (lists->rows);
}

gboolean
odm_bulk_join (const OdmJoinBatch *batches, gsize n_batches, const OdmRule *rules, gsize n_rules,
               OdmPool *pool, OdmCancel *cancel, GError **error)
{
  g_autoptr (GArray) slices = g_array_new (FALSE, FALSE, sizeof (Slice));
  Join join = { rules,        n_rules,          .window = batches->trips.keys.n_keys,
                .pool = pool, .cancel = cancel, .slices = slices,
                .next_key = 1 };
  for (const OdmJoinBatch *batch = batches; batch < batches + n_batches; batch++) {
    for (gsize row = 0; row < batch->queries.n_queries; row += SLICE_ROWS) {
      Slice slice = { batch,
                      { row, MIN (row + SLICE_ROWS, batch->queries.n_queries) },
                      join.n_rows };
      g_array_append_val (slices, slice);
      join.n_rows += odm_range_length (slice.rows);
    }
  }
  join.n_threads = MIN (odm_pool_get_threads (pool), join.n_rows / SLICE_ROWS + 1);
  /* Half a cache line, so that the usual trip lies in one. */
  join.trip_size = odm_round_up (sizeof (Trip) + join.window * sizeof (guint32), ODM_ALIGNMENT / 2);
  join.tables = g_malloc0_n (join.n_threads, sizeof *join.tables);

  gboolean is_done = take_steps (&join, error);

  for (gsize thread = 0; thread < join.n_threads; thread++)
    for (gsize side = 0; side < N_SIDES; side++)
      odm_key_table_free (join.tables[thread][side]);
  g_free (join.tables);
  clear_lists (&join.finished);
  clear_lists (&join.asked);
  odm_free (join.trips);
  odm_free (join.queries);
  odm_free (join.answers);
  return is_done;
}
