/* How odmatchgpu keeps order, flushes, restarts and ends with work in flight. */
#include <stdio.h>

#include "devices.h"
#include "oracle.h"
#include "rig.h"
#include "scratch.h"

#define BATCH_ROWS ((gsize) 100)

/* One that is held downstream, and a full queue behind it. */
#define N_IN_FLIGHT (1 + ODM_MOST_IN_FLIGHT)

static Trips *history, *queries;
static const char *history_path;

static Rig *
new_matcher (const char *device)
{
  return rig_new_harness ("odmatchgpu history=\"%s\" device=%s threads=2", history_path, device);
}

static GstBuffer *
new_batch (gsize number)
{
  return buffer_new_from_trips (queries, number * BATCH_ROWS, BATCH_ROWS);
}

static void
assert_next_answers (Rig *rig, gsize number)
{
  OdmSettings rule = default_settings (NULL, NULL);
  const OdmBatch *batch = rig_pull_batch (rig);
  g_assert_cmpuint (odm_batch_get_n_rows (batch), ==, BATCH_ROWS);
  g_assert_cmpuint (assert_answers (batch, &rule, history, queries, number * BATCH_ROWS), >, 0);
}

static void
assert_passes (Rig *rig, gsize number)
{
  rig_push (rig, new_batch (number));
  assert_next_answers (rig, number);
}

static void
fill_queue (Rig *rig)
{
  rig_push_and_block (rig, new_batch (0));
  for (gsize number = 1; number < N_IN_FLIGHT; number++)
    rig_push (rig, new_batch (number));
}

static void
push_named_event (Rig *rig, GstEventType type, const char *name)
{
  g_assert_true (gst_harness_push_event (
      rig->harness, gst_event_new_custom (type, gst_structure_new_empty (name))));
}

static void
assert_log_ends (Rig *rig, const char *last_word, const char *wanted)
{
  g_autofree char *log = rig_wait_for_log (rig, last_word);
  g_assert_cmpstr (log + strlen (log) - MIN (strlen (log), strlen (wanted)), ==, wanted);
}

static gpointer
push_last_batch (gpointer rig)
{
  return GINT_TO_POINTER (gst_harness_push (((Rig *) rig)->harness, new_batch (9)));
}

static gpointer
drain (gpointer rig)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  return GINT_TO_POINTER (gst_pad_peer_query (((Rig *) rig)->harness->srcpad, query));
}

/* Returns once the thread is stuck. */
static GThread *
start_waiter (GThreadFunc wait, Rig *rig)
{
  GThread *thread = g_thread_new ("waiter", wait, rig);
  wait_until_idle ();
  return thread;
}

/* ---- Order ---- */

static void
test_lone_batch (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  for (gsize number = 0; number < 3; number++)
    assert_passes (rig, number);
}

static void
test_eos_in_flight (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  fill_queue (rig);
  rig_push_eos (rig);
  rig_unblock (rig);
  assert_log_ends (rig, "eos", "segment 0 100 200 300 400 eos");
  for (gsize number = 0; number < N_IN_FLIGHT; number++)
    assert_next_answers (rig, number);
}

static void
test_event_and_query_order (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  rig_push_and_block (rig, new_batch (0));
  push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM, "plain");
  rig_push (rig, new_batch (1));
  push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, "sticky");
  rig_push (rig, new_batch (2));
  push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM_OOB, "urgent");
  GThread *asker = start_waiter (drain, rig);
  rig_unblock (rig);
  g_thread_join (asker);
  assert_log_ends (rig, "", "urgent 0 plain 100 sticky 200 drain");
}

static gpointer
push_many_events (gpointer rig)
{
  for (int i = 0; i < 500; i++)
    push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM, "x");
  rig_push_eos (rig);
  return NULL;
}

static void
test_more_events_than_fit (void)
{
  g_autoptr (Rig) rig = new_matcher ("cpu");
  rig_push_and_block (rig, new_batch (0));
  GThread *pusher = start_waiter (push_many_events, rig);
  rig_unblock (rig);
  g_thread_join (pusher);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  g_assert_cmpuint (strlen (strstr (log, "x ")), ==, 500 * strlen ("x ") + strlen ("eos"));
}

/* ---- Flushing and restarting ---- */

static void
test_flush_in_flight (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  fill_queue (rig);
  push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM, "lost");
  push_named_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, "kept");
  rig_push_eos (rig);
  rig_flush (rig);
  assert_passes (rig, 7);
  g_autofree char *log = rig_wait_for_log (rig, "700");
  assert_contains (strstr (log, "flush-stop"), "kept");
  g_assert_null (strstr (log, "lost"));
  g_assert_null (strstr (log, "eos"));
}

static void
assert_flush_releases (Rig *rig, GThreadFunc wait, int outcome)
{
  GThread *waiter = start_waiter (wait, rig);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (waiter)), ==, outcome);
  rig_end_flush (rig);
}

static void
test_flush_releases_upstream (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  fill_queue (rig);
  assert_flush_releases (rig, push_last_batch, GST_FLOW_FLUSHING);
  fill_queue (rig);
  assert_flush_releases (rig, drain, FALSE);
  assert_passes (rig, 5);
}

static void
test_flush_after_eos (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  rig_push_eos (rig);
  assert_log_ends (rig, "eos", "eos");
  rig_flush (rig);
  assert_passes (rig, 1);
}

static void
test_restart_reads_new_settings (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  fill_queue (rig);
  rig_set_state (rig, GST_STATE_READY);
  rig_unblock (rig);
  OdmSettings rule = default_settings (device, trips_write (queries));
  rule.window = 2;
  g_object_set (rig->element, "history", rule.history, "window", rule.window, NULL);
  rig_restart (rig);
  rig_push (rig, new_batch (0));
  g_assert_cmpuint (assert_answers (rig_pull_batch (rig), &rule, queries, queries, 0), >, 0);
}

/* Nothing is held back here, so each stop meets the task at some other point. */
static void
test_many_cycles (const char *device)
{
  g_autoptr (Rig) rig = new_matcher (device);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  for (int n_left = strcmp (device, "cpu") == 0 ? 400 : 30; n_left > 0; n_left--) {
    for (int number = g_rand_int_range (rand, 0, 8); number > 0; number--)
      rig_push (rig, new_batch ((gsize) number));
    if (g_rand_int_range (rand, 0, 4) == 0)
      rig_push_eos (rig);
    if (g_rand_int_range (rand, 0, 3) == 0)
      rig_restart (rig);
    else
      rig_flush (rig);
    while (gst_harness_buffers_in_queue (rig->harness) > 0)
      gst_buffer_unref (gst_harness_pull (rig->harness));
    if (g_rand_boolean (rand))
      assert_passes (rig, 0);
  }
}

/* ---- While the history loads ---- */

static GstProgressType
next_progress (Rig *rig, int *percent)
{
  g_autoptr (GstMessage) message = rig_wait_for_message (rig, GST_MESSAGE_PROGRESS);
  GstProgressType type;
  gst_message_parse_progress (message, &type, NULL, NULL);
  g_assert_true (gst_structure_get_int (gst_message_get_structure (message), "percent", percent));
  return type;
}

static void
assert_progress (Rig *rig, GstProgressType last_type, int last_percent)
{
  int percent;
  g_assert_cmpint (next_progress (rig, &percent), ==, GST_PROGRESS_TYPE_START);
  GstProgressType type;
  while ((type = next_progress (rig, &percent)) == GST_PROGRESS_TYPE_CONTINUE)
    g_assert_true (percent >= 0 && percent <= 100);
  g_assert_cmpint (type, ==, last_type);
  g_assert_cmpint (percent, ==, last_percent);
}

static void
feed_history (const char *pipe)
{
  g_autoptr (GBytes) bytes = trips_to_msgpack (history, 0, history->len);
  FILE *file = fopen (pipe, "wb");
  g_assert_nonnull (file);
  g_assert_cmpuint (fwrite (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), 1, file), ==,
                    1);
  g_assert_no_errno (fclose (file));
}

static void
test_flush_during_load (const char *device)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu history=\"%s\" device=%s", pipe, device);
  assert_flush_releases (rig, push_last_batch, GST_FLOW_FLUSHING);
  rig_push_eos (rig);
  rig_flush (rig);
  feed_history (pipe);
  assert_passes (rig, 1);
  assert_progress (rig, GST_PROGRESS_TYPE_COMPLETE, 100);
}

static void
test_stop_during_load (const char *device)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = rig_new_harness ("odmatchgpu history=\"%s\" device=%s", pipe, device);
  GThread *pusher = start_waiter (push_last_batch, rig);
  rig_set_state (rig, GST_STATE_PAUSED);
  rig_set_state (rig, GST_STATE_READY);
  g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (pusher)), ==, GST_FLOW_FLUSHING);
  assert_progress (rig, GST_PROGRESS_TYPE_CANCELED, 0);
  rig_restart (rig);
  feed_history (pipe);
  assert_passes (rig, 1);
}

/* ---- Reports ---- */

static guint64
get_count (const GstStructure *stats, const char *name)
{
  guint64 count;
  g_assert_true (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

static GstStructure *
get_stats (const Rig *rig)
{
  GstStructure *stats;
  g_object_get (rig->element, "stats", &stats, NULL);
  return stats;
}

static void
test_stats (const char *device)
{
  g_autoptr (Trips) trips = trips_new ();
  TRIPS_ADD (trips, 1, 2);
  TRIPS_ADD (trips, 1, 2);
  TRIPS_ADD (trips, 3, 4)->eta = NAN;
  TRIPS_ADD (trips, 5, 6)->eta = NAN;
  TRIPS_ADD (trips, 1, 2)->n_links = 0;
  g_autoptr (Rig) rig =
      rig_new_harness ("odmatchgpu history=\"%s\" device=%s", trips_write (trips), device);
  rig_push (rig, buffer_new_from_trips (trips, 1, 4));
  rig_push (rig, buffer_new_from_trips (trips, 0, 3));
  rig_push_eos (rig);
  g_autoptr (GstMessage) message = rig_wait_for_message (rig, GST_MESSAGE_ELEMENT);
  const GstStructure *posted = gst_message_get_structure (message);
  assert_contains (gst_structure_get_string (posted, "device"), device);
  assert_contains (gst_structure_get_string (posted, "reason"), device);
  g_assert_cmpuint (get_count (posted, "history-trips"), ==, 2);
  g_assert_cmpuint (get_count (posted, "bad-history-records"), ==, 3);
  g_assert_cmpuint (get_count (posted, "rows"), ==, 7);
  g_assert_cmpuint (get_count (posted, "matched-rows"), ==, 3);
  g_assert_cmpuint (get_count (posted, "bad-rows"), ==, 1);
  g_assert_cmpuint (get_count (posted, "bytes-held"), >, 0);

  rig_set_state (rig, GST_STATE_NULL);
  g_autoptr (GstStructure) stopped = get_stats (rig);
  g_assert_true (gst_structure_is_equal (stopped, posted));
  rig_restart (rig);
  g_autoptr (GstStructure) restarted = get_stats (rig);
  g_assert_cmpuint (get_count (restarted, "rows"), ==, 0);
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  Town town = { .n_links = 20, .longest_route = 25, .has_gaps = TRUE };
  history = trips_new_random (1, 300, town);
  queries = trips_new_random (2, 10 * BATCH_ROWS, town);
  history_path = trips_write (history);
  add_device_test ("lone-batch", test_lone_batch);
  add_device_test ("eos-in-flight", test_eos_in_flight);
  add_device_test ("event-and-query-order", test_event_and_query_order);
  add_device_test ("flush-in-flight", test_flush_in_flight);
  add_device_test ("flush-releases-upstream", test_flush_releases_upstream);
  add_device_test ("flush-after-eos", test_flush_after_eos);
  add_device_test ("restart-reads-new-settings", test_restart_reads_new_settings);
  add_device_test ("many-cycles", test_many_cycles);
  add_device_test ("flush-during-load", test_flush_during_load);
  add_device_test ("stop-during-load", test_stop_during_load);
  add_device_test ("stats", test_stats);
  g_test_add_func ("/more-events-than-fit", test_more_events_than_fit);
  return rig_run_tests ();
}
