/* odmatchgpu while it learns: the save signal, stats from other threads, flushes and restarts. */
#include <glib/gstdio.h>

#include "devices.h"
#include "matchers.h"
#include "repeats.h"
#include "rig.h"
#include "scratch.h"

#define BATCH_ROWS ((gsize) 50)
#define N_BATCHES 400
#define N_CYCLES REPEATS (1000)

static Trips *trips;

static GstBuffer *
new_batch (gsize number)
{
  return buffer_new_from_trips (trips, number * BATCH_ROWS, BATCH_ROWS);
}

static void
pass (Rig *rig, gsize number)
{
  rig_push (rig, new_batch (number));
  rig_pull_batch (rig);
}

static gint64
save (Rig *rig)
{
  gint64 n_records = 0;
  g_signal_emit_by_name (rig->element, "save", &n_records);
  return n_records;
}

static guint64
get_count (Rig *rig, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;
  g_object_get (rig->element, "stats", &stats, NULL);
  g_assert_true (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

/* The file must hold the newest of the first so many trips, and no others. */
static void
assert_saved (const char *path, gint64 n_records, gint64 max_trips)
{
  OdmSettings settings = default_settings ("cpu", path);
  settings.list_matches = 3;
  g_autoptr (Trips) held = trips_new ();
  for (gint64 number = 0; number < n_records; number++) {
    offer_trip (held, &settings, trip_at (trips, number));
    if (number < n_records - max_trips)
      trip_at (held, number)->eta = NAN;
  }
  g_autoptr (Trips) queries = trips_new_random (2, 20, (Town){ .n_links = 60, .longest_route = 9 });
  g_assert_cmpint (assert_matcher_agrees (&settings, held, queries, 20) > 0, ==, n_records > 0);
}

static void
test_save_covers_what_was_answered (const char *device)
{
  const char *path = scratch_path ("live.odm");
  g_autoptr (Rig) rig =
      rig_new_harness ("odmatchgpu learn=true save-history=\"%s\" device=%s", path, device);
  for (gsize n_batches = 0; n_batches < 3; n_batches++) {
    g_assert_cmpint (save (rig), ==, n_batches * BATCH_ROWS);
    assert_saved (path, (gint64) (n_batches * BATCH_ROWS), G_MAXINT);
    pass (rig, n_batches);
  }
  rig_push_eos (rig);
  g_free (rig_wait_for_log (rig, "eos"));
  assert_saved (path, 3 * BATCH_ROWS, G_MAXINT);
}

static void
test_save_of_a_fixed_history (void)
{
  const char *path = scratch_path ("fixed.odm");
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu history=\"%s\" save-history=\"%s\"",
                                         trips_write_part (trips, 0, 500), path);
  g_assert_cmpint (save (rig), ==, 0);
  pass (rig, 20);
  g_assert_cmpint (save (rig), ==, BATCH_ROWS);
  assert_saved (path, 500, G_MAXINT);
}

static gpointer
push_all (gpointer data)
{
  Rig *rig = data;
  for (gsize number = 0; number < N_BATCHES; number++) {
    rig_push (rig, new_batch (number));
    g_assert_cmpuint (get_count (rig, "history-trips"), <=, 9000);
    g_usleep (500);
  }
  return NULL;
}

static void
test_save_while_the_stream_runs (const char *device)
{
  const char *path = scratch_path ("live.odm");
  g_autoptr (Rig) rig = rig_new_harness (
      "odmatchgpu learn=true max-trips=9000 threads=3 save-history=\"%s\" device=%s", path, device);
  GThread *pusher = g_thread_new ("pusher", push_all, rig);
  for (gint64 n_records = 0, n_before = 0; n_records < trips->len; n_before = n_records) {
    n_records = save (rig);
    g_assert_cmpint (n_records, >=, n_before);
    g_assert_cmpint (n_records % BATCH_ROWS, ==, 0);
    assert_saved (path, n_records, 9000);
  }
  g_thread_join (pusher);
  g_assert_cmpuint (get_count (rig, "dropped-trips"), ==, trips->len - 9000);
}

static void
test_a_failed_save_does_not_stop_the_stream (void)
{
  const char *path = scratch_path ("live.odm");
  g_autofree char *folder = g_path_get_dirname (path), *away = g_strconcat (folder, ".away", NULL);
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu learn=true save-history=\"%s\"", path);
  pass (rig, 0);
  g_assert_cmpint (save (rig), ==, BATCH_ROWS);
  pass (rig, 1);
  g_assert_cmpint (g_rename (folder, away), ==, 0);
  g_assert_cmpint (save (rig), ==, -1);
  assert_contains (rig_get_warnings (rig), "the history was not saved: ");
  g_assert_cmpint (g_rename (away, folder), ==, 0);
  assert_saved (path, BATCH_ROWS, G_MAXINT);
  pass (rig, 2);
  g_assert_cmpint (save (rig), ==, 3 * BATCH_ROWS);
}

static void
test_save_needs_a_file_and_a_start (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu learn=true");
  g_assert_cmpint (save (rig), ==, -1);
  assert_contains (rig_get_warnings (rig), "set save-history");
  rig_set_state (rig, GST_STATE_NULL);
  g_assert_cmpint (save (rig), ==, -1);
  assert_contains (rig_get_warnings (rig), "not running");
}

static void
test_a_flush_keeps_what_was_answered (const char *device)
{
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu learn=true device=%s", device);
  pass (rig, 0);
  rig_push_and_block (rig, new_batch (1));
  rig_push (rig, new_batch (2));
  rig_flush (rig);
  rig_unblock (rig);
  g_assert_cmpuint (get_count (rig, "history-trips"), ==, 2 * BATCH_ROWS);

  OdmSettings rule = default_settings (NULL, NULL);
  g_autoptr (Trips) held = trips_new ();
  for (gsize number = 0; number < 2 * BATCH_ROWS; number++)
    offer_trip (held, &rule, trip_at (trips, number));
  rig_push (rig, new_batch (5));
  g_assert_cmpuint (
      assert_learned_answers (rig_pull_batch (rig), &rule, held, trips, 5 * BATCH_ROWS), >, 0);
}

typedef struct {
  Rig *rig;
  int is_done; /* atomic */
} Meddler;

static gpointer
meddle (gpointer data)
{
  Meddler *meddler = data;
  while (!g_atomic_int_get (&meddler->is_done)) {
    g_assert_cmpuint (get_count (meddler->rig, "history-trips"), <=, 5000);
    g_assert_cmpint (save (meddler->rig), <=, trips->len);
    g_usleep (2000);
  }
  return NULL;
}

/* Every tenth stops with a merge under way, and any may with a save. */
static void
test_many_cycles (const char *device)
{
  g_autoptr (Rig) rig = rig_new_harness (
      "odmatchgpu learn=true unique=true max-trips=5000 threads=2 save-history=\"%s\" device=%s",
      scratch_path ("live.odm"), device);
  Meddler meddler = { rig, FALSE };
  GThread *thread = g_thread_new ("meddler", meddle, &meddler);
  for (guint cycle = 0; cycle < N_CYCLES; cycle++) {
    rig_push (rig, buffer_new_from_trips (trips, 0, cycle % 10 == 0 ? 4500 : BATCH_ROWS));
    g_assert_nonnull (odm_batch_find_column (rig_pull_batch (rig), "matches"));
    rig_push (rig, new_batch (1));
    rig_flush (rig);
    rig_push (rig, new_batch (2));
    rig_restart (rig);
  }
  g_atomic_int_set (&meddler.is_done, TRUE);
  g_thread_join (thread);
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new_random (1, N_BATCHES * BATCH_ROWS, (Town){ .n_links = 60, .longest_route = 9 });
  for (guint number = 0; number < trips->len; number++)
    trip_at (trips, number)->depart += 1000.0 * number;
  add_device_test ("save-covers-what-was-answered", test_save_covers_what_was_answered);
  add_device_test ("save-while-the-stream-runs", test_save_while_the_stream_runs);
  add_device_test ("a-flush-keeps-what-was-answered", test_a_flush_keeps_what_was_answered);
  add_device_test ("many-cycles", test_many_cycles);
  g_test_add_func ("/save-of-a-fixed-history", test_save_of_a_fixed_history);
  g_test_add_func ("/a-failed-save-does-not-stop", test_a_failed_save_does_not_stop_the_stream);
  g_test_add_func ("/save-needs-a-file-and-a-start", test_save_needs_a_file_and_a_start);
  return rig_run_tests ();
}
