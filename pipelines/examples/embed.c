/* Asks for one trip's travel time from inside a program, through appsrc and appsink.
 *
 *   embed HISTORY ORIGIN DESTINATION SIMPLE_ETA
 *
 * Outside this tree: cc embed.c $(pkg-config --cflags --libs odmatch gstreamer-app-1.0)
 */
#include <gst/app/app.h>
#include <odmatch.h>
#include <stdlib.h>

#define PIPELINE                                                                                   \
  "appsrc name=queries format=time caps=\"" ODM_CAPS "\" ! odmatchgpu name=matcher ! etareduce "   \
  "! appsink name=answers sync=false"

/* A batch of one row. Add depart for neighbours=past, and order_id if the history may hold the
 * trip. */
static GstBuffer *
new_query (gint64 origin, gint64 destination, double simple_eta)
{
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (1);
  odm_block_builder_add_int64s (builder, "origin", &origin, NULL);
  odm_block_builder_add_int64s (builder, "destination", &destination, NULL);
  odm_block_builder_add_float64s (builder, "simple_eta", &simple_eta, NULL);
  g_autoptr (GBytes) block = odm_block_builder_finish (builder);
  return gst_buffer_new_wrapped_bytes (block);
}

static gboolean
print_rows (const OdmSpan *spans, gsize n_spans, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new (spans, n_spans, error);
  const OdmColumn *estimates, *matches;
  if (!batch || !(estimates = odm_batch_require_column (batch, "estimate", ODM_TYPE_FLOAT64, error))
      || !(matches = odm_batch_require_column (batch, "matches", ODM_TYPE_INT64, error)))
    return FALSE;
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    if (odm_column_has_value (estimates, row))
      g_print ("%.1f seconds, with %" G_GINT64_FORMAT " matches\n",
               odm_column_get_float64s (estimates)[row], odm_column_get_int64s (matches)[row]);
    else
      g_print ("no estimate\n");
  }
  return TRUE;
}

/* Each memory is mapped by itself, since mapping the buffer would copy them into one. */
static gboolean
print_answers (GstBuffer *buffer, GError **error)
{
  guint n_memories = gst_buffer_n_memory (buffer), n_mapped = 0;
  g_autofree GstMapInfo *maps = g_new (GstMapInfo, n_memories);
  g_autofree OdmSpan *spans = g_new (OdmSpan, n_memories);
  for (; n_mapped < n_memories; n_mapped++) {
    if (!gst_memory_map (gst_buffer_peek_memory (buffer, n_mapped), &maps[n_mapped], GST_MAP_READ))
      break;
    spans[n_mapped] = (OdmSpan){ maps[n_mapped].data, maps[n_mapped].size };
  }
  gboolean printed = print_rows (spans, n_mapped, error);
  for (guint i = 0; i < n_mapped; i++)
    gst_memory_unmap (maps[i].memory, &maps[i]);
  return printed;
}

/* Errors come on the bus, so the wait for an answer has to look there too. */
static GstSample *
wait_for_answer (GstElement *pipeline, GError **error)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "answers");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  for (;;) {
    g_autoptr (GstMessage) failure = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
    if (failure) {
      gst_message_parse_error (failure, error, NULL);
      return NULL;
    }
    GstSample *sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 100 * GST_MSECOND);
    if (sample)
      return sample;
  }
}

static gboolean
ask (GstElement *pipeline, const char *history, GstBuffer *query, GError **error)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "queries");
  g_autoptr (GstElement) matcher = gst_bin_get_by_name (GST_BIN (pipeline), "matcher");
  g_object_set (matcher, "history", history, NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  /* A server would keep the pipeline playing, and repeat these three steps. */
  gst_app_src_push_buffer (GST_APP_SRC (source), gst_buffer_ref (query));
  g_autoptr (GstSample) answer = wait_for_answer (pipeline, error);
  gboolean printed = answer && print_answers (gst_sample_get_buffer (answer), error);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  return printed;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  gint64 origin, destination;
  if (argc != 5 || !g_ascii_string_to_signed (argv[2], 10, G_MININT64, G_MAXINT64, &origin, NULL)
      || !g_ascii_string_to_signed (argv[3], 10, G_MININT64, G_MAXINT64, &destination, NULL)) {
    g_printerr ("usage: embed HISTORY ORIGIN DESTINATION SIMPLE_ETA\n");
    return EXIT_FAILURE;
  }
  g_autoptr (GstBuffer) query = new_query (origin, destination, g_ascii_strtod (argv[4], NULL));
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline && ask (pipeline, argv[1], query, &error))
    return EXIT_SUCCESS;
  g_printerr ("%s\n", error->message);
  return EXIT_FAILURE;
}
