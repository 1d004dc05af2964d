/**
 * SECTION:element-tripparse
 *
 * Reads trips from bytes in any format that msgpacksrc reads, however they are cut into buffers.
 *
 * The sink pad's thread only queues bytes. The element's own task parses all that have come into
 * one batch, so a lone trip leaves at once, and batches grow for as long as downstream is behind.
 *
 * |[
 * gst-launch-1.0 fdsrc ! tripparse ! odmatchgpu history=days ! etareduce ! \
 *     msgpacksink location=eta.jsonl atomic=false
 * ]|
 */
#include "base/coalescer.h"
#include "base/queued-element.h"
#include "base/upstream-files.h"
#include "batch/block.h"
#include "elements.h"
#include "read/reader.h"
#include "support/threads.h"

/* One can fill while the task parses the other. */
#define MOST_COALESCED 2

G_DECLARE_FINAL_TYPE (GstTripParse, gst_trip_parse, GST, TRIP_PARSE, GstOdmQueued)

struct _GstTripParse {
  GstOdmQueued queued;

  /* The object lock protects the position. */
  guint64 n_buffers_read; /* of this input, with all their rows pushed or being pushed */

  guint n_threads;       /* set before the pads are active */
  int has_stopped_early; /* atomic; set before EOS is queued */
  guint64 n_bytes;       /* of this stream; for the sink pad's thread */

  /* The source pad's stream lock protects the rest. */
  OdmSchema *schema;
  OdmReader *reader; /* NULL between streams */
  char *path;        /* of the file that the bytes come from, or NULL */
  gboolean is_framed;
  guint64 n_rows;
};

G_DEFINE_TYPE (GstTripParse, gst_trip_parse, gst_odm_queued_get_type ())

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

/* ---- The task ---- */

static void
close_reader (gpointer element)
{
  GstTripParse *self = element;
  g_clear_pointer (&self->reader, odm_reader_free);
  g_clear_pointer (&self->schema, odm_schema_free);
}

static gboolean
open_reader (GstTripParse *self, GError **error)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  g_autoptr (GPtrArray) files = gst_odm_list_upstream_files (self->queued.sinkpad);
  OdmReadOptions options;
  if (!gst_odm_register_files (self, files, NULL, error)
      || !odm_settings_check (settings, ODM_FOR_TRIPPARSE, error)
      || !(self->schema = gst_odm_prepare_reading (self->queued.srcpad, &options, error)))
    return FALSE;
  options.threads = self->n_threads;
  options.forgives_lines = TRUE;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->reader = odm_reader_new_pushed (self->path, &options);
  self->is_framed = options.is_framed;
  self->n_buffers_read = 0;
  return TRUE;
}

/* A file's name goes into messages, and may hold its date. */
static void
note_file (GstTripParse *self, GstEvent *stream_start)
{
  const char *stream_id;
  gst_event_parse_stream_start (stream_start, &stream_id);
  g_free (self->path);
  self->path = gst_odm_find_upstream_path (self->queued.sinkpad, stream_id);
  if (self->reader)
    odm_reader_set_path (self->reader, self->path);
}

static GstFlowReturn
begin_stream (GstTripParse *self)
{
  if (self->reader)
    return GST_FLOW_OK;
  GstPad *srcpad = self->queued.srcpad;
  g_autoptr (GError) error = NULL;
  gboolean is_open = open_reader (self, &error);
  g_autoptr (GstCaps) caps = gst_odm_caps_new_for_peer (srcpad);
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (srcpad, gst_event_new_caps (caps));
  gst_pad_push_event (srcpad, gst_event_new_segment (&segment));
  gst_odm_push_input_state (srcpad, GST_ODM_INPUT_OPEN);
  return is_open ? GST_FLOW_OK : gst_odm_queued_fail (&self->queued, error);
}

static void
advance_position (GstTripParse *self)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->n_buffers_read = odm_reader_get_counts (self->reader).n_pushes;
}

/* Takes the block. */
static GstFlowReturn
push_block (GstTripParse *self, GBytes *block)
{
  GstBuffer *buffer = gst_odm_buffer_new (block, &self->n_rows);
  g_bytes_unref (block);
  advance_position (self);
  return gst_pad_push (self->queued.srcpad, buffer);
}

/* An application stops at an error, so the rows before the damage must be out by then. */
static GstFlowReturn
fail_after_rows (GstTripParse *self, const GError *error)
{
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  GST_ODM_DEBUG (self, "waiting for downstream to drain before an error");
  if (self->n_rows > 0)
    gst_pad_peer_query (self->queued.srcpad, drain);
  return gst_odm_queued_fail (&self->queued, error);
}

static GstFlowReturn
push_rows (GstTripParse *self)
{
  GstFlowReturn flow = GST_FLOW_OK;
  g_autoptr (GError) error = NULL;
  for (GBytes *block; flow == GST_FLOW_OK; flow = push_block (self, block)) {
    if (!odm_reader_next (self->reader, &block, NULL, &error))
      return fail_after_rows (self, error);
    if (!block)
      break;
  }
  return flow;
}

static GstFlowReturn
parse_coalescer (GstTripParse *self, OdmSpan first, GstOdmCoalescer *coalescer)
{
  gsize n_spans;
  const OdmSpan *spans = gst_odm_coalescer_get_spans (coalescer, &first, &n_spans);
  odm_reader_push (self->reader, spans, n_spans);
  guint64 n_rows_before = self->n_rows;
  GstFlowReturn flow = push_rows (self);
  if (flow == GST_FLOW_OK && self->n_rows == n_rows_before && !self->is_framed)
    gst_odm_push_gap (self->queued.srcpad);
  if (flow != GST_FLOW_OK || self->n_buffers_read == odm_reader_get_counts (self->reader).n_pushes)
    return flow;
  /* Whoever acknowledges messages must hear of those without trips too. */
  if (self->is_framed)
    return push_block (self, odm_reader_new_empty_block (self->reader));
  advance_position (self);
  return GST_FLOW_OK;
}

static GstFlowReturn
parse_buffer (GstTripParse *self, GstBuffer *buffer, GstOdmCoalescer *coalescer)
{
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_autoptr (GError) error = NULL;
    odm_fail (&error, ODM_JOB_ERROR_READ,
              "a buffer's memory cannot be read; check the element that made it");
    return gst_odm_queued_fail (&self->queued, error);
  }
  GstFlowReturn flow = parse_coalescer (self, (OdmSpan){ map.data, map.size }, coalescer);
  gst_buffer_unmap (buffer, &map);
  return flow;
}

static GstFlowReturn
push_buffer (gpointer element, GstBuffer *buffer, gpointer coalescer)
{
  GstTripParse *self = element;
  GstFlowReturn flow = begin_stream (self);
  if (flow == GST_FLOW_OK)
    flow = parse_buffer (self, buffer, coalescer);
  gst_buffer_unref (buffer);
  gst_odm_coalescer_free (coalescer);
  gst_odm_queued_release_buffer (&self->queued);
  return flow;
}

static void
drop_coalescer (G_GNUC_UNUSED gpointer element, gpointer coalescer)
{
  gst_odm_coalescer_free (coalescer);
}

static GstFlowReturn
end_stream (GstTripParse *self)
{
  GstFlowReturn flow = begin_stream (self);
  if (flow != GST_FLOW_OK || g_atomic_int_get (&self->has_stopped_early))
    return flow;
  odm_reader_end_pushes (self->reader);
  flow = push_rows (self);
  /* Even without trips, elements downstream get to check the columns. */
  if (flow == GST_FLOW_OK && self->n_rows == 0)
    flow = push_block (self, odm_reader_new_empty_block (self->reader));
  if (flow == GST_FLOW_OK)
    gst_odm_push_input_state (self->queued.srcpad, GST_ODM_INPUT_WHOLE);
  return flow;
}

static GstFlowReturn
push_event (gpointer element, GstEvent *event)
{
  GstTripParse *self = element;
  g_autoptr (GstEvent) owned = event;
  GstFlowReturn flow = GST_FLOW_OK;
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    note_file (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT)
    return begin_stream (self);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    flow = end_stream (self);
    close_reader (self);
  }
  if (flow == GST_FLOW_OK && GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    gst_pad_push_event (self->queued.srcpad, g_steal_pointer (&owned));
  return flow;
}

/* ---- The pads ---- */

static GstFlowReturn
enqueue (GstTripParse *self, GstOdmArrivals arrivals)
{
  return gst_odm_coalescer_enqueue (&self->queued, &arrivals, self->n_threads);
}

static GstFlowReturn
chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  g_autoptr (GstBuffer) owned = buffer;
  ((GstTripParse *) parent)->n_bytes += gst_buffer_get_size (buffer);
  return enqueue ((GstTripParse *) parent, (GstOdmArrivals){ .next = owned });
}

static GstFlowReturn
chain_list (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBufferList *list)
{
  g_autoptr (GstBufferList) owned = list;
  ((GstTripParse *) parent)->n_bytes += gst_buffer_list_calculate_size (list);
  return enqueue ((GstTripParse *) parent, gst_odm_arrivals_of_list (owned));
}

/* Other sources send EOS after an interrupt too. Only one that knows its size gives that away. Its
 * position stands still if an element pulls from it, and the bytes are fewer if one unwraps them.
 */
static gboolean
has_stopped_early (GstTripParse *self)
{
  GstPad *sinkpad = self->queued.sinkpad;
  gint64 size, position;
  return gst_pad_peer_query_duration (sinkpad, GST_FORMAT_BYTES, &size)
         && gst_pad_peer_query_position (sinkpad, GST_FORMAT_BYTES, &position)
         && MAX (position, (gint64) self->n_bytes) < size;
}

static gboolean
handle_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTripParse *self = GST_TRIP_PARSE (parent);
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    self->n_bytes = 0;
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    g_atomic_int_set (&self->has_stopped_early, has_stopped_early (self));
  return gst_odm_queued_sink_event (pad, parent, event);
}

/* Downstream has no say in the memory that bytes come in. */
static gboolean
handle_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION
         && gst_odm_queued_sink_query (pad, parent, query);
}

/* Rows have no place in the bytes to seek to. */
static gboolean
handle_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEEK)
    return gst_odm_queued_src_event (pad, parent, event);
  gst_event_unref (event);
  return FALSE;
}

static gboolean
handle_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFormat format = GST_FORMAT_UNDEFINED;
  if (GST_QUERY_TYPE (query) == GST_QUERY_POSITION)
    gst_query_parse_position (query, &format, NULL);
  if (format != GST_FORMAT_BUFFERS)
    return gst_odm_needs_handle_query (pad, parent, query);
  ODM_LOCK (GST_OBJECT_GET_LOCK (parent));
  gst_query_set_position (query, format, (gint64) GST_TRIP_PARSE (parent)->n_buffers_read);
  return TRUE;
}

/* ---- Starting and stopping ---- */

/* A value out of range is refused with the other settings, when the stream begins. */
static gboolean
start (gpointer element, G_GNUC_UNUSED GError **error)
{
  GstTripParse *self = element;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  guint asked = (guint) CLAMP (settings->threads, 0, ODM_MOST_THREADS);
  self->n_threads = settings->framed ? 1 : odm_thread_count (asked);
  gst_odm_queued_set_ready (&self->queued);
  return TRUE;
}

static void
stop (gpointer element)
{
  close_reader (element);
  g_clear_pointer (&GST_TRIP_PARSE (element)->path, g_free);
  GST_TRIP_PARSE (element)->n_rows = 0;
}

/* ---- The object ---- */

static void
gst_trip_parse_class_init (GstTripParseClass *klass)
{
  gst_odm_describe_class (klass, "Trip parser", "Codec/Parser",
                          "Reads trips or GPS fixes from MessagePack, JSON, CSV or contest text");
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink_template);
  gst_odm_add_reader_template (klass);

  gst_odm_install_settings (klass, ODM_FOR_TRIPPARSE);

  GstOdmQueuedClass *base_class = &klass->parent_class;
  base_class->most_buffers = MOST_COALESCED;
  base_class->open = start;
  base_class->close = stop;
  base_class->push_buffer = push_buffer;
  base_class->push_event = push_event;
  base_class->drop_work = drop_coalescer;
  base_class->flush = close_reader;
}

static void
gst_trip_parse_init (GstTripParse *self)
{
  GstOdmQueued *queued = &self->queued;
  gst_odm_queued_add_pads (queued, chain);
  gst_pad_set_chain_list_function (queued->sinkpad, chain_list);
  gst_pad_set_event_function (queued->sinkpad, handle_sink_event);
  gst_pad_set_query_function (queued->sinkpad, handle_sink_query);
  gst_pad_set_event_function (queued->srcpad, handle_src_event);
  gst_pad_set_query_function (queued->srcpad, handle_src_query);
  gst_pad_use_fixed_caps (queued->srcpad);
}
