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

#include "base/buffers.h"
#include "base/file-conflicts.h"
#include "base/inputs.h"
#include "base/properties.h"
#include "base/reports.h"
#include "elements.h"
#include "estimate/reducer.h"

G_DECLARE_FINAL_TYPE (GstEtaReduce, gst_eta_reduce, GST, ETA_REDUCE, GstBaseTransform)

struct _GstEtaReduce {
  GstBaseTransform parent;
  OdmReduceSettings settings; /* the object lock protects them */
  OdmReducer *reducer;
};

G_DEFINE_TYPE (GstEtaReduce, gst_eta_reduce, GST_TYPE_BASE_TRANSFORM)

/* A model can take a while to open, so that is done without the lock. */
static OdmReducer *
open_reducer (GstEtaReduce *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  OdmReduceSettings settings = self->settings;
  g_autofree char *prefix = g_strdup (settings.prefix), *model = g_strdup (settings.model);
  GST_OBJECT_UNLOCK (self);
  settings.prefix = prefix;
  settings.model = model;
  settings.listener = gst_odm_listener (self);
  return odm_reducer_new (&settings, error);
}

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
  g_autoptr (OdmReducer) reducer = open_reducer (self, &error);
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

static void
finalize (GObject *object)
{
  g_free (GST_ETA_REDUCE (object)->settings.prefix);
  g_free (GST_ETA_REDUCE (object)->settings.model);
  G_OBJECT_CLASS (gst_eta_reduce_parent_class)->finalize (object);
}

#define FIELD(name) offsetof (GstEtaReduce, settings.name)

static void
gst_eta_reduce_class_init (GstEtaReduceClass *klass)
{
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Travel time estimator", "Filter/Analyzer",
      "Estimates travel times from neighbours or with a model", GST_ODM_AUTHOR);
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);

  G_OBJECT_CLASS (klass)->set_property = gst_odm_set_property;
  G_OBJECT_CLASS (klass)->get_property = gst_odm_get_property;
  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_int (klass, FIELD (min_matches), "min-matches",
                       "With fewer neighbours, the estimate is simple_eta", 2);
  gst_odm_install_double (klass, FIELD (eta_mean), "eta-mean", "Mean of ln(eta), for eta_z",
                          ODM_ETA_MEAN);
  gst_odm_install_double (klass, FIELD (eta_std), "eta-std",
                          "Standard deviation of ln(eta), for eta_z", ODM_ETA_STD);
  gst_odm_install_double (klass, FIELD (simple_mean), "simple-mean",
                          "Mean of ln(simple_eta), for eta_z", ODM_SIMPLE_MEAN);
  gst_odm_install_double (klass, FIELD (simple_std), "simple-std",
                          "Standard deviation of ln(simple_eta), for eta_z", ODM_SIMPLE_STD);
  gst_odm_install_string (klass, FIELD (prefix), "prefix",
                          "Starts the names of this element's columns and its matchers'", NULL);
  gst_odm_install_string (klass, FIELD (model), "model",
                          "A file from etatrain, to estimate with instead of the neighbours", NULL);

  GST_BASE_TRANSFORM_CLASS (klass)->start = start;
  GST_BASE_TRANSFORM_CLASS (klass)->stop = stop;
  GST_BASE_TRANSFORM_CLASS (klass)->transform_ip = transform_ip;
}

static void
gst_eta_reduce_init (GstEtaReduce *self)
{
  gst_base_transform_set_in_place (GST_BASE_TRANSFORM (self), TRUE);
}
