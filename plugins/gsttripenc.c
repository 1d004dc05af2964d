/**
 * SECTION:element-tripenc
 *
 * Encodes each batch of rows as MessagePack, CSV or JSON Lines, for a sink that takes bytes.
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
};

G_DEFINE_TYPE (GstTripEnc, gst_trip_enc, GST_TYPE_BASE_TRANSFORM)

static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS,
    GST_STATIC_CAPS ("application/x-msgpack; text/csv; application/x-ndjson"));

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
  g_auto (GstOdmMapping) mapping;
  if (!gst_odm_mapping_open (&mapping, buffer, error)
      || !odm_encoding_start_batch (self->encoding, mapping.batch, bytes, error))
    return FALSE;
  odm_encoding_add_rows (self->encoding, 0, odm_batch_get_n_rows (mapping.batch), bytes);
  return TRUE;
}

static GstFlowReturn
generate_output (GstBaseTransform *base, GstBuffer **encoded)
{
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&base->queued_buf);
  g_auto (OdmBytes) bytes = { 0 };
  g_autoptr (GError) error = NULL;
  *encoded = NULL;
  if (buffer && !encode (GST_TRIP_ENC (base), buffer, &bytes, &error)) {
    gst_odm_push_input_state (base->srcpad, GST_ODM_INPUT_FAILED);
    return gst_odm_fail_stream (base, base->sinkpad, error);
  }
  if (bytes.size > 0) {
    *encoded = gst_buffer_new_wrapped (g_steal_pointer (&bytes.data), bytes.size);
    gst_buffer_copy_into (*encoded, buffer, GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize) -1);
  }
  return GST_FLOW_OK;
}

/* ---- Starting and stopping ---- */

static gboolean
start (GstBaseTransform *base)
{
  GstTripEnc *self = GST_TRIP_ENC (base);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  self->encoding = odm_encoding_new (settings, &error);
  GST_OBJECT_LOCK (self);
  self->media_type = self->encoding ? self->encoding->encoder->media_type : NULL;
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
  GST_OBJECT_LOCK (self);
  self->media_type = NULL;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

/* ---- The object ---- */

static void
gst_trip_enc_class_init (GstTripEncClass *klass)
{
  gst_odm_describe_class (klass, "Trip encoder", "Codec/Encoder",
                          "Encodes rows as MessagePack, CSV or JSON Lines");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &src_template);

  gst_odm_install_settings (klass, ODM_FOR_TRIPENC);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);
  base_class->start = start;
  base_class->stop = stop;
  base_class->transform_caps = transform_caps;
  base_class->generate_output = generate_output;
}

static void
gst_trip_enc_init (GstTripEnc *self)
{
  gst_base_transform_set_passthrough (GST_BASE_TRANSFORM (self), FALSE);
}
