/* odfeatures as an application drives it. */
#include "rig.h"

#define N_TRIPS 200

static Trips *trips;

static Rig *
new_fed_rig (void)
{
  Rig *rig = rig_new_harness ("odfeatures ages=1m,1h");
  rig_push (rig, buffer_new_from_trips (trips, 0, N_TRIPS / 2));
  gst_harness_push_event (rig->harness, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
                                                              gst_structure_new_empty ("mark")));
  rig_push (rig, buffer_new_from_trips (trips, N_TRIPS / 2, N_TRIPS / 2));
  g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 0);
  return rig;
}

static gint64
pull_matches (Rig *rig)
{
  const OdmBatch *batch = rig_pull_batch (rig);
  const gint64 *matches = odm_column_get_int64s (odm_batch_find_column (batch, "past_1h_matches"));
  gint64 sum = 0;
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    sum += matches[row];
  return sum;
}

static void
test_events_keep_their_places (void)
{
  g_autoptr (Rig) rig = new_fed_rig ();
  rig_push_eos (rig);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  g_assert_nonnull (strstr (log, "0 mark 100 eos"));
  g_assert_cmpint (pull_matches (rig) + pull_matches (rig), >, 0);
}

static void
test_a_flush_forgets_the_trips (void)
{
  g_autoptr (Rig) rig = new_fed_rig ();
  rig_flush (rig);
  rig_push (rig, buffer_new_from_trips (trips, N_TRIPS - 1, 1));
  rig_push_eos (rig);
  g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 1);
  g_assert_cmpint (pull_matches (rig), ==, 0);
}

static void
test_a_stop_frees_what_is_held (void)
{
  g_autoptr (Rig) rig = new_fed_rig ();
  rig_restart (rig);
  rig_push_eos (rig);
  g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 0);
}

static void
test_a_refusal_downstream_fails_the_input (void)
{
  g_autoptr (Rig) rig = new_fed_rig ();
  rig_set_downstream_flow (rig, GST_FLOW_NOT_NEGOTIATED);
  rig_push_eos (rig);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  g_assert_nonnull (strstr (log, "failed"));
  rig_claim_error (rig, "Internal data stream error");
}

static void
test_junk_is_one_error (void)
{
  g_autoptr (Rig) rig = new_fed_rig ();
  for (int i = 0; i < 2; i++)
    g_assert_cmpint (gst_harness_push (rig->harness, gst_buffer_new_memdup ("junk", 4)), ==,
                     GST_FLOW_ERROR);
  rig_push_eos (rig);
  g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 0);
  rig_claim_error (rig, "not a valid batch");
}

static void
test_a_tee_can_pause_and_play_on (void)
{
  g_autoptr (Rig) rig = rig_new_pipeline (
      "triptestsrc trips=1000000000 ! tee name=t ! queue max-size-buffers=1 ! odfeatures ages=1h "
      "device=cpu ! fakesink t. ! queue max-size-buffers=1 ! fakesink");
  for (int i = 0; i < 6; i++) {
    gst_element_set_state (rig->element, i % 2 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
    g_assert_cmpint (
        gst_element_get_state (rig->element, NULL, NULL, PATIENCE_SECONDS * GST_SECOND), ==,
        GST_STATE_CHANGE_SUCCESS);
  }
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new_random (1, N_TRIPS, (Town){ .n_links = 8, .longest_route = 5 });
  g_test_add_func ("/events-keep-their-places", test_events_keep_their_places);
  g_test_add_func ("/a-flush-forgets-the-trips", test_a_flush_forgets_the_trips);
  g_test_add_func ("/a-stop-frees-what-is-held", test_a_stop_frees_what_is_held);
  g_test_add_func ("/a-refusal-downstream-fails-the-input",
                   test_a_refusal_downstream_fails_the_input);
  g_test_add_func ("/junk-is-one-error", test_junk_is_one_error);
  g_test_add_func ("/a-tee-can-pause-and-play-on", test_a_tee_can_pause_and_play_on);
  int status = rig_run_tests ();
  g_array_unref (trips);
  return status;
}
