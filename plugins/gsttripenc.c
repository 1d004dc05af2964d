/**
 * SECTION:element-tripenc
 *
 * Encodes each batch of rows for a sink that takes bytes.
 *
 * |[
 * gst-launch-1.0 -q triptestsrc trips=3 ! tripenc format=jsonl columns=order_id,eta ! fdsink
 * ]|
 */
#include <gst/base/gstbasetransform.h>

#include "elements.h"
#include "write/encoding.h"

G_DECLARE_FINAL_TYPE (GstTripEnc, gst_trip_enc, GST, TRIP_ENC, GstBaseTransform)

struct _GstTripEnc {
  GstBaseTransform parent;
  const char *media_type; /* NULL unless it has started; the object lock protects it */
  OdmEncoding *encoding;
  GstOdmInputs inputs;
  gboolean has_ended; /* or failed */
};

G_DEFINE_TYPE (GstTripEnc, gst_trip_enc, GST_TYPE_BASE_TRANSFORM)

/* In the order of OdmOutputFormat. */
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS,
    GST_STATIC_CAPS ("application/x-msgpack; text/csv; application/x-ndjson; "
                     "application/vnd.apache.parquet; application/vnd.apache.arrow.stream; "
                     "application/geo+json"));

/* ---- Streaming ---- */

static GstCaps *
transform_caps (GstBaseTransform *base, GstPadDirection direction, G_GNUC_UNUSED GstCaps *caps,
                GstCaps *filter)
{
  GST_OBJECT_LOCK (base);
  const char *media_type = direction == GST_PAD_SINK ? GST_TRIP_ENC (base)->media_type : NULL;
  GST_OBJECT_UNLOCK (base);
  GstPad *other_pad = direction == GST_PAD_SINK ? base->srcpad : base->sinkpad;
  g_autoptr (GstCaps) other = media_type ? gst_caps_new_empty_simple (media_type)
                                         : gst_pad_get_pad_template_caps (other_pad);
  return filter ? gst_caps_intersect (filter, other) : g_steal_pointer (&other);
}

static gboolean
encode (GstTripEnc *self, GstBuffer *buffer, OdmBytes *bytes, GError **error)
{
  g_autoptr (GPtrArray) blocks = gst_odm_buffer_get_blocks (buffer, error);
  return blocks && odm_encoding_add (self->encoding, blocks, bytes, error);
}

static GstFlowReturn
fail (GstBaseTransform *base, const GError *error)
{
  GST_TRIP_ENC (base)->has_ended = TRUE;
  gst_odm_push_input_state (base->srcpad, GST_ODM_INPUT_FAILED);
  return gst_odm_fail_stream (base, base->sinkpad, error);
}

static GstFlowReturn
generate_output (GstBaseTransform *base, GstBuffer **encoded)
{
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&base->queued_buf);
  g_auto (OdmBytes) bytes = { 0 };
  g_autoptr (GError) error = NULL;
  *encoded = NULL;
  if (buffer && !encode (GST_TRIP_ENC (base), buffer, &bytes, &error))
    return fail (base, error);
  if (bytes.size > 0) {
    *encoded = gst_buffer_new_wrapped (g_steal_pointer (&bytes.data), bytes.size);
    gst_buffer_copy_into (*encoded, buffer, GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize) -1);
  } else if (buffer) {
    gst_odm_push_gap (base->srcpad);
  }
  return GST_FLOW_OK;
}

/* Only a whole input gets the end that makes Parquet readable. */
static gboolean
handle_event (GstBaseTransform *base, GstEvent *event)
{
  GstTripEnc *self = GST_TRIP_ENC (base);
  g_auto (OdmBytes) bytes = { 0 };
  g_autoptr (GError) error = NULL;
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !self->has_ended
      && gst_odm_inputs_get_state (&self->inputs) == GST_ODM_INPUT_WHOLE) {
    self->has_ended = TRUE;
    if (!odm_encoding_finish (self->encoding, &bytes, &error))
      fail (base, error);
    else if (bytes.size > 0)
      gst_pad_push (base->srcpad,
                    gst_buffer_new_wrapped (g_steal_pointer (&bytes.data), bytes.size));
  }
  return GST_BASE_TRANSFORM_CLASS (gst_trip_enc_parent_class)->sink_event (base, event);
}

static gboolean
handle_query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  gst_odm_needs_answer (query, base, odm_needs_add_writing);
  return GST_BASE_TRANSFORM_CLASS (gst_trip_enc_parent_class)->query (base, direction, query);
}

/* ---- Starting and stopping ---- */

/* With format=auto it is MessagePack, unless downstream takes only another. */
static OdmOutputFormat
negotiate_format (GstBaseTransform *base)
{
  g_autoptr (GstCaps) own = gst_pad_get_pad_template_caps (base->srcpad),
                      wanted = gst_pad_peer_query_caps (base->srcpad, own);
  for (guint i = 0; i < gst_caps_get_size (own); i++) {
    g_autoptr (GstCaps) one = gst_caps_copy_nth (own, i);
    if (gst_caps_can_intersect (one, wanted))
      return ODM_OUTPUT_FORMAT_MSGPACK + i;
  }
  return ODM_OUTPUT_FORMAT_AUTO;
}

static gboolean
start (GstBaseTransform *base)
{
  GstTripEnc *self = GST_TRIP_ENC (base);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  if (settings->format == ODM_OUTPUT_FORMAT_AUTO)
    settings->format = negotiate_format (base);
  self->encoding = odm_encoding_new (settings, TRUE, &error);
  GST_OBJECT_LOCK (self);
  self->media_type = self->encoding ? odm_encoding_get_encoder (self->encoding)->media_type : NULL;
  GST_OBJECT_UNLOCK (self);
  if (error)
    gst_odm_post_error (self, error);
  return self->encoding != NULL;
}

static gboolean
stop (GstBaseTransform *base)
{
  GstTripEnc *self = GST_TRIP_ENC (base);
  g_clear_pointer (&self->encoding, odm_encoding_free);
  gst_odm_inputs_clear (&self->inputs);
  self->has_ended = FALSE;
  GST_OBJECT_LOCK (self);
  self->media_type = NULL;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

/* ---- The object ---- */

static void
gst_trip_enc_class_init (GstTripEncClass *klass)
{
  gst_odm_describe_class (
      klass, "Trip encoder", "Codec/Encoder",
      "Encodes rows as MessagePack, CSV, JSON Lines, Parquet, Arrow or GeoJSON");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &src_template);

  gst_odm_install_settings (klass, ODM_FOR_TRIPENC);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);
  base_class->start = start;
  base_class->stop = stop;
  base_class->sink_event = handle_event;
  base_class->query = handle_query;
  base_class->transform_caps = transform_caps;
  base_class->generate_output = generate_output;
}

static void
gst_trip_enc_init (GstTripEnc *self)
{
  gst_base_transform_set_passthrough (GST_BASE_TRANSFORM (self), FALSE);
}
