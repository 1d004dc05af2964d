#include "index/join/sweep.h"

#include <stdatomic.h>

#include "index/join/walk.h"
#include "support/bytes.h"
#include "support/inline.h"
#include "support/memory.h"

#define FEWEST_QUERIES_A_TASK 4096
#define TASKS_A_THREAD 16
#define PREFETCH_ANSWERS 16
#define LANES_TO_CLEAR 262144

/* The first slots take the end keys that nobody asks for. With only one, each addition to it would
 * wait for the last. */
#define SPARE_SLOTS 16

typedef guint64 Lanes __attribute__ ((vector_size (ODM_FEWEST_LANES * sizeof (guint64))));

typedef struct {
  double depart;
  guint32 number;
  guint32 slots[ODM_MOST_ASKED_KEYS];
} Query;

/* Some places of the queries' lists, and the key of the first. */
typedef struct {
  OdmRange queries;
  gsize key;
} Task;

typedef struct {
  const OdmJoinPass *pass;
  OdmCancel *cancel;
  OdmJoinLists queries, trips;
  OdmRule longest;
  GArray *tasks;
  atomic_size_t next_task;
} Join;

/* A thread's own. */
typedef struct {
  guint32 *slots;    /* by end key: its place among the running sums */
  OdmBytes end_keys; /* those that have a slot */
  OdmBytes queries, running;
  OdmBytes too_old; /* by query and rule: the running sums before its oldest trip */
  gsize *n_cut;     /* by rule: the queries that have those */
} Sweep;

/* ---- The sweep of one start key ---- */

static void
gather_queries (const Join *join, OdmRange places, Sweep *sweep)
{
  Query *query = odm_bytes_reserve (&sweep->queries, odm_range_length (places) * sizeof *query);
  guint32 *slots = sweep->slots;
  const OdmJoinLists lists = join->queries;
  OdmJoinStep ahead[ODM_STEPS_AHEAD];
  const OdmJoinWalk walk = { &lists, places, ahead };
  odm_join_walk_begin (&walk);
  for (gsize at = places.begin; at < places.end; at++, query++) {
    OdmJoinStep step = odm_join_walk_take (&walk, at);
    *query = (Query){ step.row->depart, .number = (guint32) step.number };
    for (guint asked = 0; asked < lists.shape.n_asked; asked++) {
      guint32 key = step.keys[asked];
      if (G_UNLIKELY (slots[key] < SPARE_SLOTS)) {
        slots[key] = (guint32) (SPARE_SLOTS + sweep->end_keys.size / sizeof key);
        odm_bytes_append (&sweep->end_keys, &key, sizeof key);
      }
      query->slots[asked] = slots[key];
    }
  }
}

/* Some that are too old may be left. */
static gsize
skip_too_old (const Join *join, OdmRange trips, double depart)
{
  while (odm_range_length (trips) > ODM_STEPS_AHEAD) {
    gsize middle = trips.begin + odm_range_length (trips) / 2;
    const OdmJoinRow *trip = odm_join_lists_find (&join->trips, join->trips.numbers[middle]).row;
    gboolean is_too_old =
        odm_filter_is_too_old (&(OdmFilter){ join->longest, .depart = depart }, trip->finish);
    *(is_too_old ? &trips.begin : &trips.end) = middle;
  }
  return trips.begin;
}

/* Where a sweep stands. It is a local, so that the inner loops keep it in registers. */
typedef struct {
  gsize n_vectors, n_asked, n_listed, n_rules;
  const OdmRule *rules;
  const Query *queries;
  gsize n_queries, *n_cut;
  Lanes *running, *too_old, *answers;
  gsize n_ended; /* the queries that have their answers */
} Cursor;

static ODM_ALWAYS_INLINE Lanes
read_sums (const Cursor *cursor, gsize query, gsize vector)
{
  Lanes sums = { 0 };
  for (gsize asked = 0; asked < cursor->n_asked; asked++)
    sums += cursor->running[cursor->queries[query].slots[asked] * cursor->n_vectors + vector];
  return sums;
}

/* Takes the running sums for the queries that must not have a trip of this finish among them. No
 * query counts NaN, which so ends them all. */
static ODM_ALWAYS_INLINE void
take_sums_before (Cursor *cursor, double finish)
{
  const Query *queries = cursor->queries;
  gsize n_vectors = cursor->n_vectors, width = cursor->n_rules * n_vectors, i;
  for (gsize rule = 0; rule < cursor->n_rules; rule++) {
    OdmRule own = cursor->rules[rule];
    for (i = cursor->n_cut[rule];
         i < cursor->n_queries
         && !odm_filter_is_too_old (&(OdmFilter){ own, .depart = queries[i].depart }, finish);
         i++)
      for (gsize vector = 0; vector < n_vectors; vector++)
        cursor->too_old[i * width + rule * n_vectors + vector] = read_sums (cursor, i, vector);
    cursor->n_cut[rule] = i;
  }
  for (i = cursor->n_ended;
       i < cursor->n_queries
       && !odm_filter_is_old_enough (&(OdmFilter){ *cursor->rules, .depart = queries[i].depart },
                                     finish);
       i++) {
    odm_prefetch (cursor->answers
                  + queries[MIN (i + PREFETCH_ANSWERS, cursor->n_queries - 1)].number * width);
    Lanes *answer = cursor->answers + queries[i].number * width;
    for (gsize vector = 0; vector < n_vectors; vector++) {
      Lanes sums = read_sums (cursor, i, vector);
      for (gsize at = vector; at < width; at += n_vectors)
        answer[at] += sums - cursor->too_old[i * width + at];
    }
  }
  cursor->n_ended = i;
}

static ODM_ALWAYS_INLINE void
sweep_trips (const Join *join, OdmRange trips, const guint32 *slots, Cursor cursor)
{
  const OdmJoinLists lists = join->trips;
  OdmJoinStep ahead[ODM_STEPS_AHEAD];
  const OdmJoinWalk walk = { &lists, trips, ahead };
  odm_join_walk_begin (&walk);
  for (gsize at = trips.begin; at < trips.end && cursor.n_ended < cursor.n_queries; at++) {
    OdmJoinStep trip = odm_join_walk_take (&walk, at);
    take_sums_before (&cursor, trip.row->finish);
    guint64 lanes[ODM_MOST_LANES];
    odm_sums_to_lanes (odm_sums_of (trip.row->log_eta), lanes);
    const Lanes one[] = { { lanes[0], lanes[1] }, { lanes[2], lanes[3] } };
    for (gsize listed = 0; listed < cursor.n_listed; listed++) {
      gsize slot = slots[trip.keys[cursor.n_asked + listed]];
      for (gsize vector = 0; vector < cursor.n_vectors; vector++)
        cursor.running[slot * cursor.n_vectors + vector] += one[vector];
    }
  }
  take_sums_before (&cursor, NAN);
}

/* Gives the compiler a copy of the loops for each kind of ends. */
static ODM_ALWAYS_INLINE void
sweep_by_shape (const Join *join, OdmRange trips, const guint32 *slots, Cursor cursor,
                gsize n_vectors)
{
  OdmJoinShape shape = join->pass->shape;
  cursor.n_vectors = n_vectors;
  if (shape.n_asked == ODM_MOST_ASKED_KEYS) {
    cursor.n_asked = cursor.n_listed = ODM_MOST_ASKED_KEYS;
    sweep_trips (join, trips, slots, cursor);
  } else {
    cursor.n_asked = 1;
    cursor.n_listed = shape.n_listed;
    sweep_trips (join, trips, slots, cursor);
  }
}

static void
sweep_key (const Join *join, gsize key, OdmRange places, Sweep *sweep)
{
  const OdmJoinPass *pass = join->pass;
  OdmRange trips = { join->trips.starts[key], join->trips.starts[key + 1] };
  gsize n_queries = odm_range_length (places), sums_size = pass->n_lanes * sizeof (guint64);
  if (places.begin >= places.end || odm_range_length (trips) == 0)
    return;
  gather_queries (join, places, sweep);
  gsize n_end_keys = sweep->end_keys.size / sizeof (guint32);
  gsize running_size = (SPARE_SLOTS + n_end_keys) * sums_size;
  Cursor cursor = {
    .n_rules = pass->n_rules,
    .rules = pass->rules,
    .queries = (const Query *) sweep->queries.data,
    .n_queries = n_queries,
    .n_cut = memset (sweep->n_cut, 0, pass->n_rules * sizeof *sweep->n_cut),
    .running = memset (odm_bytes_reserve (&sweep->running, running_size), 0, running_size),
    .too_old = odm_bytes_reserve (&sweep->too_old, n_queries * pass->n_rules * sums_size),
    .answers = (Lanes *) pass->answers,
  };
  OdmJoinStep first = odm_join_lists_find (&join->queries, join->queries.numbers[places.begin]);
  trips.begin = skip_too_old (join, trips, first.row->depart);
  if (pass->n_lanes == ODM_FEWEST_LANES)
    sweep_by_shape (join, trips, sweep->slots, cursor, 1);
  else
    sweep_by_shape (join, trips, sweep->slots, cursor, ODM_MOST_LANES / ODM_FEWEST_LANES);
  const guint32 *end_keys = (const guint32 *) sweep->end_keys.data;
  for (gsize i = 0; i < n_end_keys; i++)
    sweep->slots[end_keys[i]] = end_keys[i] % SPARE_SLOTS;
  sweep->end_keys.size = 0;
}

/* ---- All keys ---- */

static gboolean
run_tasks (G_GNUC_UNUSED gsize thread, gpointer data, GError **error)
{
  Join *join = data;
  const gsize *starts = join->queries.starts;
  Sweep sweep = { g_new (guint32, join->pass->n_keys[ODM_JOIN_END]),
                  .n_cut = g_new (gsize, join->pass->n_rules + ODM_ALIGNMENT) };
  for (gsize key = 0; key < join->pass->n_keys[ODM_JOIN_END]; key++)
    sweep.slots[key] = key % SPARE_SLOTS;
  for (gsize next;
       !odm_is_cancelled (join->cancel) && (next = join->next_task++) < join->tasks->len;) {
    Task task = g_array_index (join->tasks, Task, next);
    for (gsize key = task.key; starts[key] < task.queries.end; key++)
      sweep_key (join, key,
                 (OdmRange){ MAX (starts[key], task.queries.begin),
                             MIN (starts[key + 1], task.queries.end) },
                 &sweep);
  }
  g_free (sweep.slots);
  g_free (sweep.n_cut);
  odm_bytes_clear (&sweep.end_keys);
  odm_bytes_clear (&sweep.queries);
  odm_bytes_clear (&sweep.running);
  odm_bytes_clear (&sweep.too_old);
  return odm_cancel_check (join->cancel, error);
}

static int
compare_longer_first (gconstpointer one, gconstpointer other)
{
  gsize own = odm_range_length (((const Task *) one)->queries),
        others = odm_range_length (((const Task *) other)->queries);
  return (own < others) - (own > others);
}

/* The parts of a key sweep some trips twice, so only one that would hold the others up is cut. */
static void
plan_tasks (Join *join, gsize n_threads)
{
  const gsize *starts = join->queries.starts;
  gsize n_queries = starts[join->pass->n_keys[ODM_JOIN_START]];
  gsize usual = MAX (n_queries / (n_threads * TASKS_A_THREAD), FEWEST_QUERIES_A_TASK),
        most = usual * TASKS_A_THREAD / 2;
  g_array_set_size (join->tasks, 0);
  for (gsize key = 0, at = 0; at < n_queries;) {
    Task task = { .queries.begin = at, .key = key };
    while (starts[key + 1] < MIN (at + usual, n_queries))
      key++;
    task.queries.end = at = MIN (starts[key + 1], at + most);
    g_array_append_val (join->tasks, task);
  }
  g_array_sort (join->tasks, compare_longer_first);
  join->next_task = 0;
}

static gboolean
clear_answers (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmJoinPass *pass = ((const Join *) data)->pass;
  gsize first = task * LANES_TO_CLEAR;
  memset (pass->answers + first, 0,
          MIN (LANES_TO_CLEAR, odm_join_pass_count_lanes (pass) - first) * sizeof (guint64));
  return TRUE;
}

static gboolean
run_rounds (Join *join, OdmPool *pool, GError **error)
{
  const OdmJoinPass *pass = join->pass;
  gsize n_asked = pass->shape.n_asked, n_keys = pass->n_keys[ODM_JOIN_START];
  if (!odm_join_lists_init (&join->trips, pass, FALSE, pool, error)
      || !odm_join_lists_fill (&join->trips, (OdmRange){ n_asked, n_asked + pass->shape.n_listed },
                               n_keys, pool, join->cancel, error))
    return FALSE;
  g_clear_pointer (&join->trips.order, odm_free);
  gboolean is_well =
      odm_join_lists_init (&join->queries, pass, TRUE, pool, error)
      && odm_pool_run (pool,
                       (odm_join_pass_count_lanes (pass) + LANES_TO_CLEAR - 1) / LANES_TO_CLEAR,
                       clear_answers, join, join->cancel, error);
  for (gsize round = 0; is_well && round < n_asked; round++) {
    if (!odm_join_lists_fill (&join->queries, (OdmRange){ round, round + 1 }, n_keys, pool,
                              join->cancel, error))
      return FALSE;
    plan_tasks (join, odm_pool_get_threads (pool));
    is_well = odm_pool_run (pool, MIN (join->tasks->len, odm_pool_get_threads (pool)), run_tasks,
                            join, join->cancel, error);
  }
  return is_well;
}

gboolean
odm_join_sweep (const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel, GError **error)
{
  g_autoptr (GArray) tasks = g_array_new (FALSE, FALSE, sizeof (Task));
  Join join = { pass, cancel, .longest = odm_join_pass_find_longest_rule (pass), .tasks = tasks };
  gboolean is_done = run_rounds (&join, pool, error);
  odm_join_lists_clear (&join.queries);
  odm_join_lists_clear (&join.trips);
  return is_done;
}
