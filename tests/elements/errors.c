/* Whatever fails, there is one error, then EOS, and the old output stays. */
#include "rig.h"
#include "scratch.h"

#define OLD_OUTPUT "old"

static Trips *trips;
static const char *good_path, *cut_path;

static void
assert_is_untouched (const char *path)
{
  g_autoptr (GBytes) bytes = read_file (path);
  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), OLD_OUTPUT,
                   strlen (OLD_OUTPUT));
  g_assert_cmpuint (count_files_beside (path), ==, 1);
}

/* Puts paths for GOOD and CUT, a file of trips and the start of one, and for OUT. */
static Rig *
new_pipeline (const char *pattern, const char *output)
{
  const char *const names[][2] = { { "GOOD", good_path }, { "CUT", cut_path }, { "OUT", output } };
  g_auto (GStrv) words = g_strsplit (pattern, " ", -1);
  for (char **word = words; *word; word++) {
    for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
      if (!g_str_has_suffix (*word, names[i][0]))
        continue;
      g_autofree char *old = *word;
      *word = g_strdup_printf ("%.*s\"%s\"", (int) (strlen (old) - strlen (names[i][0])), old,
                               names[i][1]);
    }
  }
  g_autofree char *line = g_strjoinv (" ", words);
  g_test_message ("%s", pattern);
  return rig_new_pipeline ("%s", line);
}

static void
test_refused_at_start (void)
{
  static const char *const cases[][2] = {
    { "msgpacksrc ! msgpacksink location=OUT", "set location" },
    { "msgpacksrc location=no-such-file ! msgpacksink location=OUT", "no-such-file" },
    { "msgpacksrc location=GOOD batch-size=-1 ! msgpacksink location=OUT", "batch-size" },
    { "triptestsrc trips=-2 ! msgpacksink location=OUT", "trips" },
    { "triptestsrc rate=-1 ! msgpacksink location=OUT", "rate" },
    { "triptestsrc ! odmatchgpu ! msgpacksink location=OUT", "set history" },
    { "triptestsrc ! odmatchgpu history=no-such-* ! msgpacksink location=OUT", "no-such-*" },
    { "triptestsrc ! odmatchgpu history=GOOD window=33 ! msgpacksink location=OUT", "window" },
    { "triptestsrc ! odmatchgpu history=GOOD window=0 ! msgpacksink location=OUT", "window" },
    { "triptestsrc ! odmatchgpu history=GOOD min-age=1 ! msgpacksink location=OUT", "past" },
    { "triptestsrc ! odmatchgpu history=GOOD device=tpu ! msgpacksink location=OUT", "tpu" },
    { "triptestsrc ! etareduce min-matches=0 ! msgpacksink location=OUT", "min-matches" },
    { "triptestsrc ! msgpacksink", "set location" },
    { "triptestsrc ! msgpacksink location=no-such-folder/out", "no-such-folder" },
  };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const char *output = scratch_file ("out.msgpack", OLD_OUTPUT, -1);
    g_autoptr (Rig) rig = new_pipeline (cases[i][0], output);
    rig_claim_refusal (rig, cases[i][1]);
    rig_claim_refusal (rig, cases[i][1]);
    assert_is_untouched (output);
  }
}

/* An endless source learns of a failure from its next buffer; a short one may have ended by then.
 */
static void
test_failing_pipelines (void)
{
  static const char *const cases[][2] = {
    { "msgpacksrc location=CUT ! msgpacksink location=OUT", "truncated" },
    { "msgpacksrc location=CUT ! odmatchgpu history=GOOD ! etareduce ! msgpacksink location=OUT",
      "truncated" },
    { "triptestsrc ! odmatchgpu history=CUT ! etareduce ! msgpacksink location=OUT", "truncated" },
    { "triptestsrc trips=0 ! odmatchgpu history=CUT save-history=OUT ! fakesink async=false",
      "truncated" },
    { "msgpacksrc location=CUT ! odmatchgpu history=GOOD save-history=OUT ! fakesink async=false",
      "truncated" },
    { "triptestsrc ! odmatchgpu history=CUT ! odmatchgpu history=GOOD ! msgpacksink location=OUT",
      "truncated" },
    { "triptestsrc ! odmatchgpu history=GOOD ! odmatchgpu history=CUT ! msgpacksink location=OUT",
      "truncated" },
    { "triptestsrc trips=1 ! odmatchgpu history=GOOD ! odmatchgpu history=GOOD window=2 ! "
      "msgpacksink location=OUT",
      "equal rules" },
    { "triptestsrc ! etareduce ! msgpacksink location=OUT", "put odmatchgpu before" },
    { "triptestsrc trips=0 ! msgpacksink location=OUT columns=colour", "colour" },
    { "triptestsrc ! odmatchgpu history=GOOD ! msgpacksink location=OUT columns=colour", "colour" },
    { "triptestsrc trips=1 ! odmatchgpu history=GOOD ! msgpacksink location=OUT columns=estimate",
      "put etareduce before" },
    { "triptestsrc ! odmatchgpu history=GOOD ! tee name=t ! msgpacksink location=OUT "
      "t. ! msgpacksink location=/dev/null columns=colour",
      "colour" },
  };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const char *output = scratch_file ("out.msgpack", OLD_OUTPUT, -1);
    g_autoptr (Rig) rig = new_pipeline (cases[i][0], output);
    rig_play_to_end (rig);
    rig_claim_error (rig, cases[i][1]);
    assert_is_untouched (output);
  }
}

static void
test_output_is_an_input (void)
{
  static const char *const cases[] = {
    "msgpacksrc location=OUT ! msgpacksink location=OUT",
    "msgpacksrc location=OUT ! odmatchgpu history=GOOD ! msgpacksink location=OUT atomic=false",
    "triptestsrc trips=1 ! odmatchgpu history=OUT ! etareduce ! msgpacksink location=OUT",
    "msgpacksrc location=OUT ! odmatchgpu history=GOOD save-history=OUT ! fakesink async=false",
  };
  g_autoptr (GBytes) before = read_file (good_path);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const char *path = trips_write (trips);
    g_autoptr (Rig) rig = new_pipeline (cases[i], path);
    rig_claim_refusal (rig, "also an input");
    g_autoptr (GBytes) after = read_file (path);
    g_assert_true (g_bytes_equal (before, after));
  }
}

static void
test_unlinked_pipeline (void)
{
  static const char *const cases[] = { "triptestsrc ! odmatchgpu history=GOOD",
                                       "triptestsrc trips=1 ! odmatchgpu history=GOOD" };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Rig) rig = new_pipeline (cases[i], NULL);
    gst_element_set_state (rig->element, GST_STATE_PLAYING);
    gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_ERROR));
    wait_until_idle (); /* any second error has been posted */
    rig_claim_error (rig, "data stream error");
  }
}

/* ---- The matcher by itself ---- */

static Rig *
new_matcher (const char *history)
{
  return rig_new_harness ("odmatchgpu history=\"%s\" device=cpu", history);
}

static GstFlowReturn
push_until_refused (Rig *rig)
{
  GstFlowReturn flow = GST_FLOW_OK;
  for (int i = 0; i < 100 && flow == GST_FLOW_OK; i++)
    flow = gst_harness_push (rig->harness, buffer_new_from_trips (trips, 0, 10));
  return flow;
}

static void
test_bad_history_ends_a_quiet_stream (void)
{
  g_autoptr (Rig) rig = new_matcher (cut_path);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  assert_contains (log, "failed eos");
  g_assert_cmpint (push_until_refused (rig), ==, GST_FLOW_ERROR);
  rig_flush (rig);
  g_assert_cmpint (push_until_refused (rig), ==, GST_FLOW_ERROR);
  rig_claim_error (rig, "truncated");

  g_object_set (rig->element, "history", good_path, NULL);
  rig_restart (rig);
  g_assert_cmpint (push_until_refused (rig), ==, GST_FLOW_OK);
}

static void
test_downstream_flow_goes_upstream (void)
{
  static const GstFlowReturn flows[] = { GST_FLOW_EOS, GST_FLOW_NOT_LINKED, GST_FLOW_ERROR,
                                         GST_FLOW_NOT_NEGOTIATED };
  g_autoptr (Rig) rig = new_matcher (good_path);
  for (gsize i = 0; i < G_N_ELEMENTS (flows); i++) {
    rig_set_downstream_flow (rig, flows[i]);
    g_assert_cmpint (push_until_refused (rig), ==, flows[i]);
    rig_flush (rig);
  }
  rig_set_downstream_flow (rig, GST_FLOW_OK);
  g_assert_cmpint (push_until_refused (rig), ==, GST_FLOW_OK);
}

static char *
stop_after_upstream_has_ended (Rig *rig, GstFlowReturn flow)
{
  rig_push_and_block (rig, buffer_new_from_trips (trips, 1, 10));
  rig_push (rig, buffer_new_from_trips (trips, 2, 10));
  rig_push_eos (rig);
  rig_set_downstream_flow (rig, flow);
  rig_unblock (rig);
  return rig_wait_for_log (rig, "eos");
}

static void
test_late_stops (void)
{
  g_autoptr (Rig) ended = new_matcher (good_path);
  g_autofree char *ended_log = stop_after_upstream_has_ended (ended, GST_FLOW_EOS);
  assert_contains (ended_log, "segment 1 eos");

  g_autoptr (Rig) failed = new_matcher (good_path);
  g_autofree char *failed_log = stop_after_upstream_has_ended (failed, GST_FLOW_NOT_LINKED);
  assert_contains (failed_log, "segment 1 failed eos");
  rig_claim_error (failed, "data stream error");
}

static void
test_downstream_eos_ends_pipeline (void)
{
  g_autoptr (Rig) rig =
      new_pipeline ("triptestsrc ! odmatchgpu history=GOOD ! fakesink num-buffers=2", NULL);
  rig_play_to_end (rig);
  g_assert_cmpstr (rig->errors->str, ==, "");
}

static void
test_a_late_setting_is_reported (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("etareduce");
  g_object_set (rig->element, "model", "other.model", NULL);
  assert_contains (rig_get_warnings (rig), "model was set while the element runs");
  GParamSpec *model = g_object_class_find_property (G_OBJECT_GET_CLASS (rig->element), "model");
  g_assert_true (model->flags & GST_PARAM_MUTABLE_READY);
}

static void
test_unsaved_history_is_reported (void)
{
  const char *output = scratch_file ("saved.odm", OLD_OUTPUT, -1);
  g_autoptr (Rig) cut_off = new_pipeline (
      "triptestsrc ! odmatchgpu history=GOOD save-history=OUT ! fakesink num-buffers=2", output);
  rig_play_to_end (cut_off);
  assert_contains (rig_get_warnings (cut_off), "not saved");

  g_autoptr (Rig) interrupted =
      new_pipeline ("triptestsrc ! odmatchgpu history=GOOD save-history=OUT ! fakesink", output);
  rig_set_state (interrupted, GST_STATE_PLAYING);
  /* GStreamer deadlocks if a blocked source is sent EOS between preroll and PLAYING. */
  g_assert_cmpint (gst_element_get_state (interrupted->element, NULL, NULL, GST_CLOCK_TIME_NONE),
                   ==, GST_STATE_CHANGE_SUCCESS);
  gst_element_send_event (interrupted->element, gst_event_new_eos ());
  rig_play_to_end (interrupted);
  assert_contains (rig_get_warnings (interrupted), "not saved");
  rig_set_state (cut_off, GST_STATE_NULL);
  rig_set_state (interrupted, GST_STATE_NULL);
  assert_is_untouched (output);
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new_random (1, 200, (Town){ 20, 25, FALSE });
  good_path = trips_write (trips);
  g_autoptr (GBytes) bytes = read_file (good_path);
  cut_path = scratch_file ("cut.msgpack", g_bytes_get_data (bytes, NULL),
                           (gssize) g_bytes_get_size (bytes) - 3);
  g_test_add_func ("/pipeline/refused-at-start", test_refused_at_start);
  g_test_add_func ("/pipeline/failures", test_failing_pipelines);
  g_test_add_func ("/pipeline/output-is-an-input", test_output_is_an_input);
  g_test_add_func ("/pipeline/unlinked", test_unlinked_pipeline);
  g_test_add_func ("/pipeline/downstream-eos", test_downstream_eos_ends_pipeline);
  g_test_add_func ("/pipeline/unsaved-history", test_unsaved_history_is_reported);
  g_test_add_func ("/pipeline/late-setting", test_a_late_setting_is_reported);
  g_test_add_func ("/matcher/bad-history", test_bad_history_ends_a_quiet_stream);
  g_test_add_func ("/matcher/downstream-flow", test_downstream_flow_goes_upstream);
  g_test_add_func ("/matcher/late-stops", test_late_stops);
  return rig_run_tests ();
}
