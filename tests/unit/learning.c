/* Histories that change, against the oracle. Segments are tiny here, so that a few thousand trips
 * pass through every kind of merge. */
#include "devices.h"
#include "history/dedup-set.h"
#include "matchers.h"
#include "mock-gpu.h"
#include "repeats.h"
#include "scratch.h"

#define MEMTABLE_TRIPS 5

static const Town town = { .n_links = 30, .longest_route = 14, .has_gaps = TRUE };

/* A matcher beside the history that it ought to have. */
typedef struct {
  OdmSettings settings;
  OdmMatcher *matcher;
  Trips *history;
  GString *warnings;
  guint64 n_matches;
} Pair;

static void
pair_clear (Pair *pair)
{
  g_clear_pointer (&pair->matcher, odm_matcher_unref);
  g_array_unref (pair->history);
  g_string_free (pair->warnings, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pair, pair_clear)

static OdmSettings
learning_settings (const char *device)
{
  OdmSettings settings = default_settings (device, NULL);
  settings.learn = TRUE;
  settings.window = 3;
  settings.memtable_trips = MEMTABLE_TRIPS;
  return settings;
}

static void
offer_trips (Pair *pair, const Trips *trips)
{
  for (guint i = 0; i < trips->len; i++)
    offer_trip (pair->history, &pair->settings, trip_at (trips, i));
}

/* `loaded` may be NULL. */
static Pair
open_pair (OdmSettings settings, const Trips *loaded)
{
  Pair pair = { .settings = settings, .history = trips_new (), .warnings = g_string_new ("") };
  if (loaded) {
    pair.settings.history = (char *) trips_write (loaded);
    offer_trips (&pair, loaded);
  }
  pair.matcher = load_matcher (&pair.settings, pair.warnings);
  return pair;
}

static void
feed (Pair *pair, const Trips *trips, gsize batch_size)
{
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, batch_size);
  answer_batches (pair->matcher, batches);
  for (guint i = 0; i < batches->len; i++) {
    g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[i]);
    pair->n_matches +=
        pair->settings.learn
            ? assert_learned_answers (batch, &pair->settings, pair->history, trips, i * batch_size)
            : assert_answers (batch, &pair->settings, pair->history, trips, i * batch_size);
  }
  g_assert_cmpuint (odm_matcher_get_stats (pair->matcher).history_trips, ==,
                    count_held (pair->history));
}

static void
feed_random (Pair *pair, guint32 seed, guint n_trips, gsize batch_size)
{
  g_autoptr (Trips) trips = trips_new_random (seed, n_trips, town);
  feed (pair, trips, batch_size);
}

static GError *
get_job_error (OdmMatcher *matcher, const GPtrArray *blocks)
{
  g_autoptr (OdmBatch) batch = open_blocks (blocks);
  GError *error = NULL;
  OdmMatchJob *job = odm_matcher_submit (matcher, batch, &error);
  g_assert_true (!job || !odm_matcher_finish (matcher, job, &error));
  return error;
}

static void
assert_refuses (OdmMatcher *matcher, const Trips *trips, const char *part)
{
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  g_autoptr (GError) error = get_job_error (matcher, batches->pdata[0]);
  assert_contains (error->message, part);
}

/* ---- Answers ---- */

static OdmSettings
random_settings (GRand *rand, const char *device)
{
  static const int windows[] = { 1, 3, 10, 32 }, max_trips[] = { 0, 0, 1, 7, 20, 150, 400 };
  OdmSettings settings = learning_settings (device);
  settings.window = windows[g_rand_int_range (rand, 0, G_N_ELEMENTS (windows))];
  settings.max_trips = max_trips[g_rand_int_range (rand, 0, G_N_ELEMENTS (max_trips))];
  settings.neighbours = g_rand_int_range (rand, 0, 3);
  settings.unique = g_rand_boolean (rand);
  settings.list_matches = g_rand_boolean (rand) ? 0 : g_rand_int_range (rand, 1, 30);
  settings.threads = g_rand_int_range (rand, 1, 5);
  settings.memtable_trips = g_rand_int_range (rand, 0, 4) == 0 ? 600 : MEMTABLE_TRIPS;
  if (settings.neighbours == ODM_NEIGHBOURS_PAST && g_rand_boolean (rand)) {
    settings.min_age = 3;
    settings.max_age = 50;
  }
  return settings;
}

static void
run_random_streams (const char *device, const OdmBackend *gpu, guint32 n_streams)
{
  guint64 n_matches = 0;
  for (guint32 seed = 0; seed < n_streams; seed++) {
    g_test_message ("seed %u", seed);
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    g_autoptr (Trips) loaded = seed % 2 == 0 ? trips_new_random (seed, 300, town) : NULL;
    OdmSettings settings = random_settings (rand, device);
    settings.gpu = gpu;
    g_auto (Pair) pair = open_pair (settings, loaded);
    feed_random (&pair, seed + 100, 150, 1);
    feed_random (&pair, seed + 200, 400, (gsize) g_rand_int_range (rand, 2, 300));
    odm_matcher_wait_until_idle (pair.matcher);
    feed_random (&pair, seed + 300, 600, 600);
    n_matches += pair.n_matches;
  }
  g_assert_cmpuint (n_matches, >, (guint64) 1000 * n_streams);
}

static void
test_random_streams (const char *device)
{
  run_random_streams (device, NULL, REPEATS (40));
}

/* Lists of thousands, so that dropping cuts through summaries. */
static void
test_dropping_in_a_hot_spot (const char *device)
{
  for (OdmNeighbours neighbours = 0; neighbours <= ODM_NEIGHBOURS_PAST; neighbours++) {
    g_autoptr (Trips) trips = trips_new ();
    for (gint64 i = 0; i < 4400; i++)
      TRIPS_ADD (trips, 1, 10 + i % 2, 2);
    OdmSettings settings = learning_settings (device);
    settings.neighbours = neighbours;
    settings.max_trips = 2500;
    settings.memtable_trips = 400;
    g_auto (Pair) pair = open_pair (settings, trips);
    g_array_set_size (trips, 1300);
    feed (&pair, trips, 700);
    g_assert_cmpuint (pair.n_matches, >, 50000);
  }
}

/* Threads share the listing of a batch's trips, each taking a range of the buckets. */
static void
test_large_batches_on_any_threads (void)
{
  static const int threads[] = { 2, 3, 20 };
  for (guint32 i = 0; i < G_N_ELEMENTS (threads); i++) {
    OdmSettings settings = learning_settings ("cpu");
    settings.threads = threads[i];
    settings.memtable_trips = 0;
    g_auto (Pair) pair = open_pair (settings, NULL);
    feed_random (&pair, i, 5500, i == 0 ? 5500 : 2500);
    g_assert_cmpuint (pair.n_matches, >, 5500);
  }
}

/* A memtable ends early, and the rest of a batch goes to the next. */
static void
test_a_hot_spot_fills_a_memtable (void)
{
  g_autoptr (Trips) trips = trips_new ();
  for (guint i = 0; i < 20000; i++)
    TRIPS_ADD (trips, 1, 2);
  OdmSettings settings = default_settings ("cpu", NULL);
  settings.learn = TRUE;
  settings.window = 1;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  answer_batches (matcher, batches);
  g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
  const gint64 *matches = odm_column_get_int64s (odm_batch_find_column (batch, "matches"));
  for (guint row = 0; row < trips->len; row++)
    g_assert_cmpint (matches[row], ==, row);
}

static void
test_limits_apply_without_learning (const char *device)
{
  g_autoptr (Trips) loaded = trips_new_random (1, 2000, town);
  OdmSettings settings = learning_settings (device);
  settings.learn = FALSE;
  settings.unique = TRUE;
  settings.max_trips = 900;
  g_auto (Pair) pair = open_pair (settings, loaded);
  feed_random (&pair, 2, 300, 70);
  OdmMatchStats stats = odm_matcher_get_stats (pair.matcher);
  g_assert_cmpuint (stats.history_trips, ==, 900);
  g_assert_cmpuint (stats.duplicate_trips, >, 0);
  g_assert_cmpuint (stats.history_trips + stats.duplicate_trips + stats.dropped_trips
                        + stats.bad_history_records,
                    ==, loaded->len);
}

static void
test_the_dedup_set_holds_exactly_the_newest (void)
{
  const guint64 n_held = 300000, n_trips = 700000;
  OdmDedupSet *dedup_set = odm_dedup_set_new ();
  for (guint64 number = 0; number < n_trips; number++)
    g_assert_true (odm_dedup_set_insert (dedup_set, (gint64) number, 0, number,
                                         number - MIN (number, n_held)));
  g_assert_cmpuint (odm_dedup_set_count_bytes (dedup_set), <, 81 * n_held);
  for (guint64 number = n_trips, oldest = n_trips - n_held; number-- > 0;)
    g_assert_true (odm_dedup_set_insert (dedup_set, (gint64) number, 0, n_trips, oldest)
                   == (number < oldest));
  odm_dedup_set_free (dedup_set);
}

static void
test_a_dropped_trip_may_join_again (void)
{
  g_autoptr (Trips) trips = trips_new ();
  for (guint i = 0; i < 6; i++) {
    Trip *trip = TRIPS_ADD (trips, 1, 2);
    trip->id = (gint64[]){ 1, 1, 2, 1, 3, 1 }[i];
    trip->depart = i == 1 ? -0.0 : 0.0;
  }
  OdmSettings settings = learning_settings ("cpu");
  settings.unique = TRUE;
  settings.max_trips = 2;
  g_auto (Pair) pair = open_pair (settings, NULL);
  feed (&pair, trips, 4);
  OdmMatchStats stats = odm_matcher_get_stats (pair.matcher);
  g_assert_cmpuint (stats.duplicate_trips, ==, 2);
  g_assert_cmpuint (stats.dropped_trips, ==, 2);
}

static void
test_memory_is_bounded_when_links_never_repeat (void)
{
  OdmSettings settings = learning_settings ("cpu");
  settings.max_trips = 2000;
  settings.unique = TRUE;
  settings.memtable_trips = 100;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  gsize early_bytes = 0, late_bytes = 0;
  for (gint64 round = 0; round < 200; round++) {
    g_autoptr (Trips) trips = trips_new ();
    for (gint64 link = round * 3000; link < (round + 1) * 3000; link += 3)
      TRIPS_ADD (trips, link, link + 1, link + 2)->id = link;
    g_autoptr (GPtrArray) batches = cut_into_batches (trips, 250);
    answer_batches (matcher, batches);
    odm_matcher_wait_until_idle (matcher);
    gsize *most = round < 50 ? &early_bytes : &late_bytes;
    *most = MAX (*most, odm_matcher_get_stats (matcher).placement.bytes_held);
  }
  g_assert_cmpuint (late_bytes, <, early_bytes * 1.2);
}

/* ---- Warnings and errors ---- */

static gboolean
warns_of_max_age (gint64 max_trips, double max_age)
{
  g_autoptr (Trips) trips = trips_new ();
  for (guint i = 0; i < 100; i++)
    TRIPS_ADD (trips, 1, 2)->eta = 1;
  OdmSettings settings = learning_settings ("cpu");
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  settings.max_trips = max_trips;
  settings.max_age = max_age;
  g_auto (Pair) pair = open_pair (settings, NULL);
  feed (&pair, trips, 7);
  const char *warning = strstr (pair.warnings->str, "max-age still wanted");
  g_assert_true (!warning || !strstr (warning + 1, "max-age still wanted"));
  return warning != NULL;
}

static void
test_warns_when_max_age_wanted_a_dropped_trip (void)
{
  g_assert_true (warns_of_max_age (10, 9));
  g_assert_false (warns_of_max_age (10, 8));
  g_assert_false (warns_of_max_age (100, 1000));
  g_assert_false (warns_of_max_age (10, -1));
}

static void
test_a_bad_eta_is_not_learned (void)
{
  g_autoptr (Trips) trips = trips_new ();
  TRIPS_ADD (trips, 1, 2)->eta = NAN;
  TRIPS_ADD (trips, 1, 2)->eta = 0;
  TRIPS_ADD (trips, 1, 2)->eta = -1;
  TRIPS_ADD (trips, 1, 2);
  OdmSettings settings = learning_settings ("cpu");
  g_auto (Pair) pair = open_pair (settings, NULL);
  feed (&pair, trips, 1);
  assert_contains (pair.warnings->str, "query 1 has an eta that is not");
  g_assert_cmpuint (odm_matcher_get_stats (pair.matcher).bad_history_records, ==, 2);

  settings.strict = TRUE;
  g_autoptr (OdmMatcher) strict = load_matcher (&settings, NULL);
  assert_refuses (strict, trips, "query 1 has an eta that is not");
}

static void
test_only_the_last_of_a_chain_may_learn (const char *device)
{
  g_autoptr (Trips) loaded = trips_new_random (1, 200, town);
  g_autoptr (Trips) queries = trips_new_random (2, 300, town);
  OdmSettings settings = learning_settings (device), fixed = settings;
  settings.list_matches = fixed.list_matches = 9;
  fixed.learn = FALSE;
  fixed.history = (char *) trips_write (loaded);
  g_autoptr (OdmMatcher) first = load_matcher (&fixed, NULL);
  g_auto (Pair) last = open_pair (settings, NULL);
  offer_trips (&last, loaded);

  g_autoptr (GPtrArray) batches = cut_into_batches (queries, 100);
  answer_batches (first, batches);
  answer_batches (last.matcher, batches);
  for (guint i = 0; i < batches->len; i++) {
    g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[i]);
    g_assert_cmpuint (
        assert_learned_answers (batch, &settings, last.history, queries, (gsize) i * 100), >, 0);
  }
  g_autoptr (GError) error = get_job_error (first, batches->pdata[0]);
  assert_contains (error->message, "only the last");
}

/* ---- Saving and adding ---- */

static gint64
save (OdmMatcher *matcher, const char *path)
{
  g_autoptr (GError) error = NULL;
  gint64 n_rows = odm_matcher_save (matcher, path, NULL, &error);
  g_assert_no_error (error);
  return n_rows;
}

static void
test_a_saved_history_carries_on (const char *device)
{
  for (guint32 seed = 0; seed < 12; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    OdmSettings settings = random_settings (rand, device);
    settings.save_history = (char *) scratch_path ("live.odm");
    g_auto (Pair) pair = open_pair (settings, NULL);
    for (guint32 life = 0; life < 4; life++) {
      guint n_trips = life * 130;
      feed_random (&pair, seed * 10 + life, n_trips, 50);
      g_assert_cmpint (save (pair.matcher, NULL), ==, n_trips);
      odm_matcher_unref (pair.matcher);
      pair.settings.history = settings.save_history;
      pair.matcher = load_matcher (&pair.settings, NULL);
    }
    feed_random (&pair, seed, 200, 50);
  }
}

static void
add_random (Pair *pair, guint32 seed, guint n_trips)
{
  g_autoptr (Trips) trips = trips_new_random (seed, n_trips, town);
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, 90);
  for (guint i = 0; i < batches->len; i++) {
    g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[i]);
    g_assert_true (odm_matcher_add (pair->matcher, batch, NULL));
  }
  g_assert_true (odm_matcher_end_adding (pair->matcher, NULL));
  offer_trips (pair, trips);
}

static void
test_adding_between_jobs (const char *device)
{
  for (guint32 seed = 0; seed < 10; seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    OdmSettings settings = random_settings (rand, device);
    settings.takes_trips = TRUE;
    g_auto (Pair) pair = open_pair (settings, NULL);
    for (guint32 step = 0; step < 20; step++) {
      add_random (&pair, seed * 100 + step, step % 5 == 0 ? 200 : step % 3);
      pair.settings.learn = g_rand_boolean (rand);
      pair.settings.list_matches = g_rand_int_range (rand, 0, 3);
      g_assert_true (odm_matcher_set_rule (pair.matcher, &pair.settings, NULL));
      feed_random (&pair, seed * 100 + step + 50, 23, 10);
    }
    add_random (&pair, seed, 30);
    pair.settings.history = (char *) scratch_path ("added.odm");
    save (pair.matcher, pair.settings.history);
    odm_matcher_unref (pair.matcher);
    pair.matcher = load_matcher (&pair.settings, NULL);
    feed_random (&pair, seed, 100, 100);
  }
}

static void
test_a_cancelled_build_loses_nothing (void)
{
  OdmSettings settings = learning_settings ("cpu");
  settings.takes_trips = TRUE;
  g_auto (Pair) pair = open_pair (settings, NULL);
  add_random (&pair, 1, 300);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  odm_cancel_request (cancel);
  g_assert_false (odm_matcher_flush (pair.matcher, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
  feed_random (&pair, 2, 100, 100);
}

static void
test_a_rule_needs_its_field_in_every_trip (void)
{
  OdmSettings settings = learning_settings ("cpu");
  settings.takes_trips = TRUE;
  g_auto (Pair) pair = open_pair (settings, NULL);
  add_random (&pair, 1, 300);
  g_autoptr (GError) no_depart = NULL;
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  g_assert_false (odm_matcher_set_rule (pair.matcher, &settings, &no_depart));
  assert_contains (no_depart->message, "trips without depart");
  feed_random (&pair, 2, 100, 100);
}

/* ---- With a mock GPU ---- */

static OdmSettings
mock_settings (const char *device, Step failing_step)
{
  OdmSettings settings = learning_settings (device);
  settings.gpu = &mock_backend;
  mock.failing_step = failing_step;
  mock.n_opened = mock.n_closed = mock.n_searches = 0;
  return settings;
}

static void
test_large_segments_move_to_the_gpu (void)
{
  {
    g_auto (Pair) pair = open_pair (mock_settings ("cuda:3", STEP_NONE), NULL);
    feed_random (&pair, 1, 500, 100);
    odm_matcher_wait_until_idle (pair.matcher);
    mock.n_searches = 0;
    feed_random (&pair, 2, 100, 100);
    g_assert_cmpint (mock.n_searches, >, 0);
  }
  run_random_streams ("cuda", &mock_backend, 12);
  g_assert_cmpint (mock.n_opened, ==, mock.n_closed);
}

static void
test_a_trickle_does_not_wait_for_the_gpu (void)
{
  g_autoptr (Trips) loaded = trips_new_random (1, 500, town);
  OdmSettings settings = mock_settings ("cuda", STEP_NONE);
  settings.memtable_trips = 0;
  g_auto (Pair) pair = open_pair (settings, loaded);
  feed_random (&pair, 2, 600, 255);
  g_assert_cmpint (mock.n_searches, ==, 0);
  feed_random (&pair, 3, 512, 256);
  g_assert_cmpint (mock.n_searches, ==, 2);
}

static void
test_cuda_never_falls_back (void)
{
  g_autoptr (Trips) trips = trips_new_random (1, 500, town);
  for (Step step = STEP_OPEN; step <= STEP_NO_ROOM; step += STEP_NO_ROOM - STEP_OPEN) {
    OdmSettings settings = mock_settings ("cuda", step);
    settings.history = (char *) trips_write (trips);
    g_autoptr (GError) error = NULL;
    g_assert_null (try_load_matcher (&settings, NULL, &error));
    assert_contains (error->message, "the mock is out of memory; set device=auto");
  }

  g_auto (Pair) searching = open_pair (mock_settings ("cuda", STEP_START), trips);
  assert_refuses (searching.matcher, trips, "the mock is out of memory");

  OdmSettings settings = mock_settings ("cuda", STEP_NO_ROOM);
  settings.takes_trips = TRUE;
  g_auto (Pair) growing = open_pair (settings, NULL);
  add_random (&growing, 1, 500);
  odm_matcher_flush (growing.matcher, NULL, NULL);
  odm_matcher_wait_until_idle (growing.matcher);
  assert_refuses (growing.matcher, trips, "the mock is out of memory");
}

/* Keeps the CPU busy until the matcher has tried the GPU. */
static OdmPlacement
outgrow_cpu (OdmSettings settings, gint64 max_trips)
{
  g_autoptr (Trips) trips = trips_new_random (1, 2000, town);
  settings.history = (char *) trips_write (trips);
  settings.learn = FALSE;
  settings.max_trips = max_trips;
  settings.table_memory = 0; /* with tables, the CPU would be idle */
  g_autoptr (OdmMatcher) matcher = try_load_matcher (&settings, NULL, NULL);
  g_assert_cmpstr (odm_matcher_get_stats (matcher).placement.device, ==, "cpu");
  for (gboolean has_tried = FALSE; !has_tried;) {
    has_tried = !strstr (odm_matcher_get_stats (matcher).placement.reason, "too small");
    g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
    answer_batches (matcher, batches);
    if (has_tried)
      assert_batches (batches, &settings, trips, trips);
  }
  OdmMatchStats stats = odm_matcher_get_stats (matcher);
  return stats.placement;
}

static void
test_auto_takes_the_gpu_under_load (void)
{
  for (gint64 max_trips = 0; max_trips <= 100000; max_trips += 100000) {
    OdmPlacement status = outgrow_cpu (mock_settings ("auto", STEP_NONE), max_trips);
    g_assert_cmpstr (status.device, ==, "cuda:0");
    g_assert_cmpint (mock.n_searches, >, 0);
    status = outgrow_cpu (mock_settings ("auto", STEP_UPLOAD), max_trips);
    g_assert_cmpstr (status.device, ==, "cpu");
    assert_contains (status.reason, "the mock is out of memory");
  }
}

static void
test_auto_moves_in_mid_stream (G_GNUC_UNUSED const char *device)
{
  for (gint64 max_trips = 0; max_trips <= 100000; max_trips += 100000) {
    OdmPlacement status = outgrow_cpu (learning_settings ("auto"), max_trips);
    g_assert_cmpstr (status.device, ==, "cuda:0");
    assert_contains (status.reason, "busy");
  }
}

static void
wait_for_device (Pair *pair, const char *device, const char *reason)
{
  g_autoptr (Trips) trips = trips_new_random (1, 500, town);
  for (;;) {
    g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
    answer_batches (pair->matcher, batches);
    odm_matcher_wait_until_idle (pair->matcher);
    OdmMatchStats stats = odm_matcher_get_stats (pair->matcher);
    if (g_str_equal (stats.placement.device, device) && strstr (stats.placement.reason, reason))
      return;
  }
}

static void
test_auto_returns_to_a_gpu_that_was_full (void)
{
  OdmSettings settings = mock_settings ("auto", STEP_NONE);
  settings.max_trips = 20000;
  settings.memtable_trips = 400;
  settings.table_memory = 0;
  g_auto (Pair) pair = { settings, try_load_matcher (&settings, NULL, NULL), trips_new (),
                         g_string_new (""), 0 };
  wait_for_device (&pair, "cuda:0", "busy");
  mock.failing_step = STEP_UPLOAD;
  wait_for_device (&pair, "cpu", "out of memory");
  mock.failing_step = STEP_NONE;
  wait_for_device (&pair, "cuda:0", "busy");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("random-streams", test_random_streams);
  add_device_test ("dropping-in-a-hot-spot", test_dropping_in_a_hot_spot);
  add_device_test ("limits-apply-without-learning", test_limits_apply_without_learning);
  add_device_test ("only-the-last-of-a-chain-may-learn", test_only_the_last_of_a_chain_may_learn);
  add_device_test ("a-saved-history-carries-on", test_a_saved_history_carries_on);
  add_device_test ("adding-between-jobs", test_adding_between_jobs);
  add_gpu_test ("auto-moves-in-mid-stream", test_auto_moves_in_mid_stream);
  g_test_add_func ("/the-dedup-set-holds-the-newest", test_the_dedup_set_holds_exactly_the_newest);
  g_test_add_func ("/a-dropped-trip-may-join-again", test_a_dropped_trip_may_join_again);
  g_test_add_func ("/large-batches-on-any-threads", test_large_batches_on_any_threads);
  g_test_add_func ("/a-hot-spot-fills-a-segment", test_a_hot_spot_fills_a_memtable);
  g_test_add_func ("/memory-is-bounded", test_memory_is_bounded_when_links_never_repeat);
  g_test_add_func ("/warns-of-max-age", test_warns_when_max_age_wanted_a_dropped_trip);
  g_test_add_func ("/a-bad-eta-is-not-learned", test_a_bad_eta_is_not_learned);
  g_test_add_func ("/a-cancelled-build-loses-nothing", test_a_cancelled_build_loses_nothing);
  g_test_add_func ("/a-rule-needs-its-field", test_a_rule_needs_its_field_in_every_trip);
  g_test_add_func ("/mock/large-segments-move-to-the-gpu", test_large_segments_move_to_the_gpu);
  g_test_add_func ("/mock/a-trickle-stays-on-the-cpu", test_a_trickle_does_not_wait_for_the_gpu);
  g_test_add_func ("/mock/cuda-never-falls-back", test_cuda_never_falls_back);
  g_test_add_func ("/mock/auto-takes-the-gpu-under-load", test_auto_takes_the_gpu_under_load);
  g_test_add_func ("/mock/auto-returns-to-the-gpu", test_auto_returns_to_a_gpu_that_was_full);
  return g_test_run ();
}
