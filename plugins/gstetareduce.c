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

#include "base/model-query.h"
#include "elements.h"
#include "estimate/reducer.h"
#include "support/threads.h"

G_DECLARE_FINAL_TYPE (GstEtaReduce, gst_eta_reduce, GST, ETA_REDUCE, GstBaseTransform)

struct _GstEtaReduce {
  GstBaseTransform parent;

  /* The object lock protects these. The streaming thread takes up `next` before a buffer, and alone
   * runs `reducer`. Both are NULL unless the element has started. */
  OdmReducer *reducer, *next;
  OdmNeeds supplied; /* those of the first model, which the source goes by */
};

G_DEFINE_TYPE (GstEtaReduce, gst_eta_reduce, GST_TYPE_BASE_TRANSFORM)

/* ---- Streaming ---- */

static OdmReducer *
take_up_reducer (GstEtaReduce *self)
{
  G_GNUC_UNUSED g_autoptr (OdmReducer) old = NULL;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  if (self->next) {
    old = self->reducer;
    self->reducer = g_steal_pointer (&self->next);
  }
  return self->reducer;
}

/* With the object lock. */
static OdmReducer *
get_newest (const GstEtaReduce *self)
{
  return self->next ? self->next : self->reducer;
}

static GBytes *
reduce (GstEtaReduce *self, GstBuffer *buffer, GError **error)
{
  g_auto (GstOdmMapping) mapping;
  return gst_odm_mapping_open (&mapping, buffer, error)
             ? odm_reducer_run (take_up_reducer (self), mapping.batch, error)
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

static gboolean
answer_for_model (GstEtaReduce *self, GstQuery *query)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  OdmModel *model = get_newest (self) ? odm_reducer_get_model (get_newest (self)) : NULL;
  OdmNeeds *needs = gst_odm_query_get_needs (query);
  if (model && needs)
    odm_needs_add_model (needs, odm_model_get_facts (model));
  return gst_odm_model_query_answer (query,
                                     model ? odm_reducer_get_runner (get_newest (self)) : NULL,
                                     model ? odm_reducer_get_adapter (get_newest (self)) : NULL);
}

static gboolean
handle_query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  gst_odm_needs_answer (query, base, odm_needs_add);
  return (GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM
          && answer_for_model (GST_ETA_REDUCE (base), query))
         || GST_BASE_TRANSFORM_CLASS (gst_eta_reduce_parent_class)->query (base, direction, query);
}

/* A matcher upstream starts later, and only then knows the zone of its saved history. */
static gboolean
set_caps (GstBaseTransform *base, G_GNUC_UNUSED GstCaps *in, G_GNUC_UNUSED GstCaps *out)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (base);
  const OdmZone *zone;
  odm_zone_find (settings->timezone, &zone, NULL);
  ODM_LOCK (GST_OBJECT_GET_LOCK (base));
  odm_reducer_take_zone (GST_ETA_REDUCE (base)->reducer, zone);
  return TRUE;
}

/* ---- Starting and stopping ---- */

static OdmReducer *
open_reducer (GstEtaReduce *self, GError **error)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  g_auto (OdmNeeds) needs = gst_odm_ask_needs (self);
  odm_settings_give_string (settings, "columns", needs.columns);
  g_autoptr (OdmReducer) reducer = odm_reducer_new (settings, error);
  const OdmModel *model = reducer ? odm_reducer_get_model (reducer) : NULL;
  if (model)
    gst_odm_unregister_files (self);
  return !model || gst_odm_register_files (self, odm_model_get_inputs (model), NULL, error)
             ? g_steal_pointer (&reducer)
             : NULL;
}

static gboolean
start (GstBaseTransform *base)
{
  g_autoptr (GError) error = NULL;
  OdmReducer *reducer = open_reducer (GST_ETA_REDUCE (base), &error);
  if (!reducer)
    gst_odm_post_error (base, error);
  ODM_LOCK (GST_OBJECT_GET_LOCK (base));
  if (reducer && odm_reducer_get_model (reducer))
    odm_needs_add_model (&GST_ETA_REDUCE (base)->supplied,
                         odm_model_get_facts (odm_reducer_get_model (reducer)));
  return (GST_ETA_REDUCE (base)->reducer = reducer) != NULL;
}

static gboolean
stop (GstBaseTransform *base)
{
  gst_odm_unregister_files (base);
  ODM_LOCK (GST_OBJECT_GET_LOCK (base));
  g_clear_pointer (&GST_ETA_REDUCE (base)->reducer, odm_reducer_free);
  g_clear_pointer (&GST_ETA_REDUCE (base)->next, odm_reducer_free);
  odm_needs_clear (&GST_ETA_REDUCE (base)->supplied);
  return TRUE;
}

/* ---- The reload signal ---- */

static gboolean
replace_reducer (GstEtaReduce *self, GError **error)
{
  g_autoptr (OdmReducer) reducer = open_reducer (self, error);
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  if (reducer && !self->reducer)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "the element is not running");
  if (!reducer || !odm_reducer_check_alike (reducer, self->reducer, error)
      || !odm_needs_check_model (&self->supplied,
                                 odm_model_get_facts (odm_reducer_get_model (reducer)), error))
    return FALSE;
  odm_reducer_take_over (reducer, get_newest (self));
  g_clear_pointer (&self->next, odm_reducer_free);
  self->next = g_steal_pointer (&reducer);
  return TRUE;
}

static gboolean
reload (GstEtaReduce *self)
{
  g_autoptr (GError) error = NULL;
  if (!replace_reducer (self, &error))
    gst_odm_warn (self, "the model was not reloaded: %s", error->message);
  return error == NULL;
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

  /**
   * GstEtaReduce::reload:
   *
   * Opens `model` again while the old one answers, and blocks until that is done.
   *
   * Returns: whether the new one answers from the next buffer on
   */
  g_signal_new_class_handler ("reload", G_TYPE_FROM_CLASS (klass),
                              G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (reload), NULL, NULL,
                              NULL, G_TYPE_BOOLEAN, 0);

  GST_BASE_TRANSFORM_CLASS (klass)->start = start;
  GST_BASE_TRANSFORM_CLASS (klass)->stop = stop;
  GST_BASE_TRANSFORM_CLASS (klass)->set_caps = set_caps;
  GST_BASE_TRANSFORM_CLASS (klass)->transform_ip = transform_ip;
  GST_BASE_TRANSFORM_CLASS (klass)->query = handle_query;
}

static void
gst_eta_reduce_init (GstEtaReduce *self)
{
  gst_base_transform_set_in_place (GST_BASE_TRANSFORM (self), TRUE);
}
