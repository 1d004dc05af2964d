/**
 * SECTION:element-tripcut
 *
 * Cuts the GPS fixes of any number of vehicles into trips.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=gps.csv ! tripcut ! msgpacksink location=trips.parquet
 * ]|
 */
#include "base/input-names.h"
#include "cut/cutter.h"
#include "elements.h"
#include "support/threads.h"
#include "trips/fixes.h"

G_DECLARE_FINAL_TYPE (GstTripCut, gst_trip_cut, GST, TRIP_CUT, GstElement)

struct _GstTripCut {
  GstElement parent;
  GstPad *sinkpad, *srcpad;
  OdmCutStats stats; /* the object lock protects it */

  /* The sink pad's stream lock protects the rest. */
  OdmSettings *settings;
  OdmCutter *cutter; /* NULL after a flush, an end or a failure */
  GstOdmInputs inputs;
  guint64 n_rows;
  gboolean has_failed;
};

G_DEFINE_TYPE (GstTripCut, gst_trip_cut, GST_TYPE_ELEMENT)

static GstStructure *
new_stats (gpointer element)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (element));
  const OdmCutStats *stats = &GST_TRIP_CUT (element)->stats;
  /* clang-format off */
  return gst_structure_new ("odmatch-cut-stats",
      "fixes", G_TYPE_UINT64, stats->fixes,
      "trips", G_TYPE_UINT64, stats->trips,
      "vehicles", G_TYPE_UINT64, stats->vehicles,
      "bad-fixes", G_TYPE_UINT64, stats->bad_fixes,
      "repeated-fixes", G_TYPE_UINT64, stats->repeated_fixes,
      "late-fixes", G_TYPE_UINT64, stats->late_fixes,
      "jumped-fixes", G_TYPE_UINT64, stats->jumped_fixes,
      NULL);
  /* clang-format on */
}

/* ---- Streaming ---- */

static GstFlowReturn
fail (GstTripCut *self, const GError *error)
{
  g_clear_pointer (&self->cutter, odm_cutter_free);
  self->has_failed = TRUE;
  gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_FAILED);
  return gst_odm_fail_stream (self, self->sinkpad, error);
}

static GstFlowReturn
push_trips (GstTripCut *self)
{
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK) {
    g_autoptr (GBytes) block = odm_cutter_take (self->cutter);
    GST_OBJECT_LOCK (self);
    self->stats = odm_cutter_get_stats (self->cutter);
    GST_OBJECT_UNLOCK (self);
    if (!block)
      break;
    flow = gst_pad_push (self->srcpad, gst_odm_buffer_new (block, &self->n_rows));
  }
  return flow;
}

static GstFlowReturn
chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *incoming)
{
  GstTripCut *self = GST_TRIP_CUT (parent);
  g_autoptr (GstBuffer) buffer = incoming;
  if (self->has_failed)
    return GST_FLOW_ERROR;
  g_autoptr (GError) error = NULL;
  g_auto (GstOdmMapping) mapping = { 0 };
  if (!(self->cutter || (self->cutter = odm_cutter_new (self->settings, &error)))
      || !gst_odm_mapping_open (&mapping, buffer, &error)
      || !odm_cutter_add (self->cutter, mapping.batch, &error))
    return fail (self, error);
  guint64 n_rows_before = self->n_rows;
  GstFlowReturn flow = push_trips (self);
  if (self->n_rows == n_rows_before)
    gst_odm_push_gap (self->srcpad);
  return flow;
}

static void
end_stream (GstTripCut *self)
{
  GstOdmInputState state = gst_odm_inputs_get_state (&self->inputs);
  if (!self->cutter || state == GST_ODM_INPUT_FAILED)
    return;
  GST_ODM_DEBUG (self, "ending the trips that are under way");
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = odm_cutter_end (self->cutter, state == GST_ODM_INPUT_WHOLE, &error)
                           ? push_trips (self)
                           : fail (self, error);
  g_clear_pointer (&self->cutter, odm_cutter_free);
  gst_odm_report_flow_at_end (self, self->srcpad, flow);
  gst_element_post_message (GST_ELEMENT (self),
                            gst_message_new_element (GST_OBJECT (self), new_stats (self)));
}

static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTripCut *self = GST_TRIP_CUT (parent);
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    g_autoptr (GstCaps) trips = gst_pad_get_pad_template_caps (self->srcpad);
    gst_event_unref (event);
    return gst_pad_set_caps (self->srcpad, trips);
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    g_clear_pointer (&self->cutter, odm_cutter_free);
    self->has_failed = FALSE;
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    end_stream (self);
  }
  return gst_pad_event_default (pad, parent, event);
}

/* A trip may span two inputs, and so belongs to the name of neither. */
static gboolean
handle_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return !gst_odm_query_is_for_names (query) && gst_pad_query_default (pad, parent, query);
}

/* ---- Starting and stopping ---- */

static gboolean
open_cutter (gpointer element, GError **error)
{
  GstTripCut *self = element;
  self->settings = gst_odm_copy_settings (self);
  self->n_rows = 0;
  self->has_failed = FALSE;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->stats = (OdmCutStats){ 0 };
  return (self->cutter = odm_cutter_new (self->settings, error)) != NULL;
}

static void
close_cutter (gpointer element)
{
  GstTripCut *self = element;
  g_clear_pointer (&self->cutter, odm_cutter_free);
  g_clear_pointer (&self->settings, odm_settings_free);
  gst_odm_inputs_clear (&self->inputs);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_odm_change_state (element, transition, gst_trip_cut_parent_class, open_cutter,
                               close_cutter);
}

/* ---- The object ---- */

static void
gst_trip_cut_class_init (GstTripCutClass *klass)
{
  gst_odm_describe_class (klass, "Trip cutter", "Filter/Converter", "Cuts GPS fixes into trips");
  gst_odm_add_pad_template_for (klass, GST_PAD_SINK, ODM_FIXES_CAPS);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);
  gst_odm_install_settings (klass, ODM_FOR_TRIPCUT);
  gst_odm_install_stats (klass, "The fixes, those that were dropped, and the trips so far",
                         new_stats);
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
}

static void
gst_trip_cut_init (GstTripCut *self)
{
  self->sinkpad = gst_odm_add_pad (GST_ELEMENT (self), "sink");
  self->srcpad = gst_odm_add_pad (GST_ELEMENT (self), "src");
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_set_event_function (self->sinkpad, handle_event);
  gst_pad_set_query_function (self->sinkpad, handle_query);
  gst_pad_use_fixed_caps (self->srcpad);
}
