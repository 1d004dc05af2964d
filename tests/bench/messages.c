/* What a framed message costs in tripparse. Each trip of a MessagePack array is pushed as a buffer
 * of its own, as fast as they are taken.
 *
 *   citygen 1 100000 lean 1 > lean.msgpack; bench-messages lean.msgpack
 *
 * The buffers are made beforehand. The CPU time is that of both threads. */
#include <gst/gst.h>
#include <time.h>

#include "queries.h"
#include "read/syntax.h"

#define LEAST_SECONDS 2

static GPtrArray *
cut_into_messages (GBytes *file)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (file, &size);
  OdmScanner scanner = { .at = bytes, .end = bytes + size, .runs = odm_runs_available ()[0] };
  GPtrArray *messages = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  OdmValue value;
  if (odm_syntax_msgpack.value (&scanner, &value) != ODM_SCAN_OK || value.kind != ODM_VALUE_LIST)
    return messages;
  for (const guint8 *start = scanner.at;
       odm_syntax_msgpack.value (&scanner, &value) == ODM_SCAN_OK
       && odm_syntax_msgpack.skip_contents (&scanner, &value, 0) == ODM_SCAN_OK;
       start = scanner.at)
    g_ptr_array_add (messages, gst_buffer_new_memdup (start, (gsize) (scanner.at - start)));
  return messages;
}

static double
cpu_seconds (void)
{
  return (double) clock () / CLOCKS_PER_SEC;
}

static GstPad *
start_stream (GstElement *pipeline)
{
  g_autoptr (GstElement) parser = gst_bin_get_by_name (GST_BIN (pipeline), "parser");
  GstPad *pad = gst_element_get_static_pad (parser, "sink");
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_BYTES);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_pad_send_event (pad, gst_event_new_stream_start ("messages"));
  gst_pad_send_event (pad, gst_event_new_segment (&segment));
  return pad;
}

static guint64
count_batches (GstElement *pipeline)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstStructure) stats = NULL;
  guint64 n_batches = 0;
  g_object_get (sink, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "rendered", &n_batches);
  return n_batches;
}

static gboolean
push_all (GstPad *pad, const GPtrArray *messages)
{
  for (guint i = 0; i < messages->len; i++)
    if (gst_pad_chain (pad, gst_buffer_ref (messages->pdata[i])) != GST_FLOW_OK)
      return FALSE;
  return TRUE;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  GError *error = NULL;
  g_autoptr (GMappedFile) file = argc == 2 ? g_mapped_file_new (argv[1], FALSE, &error) : NULL;
  bench_check (error);
  g_autoptr (GBytes) bytes = file ? g_mapped_file_get_bytes (file) : NULL;
  g_autoptr (GPtrArray) messages = bytes ? cut_into_messages (bytes) : NULL;
  if (!messages || messages->len == 0) {
    g_printerr ("usage: bench-messages FILE, which holds a MessagePack array of trips\n");
    return 2;
  }
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "tripparse name=parser framed=true strict=true ! fakesink name=sink async=false", &error);
  bench_check (error);
  g_autoptr (GstPad) pad = start_stream (pipeline);
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  double n_pushed = 0, start = bench_now (), cpu_start = cpu_seconds ();
  while (bench_now () - start < LEAST_SECONDS) {
    if (!push_all (pad, messages)) {
      g_printerr ("%s holds a bad record\n", argv[1]);
      return 1;
    }
    n_pushed += messages->len;
  }
  gst_pad_query (pad, drain);
  g_print ("{\"rate\": %.0f, \"cpu_ns\": %.0f, \"batch_rows\": %.0f}\n",
           n_pushed / (bench_now () - start), (cpu_seconds () - cpu_start) * 1e9 / n_pushed,
           n_pushed / (double) count_batches (pipeline));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return 0;
}
