/* Each back end against the brute-force matcher.
 *
 * A GPU builds its own index, unless matches are listed: then it adopts the CPU's. */
#include "devices.h"
#include "matchers.h"
#include "scratch.h"
#include "waiting.h"

#define N_RULES 3

static const Town village = { .n_links = 14, .longest_route = 12, .has_gaps = TRUE };

static void
set_rule (OdmSettings *settings, OdmNeighbours neighbours)
{
  gboolean is_past = neighbours == ODM_NEIGHBOURS_PAST;
  settings->neighbours = neighbours;
  settings->min_age = is_past ? 5 : 0;
  settings->max_age = is_past ? 50 : -1;
}

static void
test_windows (const char *device)
{
  for (guint window = 1; window <= ODM_LARGEST_WINDOW; window++) {
    Town town = { .n_links = 10 + 2 * window, .longest_route = 3 * window, .has_gaps = TRUE };
    g_autoptr (Trips) history = trips_new_random (window, 700, town);
    g_autoptr (Trips) queries = trips_new_random (100 + window, 150, town);
    OdmSettings settings = default_settings (device, trips_write (history));
    settings.window = (int) window;
    set_rule (&settings, window % N_RULES);
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 64), >, 50);
  }
}

static void
assert_every_rule (const char *device, int list_matches)
{
  static const int windows[] = { 1, 10, ODM_LARGEST_WINDOW };
  Town town = { .n_links = 40, .longest_route = 70, .has_gaps = TRUE };
  g_autoptr (Trips) history = trips_new_random (1, 2000, town);
  g_autoptr (Trips) queries = trips_new_random (2, 200, town);
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.list_matches = list_matches;
  for (guint i = 0; i < N_RULES * G_N_ELEMENTS (windows); i++) {
    settings.window = windows[i / N_RULES];
    set_rule (&settings, i % N_RULES);
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 77), >, 20);
  }
}

static void
test_rules (const char *device)
{
  assert_every_rule (device, 0);
}

static void
test_lists (const char *device)
{
  assert_every_rule (device, 7);
}

static void
test_list_lengths (const char *device)
{
  static const int lengths[] = { 1, 40, G_MAXINT };
  g_autoptr (Trips) history = trips_new_random (3, 1500, village);
  g_autoptr (Trips) queries = trips_new_random (4, 60, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  for (gsize i = 0; i < G_N_ELEMENTS (lengths); i++) {
    settings.list_matches = lengths[i];
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 60), >, 6000);
  }
}

/* The counts are worked out on paper, so this checks the brute-force matcher too. */
static void
test_known_counts (const char *device)
{
  static const struct {
    gint64 origin, destination;
    guint count;
  } cases[] = {
    { 1, 5, 2 }, /* duplicate records are separate trips */
    { 2, 4, 2 }, /* the inner ends of the windows */
    { 3, 5, 0 }, /* just outside them */
    { 1, 3, 0 }, { 5, 1, 0 },
    { 7, 7, 1 }, /* a trip counts once however often a link repeats */
    { 8, 8, 1 }, /* one link is both ends */
    { 8, 0, 0 }, /* padding is not link 0 */
    { 0, 8, 0 }, { 0, 0, 1 },
    { 9, 0, 1 }, /* windows overlap, and order within them does not matter */
  };
  g_autoptr (Trips) history = trips_new ();
  TRIPS_ADD (history, 1, 2, 3, 4, 5);
  TRIPS_ADD (history, 1, 2, 3, 4, 5);
  TRIPS_ADD (history, 7, 7, 7, 7);
  TRIPS_ADD (history, 8);
  TRIPS_ADD (history, 0, 9);
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.window = 2;
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Trips) query = trips_new ();
    TRIPS_ADD (query, cases[i].origin, cases[i].destination);
    g_autoptr (GPtrArray) batches = cut_into_batches (query, 1);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, history, query), ==, cases[i].count);
  }
}

static void
test_age_limits (const char *device)
{
  static const struct {
    double min_age, max_age;
    guint count;
  } cases[] = { { 0, -1, 8 }, { 0, 0, 1 }, { 60, 60, 1 }, { 60, 600, 4 }, { 600, -1, 2 } };
  const double step = 0x1p-22; /* from one double to the next, at today's times */
  const double ages[] = { -step, 0, step, 60 - step, 60, 60 + step, 600 - step, 600, 600 + step };
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) query = trips_new ();
  TRIPS_ADD (query, 1, 2);
  for (gsize i = 0; i < G_N_ELEMENTS (ages); i++) {
    Trip *trip = TRIPS_ADD (history, 1, 2);
    trip->depart = FIRST_DEPART - ages[i] - trip->eta;
  }
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    settings.min_age = cases[i].min_age;
    settings.max_age = cases[i].max_age;
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, query, 1), ==, cases[i].count);
  }
}

/* One such square already needs 67 bits. Trips to link 3 have a negative sum. */
static void
test_extreme_etas (const char *device)
{
  static const double etas[] = { 1e15, 1e-300, 9e15, 5e-324, 1, 1e-300 };
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) queries = trips_new ();
  for (guint i = 0; i < 12000; i++)
    TRIPS_ADD (history, 1, 4, 2 + i % 2)->eta = etas[i % G_N_ELEMENTS (etas)];
  for (gint64 destination = 2; destination <= 4; destination++)
    TRIPS_ADD (queries, 1, destination);
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  for (; settings.list_matches <= 1; settings.list_matches++)
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 3), ==, 24000);
}

static void
test_empty_history (const char *device)
{
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) queries = trips_new_random (5, 50, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  for (; settings.list_matches <= 1; settings.list_matches++)
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 50), ==, 0);
}

static void
test_empty_batch (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (6, 50, village);
  g_autoptr (Trips) queries = trips_new ();
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.list_matches = 1;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, 1);
  answer_batches (matcher, batches);
  g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
  g_assert_cmpuint (odm_column_get_length (odm_batch_find_column (batch, "matches")), ==, 0);
  g_assert_cmpuint (odm_column_get_length (odm_batch_find_column (batch, "match_list")), ==, 0);
}

static void
test_chunks_and_threads (const char *device)
{
  static const struct {
    guint n_trips;
    int threads, list_matches;
  } cases[] = { { ODM_CHUNK_TRIPS, 1, 0 },
                { ODM_CHUNK_TRIPS + 1, 3, 2 },
                { 4 * ODM_CHUNK_TRIPS + 77, 7, 0 },
                { 1000, 64, 2 } };
  Town town = { .n_links = 150, .longest_route = 9 };
  g_autoptr (Trips) queries = trips_new_random (7, 100, town);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Trips) history = trips_new_random (8 + i, cases[i].n_trips, town);
    /* The last trip is alone in its chunk, or fills it. */
    const Trip *last = trip_at (history, history->len - 1);
    trips_add (queries, last->links, last->n_links);
    OdmSettings settings = default_settings (device, trips_write (history));
    settings.window = 4;
    settings.threads = cases[i].threads;
    settings.list_matches = cases[i].list_matches;
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 200), >, 20);
  }
}

/* So many that the index's sort and its buckets have work to do. */
static void
test_many_links (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (12, 30000, (Town){ 1 << 30, 8, FALSE });
  g_autoptr (Trips) queries = trips_new_random (13, 50, (Town){ 1 << 30, 8, FALSE });
  for (guint i = 0; i < history->len; i += 100)
    trips_add (queries, trip_at (history, i)->links, trip_at (history, i)->n_links);
  OdmSettings settings = default_settings (device, trips_write (history));
  g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 400), >=, 300);
}

static void
test_batch_sizes (const char *device)
{
  static const gsize sizes[] = { 1, 7, 32, 33, 256, 257, 600 };
  g_autoptr (Trips) history = trips_new_random (14, 300, village);
  g_autoptr (Trips) queries = trips_new_random (15, 600, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  set_rule (&settings, ODM_NEIGHBOURS_OTHERS);
  settings.threads = 5;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, sizes[i]);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, history, queries), >, 1000);
  }
}

/* A GPU starts with room for 65,536 rows: one batch just fits, and the next makes it grow. */
static void
test_large_batches (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (16, 40, village);
  g_autoptr (Trips) queries = trips_new_random (17, 70001, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  set_rule (&settings, ODM_NEIGHBOURS_OTHERS);
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  for (gsize size = 65536; size <= (gsize) 2 * 65536; size *= 2) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, size);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, history, queries), >, queries->len);
  }
}

/* A GPU lends its own memory for the answers to the first of these batches, and then runs out. */
static void
test_answers_outlive_matcher (const char *device)
{
  const gsize batch_size = 16384, n_batches = 2 * ODM_MOST_IN_FLIGHT + 2;
  g_autoptr (Trips) history = trips_new_random (20, 20, village);
  g_autoptr (Trips) queries = trips_new_random (21, n_batches * batch_size, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, batch_size);
  OdmMatcher *matcher = load_matcher (&settings, NULL);
  answer_batches (matcher, batches);
  odm_matcher_unref (matcher);
  g_assert_cmpuint (assert_batches (batches, &settings, history, queries), >, batch_size);
}

static void
test_discarded_jobs (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (18, 300, village);
  g_autoptr (Trips) queries = trips_new_random (19, 500, village);
  OdmSettings settings = default_settings (device, trips_write (history));
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, 100);
  g_autoptr (OdmBatch) unwanted = open_blocks (batches->pdata[4]);
  for (int i = 0; i < 2 * ODM_MOST_IN_FLIGHT; i++)
    odm_matcher_discard (matcher, odm_matcher_submit (matcher, unwanted, NULL));
  answer_batches (matcher, batches);
  g_assert_cmpuint (assert_batches (batches, &settings, history, queries), >, 1000);
  g_assert_cmpuint (odm_matcher_get_stats (matcher).rows, ==, queries->len);
}

static void
test_chain (const char *device)
{
  static const gsize cuts[] = { 0, 300, 300, 590, 600 };
  g_autoptr (Trips) history = trips_new_random (20, 600, village);
  g_autoptr (Trips) queries = trips_new_random (21, 100, village);
  for (guint i = 0; i < history->len; i += 3)
    trip_at (history, i)->eta *= 1e-200; /* so that adding the squares carries */
  for (OdmNeighbours neighbours = 0; neighbours < N_RULES; neighbours++) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, 30);
    OdmSettings settings = default_settings (device, NULL);
    set_rule (&settings, neighbours);
    settings.list_matches = neighbours == ODM_NEIGHBOURS_OTHERS ? 0 : 50;
    for (gsize i = 1; i < G_N_ELEMENTS (cuts); i++) {
      settings.history = (char *) trips_write_part (history, cuts[i - 1], cuts[i] - cuts[i - 1]);
      g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
      answer_batches (matcher, batches);
    }
    g_assert_cmpuint (assert_batches (batches, &settings, history, queries), >, 500);
  }
}

static void
test_chain_needs_equal_rules (void)
{
  g_autoptr (Trips) trips = trips_new_random (22, 50, village);
  OdmSettings settings = default_settings ("cpu", trips_write (trips));
  g_autoptr (OdmMatcher) first = load_matcher (&settings, NULL);
  settings.window = 3;
  g_autoptr (OdmMatcher) second = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, 50);
  answer_batches (first, batches);
  g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_matcher_submit (second, batch, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS);
  assert_contains (error->message, "window=3");
  assert_contains (error->message, "window=10");
}

/* What a matcher says about two like queries, if its history is the trip 0 from link 1 to link 2.
 */
static char *
collect_warnings (const char *device, gint64 id, gint64 origin, gint64 destination)
{
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) queries = trips_new ();
  TRIPS_ADD (history, 1, 2);
  TRIPS_ADD (queries, origin, destination)->id = id;
  TRIPS_ADD (queries, origin, destination)->id = id;
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  GString *warnings = g_string_new (NULL);
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, warnings);
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, 1);
  answer_batches (matcher, batches);
  g_assert_true (odm_matcher_end_stream (matcher, NULL));
  return g_string_free (warnings, FALSE);
}

static void
test_warnings (const char *device)
{
  g_autofree char *stranger = collect_warnings (device, 5, 1, 2);
  g_assert_cmpstr (stranger, ==, "");
  g_autofree char *itself = collect_warnings (device, 0, 1, 2);
  assert_contains (itself, "matched itself");
  g_assert_true (strchr (itself, '\n') == strrchr (itself, '\n'));
  g_autofree char *other_map = collect_warnings (device, 0, 8, 9);
  assert_contains (other_map, "same link ids");
}

static guint
count_search_threads (void)
{
  g_autoptr (GDir) threads = g_dir_open ("/proc/self/task", 0, NULL);
  guint count = 0;
  for (const char *id; (id = g_dir_read_name (threads));) {
    g_autofree char *path = g_strdup_printf ("/proc/self/task/%s/comm", id), *name = NULL;
    if (g_file_get_contents (path, &name, NULL, NULL) && g_str_has_prefix (name, "odm-search"))
      count++;
  }
  return count;
}

/* The kernel lists a thread a little after its start and its end. */
static void
wait_for_search_threads (guint count)
{
  wait_until (count_search_threads () == count);
}

static void
test_threads_end_with_matcher (void)
{
  g_autoptr (Trips) trips = trips_new_random (1, 2000, (Town){ .n_links = 9, .longest_route = 9 });
  OdmSettings settings = default_settings ("cpu", trips_write (trips));
  settings.threads = 3;
  OdmMatcher *matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  answer_batches (matcher, batches);
  wait_for_search_threads (3);
  odm_matcher_unref (matcher);
  wait_for_search_threads (0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("known-counts", test_known_counts);
  add_device_test ("windows", test_windows);
  add_device_test ("rules", test_rules);
  add_device_test ("lists", test_lists);
  add_device_test ("list-lengths", test_list_lengths);
  add_device_test ("age-limits", test_age_limits);
  add_device_test ("extreme-etas", test_extreme_etas);
  add_device_test ("empty-history", test_empty_history);
  add_device_test ("empty-batch", test_empty_batch);
  add_device_test ("chunks-and-threads", test_chunks_and_threads);
  add_device_test ("many-links", test_many_links);
  add_device_test ("batch-sizes", test_batch_sizes);
  add_device_test ("large-batches", test_large_batches);
  add_device_test ("answers-outlive-matcher", test_answers_outlive_matcher);
  add_device_test ("discarded-jobs", test_discarded_jobs);
  add_device_test ("chain", test_chain);
  add_device_test ("warnings", test_warnings);
  g_test_add_func ("/chain-needs-equal-rules", test_chain_needs_equal_rules);
  g_test_add_func ("/threads-end-with-matcher", test_threads_end_with_matcher);
  return g_test_run ();
}
