/* How tripparse gathers what has arrived, holds back its source, and keeps order. */
#include "rig.h"
#include "scratch.h"

#define PARCEL_BUFFERS 4096
#define N_CYCLES 1000

static GstBuffer *
text_buffer (const char *text)
{
  return gst_buffer_new_memdup (text, strlen (text));
}

static GstBuffer *
new_trip (gint64 origin)
{
  g_autofree char *text =
      g_strdup_printf ("{\"eta\": 1, \"links\": [%" G_GINT64_FORMAT "]}\n", origin);
  return text_buffer (text);
}

/* The task is then busy with trip 0 until rig_unblock. */
static Rig *
new_busy_parser (const char *settings)
{
  Rig *rig = rig_new_harness ("tripparse %s", settings);
  rig_push_and_block (rig, new_trip (0));
  return rig;
}

/* Returns how many rows the next batch has. Their origins must count up from `first`. */
static gsize
pull_trips (Rig *rig, gsize first)
{
  const OdmBatch *batch = rig_pull_batch (rig);
  const gint64 *origins = odm_column_get_int64s (odm_batch_find_column (batch, "origin"));
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    g_assert_cmpint (origins[row], ==, (gint64) (first + row));
  return odm_batch_get_n_rows (batch);
}

static void
assert_log_ends (Rig *rig, const char *last_word, const char *wanted)
{
  g_autofree char *log = rig_wait_for_log (rig, last_word);
  g_assert_cmpstr (log + strlen (log) - MIN (strlen (log), strlen (wanted)), ==, wanted);
}

/* ---- Gathering ---- */

static void
test_what_has_arrived_is_one_batch (gconstpointer settings)
{
  g_autoptr (Rig) rig = new_busy_parser (settings);
  for (int i = 1; i <= 1000; i++)
    rig_push (rig, new_trip (i));
  rig_unblock (rig);
  g_assert_cmpuint (pull_trips (rig, 0), ==, 1);
  g_assert_cmpuint (pull_trips (rig, 1), ==, 1000);
  rig_push (rig, new_trip (1001));
  g_assert_cmpuint (pull_trips (rig, 1001), ==, 1);
}

static void
test_a_list_is_taken_whole (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse framed=true");
  GstBufferList *list = gst_buffer_list_new ();
  for (int i = 0; i < PARCEL_BUFFERS + 5; i++)
    gst_buffer_list_add (list, new_trip (i));
  g_assert_cmpint (gst_pad_push_list (rig->harness->srcpad, gst_buffer_list_new ()), ==,
                   GST_FLOW_OK);
  g_assert_cmpint (gst_pad_push_list (rig->harness->srcpad, list), ==, GST_FLOW_OK);
  g_assert_cmpuint (pull_trips (rig, 0), ==, PARCEL_BUFFERS);
  g_assert_cmpuint (pull_trips (rig, PARCEL_BUFFERS), ==, 5);
}

static GstBuffer *
new_message (int first, int count)
{
  g_autoptr (GString) text = g_string_new ("links\n");
  for (int i = first; i < first + count; i++)
    g_string_append_printf (text, "%d\n", i);
  return text_buffer (text->str);
}

static void
test_a_message_is_never_split (void)
{
  g_autoptr (Rig) rig = new_busy_parser ("framed=true");
  for (int i = 0; i < 3; i++)
    rig_push (rig, new_message (1 + 3000 * i, 3000));
  rig_push (rig, new_message (9001, 60000));
  rig_unblock (rig);
  g_assert_cmpuint (pull_trips (rig, 0), ==, 1);
  g_assert_cmpuint (pull_trips (rig, 1), ==, 6000);
  g_assert_cmpuint (pull_trips (rig, 6001), ==, 63000);
}

static char *
pull_text (Rig *rig)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->harness);
  char *text = g_malloc0 (gst_buffer_get_size (buffer) + 1);
  gst_buffer_extract (buffer, 0, text, gst_buffer_get_size (buffer));
  return text;
}

/* The rows that are taken back have names, routes and gaps, which those after them must not get. */
static void
test_an_unreadable_message_spares_its_batch (void)
{
  static const char *const messages[] = {
    "{\"id\": \"a\", \"links\": [1, 2], \"eta\": 3}",
    "[{\"id\": \"bc\", \"links\": [7, 8, 9]}, {}, {\"links\": [7]}, {\"li",
    "{\"id\": 4, \"links\": [5], \"eta\": 6}",
    "[{\"id\": \"d\", \"links\": [7], \"eta\": 8}, {\"links\": [9], \"eta\": 1}]",
  };
  g_autoptr (Rig) rig = rig_new_harness (
      "tripparse framed=true ! tripenc format=csv layout=rows columns=order_id,destination,eta");
  GstBufferList *list = gst_buffer_list_new ();
  for (gsize i = 0; i < G_N_ELEMENTS (messages); i++)
    gst_buffer_list_add (list, text_buffer (messages[i]));
  g_assert_cmpint (gst_pad_push_list (rig->harness->srcpad, list), ==, GST_FLOW_OK);
  g_autofree char *text = pull_text (rig);
  g_assert_cmpstr (text, ==, "a,2,3.0\n,,\n4,5,6.0\nd,7,8.0\n4,9,1.0\n");
  assert_contains (rig_get_warnings (rig), "; 1 bad record keeps");
}

static void
test_strict_gives_the_rows_before_the_fault (gconstpointer settings)
{
  g_autofree char *strict = g_strconcat (settings, " strict=true", NULL);
  g_autoptr (Rig) rig = new_busy_parser (strict);
  rig_push (rig, new_trip (1));
  rig_push (rig, new_trip (2));
  rig_push (rig, text_buffer ("{\"links\": []}\n"));
  rig_push (rig, new_trip (3));
  rig_unblock (rig);
  assert_log_ends (rig, "eos", "open 0 1 drain failed eos");
  pull_trips (rig, 0);
  g_assert_cmpuint (pull_trips (rig, 1), ==, 2);
  rig_claim_error (rig, "record 3 ");
}

/* ---- Back-pressure ---- */

typedef struct {
  Rig *rig;
  gsize n_trips, padding;
  int n_pushed; /* atomic */
} Flood;

static gpointer
flood_parser (gpointer data)
{
  Flood *flood = data;
  GstFlowReturn flow = GST_FLOW_OK;
  for (gsize i = 1; i <= flood->n_trips && flow == GST_FLOW_OK; i++) {
    GstBuffer *padding = gst_buffer_new_wrapped (g_strnfill (flood->padding, ' '), flood->padding);
    flow =
        gst_harness_push (flood->rig->harness, gst_buffer_append (new_trip ((gint64) i), padding));
    g_atomic_int_inc (&flood->n_pushed);
  }
  return GINT_TO_POINTER (flow);
}

static GThread *
flood_until_stuck (Flood *flood, int n_fitting)
{
  GThread *thread = g_thread_new ("flood", flood_parser, flood);
  wait_until (g_atomic_int_get (&flood->n_pushed) >= n_fitting);
  wait_until_idle ();
  g_assert_cmpint (g_atomic_int_get (&flood->n_pushed), ==, n_fitting);
  return thread;
}

static void
assert_holds_back (const char *settings, gsize padding, int n_fitting)
{
  g_autoptr (Rig) rig = new_busy_parser (settings);
  Flood flood = { rig, 3 * (gsize) n_fitting, padding, 0 };
  GThread *thread = flood_until_stuck (&flood, n_fitting);
  rig_unblock (rig);
  gsize n_rows = 0;
  while (n_rows <= flood.n_trips)
    n_rows += pull_trips (rig, n_rows);
  g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (thread)), ==, GST_FLOW_OK);
  g_assert_cmpuint (n_rows, ==, flood.n_trips + 1);
}

static void
test_the_source_waits_and_nothing_is_dropped (void)
{
  assert_holds_back ("framed=true", 1, PARCEL_BUFFERS);
  assert_holds_back ("framed=true", 500000, 5);
  assert_holds_back ("threads=3", 500000, 13);
  assert_holds_back ("threads=64", 500000, 17);
  assert_holds_back ("framed=true", 3000000, 1);
}

static void
test_a_flush_frees_the_source (void)
{
  g_autoptr (Rig) rig = new_busy_parser ("framed=true");
  Flood flood = { rig, 2 * (gsize) PARCEL_BUFFERS, 1, 0 };
  GThread *thread = flood_until_stuck (&flood, PARCEL_BUFFERS);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (thread)), ==, GST_FLOW_FLUSHING);
  rig_end_flush (rig);
  rig_push (rig, new_trip (77));
  g_assert_cmpuint (pull_trips (rig, 77), ==, 1);
}

static void
test_a_refusal_downstream_frees_the_source (void)
{
  g_autoptr (Rig) rig = new_busy_parser ("framed=true");
  Flood flood = { rig, 4 * (gsize) PARCEL_BUFFERS, 1, 0 };
  GThread *thread = flood_until_stuck (&flood, PARCEL_BUFFERS);
  rig_set_downstream_flow (rig, GST_FLOW_ERROR);
  rig_unblock (rig);
  g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (thread)), ==, GST_FLOW_ERROR);
  rig_push_eos (rig);
  assert_log_ends (rig, "eos", "open 0 failed eos");
}

static void
test_a_refusal_after_the_end_is_reported (void)
{
  g_autoptr (Rig) rig = new_busy_parser ("");
  rig_push_eos (rig);
  rig_set_downstream_flow (rig, GST_FLOW_NOT_NEGOTIATED);
  rig_unblock (rig);
  assert_log_ends (rig, "eos", "open 0 failed eos");
  rig_claim_error (rig, "Internal data stream error");
}

/* ---- Order ---- */

static gpointer
drain (gpointer rig)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  return GINT_TO_POINTER (gst_pad_peer_query (((Rig *) rig)->harness->srcpad, query));
}

static void
test_events_and_queries_keep_their_place (void)
{
  g_autoptr (Rig) rig = new_busy_parser ("framed=true");
  GstEvent *mark =
      gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty ("mark"));
  rig_push (rig, new_trip (1));
  g_assert_true (gst_harness_push_event (rig->harness, mark));
  rig_unblock (rig);
  rig_push (rig, new_trip (2));
  drain (rig);
  assert_log_ends (rig, "", "open 0 1 mark 2 drain");
}

static GstPadProbeReturn
note_position (GstPad *pad, GstPadProbeInfo *info, gpointer log)
{
  gint64 n_messages = -1;
  g_assert_true (gst_pad_query_position (pad, GST_FORMAT_BUFFERS, &n_messages));
  g_string_append_printf (log, "%d/%d ", (int) GST_BUFFER_OFFSET_END (info->data),
                          (int) n_messages);
  return GST_PAD_PROBE_OK;
}

static void
test_the_position_counts_whole_messages (void)
{
  g_autoptr (GString) log = g_string_new (NULL);
  g_autoptr (Rig) rig = rig_new_harness ("tripparse framed=true batch-size=3");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "src");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note_position, log, NULL);
  const char *messages[] = { "links\n1\n2", "[]", "junk", "links\n1\n2\n3\n4" };
  for (gsize i = 0; i < G_N_ELEMENTS (messages); i++) {
    rig_push (rig, text_buffer (messages[i]));
    drain (rig);
  }
  g_assert_cmpstr (log->str, ==, "2/1 2/2 3/3 6/3 7/4 ");
}

static void
test_cycles_neither_hang_nor_leak (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse framed=true");
  for (int cycle = 0; cycle < N_CYCLES; cycle++) {
    for (int i = 0; i < cycle % 7; i++)
      rig_push (rig, new_trip (i));
    if (cycle % 2 == 0) {
      rig_flush (rig);
      rig_push (rig, new_trip (0));
    }
    if (cycle % 3 == 0)
      rig_push_eos (rig);
    rig_restart (rig);
  }
  rig_push (rig, new_trip (9));
  g_assert_cmpuint (pull_trips (rig, 9), ==, 1);
}

/* ---- Latency ---- */

static void
test_latency_is_answered (gconstpointer source)
{
  g_autofree char *plugin = g_strndup (source, strcspn (source, " "));
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (plugin);
  if (!factory) {
    g_test_skip ("appsrc is not installed");
    return;
  }
  const char *history = scratch_path ("history.jsonl");
  g_assert_true (g_file_set_contents (history, "{\"links\": [1], \"eta\": 5}", -1, NULL));
  g_autoptr (Rig) rig = rig_new_pipeline (
      "%s ! tripparse ! odmatchgpu history=\"%s\" device=cpu ! etareduce ! tripenc "
      "! fakesink name=sink async=false",
      (const char *) source, history);
  rig_set_state (rig, GST_STATE_PLAYING);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (rig->element), "sink");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (sink, "sink");
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean is_live;
  GstClockTime least;
  g_assert_true (gst_pad_peer_query (pad, query));
  gst_query_parse_latency (query, &is_live, &least, NULL);
  g_assert_true (is_live);
  g_assert_cmpuint (least, ==, g_str_equal (plugin, "appsrc") ? 7000 : 0);
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  g_test_add_data_func ("/gather/messages", "framed=true", test_what_has_arrived_is_one_batch);
  g_test_add_data_func ("/gather/bytes", "", test_what_has_arrived_is_one_batch);
  g_test_add_func ("/gather/list", test_a_list_is_taken_whole);
  g_test_add_func ("/gather/whole-messages", test_a_message_is_never_split);
  g_test_add_func ("/gather/unreadable", test_an_unreadable_message_spares_its_batch);
  g_test_add_data_func ("/strict/messages", "framed=true",
                        test_strict_gives_the_rows_before_the_fault);
  g_test_add_data_func ("/strict/bytes", "", test_strict_gives_the_rows_before_the_fault);
  g_test_add_func ("/back-pressure/waits", test_the_source_waits_and_nothing_is_dropped);
  g_test_add_func ("/back-pressure/flush", test_a_flush_frees_the_source);
  g_test_add_func ("/back-pressure/refusal", test_a_refusal_downstream_frees_the_source);
  g_test_add_func ("/refusal-after-the-end", test_a_refusal_after_the_end_is_reported);
  g_test_add_func ("/order", test_events_and_queries_keep_their_place);
  g_test_add_func ("/position", test_the_position_counts_whole_messages);
  g_test_add_func ("/cycles", test_cycles_neither_hang_nor_leak);
  g_test_add_data_func ("/latency/appsrc", "appsrc is-live=true min-latency=7000",
                        test_latency_is_answered);
  g_test_add_data_func ("/latency/triptestsrc", "triptestsrc is-live=true rate=100 ! tripenc",
                        test_latency_is_answered);
  return rig_run_tests ();
}
