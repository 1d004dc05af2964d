/**
 * SECTION:element-tripparse
 *
 * Reads trips from bytes in any format that msgpacksrc reads, however they are cut into buffers.
 *
 * |[
 * gst-launch-1.0 fdsrc ! tripparse ! odmatchgpu history=days ! etareduce ! \
 *     msgpacksink location=eta.jsonl atomic=false
 * ]|
 */
#include "base/buffers.h"
#include "base/claims.h"
#include "base/inputs.h"
#include "base/properties.h"
#include "base/reports.h"
#include "batch/regrouper.h"
#include "elements.h"
#include "read/feed.h"
#include "support/threads.h"

G_DECLARE_FINAL_TYPE (GstTripParse, gst_trip_parse, GST, TRIP_PARSE, GstElement)

struct _GstTripParse {
  GstElement parent;
  GstPad *sinkpad, *srcpad;

  /* The object lock protects the properties. */
  char *fields;
  int batch_size;
  gboolean strict, framed;

  /* The sink pad's stream lock protects the rest. */
  OdmFeed *feed;           /* NULL between streams */
  OdmRegrouper *regrouper; /* NULL without batch-size */
  guint64 n_rows;
  GstFlowReturn flow; /* once it is not OK, bytes were lost, and only a flush starts afresh */
};

G_DEFINE_TYPE (GstTripParse, gst_trip_parse, GST_TYPE_ELEMENT)

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static void
close_feed (GstTripParse *self)
{
  g_clear_pointer (&self->feed, odm_feed_free);
  g_clear_pointer (&self->regrouper, odm_regrouper_free);
}

static gboolean
open_feed (GstTripParse *self, const char *path, GError **error)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  OdmReadOptions options = { .fields = self->fields,
                             .strict = self->strict,
                             .listener = gst_odm_listener (self) };
  if (!odm_check_range ("batch-size", self->batch_size, 0, G_MAXINT, error)
      || !(self->feed = odm_feed_new (path, self->framed, &options, error)))
    return FALSE;
  self->regrouper = self->batch_size > 0 ? odm_regrouper_new ((gsize) self->batch_size) : NULL;
  return TRUE;
}

static GstFlowReturn
fail (GstTripParse *self, const GError *error)
{
  gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_FAILED);
  return self->flow = gst_odm_fail_stream (self, self->sinkpad, error);
}

/* A file's name goes into messages and may hold its date, and a sink must not overwrite it. */
static char *
find_upstream_path (GstTripParse *self)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree char *uri = NULL;
  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_uri (query, &uri);
  return uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;
}

static gboolean
begin_stream (GstTripParse *self)
{
  if (self->feed || self->flow != GST_FLOW_OK)
    return self->flow == GST_FLOW_OK;
  g_autofree char *path = find_upstream_path (self);
  g_autoptr (GPtrArray) files = path ? odm_location_expand (path, NULL) : NULL;
  g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (self->srcpad);
  g_autoptr (GError) error = NULL;
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (self->srcpad, gst_event_new_caps (caps));
  gst_pad_push_event (self->srcpad, gst_event_new_segment (&segment));
  gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_OPEN);
  if (!gst_odm_claim_files (self, files, NULL, &error) || !open_feed (self, path, &error))
    fail (self, error);
  return self->flow == GST_FLOW_OK;
}

/* Takes the block. */
static GstFlowReturn
push_block (GstTripParse *self, GBytes *block)
{
  GstBuffer *buffer = gst_buffer_new ();
  gst_odm_buffer_add_block (buffer, block);
  GST_BUFFER_OFFSET (buffer) = self->n_rows;
  GST_BUFFER_OFFSET_END (buffer) = self->n_rows += odm_block_get_n_rows (block);
  g_bytes_unref (block);
  return gst_pad_push (self->srcpad, buffer);
}

/* No row waits for others to fill its batch. */
static GstFlowReturn
push_in_batches (GstTripParse *self, GBytes *block)
{
  if (!self->regrouper)
    return push_block (self, block);
  GstFlowReturn flow = GST_FLOW_OK;
  odm_regrouper_push (self->regrouper, block);
  while ((block = odm_regrouper_pop (self->regrouper, TRUE))) {
    if (flow == GST_FLOW_OK)
      flow = push_block (self, block);
    else
      g_bytes_unref (block);
  }
  return flow;
}

static GstFlowReturn
push_rows (GstTripParse *self)
{
  GstFlowReturn flow = GST_FLOW_OK;
  g_autoptr (GError) error = NULL;
  for (GBytes *block; flow == GST_FLOW_OK; flow = push_in_batches (self, block)) {
    if (!odm_feed_pull (self->feed, &block, &error))
      return fail (self, error);
    if (!block)
      return GST_FLOW_OK;
  }
  return self->flow = flow;
}

static GstFlowReturn
chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstTripParse *self = GST_TRIP_PARSE (parent);
  g_autoptr (GstBuffer) owned = buffer;
  GstMapInfo map;
  if (!begin_stream (self))
    return self->flow;
  if (!gst_buffer_map (owned, &map, GST_MAP_READ)) {
    g_autoptr (GError) error = NULL;
    odm_fail (&error, ODM_JOB_ERROR_READ,
              "a buffer's memory cannot be read; check the element that made it");
    return fail (self, error);
  }
  odm_feed_push (self->feed, (OdmSpan){ map.data, map.size });
  GstFlowReturn flow = push_rows (self);
  gst_buffer_unmap (owned, &map);
  return flow;
}

/* Other sources send EOS after an interrupt too. Only one that knows its size gives that away. */
static gboolean
has_stopped_early (GstTripParse *self)
{
  gint64 size, position;
  return gst_pad_peer_query_duration (self->sinkpad, GST_FORMAT_BYTES, &size) && size > 0
         && gst_pad_peer_query_position (self->sinkpad, GST_FORMAT_BYTES, &position)
         && position < size;
}

static void
end_stream (GstTripParse *self)
{
  if (!begin_stream (self) || has_stopped_early (self))
    return;
  odm_feed_end (self->feed);
  if (push_rows (self) != GST_FLOW_OK)
    return;
  /* Even without trips, elements downstream get to check the columns. */
  if (self->n_rows == 0)
    push_block (self, odm_rows_new_empty_block ());
  gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_WHOLE);
}

static gboolean
handle_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTripParse *self = GST_TRIP_PARSE (parent);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_SEGMENT:
      begin_stream (self);
      G_GNUC_FALLTHROUGH;
    case GST_EVENT_CAPS:
      gst_event_unref (event);
      return TRUE;
    case GST_EVENT_EOS:
      end_stream (self);
      close_feed (self);
      break;
    case GST_EVENT_FLUSH_STOP:
      close_feed (self);
      self->flow = GST_FLOW_OK;
      break;
    default:
      break;
  }
  return gst_pad_event_default (pad, parent, event);
}

/* Rows have no place in the bytes to seek to. */
static gboolean
handle_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEEK)
    return gst_pad_event_default (pad, parent, event);
  gst_event_unref (event);
  return FALSE;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstTripParse *self = GST_TRIP_PARSE (element);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_trip_parse_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    close_feed (self);
    gst_odm_release_files (self);
    self->n_rows = 0;
    self->flow = GST_FLOW_OK;
  }
  return result;
}

static void
finalize (GObject *object)
{
  g_free (GST_TRIP_PARSE (object)->fields);
  G_OBJECT_CLASS (gst_trip_parse_parent_class)->finalize (object);
}

#define FIELD(name) offsetof (GstTripParse, name)

static void
gst_trip_parse_class_init (GstTripParseClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Trip parser", "Codec/Parser",
                                         "Reads trips from MessagePack, JSON, CSV or contest text",
                                         GST_ODM_AUTHOR);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink_template);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);

  G_OBJECT_CLASS (klass)->set_property = gst_odm_set_property;
  G_OBJECT_CLASS (klass)->get_property = gst_odm_get_property;
  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_boolean (klass, FIELD (framed), "framed",
                           "Each buffer is one message, and an unreadable one gives one row",
                           FALSE);
  gst_odm_install_int (klass, FIELD (batch_size), "batch-size",
                       "Most rows in a buffer (0: as they are parsed)", 0);
  gst_odm_install_parsing (klass, FIELD (fields), FIELD (strict));

  GST_ELEMENT_CLASS (klass)->change_state = change_state;
}

static GstPad *
add_pad (GstTripParse *self, const char *name, GstPadEventFunction handle_event)
{
  GstPad *pad =
      gst_pad_new_from_template (gst_element_get_pad_template (GST_ELEMENT (self), name), name);
  gst_pad_set_event_function (pad, handle_event);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

static void
gst_trip_parse_init (GstTripParse *self)
{
  self->sinkpad = add_pad (self, "sink", handle_sink_event);
  self->srcpad = add_pad (self, "src", handle_src_event);
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_use_fixed_caps (self->srcpad);
}
