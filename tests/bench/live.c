/* Times start and end events from appsrc to appsink through a matcher that learns.
 *
 *   bench-live [OPTION...] TRIPS 'history=... max-trips=...'
 *
 * Prints JSON: the rate and the memory in each tenth of the run, and with --rate the latencies. */
#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "events.h"
#include "queries.h"

#define N_PARTS 10
#define BYTES_A_BUFFER 65536

static struct {
  gint64 n_events;
  int rate, save_every, list_length;
  gboolean is_framed, has_new_links, has_queue;
} options = { .n_events = 10000000 };

static const GOptionEntry entries[] = {
  { "events", 0, 0, G_OPTION_ARG_INT64, &options.n_events, "How many to send", "N" },
  { "rate", 0, 0, G_OPTION_ARG_INT, &options.rate, "Events a second (0: flat out)", "N" },
  { "framed", 0, 0, G_OPTION_ARG_NONE, &options.is_framed, "One buffer an event", NULL },
  { "lists", 0, 0, G_OPTION_ARG_INT, &options.list_length, "Push buffers in lists of", "N" },
  { "new-links", 0, 0, G_OPTION_ARG_NONE, &options.has_new_links, "No link repeats", NULL },
  { "queue", 0, 0, G_OPTION_ARG_NONE, &options.has_queue, "A queue after the matcher", NULL },
  { "save-every", 0, 0, G_OPTION_ARG_INT, &options.save_every, "Seconds between saves", "N" },
  { 0 },
};

typedef struct {
  GstElement *matcher;
  double start;
  gint64 idle_bytes;
  atomic_int has_ended;

  /* For the sink's thread. */
  gint64 n_encoded, n_answered;
  double *latencies;
  guint n_parts;
  struct {
    double time;
    gint64 n_answered, bytes;
  } parts[N_PARTS + 1];
} Run;

static gint64
count_resident_bytes (void)
{
  g_autofree char *pages = NULL;
  g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL);
  return g_ascii_strtoll (strchr (pages, ' '), NULL, 10) * sysconf (_SC_PAGESIZE);
}

/* An event that is sent late counts from when it was due. */
static double
get_due_time (const Run *run, gint64 event)
{
  return run->start + (double) event / options.rate;
}

static GstPadProbeReturn
count_rows (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer run)
{
  ((Run *) run)->n_encoded = (gint64) GST_BUFFER_OFFSET_END (GST_PAD_PROBE_INFO_BUFFER (info));
  return GST_PAD_PROBE_OK;
}

static GstFlowReturn
receive (GstAppSink *sink, gpointer data)
{
  Run *run = data;
  gst_sample_unref (gst_app_sink_pull_sample (sink));
  double now = bench_now ();
  for (gint64 event = run->n_answered; event < run->n_encoded && run->latencies; event++)
    run->latencies[event] = now - get_due_time (run, event);
  run->n_answered = run->n_encoded;
  if (run->n_answered >= options.n_events * (run->n_parts + 1) / N_PARTS) {
    run->parts[++run->n_parts].time = now - run->start;
    run->parts[run->n_parts].n_answered = run->n_answered;
    run->parts[run->n_parts].bytes = count_resident_bytes () - run->idle_bytes;
  }
  return GST_FLOW_OK;
}

static void
wait_for (GstElement *pipeline, GstMessageType type)
{
  for (gboolean has_come = FALSE; !has_come;) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
        GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, type | GST_MESSAGE_ERROR);
    GError *error = NULL;
    GstProgressType progress = GST_PROGRESS_TYPE_COMPLETE;
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
      gst_message_parse_error (message, &error, NULL);
    else if (type == GST_MESSAGE_PROGRESS)
      gst_message_parse_progress (message, &progress, NULL, NULL);
    bench_check (error);
    has_come = progress == GST_PROGRESS_TYPE_COMPLETE;
  }
}

static gpointer
save_now_and_then (gpointer data)
{
  Run *run = data;
  while (g_usleep ((gulong) options.save_every * G_USEC_PER_SEC), !run->has_ended) {
    gint64 n_covered;
    g_signal_emit_by_name (run->matcher, "save", &n_covered);
    if (n_covered < 0)
      g_error ("a save failed");
  }
  return NULL;
}

/* Making events competes with the pipeline, so they are not copied again. */
static GstBuffer *
take_buffer (OdmBytes *bytes)
{
  OdmBytes taken = *bytes;
  *bytes = (OdmBytes){ 0 };
  if (!options.is_framed)
    odm_bytes_reserve (bytes, BYTES_A_BUFFER + BYTES_A_BUFFER / 16);
  return gst_buffer_new_wrapped (taken.data, taken.size);
}

static void
send_events (const Run *run, BenchEvents *events, GstAppSrc *source)
{
  g_auto (OdmBytes) bytes = { 0 };
  GstBufferList *list = NULL;
  for (gint64 event = 0; event < options.n_events; event++) {
    double early = options.rate > 0 ? get_due_time (run, event) - bench_now () : 0;
    if (early > 0)
      g_usleep ((gulong) (early * G_USEC_PER_SEC) + 1);
    bench_events_append_next (events, &bytes);
    gboolean is_last = event + 1 == options.n_events;
    if (!options.is_framed && bytes.size < BYTES_A_BUFFER && !is_last)
      continue;
    GstBuffer *buffer = take_buffer (&bytes);
    if (options.list_length == 0) {
      gst_app_src_push_buffer (source, buffer);
      continue;
    }
    list = list ? list : gst_buffer_list_new ();
    gst_buffer_list_add (list, buffer);
    if ((int) gst_buffer_list_length (list) == options.list_length || is_last)
      gst_app_src_push_buffer_list (source, g_steal_pointer (&list));
  }
  gst_app_src_end_of_stream (source);
}

static int
compare_doubles (gconstpointer a, gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static void
report (const Run *run)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 n_matched = 0;
  g_object_get (run->matcher, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "matched-rows", &n_matched);
  g_print ("{\"device\": \"%s\", \"rows\": %" G_GINT64_FORMAT ", \"matched\": %" G_GUINT64_FORMAT
           ", \"rate\": %.0f, \"parts\": [",
           gst_structure_get_string (stats, "device"), run->n_answered, n_matched,
           (double) run->n_answered / run->parts[run->n_parts].time);
  for (guint i = 1; i <= run->n_parts; i++)
    g_print ("%s{\"rate\": %.0f, \"bytes\": %" G_GINT64_FORMAT "}", i > 1 ? ", " : "",
             (double) (run->parts[i].n_answered - run->parts[i - 1].n_answered)
                 / (run->parts[i].time - run->parts[i - 1].time),
             run->parts[i].bytes);
  g_print ("]");
  if (run->latencies) {
    gint64 last = options.n_events - 1;
    qsort (run->latencies, (gsize) options.n_events, sizeof (double), compare_doubles);
    g_print (", \"median\": %g, \"p99\": %g, \"most\": %g", run->latencies[last / 2],
             run->latencies[last * 99 / 100], run->latencies[last]);
  }
  g_print ("}\n");
}

static GstElement *
new_pipeline (const char *settings, Run *run)
{
  GError *error = NULL;
  g_autofree char *line = g_strdup_printf (
      "appsrc name=source block=true ! tripparse framed=%d ! odmatchgpu name=matcher learn=true %s "
      "! %s etareduce ! tripenc name=encoder ! appsink name=sink sync=false async=false",
      options.is_framed, settings, options.has_queue ? "queue !" : "");
  GstElement *pipeline = gst_parse_launch (line, &error);
  bench_check (error);
  g_autoptr (GstElement) encoder = gst_bin_get_by_name (GST_BIN (pipeline), "encoder"),
                         sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_pad_add_probe (encoder->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, count_rows, run, NULL);
  gst_app_sink_set_callbacks (GST_APP_SINK (sink), &(GstAppSinkCallbacks){ .new_sample = receive },
                              run, NULL);
  run->matcher = gst_bin_get_by_name (GST_BIN (pipeline), "matcher");
  return pipeline;
}

int
main (int argc, char **argv)
{
  GError *error = NULL;
  g_autoptr (GOptionContext) context = g_option_context_new ("TRIPS 'PROPERTY=VALUE...'");
  g_option_context_add_main_entries (context, entries, NULL);
  g_option_context_parse (context, &argc, &argv, &error);
  bench_check (error);
  if (argc != 3) {
    g_printerr ("%s", g_option_context_get_help (context, TRUE, NULL));
    return 2;
  }
  gst_init (NULL, NULL);
  BenchEvents *events = bench_events_new (argv[1], options.has_new_links);
  Run run = { .idle_bytes = count_resident_bytes (),
              .latencies = options.rate > 0 ? g_new0 (double, options.n_events) : NULL };
  g_autoptr (GstElement) pipeline = new_pipeline (argv[2], &run);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_for (pipeline, GST_MESSAGE_PROGRESS);

  GThread *saver = options.save_every > 0 ? g_thread_new ("saver", save_now_and_then, &run) : NULL;
  run.start = bench_now ();
  send_events (&run, events, GST_APP_SRC (source));
  wait_for (pipeline, GST_MESSAGE_EOS);
  run.has_ended = TRUE;
  if (saver)
    g_thread_join (saver);
  report (&run);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (run.matcher);
  g_free (run.latencies);
  bench_events_free (events);
  return 0;
}
