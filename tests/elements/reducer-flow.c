/* etareduce with several batches in flight. */
#include "batch/batch.h"
#include "rig.h"
#include "scratch.h"

#define N_LEARNT 100
#define LARGE ((gsize) 1100) /* rows that go through the queue */
#define SMALL ((gsize) 100)
#define N_ASKED (4 * LARGE)

static Trips *trips;

static GBytes *
train (gsize first)
{
  const char *path = scratch_path ("trained");
  g_autoptr (Rig) rig = rig_new_harness ("etatrain location=\"%s\"", path);
  rig_push (rig, buffer_new_from_trips (trips, first, N_LEARNT));
  rig_push_eos (rig);
  gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_EOS));
  return read_file (path);
}

/* Each of the two is trained once, since that is slow under a sanitizer. */
static const char *
get_model (gsize number)
{
  static GBytes *models[2];
  if (!models[number])
    models[number] = train (number * N_LEARNT);
  return scratch_file (number == 0 ? "first" : "second", g_bytes_get_data (models[number], NULL),
                       (gssize) g_bytes_get_size (models[number]));
}

static GstBuffer *
new_queries (gsize first, gsize count)
{
  return buffer_new_from_trips (trips, N_LEARNT + first, count);
}

static void
pull_estimates (Rig *rig, GArray *estimates)
{
  const OdmColumn *column = odm_batch_find_column (rig_pull_batch (rig), "estimate");
  g_array_append_vals (estimates, column->values, (guint) column->length);
}

static GArray *
pull_all (Rig *rig, guint n_buffers)
{
  GArray *estimates = g_array_new (FALSE, FALSE, sizeof (double));
  while (n_buffers-- > 0)
    pull_estimates (rig, estimates);
  return estimates;
}

/* Goes on from those in `estimates`, with one small batch at a time. */
static void
ask_in_turn (Rig *rig, gsize count, GArray *estimates)
{
  for (gsize end = estimates->len + count; estimates->len < end;) {
    rig_push (rig, new_queries (estimates->len, SMALL));
    pull_estimates (rig, estimates);
  }
}

static GArray *
list_wanted (const char *model, const char *settings, gsize count)
{
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\" threads=1 %s", model, settings);
  GArray *estimates = pull_all (rig, 0);
  ask_in_turn (rig, count, estimates);
  return estimates;
}

static void
assert_same (const GArray *got, const GArray *wanted)
{
  g_assert_cmpmem (got->data, got->len * sizeof (double), wanted->data,
                   wanted->len * sizeof (double));
}

static void
test_order (void)
{
  const char *model = get_model (0);
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\" adapt=true threads=3", model);
  rig_push_and_block (rig, new_queries (0, LARGE));
  rig_push (rig, new_queries (LARGE, LARGE + 1));
  rig_push (rig, new_queries (2 * LARGE + 1, SMALL - 1));
  rig_push (rig, new_queries (2 * LARGE + SMALL, 2 * LARGE - SMALL));
  rig_push_eos (rig);
  rig_unblock (rig);
  g_autoptr (GArray) got = pull_all (rig, 4), wanted = list_wanted (model, "adapt=true", N_ASKED),
                     plain = list_wanted (model, "", N_ASKED);
  assert_same (got, wanted);
  g_assert_cmpfloat (g_array_index (got, double, N_ASKED - 1), !=,
                     g_array_index (plain, double, N_ASKED - 1));

  g_autoptr (GstMessage) message = rig_wait_for_message (rig, GST_MESSAGE_ELEMENT);
  const GstStructure *stats = gst_message_get_structure (message);
  g_assert_cmpuint (g_value_get_uint64 (gst_structure_get_value (stats, "rows")), ==, N_ASKED);
  g_assert_cmpstr (gst_structure_get_string (stats, "device"), ==, "cpu");
}

static GstPadProbeReturn
note_thread (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer thread)
{
  *(GThread **) thread = g_thread_self ();
  return GST_PAD_PROBE_OK;
}

static void
test_no_batch_waits (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\"", get_model (0));
  GThread *pusher = NULL;
  gst_pad_add_probe (rig->element->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_thread, &pusher,
                     NULL);
  rig_push (rig, new_queries (0, SMALL));
  g_assert_cmpuint (odm_batch_get_n_rows (rig_pull_batch (rig)), ==, SMALL);
  g_assert_true (pusher == g_thread_self ());
  rig_push (rig, new_queries (SMALL, LARGE));
  g_assert_cmpuint (odm_batch_get_n_rows (rig_pull_batch (rig)), ==, LARGE);
  g_assert_true (pusher != g_thread_self ());
}

/* The batch that was on its way out is lost too, but only after adapt has heard of it. */
static void
test_flush (void)
{
  const char *model = get_model (0);
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\" adapt=true", model);
  rig_push_and_block (rig, new_queries (0, LARGE));
  rig_push (rig, new_queries (2 * LARGE, LARGE));
  rig_flush (rig);
  g_autoptr (GArray) got = list_wanted (model, "adapt=true", LARGE),
                     wanted = list_wanted (model, "adapt=true", N_ASKED);
  ask_in_turn (rig, N_ASKED - LARGE, got);
  assert_same (got, wanted);
}

static GstBuffer *
new_batch_without_ends (void)
{
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (1);
  odm_block_builder_add_float64s (builder, "eta", &(double){ 60 }, NULL);
  return buffer_new_from_block (odm_block_builder_finish (builder));
}

static void
test_error_waits_for_its_turn (void)
{
  const char *model = get_model (0);
  for (int is_batch = 0; is_batch < 2; is_batch++) {
    g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\"", model);
    rig_push_and_block (rig, new_queries (0, LARGE));
    rig_push (rig, new_queries (LARGE, LARGE));
    rig_push (rig, is_batch ? new_batch_without_ends () : gst_buffer_new_memdup ("junk", 4));
    rig_push (rig, new_queries (2 * LARGE, LARGE));
    rig_unblock (rig);
    g_autofree char *log = rig_wait_for_log (rig, "eos");
    assert_contains (log, "failed");
    g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 2);

    rig_flush (rig);
    rig_push (rig, new_queries (0, SMALL));
    rig_claim_error (rig, is_batch ? "link_id" : "not a valid batch");
  }
}

static void
test_reload (void)
{
  const char *old = get_model (0), *new = get_model (1);
  g_autoptr (Rig) rig = rig_new_harness ("etareduce model=\"%s\"", old);
  rig_push_and_block (rig, new_queries (0, LARGE));
  rig_push (rig, new_queries (LARGE, LARGE));
  gboolean is_reloaded;
  g_object_set (rig->element, "model", new, NULL);
  g_signal_emit_by_name (rig->element, "reload", &is_reloaded);
  rig_push (rig, new_queries (0, LARGE));
  rig_unblock (rig);
  g_autoptr (GArray) before = pull_all (rig, 2), after = pull_all (rig, 1),
                     by_old = list_wanted (old, "", 2 * LARGE),
                     by_new = list_wanted (new, "", LARGE);
  assert_same (before, by_old);
  assert_same (after, by_new);
  g_assert_cmpfloat (g_array_index (after, double, 0), !=, g_array_index (before, double, 0));
}

static void
test_device (void)
{
  g_autoptr (Rig) classic = rig_new_pipeline ("triptestsrc trips=5 ! odmatchgpu learn=true ! "
                                              "etareduce device=cuda:99 ! fakesink"),
                  missing = rig_new_pipeline ("triptestsrc trips=5 ! etareduce model=\"%s\" "
                                              "device=tpu ! fakesink",
                                              get_model (0));
  rig_play_to_end (classic);
  g_assert_cmpstr (classic->errors->str, ==, "");
  rig_claim_refusal (missing, "device=tpu is unknown");
}

static GstPadProbeReturn
note_median (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer has_median)
{
  OdmSpan bytes;
  gst_buffer_extract_dup (info->data, 0, gst_buffer_get_size (info->data), (gpointer *) &bytes.data,
                          &bytes.size);
  OdmBatch *batch = odm_batch_new (&bytes, 1, NULL);
  *(gboolean *) has_median = odm_batch_find_column (batch, "p50") != NULL;
  odm_batch_free (batch);
  g_free ((gpointer) bytes.data);
  return GST_PAD_PROBE_OK;
}

static gboolean
gives_median (const char *model, const char *rest)
{
  g_autoptr (Rig) rig =
      rig_new_pipeline ("triptestsrc trips=5 ! etareduce name=it model=\"%s\" ! %s", model, rest);
  g_autoptr (GstElement) reducer = gst_bin_get_by_name (GST_BIN (rig->element), "it");
  gboolean has_median = -1;
  gst_pad_add_probe (reducer->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_median, &has_median,
                     NULL);
  rig_play_to_end (rig);
  return has_median;
}

static void
test_unwritten_columns (void)
{
  const char *model = get_model (0);
  g_assert_cmpint (gives_median (model, "tripenc ! fakesink"), ==, FALSE);
  g_assert_cmpint (gives_median (model, "tripenc columns=p50 ! fakesink"), ==, TRUE);
  g_assert_cmpint (gives_median (model, "identity ! tripenc ! fakesink"), ==, TRUE);
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new ();
  while (trips->len < N_LEARNT + N_ASKED)
    TRIPS_ADD (trips, 1, 2, trips->len % 7)->eta += 200;
  g_test_add_func ("/reduce/order", test_order);
  g_test_add_func ("/reduce/no-batch-waits", test_no_batch_waits);
  g_test_add_func ("/reduce/flush", test_flush);
  g_test_add_func ("/reduce/error-waits-for-its-turn", test_error_waits_for_its_turn);
  g_test_add_func ("/reduce/reload", test_reload);
  g_test_add_func ("/reduce/device", test_device);
  g_test_add_func ("/reduce/unwritten-columns", test_unwritten_columns);
  return rig_run_tests ();
}
