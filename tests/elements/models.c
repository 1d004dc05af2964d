/* etatrain, etascore and etareduce with a model, as an application drives them. */
#include <math.h>

#include "model/model.h"
#include "rig.h"
#include "scratch.h"

#define OLD_MODEL "yesterday's model"
#define N_TRIPS 300

static Trips *trips;

static const char *
new_old_file (void)
{
  return scratch_file ("city.model", OLD_MODEL, -1);
}

static void
assert_is_untouched (const char *path)
{
  g_autoptr (GBytes) bytes = read_file (path);
  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), OLD_MODEL,
                   strlen (OLD_MODEL));
  g_assert_cmpuint (count_files_beside (path), ==, 1);
}

static void
assert_is_model_of (const char *path, guint64 n_trips)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmModel) model = odm_model_open (path, &error);
  g_assert_no_error (error);
  g_assert_cmpuint (odm_model_get_facts (model)->n_trips, ==, n_trips);
}

static guint64
get_stat (Rig *rig, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (rig->element, "stats", &stats, NULL);
  guint64 count;
  g_assert_true (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

static void
end_stream (Rig *rig)
{
  rig_push_eos (rig);
  gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_EOS));
}

static Rig *
new_fed_trainer (const char *path)
{
  Rig *rig = rig_new_harness ("etatrain location=\"%s\"", path);
  rig_push (rig, buffer_new_from_trips (trips, 0, N_TRIPS));
  return rig;
}

/* ---- etatrain ---- */

static void
test_publishes_at_eos (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  assert_is_untouched (path);
  g_assert_cmpuint (get_stat (rig, "rows"), ==, N_TRIPS);
  g_assert_cmpuint (get_stat (rig, "trips"), ==, 0);
  end_stream (rig);
  assert_is_model_of (path, N_TRIPS);

  rig_restart (rig);
  rig_push (rig, buffer_new_from_trips (trips, 0, 7));
  end_stream (rig);
  assert_is_model_of (path, 7);
  rig_set_state (rig, GST_STATE_NULL);
  g_assert_cmpuint (get_stat (rig, "trips"), ==, 7);
}

static void
test_stop_publishes_nothing (void)
{
  const char *path = new_old_file ();
  rig_free (new_fed_trainer (path));
  assert_is_untouched (path);
}

static void
test_no_trips_are_an_error (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = rig_new_harness ("etatrain location=\"%s\"", path);
  end_stream (rig);
  rig_claim_error (rig, "no trips to learn from");
  assert_is_untouched (path);
}

static void
test_trips_after_the_end (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  end_stream (rig);
  rig_flush (rig);
  GstFlowReturn flow = gst_harness_push (rig->harness, buffer_new_from_trips (trips, 0, 1));
  g_assert_cmpint (flow, ==, GST_FLOW_ERROR);
  rig_claim_error (rig, "set the sink to READY");
  assert_is_model_of (path, N_TRIPS);
}

static gboolean
tells_of_progress (GstMessage *message)
{
  GstProgressType type = GST_PROGRESS_TYPE_START;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_PROGRESS)
    gst_message_parse_progress (message, &type, NULL, NULL);
  return type == GST_PROGRESS_TYPE_CONTINUE;
}

/* Holds the streaming thread in the middle of training until the test lets it go. */
typedef struct {
  Rig *rig;
  GThread *streaming;
  GAsyncQueue *arrived, *released;
  gboolean has_held;
} Hold;

static GstBusSyncReply
hold_at_progress (G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer data)
{
  Hold *hold = data;
  if (tells_of_progress (message) && !hold->has_held) {
    hold->has_held = TRUE;
    g_async_queue_push (hold->arrived, hold);
    g_async_queue_pop (hold->released);
  }
  return GST_BUS_PASS;
}

static gpointer
push_eos (gpointer rig)
{
  gst_harness_push_event (((Rig *) rig)->harness, gst_event_new_eos ());
  return NULL;
}

static void
begin_training (Hold *hold, Rig *rig)
{
  *hold = (Hold){ rig, .arrived = g_async_queue_new (), .released = g_async_queue_new () };
  gst_bus_set_sync_handler (rig->bus, hold_at_progress, hold, NULL);
  hold->streaming = g_thread_new ("streaming", push_eos, rig);
  g_async_queue_pop (hold->arrived);
}

static void
let_training_end (Hold *hold)
{
  g_async_queue_push (hold->released, hold);
  g_thread_join (hold->streaming);
  gst_bus_set_sync_handler (hold->rig->bus, NULL, NULL, NULL);
  g_async_queue_unref (hold->arrived);
  g_async_queue_unref (hold->released);
}

static void
test_pause_while_training (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  Hold hold;
  begin_training (&hold, rig);
  rig_set_state (rig, GST_STATE_PAUSED);
  rig_set_state (rig, GST_STATE_PLAYING);
  let_training_end (&hold);
  gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_EOS));
  assert_is_model_of (path, N_TRIPS);
}

static GstBusSyncReply
flush_at_progress (G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer rig)
{
  if (tells_of_progress (message))
    gst_harness_push_event (((Rig *) rig)->harness, gst_event_new_flush_start ());
  return GST_BUS_PASS;
}

static void
test_flush_while_training (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  gst_bus_set_sync_handler (rig->bus, flush_at_progress, rig, NULL);
  push_eos (rig);
  gst_bus_set_sync_handler (rig->bus, NULL, NULL, NULL);
  assert_is_untouched (path);
  g_assert_null (gst_bus_pop_filtered (rig->bus, GST_MESSAGE_EOS));
  rig_end_flush (rig);
  rig_push (rig, buffer_new_from_trips (trips, 0, 5));
  end_stream (rig);
  assert_is_model_of (path, N_TRIPS + 5);
}

static gpointer
stop (gpointer rig)
{
  rig_set_state (rig, GST_STATE_NULL);
  return NULL;
}

static void
test_stop_while_training (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "sink");
  Hold hold;
  begin_training (&hold, rig);
  GThread *stopping = g_thread_new ("stopping", stop, rig);
  wait_until (!gst_pad_is_active (pad));
  let_training_end (&hold);
  g_thread_join (stopping);
  assert_is_untouched (path);
}

/* ---- etareduce and etascore ---- */

static const char *
new_model (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_fed_trainer (path);
  end_stream (rig);
  return path;
}

static void
test_model_needs_no_matcher_and_warns_once (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\"", new_model ());
  rig_push (rig, buffer_new_from_trips (trips, N_TRIPS, 10));
  const OdmBatch *batch = rig_pull_batch (rig);
  g_assert_nonnull (odm_batch_find_column (batch, "p90"));
  g_assert_null (odm_batch_find_column (batch, "eta_z"));
  g_assert_cmpstr (rig_get_warnings (rig), ==, "");
  for (gsize first = N_TRIPS - 2; first < N_TRIPS; first++)
    rig_push (rig, buffer_new_from_trips (trips, first, 1));
  assert_contains (rig_get_warnings (rig),
                   "own training period, 2020-08-01 00:00 to 2020-08-01 00:04");
  g_assert_cmpstr (strchr (rig_get_warnings (rig), '\n'), ==, "\n");
}

static GstBuffer *
new_estimates (double eta, double estimate)
{
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (1);
  odm_block_builder_add_float64s (builder, "eta", &eta, NULL);
  odm_block_builder_add_float64s (builder, "estimate", &estimate, NULL);
  odm_block_builder_add_float64s (builder, "depart", &(double){ 7 * 3600 }, NULL);
  return buffer_new_from_block (odm_block_builder_finish (builder));
}

static void
test_scores_pass_rows_and_are_posted (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("etascore");
  g_autoptr (GstBuffer) sent = new_estimates (100, 125);
  rig_push (rig, gst_buffer_ref (sent));
  g_autoptr (GstBuffer) received = gst_harness_pull (rig->harness);
  g_assert_true (received == sent);
  g_assert_cmpuint (get_stat (rig, "trips"), ==, 1);

  rig_push_eos (rig);
  g_autoptr (GstMessage) message = rig_wait_for_message (rig, GST_MESSAGE_ELEMENT);
  g_assert_true (gst_message_has_name (message, "odmatch-scores"));
  const GValue *hours = gst_structure_get_value (gst_message_get_structure (message), "by-hour");
  g_assert_cmpuint (gst_value_array_get_size (hours), ==, 1);
  const GstStructure *hour = gst_value_get_structure (gst_value_array_get_value (hours, 0));
  g_assert_cmpstr (gst_structure_get_string (hour, "group"), ==, "07");
  g_assert_cmpfloat (g_value_get_double (gst_structure_get_value (hour, "mape")), ==, 25);

  rig_set_state (rig, GST_STATE_READY);
  g_assert_cmpuint (get_stat (rig, "trips"), ==, 1);
  rig_restart (rig);
  rig_push (rig, new_estimates (NAN, 125));
  rig_push_eos (rig);
  g_assert_cmpuint (get_stat (rig, "trips"), ==, 0);
  assert_contains (rig_get_warnings (rig), "nothing was scored");
}

/* ---- The reload signals ---- */

static gboolean
reload (Rig *rig)
{
  gboolean is_reloaded;
  g_signal_emit_by_name (rig->element, "reload", &is_reloaded);
  return is_reloaded;
}

static gint64
count_matches (Rig *rig)
{
  return odm_column_get_int64s (odm_batch_find_column (rig_pull_batch (rig), "matches"))[0];
}

static void
test_a_batch_in_flight_keeps_its_history (void)
{
  const char *one = "{\"link_id\": [1, 2, 0], \"eta\": 300}\n";
  g_autofree char *two = g_strconcat (one, one, NULL);
  g_autoptr (Rig) rig =
      rig_new_harness ("odmatchgpu history=\"%s\"", scratch_file ("one", one, -1));
  rig_push_and_block (rig, buffer_new_from_trips (trips, 0, 1));
  rig_push (rig, buffer_new_from_trips (trips, 0, 1));
  g_object_set (rig->element, "history", scratch_file ("two", two, -1), NULL);
  g_assert_true (reload (rig));
  g_object_set (rig->element, "history", scratch_path ("absent"), NULL);
  g_assert_false (reload (rig));
  rig_unblock (rig);
  rig_push (rig, buffer_new_from_trips (trips, 0, 1));
  for (gint64 batch = 0; batch < 3; batch++)
    g_assert_cmpint (count_matches (rig), ==, 1 + batch / 2);
  assert_contains (rig_get_warnings (rig), "the history was not reloaded");
}

static void
test_what_cannot_be_reloaded (void)
{
  g_autoptr (Rig) learner = rig_new_harness ("odmatchgpu learn=true"),
                  classic = rig_new_harness ("etareduce");
  g_assert_false (reload (learner));
  assert_contains (rig_get_warnings (learner), "would lose trips");
  g_assert_false (reload (classic));
  assert_contains (rig_get_warnings (classic), "only a model");
  rig_set_state (classic, GST_STATE_READY);
  g_assert_false (reload (classic));
  assert_contains (rig_get_warnings (classic), "not running");
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new ();
  while (trips->len < N_TRIPS + 10)
    TRIPS_ADD (trips, 1, 2, trips->len % 7);
  g_test_add_func ("/train/publishes-at-eos", test_publishes_at_eos);
  g_test_add_func ("/train/stop-publishes-nothing", test_stop_publishes_nothing);
  g_test_add_func ("/train/no-trips", test_no_trips_are_an_error);
  g_test_add_func ("/train/trips-after-the-end", test_trips_after_the_end);
  g_test_add_func ("/train/pause-while-training", test_pause_while_training);
  g_test_add_func ("/train/flush-while-training", test_flush_while_training);
  g_test_add_func ("/train/stop-while-training", test_stop_while_training);
  g_test_add_func ("/reduce/needs-no-matcher-and-warns-once",
                   test_model_needs_no_matcher_and_warns_once);
  g_test_add_func ("/score/passes-rows-and-posts", test_scores_pass_rows_and_are_posted);
  g_test_add_func ("/reload/a-batch-in-flight-keeps-its-history",
                   test_a_batch_in_flight_keeps_its_history);
  g_test_add_func ("/reload/what-cannot-be", test_what_cannot_be_reloaded);
  return rig_run_tests ();
}
