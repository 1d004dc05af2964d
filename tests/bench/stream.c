/* Times batches that are already in memory through one odmatchgpu or etareduce, from its sink pad
 * to its source pad, so copies to and from the GPU are included.
 *
 *   bench-stream QUERIES 'odmatchgpu history=... device=...' [ROWS_A_BATCH]
 *   bench-stream QUERIES 'etareduce model=... device=...' [ROWS_A_BATCH]
 *
 * Prints JSON, with rows a second. The first pass is timed apart, since the CPU builds its pair
 * tables then, and since it adds up the answers. */
#include <gst/gst.h>

#include "batch/batch.h"
#include "queries.h"

#define LEAST_SECONDS 1.0
#define WARM_UP_BATCHES 4

typedef struct {
  guint64 n_rows, checksum;
  gboolean adds_answers;
} Totals;

/* The matches, or the bits of the estimates. */
static guint64
sum_answers (GstBuffer *buffer)
{
  GstMapInfo map;
  GError *error = NULL;
  gst_memory_map (gst_buffer_peek_memory (buffer, 1), &map, GST_MAP_READ);
  g_autoptr (OdmBatch) batch = odm_batch_new (&(OdmSpan){ map.data, map.size }, 1, &error);
  bench_check (error);
  const OdmColumn *matches = odm_batch_find_column (batch, "matches");
  const guint64 *answers = (matches ? matches : odm_batch_find_column (batch, "estimate"))->values;
  guint64 sum = 0;
  for (gsize row = 0, n_rows = odm_batch_get_n_rows (batch); row < n_rows; row++)
    sum += answers[row];
  gst_memory_unmap (map.memory, &map);
  return sum;
}

static GstFlowReturn
receive (GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstBuffer *buffer)
{
  Totals *totals = gst_pad_get_element_private (pad);
  totals->n_rows += GST_BUFFER_OFFSET_END (buffer);
  totals->checksum += totals->adds_answers ? sum_answers (buffer) : 0;
  gst_buffer_unref (buffer);
  return GST_FLOW_OK;
}

static GstPad *
connect_pads (GstElement *element, GstPad *receiver)
{
  GstPad *sender = gst_pad_new ("sender", GST_PAD_SRC);
  g_autoptr (GstPad) sink = gst_element_get_static_pad (element, "sink"),
                     source = gst_element_get_static_pad (element, "src");
  gst_pad_set_chain_function (receiver, receive);
  gst_pad_link (sender, sink);
  gst_pad_link (source, receiver);
  gst_pad_set_active (sender, TRUE);
  gst_pad_set_active (receiver, TRUE);
  gst_element_set_state (element, GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_autoptr (GstCaps) caps = gst_caps_from_string (ODM_CAPS);
  gst_pad_push_event (sender, gst_event_new_stream_start ("queries"));
  gst_pad_push_event (sender, gst_event_new_caps (caps));
  gst_pad_push_event (sender, gst_event_new_segment (&segment));
  return sender;
}

static void
push_blocks (GstPad *sender, GstBus *bus, GBytes *const *blocks, guint n_blocks)
{
  for (guint i = 0; i < n_blocks; i++) {
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (blocks[i]);
    GST_BUFFER_OFFSET_END (buffer) = odm_block_get_n_rows (blocks[i]);
    if (gst_pad_push (sender, buffer) != GST_FLOW_OK) {
      GError *error = NULL;
      gst_message_parse_error (
          gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR), &error, NULL);
      bench_check (error);
    }
  }
}

/* Returns once every answer has come out, so the GPU is idle when the clock is read. */
static void
drain (GstPad *sender)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  gst_pad_peer_query (sender, query);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  guint64 batch_rows = BENCH_BATCH_ROWS;
  if (argc != 3
      && (argc != 4 || !g_ascii_string_to_unsigned (argv[3], 10, 1, G_MAXINT, &batch_rows, NULL))) {
    g_printerr ("usage: bench-stream QUERIES ELEMENT [ROWS_A_BATCH]\n");
    return 2;
  }
  g_autoptr (GPtrArray) queries = bench_read_queries_by (argv[1], batch_rows);
  GBytes *const *blocks = (GBytes *const *) queries->pdata;
  GError *error = NULL;
  g_autoptr (GstElement) element = gst_parse_launch (argv[2], &error);
  bench_check (error);
  g_autoptr (GstBus) bus = gst_bus_new ();
  gst_element_set_bus (element, bus);
  Totals totals = { 0 };
  g_autoptr (GstPad) receiver = gst_pad_new ("receiver", GST_PAD_SINK);
  gst_pad_set_element_private (receiver, &totals);
  g_autoptr (GstPad) sender = connect_pads (element, receiver);

  /* These wait for the history to load, and make the staging grow. Unless there are few batches,
   * the first pass leaves them out, so that it asks no query a second time. */
  push_blocks (sender, bus, blocks, MIN (queries->len, WARM_UP_BATCHES));
  drain (sender);

  totals = (Totals){ .adds_answers = TRUE };
  double start = bench_now ();
  guint first = queries->len > 2 * WARM_UP_BATCHES ? WARM_UP_BATCHES : 0;
  push_blocks (sender, bus, blocks + first, queries->len - first);
  drain (sender);
  g_print ("{\"checksum\": %" G_GUINT64_FORMAT ", \"first_rate\": %.0f, ", totals.checksum,
           (double) totals.n_rows / (bench_now () - start));

  totals = (Totals){ 0 };
  for (start = bench_now (); bench_now () - start < LEAST_SECONDS;)
    push_blocks (sender, bus, blocks, queries->len);
  drain (sender);
  g_print ("\"rate\": %.0f}\n", (double) totals.n_rows / (bench_now () - start));
  gst_element_set_state (element, GST_STATE_NULL);
  return 0;
}
