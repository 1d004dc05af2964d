/**
 * SECTION:element-etareduce
 *
 * Estimates each trip's travel time, from its neighbours or with a model.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! odmatchgpu history=days ! \
 *     etareduce min-matches=3 ! msgpacksink location=eta.msgpack
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! etareduce model=city.model ! \
 *     msgpacksink location=eta.msgpack
 * ]|
 */
#include <gst/base/gstbasetransform.h>

#include "elements.h"
#include "estimate/reducer.h"

G_DECLARE_FINAL_TYPE (GstEtaReduce, gst_eta_reduce, GST, ETA_REDUCE, GstBaseTransform)

struct _GstEtaReduce {
  GstBaseTransform parent;
  OdmReducer *reducer;
};

G_DEFINE_TYPE (GstEtaReduce, gst_eta_reduce, GST_TYPE_BASE_TRANSFORM)

/* ---- Streaming ---- */

static GBytes *
reduce (GstEtaReduce *self, GstBuffer *buffer, GError **error)
{
  g_auto (GstOdmMapping) mapping;
  return gst_odm_mapping_open (&mapping, buffer, error)
             ? odm_reducer_run (self->reducer, mapping.batch, error)
             : NULL;
}

static GstFlowReturn
transform_ip (GstBaseTransform *base, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) block = reduce (GST_ETA_REDUCE (base), buffer, &error);
  if (!block) {
    gst_odm_push_input_state (GST_BASE_TRANSFORM_SRC_PAD (base), GST_ODM_INPUT_FAILED);
    return gst_odm_fail_stream (base, GST_BASE_TRANSFORM_SINK_PAD (base), error);
  }
  gst_odm_buffer_add_block (buffer, block);
  return GST_FLOW_OK;
}

/* ---- Starting and stopping ---- */

static gboolean
register_model (GstEtaReduce *self, const OdmModel *model, GError **error)
{
  return !model || gst_odm_register_files (self, odm_model_get_inputs (model), NULL, error);
}

static gboolean
start (GstBaseTransform *base)
{
  GstEtaReduce *self = GST_ETA_REDUCE (base);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  g_autoptr (OdmReducer) reducer = odm_reducer_new (settings, &error);
  if (!reducer || !register_model (self, odm_reducer_get_model (reducer), &error)) {
    gst_odm_post_error (self, error);
    return FALSE;
  }
  self->reducer = g_steal_pointer (&reducer);
  return TRUE;
}

static gboolean
stop (GstBaseTransform *base)
{
  g_clear_pointer (&GST_ETA_REDUCE (base)->reducer, odm_reducer_free);
  gst_odm_unregister_files (base);
  return TRUE;
}

/* ---- The object ---- */

static void
gst_eta_reduce_class_init (GstEtaReduceClass *klass)
{
  gst_odm_describe_class (klass, "Travel time estimator", "Filter/Analyzer",
                          "Estimates travel times from neighbours or with a model");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);

  gst_odm_install_settings (klass, ODM_FOR_ETAREDUCE);

  GST_BASE_TRANSFORM_CLASS (klass)->start = start;
  GST_BASE_TRANSFORM_CLASS (klass)->stop = stop;
  GST_BASE_TRANSFORM_CLASS (klass)->transform_ip = transform_ip;
}

static void
gst_eta_reduce_init (GstEtaReduce *self)
{
  gst_base_transform_set_in_place (GST_BASE_TRANSFORM (self), TRUE);
}
