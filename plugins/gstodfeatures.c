/**
 * SECTION:element-odfeatures
 *
 * Holds its input to the end, and then answers every trip against those that had finished when it
 * departed, for each of several ages.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=days route-ends=10 ! odfeatures ages=1h,7d ! \
 *     msgpacksink location=features.parquet
 * ]|
 */
#include "base/upstream-files.h"
#include "elements.h"
#include "jobs/self-join.h"
#include "support/threads.h"

G_DECLARE_FINAL_TYPE (GstOdFeatures, gst_od_features, GST, OD_FEATURES, GstElement)

struct _GstOdFeatures {
  GstElement parent;
  GstPad *sinkpad, *srcpad;
  OdmCancel *stop;        /* a flush or a stop cancels it; a pause does not */
  OdmPlacement placement; /* of the last job; the object lock protects it */

  /* The sink pad's stream lock protects the rest. */
  OdmSettings *settings;
  OdmSelfJoin *join; /* NULL once it has failed or run, until the next stream */
  GQueue held;       /* the buffers without their memory, and the events among them */
  GstOdmInputs inputs;
  gboolean has_failed;
};

G_DEFINE_TYPE (GstOdFeatures, gst_od_features, GST_TYPE_ELEMENT)

/* ---- Streaming ---- */

/* Downstream still gets the events, which tell it that its input is not whole. */
static void
drop_rows (GstOdFeatures *self)
{
  g_clear_pointer (&self->join, odm_self_join_free);
  while (self->held.length > 0) {
    GstMiniObject *object = g_queue_pop_head (&self->held);
    if (GST_IS_EVENT (object) && GST_EVENT_IS_STICKY (object))
      gst_pad_push_event (self->srcpad, GST_EVENT (object));
    else
      gst_mini_object_unref (object);
  }
}

static GstFlowReturn
fail (GstOdFeatures *self, const GError *error)
{
  drop_rows (self);
  self->has_failed = TRUE;
  gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_FAILED);
  return gst_odm_fail_stream (self, self->sinkpad, error);
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *incoming)
{
  GstOdFeatures *self = GST_OD_FEATURES (parent);
  g_autoptr (GstBuffer) buffer = incoming;
  if (self->has_failed)
    return GST_FLOW_ERROR;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) blocks = NULL;
  GST_ODM_LOG (self, "waiting for room among the batches that are being packed");
  if (!(self->join || (self->join = odm_self_join_new (self->settings, &error)))
      || !(blocks = gst_odm_buffer_get_blocks (buffer, &error))
      || !odm_self_join_add (self->join, blocks, &error))
    return fail (self, error);
  odm_self_join_note_progress (self->join, gst_odm_ask_progress (pad));
  buffer = gst_buffer_make_writable (buffer);
  gst_buffer_remove_all_memory (buffer);
  g_queue_push_tail (&self->held, g_steal_pointer (&buffer));
  gst_odm_push_gap (self->srcpad);
  return GST_FLOW_OK;
}

static GstStructure *
new_stats (gpointer element)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (element));
  const OdmPlacement *placement = &GST_OD_FEATURES (element)->placement;
  /* clang-format off */
  return gst_structure_new ("odmatch-stats",
      "device", G_TYPE_STRING, placement->device,
      "device-name", G_TYPE_STRING, placement->description,
      "reason", G_TYPE_STRING, placement->reason,
      NULL);
  /* clang-format on */
}

static void
post_stats (GstOdFeatures *self)
{
  OdmPlacement placement = odm_self_join_get_placement (self->join);
  GST_OBJECT_LOCK (self);
  self->placement = placement;
  GST_OBJECT_UNLOCK (self);
  gst_element_post_message (GST_ELEMENT (self),
                            gst_message_new_element (GST_OBJECT (self), new_stats (self)));
}

static GstFlowReturn
push_answers (GstOdFeatures *self, GError **error)
{
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && self->held.length > 0) {
    if (GST_IS_EVENT (g_queue_peek_head (&self->held))) {
      gst_pad_push_event (self->srcpad, g_queue_pop_head (&self->held));
      continue;
    }
    GST_ODM_LOG (self, "waiting for a batch's answers");
    g_autoptr (GPtrArray) blocks = odm_self_join_next (self->join, self->stop, error);
    if (!blocks)
      return flow;
    GstBuffer *buffer = g_queue_pop_head (&self->held);
    for (guint i = 0; i < blocks->len; i++)
      gst_odm_buffer_add_block (buffer, blocks->pdata[i]);
    flow = gst_pad_push (self->srcpad, buffer);
  }
  post_stats (self);
  return flow;
}

/* Features from a part of the input would be wrong, so there are none. Returns FALSE if a flush or
 * a stop came meanwhile. */
static gboolean
end_stream (GstOdFeatures *self)
{
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = GST_FLOW_OK;
  if (self->join && gst_odm_inputs_get_state (&self->inputs) == GST_ODM_INPUT_WHOLE) {
    GST_ODM_DEBUG (self, "answering all trips");
    if (odm_self_join_end_input (self->join, &error))
      flow = push_answers (self, &error);
    if (error && !odm_is_cancelled (self->stop))
      fail (self, error);
  }
  drop_rows (self);
  gst_odm_report_flow_at_end (self, self->srcpad, flow);
  return !odm_is_cancelled (self->stop);
}

static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstOdFeatures *self = GST_OD_FEATURES (parent);
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START) {
    odm_cancel_request (self->stop);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    drop_rows (self);
    self->has_failed = FALSE;
    odm_cancel_reset (self->stop);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    if (!end_stream (self)) {
      gst_event_unref (event);
      return FALSE;
    }
  } else if (GST_EVENT_IS_SERIALIZED (event) && GST_EVENT_TYPE (event) != GST_EVENT_GAP
             && self->held.length > 0) {
    g_queue_push_tail (&self->held, event);
    return TRUE;
  }
  return gst_pad_event_default (pad, parent, event);
}

/* ---- Starting and stopping ---- */

static gboolean
open_join (gpointer element, GError **error)
{
  GstOdFeatures *self = element;
  odm_cancel_reset (self->stop);
  self->settings = gst_odm_copy_settings_with_timezone (self);
  return (self->join = odm_self_join_new (self->settings, error)) != NULL;
}

static void
close_join (gpointer element)
{
  GstOdFeatures *self = element;
  drop_rows (self);
  g_clear_pointer (&self->settings, odm_settings_free);
  gst_odm_inputs_clear (&self->inputs);
  self->has_failed = FALSE;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    odm_cancel_request (GST_OD_FEATURES (element)->stop);
  return gst_odm_change_state (element, transition, gst_od_features_parent_class, open_join,
                               close_join);
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  odm_cancel_free (GST_OD_FEATURES (object)->stop);
  G_OBJECT_CLASS (gst_od_features_parent_class)->finalize (object);
}

static void
gst_od_features_class_init (GstOdFeaturesClass *klass)
{
  gst_odm_describe_class (
      klass, "Training features", "Filter/Analyzer",
      "Holds all trips, and answers each against those that finished before it");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_ODFEATURES);
  gst_odm_install_stats (klass, "The device that answered and why, once the stream has ended",
                         new_stats);
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
}

static void
gst_od_features_init (GstOdFeatures *self)
{
  self->stop = odm_cancel_new ();
  self->sinkpad = gst_odm_add_pad (GST_ELEMENT (self), "sink");
  self->srcpad = gst_odm_add_pad (GST_ELEMENT (self), "src");
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_set_event_function (self->sinkpad, handle_event);
  gst_pad_set_query_function (self->sinkpad, gst_odm_needs_handle_query);
  gst_pad_set_query_function (self->srcpad, gst_odm_needs_handle_query);
  GST_PAD_SET_PROXY_CAPS (self->sinkpad);
  GST_PAD_SET_PROXY_CAPS (self->srcpad);
}
