/**
 * SECTION:element-etatrain
 *
 * Learns a model for etareduce from finished trips. The file appears only when it is complete.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=days ! etatrain location=city.model
 * ]|
 */
#include <gst/base/gstbasesink.h>
#include <math.h>

#include "elements.h"
#include "model/trainer.h"

#define PROGRESS_CODE "training"

G_DECLARE_FINAL_TYPE (GstEtaTrain, gst_eta_train, GST, ETA_TRAIN, GstBaseSink)

struct _GstEtaTrain {
  GstBaseSink parent;

  /* The object lock protects what `stats` shows. */
  OdmTrainCounts counts;
  OdmModelFacts facts;
  OdmPlacement placement;

  OdmCancel *stop;     /* a flush or a stop cancels it; a pause does not */
  OdmTrainer *trainer; /* NULL once it has failed or finished */
  OdmOutput *output;   /* the same */
  gboolean has_failed;
  GstOdmInputs inputs;
  int percent;
};

G_DEFINE_TYPE (GstEtaTrain, gst_eta_train, GST_TYPE_BASE_SINK)

static const OdmModelFacts no_facts = { .held_back_mape = NAN };

static GstStructure *
new_stats (gpointer element)
{
  GstEtaTrain *self = element;
  GST_OBJECT_LOCK (self);
  /* clang-format off */
  GstStructure *stats = gst_structure_new ("odmatch-training",
      "rows", G_TYPE_UINT64, self->counts.n_rows,
      "bad-rows", G_TYPE_UINT64, self->counts.n_skipped,
      "trips", G_TYPE_UINT64, self->facts.n_trips,
      "distrusted-trips", G_TYPE_UINT64, self->facts.n_distrusted,
      "held-back-trips", G_TYPE_UINT64, self->facts.n_held_back,
      "held-back-mape", G_TYPE_DOUBLE, self->facts.held_back_mape,
      "links", G_TYPE_UINT64, self->facts.n_links,
      "turns", G_TYPE_UINT64, self->facts.n_turns,
      "passes", G_TYPE_UINT64, (guint64) self->facts.passes,
      "device", G_TYPE_STRING, self->placement.device,
      NULL);
  /* clang-format on */
  GST_OBJECT_UNLOCK (self);
  return stats;
}

/* ---- Streaming ---- */

static void
drop_trainer (GstEtaTrain *self)
{
  g_clear_pointer (&self->trainer, odm_trainer_free);
  g_clear_pointer (&self->output, odm_output_free);
}

static GstFlowReturn
fail (GstEtaTrain *self, const GError *error)
{
  drop_trainer (self);
  self->has_failed = TRUE;
  return gst_odm_fail_stream (self, GST_BASE_SINK_PAD (self), error);
}

static gboolean
add_trips (GstEtaTrain *self, GstBuffer *buffer, GError **error)
{
  if (!self->trainer)
    return odm_fail (
        error, ODM_JOB_ERROR_WRITE,
        "trips came after the model was finished; set the sink to READY before another stream");
  g_auto (GstOdmMapping) mapping;
  if (!gst_odm_mapping_open (&mapping, buffer, error)
      || !odm_trainer_add (self->trainer, mapping.batch, error))
    return FALSE;
  GST_OBJECT_LOCK (self);
  self->counts = odm_trainer_get_counts (self->trainer);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static GstFlowReturn
render (GstBaseSink *base, GstBuffer *buffer)
{
  GstEtaTrain *self = GST_ETA_TRAIN (base);
  if (self->has_failed)
    return GST_FLOW_ERROR;
  g_autoptr (GError) error = NULL;
  return add_trips (self, buffer, &error) ? GST_FLOW_OK : fail (self, error);
}

static void
announce (GstEtaTrain *self, const OdmModelFacts *facts, OdmPlacement placement)
{
  GST_OBJECT_LOCK (self);
  self->placement = placement;
  self->facts = *facts;
  GST_OBJECT_UNLOCK (self);
  g_autoptr (GString) text = g_string_new (NULL);
  g_string_printf (text, "Trained on %s trips", ODM_COUNT (facts->n_trips));
  if (!g_str_equal (placement.device, "cpu"))
    g_string_append_printf (text, ", with %s", placement.device);
  if (facts->n_held_back > 0)
    g_string_append_printf (text, "; off by %.1f%% on %s that were held back",
                            facts->held_back_mape, ODM_COUNT (facts->n_held_back));
  gst_odm_post_progress (self, GST_PROGRESS_TYPE_COMPLETE, PROGRESS_CODE, text->str, 100);
  gst_element_post_message (GST_ELEMENT (self),
                            gst_message_new_element (GST_OBJECT (self), new_stats (self)));
}

static void
give_up (GstEtaTrain *self, const char *why)
{
  gst_odm_warn (self, "%s: not written, because %s", odm_output_get_name (self->output), why);
  drop_trainer (self);
}

/* After a flush the trips are still here, and the next EOS trains on them. */
static void
train (GstEtaTrain *self)
{
  gst_odm_post_progress (self, GST_PROGRESS_TYPE_START, PROGRESS_CODE, "Training",
                         self->percent = 0);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmModel) model = odm_trainer_fit (self->trainer, self->stop, &error);
  if (model && odm_model_save (model, self->output, self->stop, &error)) {
    OdmPlacement placement = odm_trainer_describe (self->trainer);
    drop_trainer (self);
    announce (self, odm_model_get_facts (model), placement);
  } else if (g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED)) {
    if (model)
      give_up (self, "the writing was interrupted");
    gst_odm_post_progress (self, GST_PROGRESS_TYPE_CANCELED, PROGRESS_CODE, "Training was stopped",
                           self->percent);
  } else {
    gst_odm_post_progress (self, GST_PROGRESS_TYPE_ERROR, PROGRESS_CODE, "Training failed",
                           self->percent);
    fail (self, error);
  }
}

/* FALSE if a flush or a stop came meanwhile. */
static gboolean
finish (GstEtaTrain *self)
{
  GstOdmInputState state = gst_odm_inputs_get_state (&self->inputs);
  if (state == GST_ODM_INPUT_WHOLE) {
    /* Every state change needs this lock, and must not wait for the training. */
    GST_BASE_SINK_PREROLL_UNLOCK (self);
    GST_ODM_DEBUG (self, "training, and then writing the model");
    train (self);
    GST_ODM_DEBUG (self, "the training has ended");
    GST_BASE_SINK_PREROLL_LOCK (self);
  } else if (state == GST_ODM_INPUT_OPEN) {
    give_up (self, "the input stopped before its end");
  } else {
    drop_trainer (self);
  }
  return !odm_is_cancelled (self->stop);
}

static gboolean
handle_event (GstBaseSink *base, GstEvent *event)
{
  GstEtaTrain *self = GST_ETA_TRAIN (base);
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    odm_cancel_request (self->stop);
  else if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    odm_cancel_reset (self->stop);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && self->trainer && !finish (self)) {
    gst_event_unref (event); /* or the application would take the model for finished */
    return FALSE;
  }
  /* Even after a failure: gst-launch-1.0 can miss an early error, and then waits for EOS. */
  return GST_BASE_SINK_CLASS (gst_eta_train_parent_class)->event (base, event);
}

static gboolean
handle_query (GstBaseSink *base, GstQuery *query)
{
  gst_odm_needs_answer (query, base, odm_needs_add_training);
  return GST_BASE_SINK_CLASS (gst_eta_train_parent_class)->query (base, query);
}

/* ---- Starting and stopping ---- */

static void
on_progress (guint64 done, guint64 total, gpointer data)
{
  GstEtaTrain *self = data;
  int percent = (int) (100 * done / MAX (total, 1));
  if (percent > self->percent && percent < 100)
    gst_odm_post_progress (self, GST_PROGRESS_TYPE_CONTINUE, PROGRESS_CODE, "Training",
                           self->percent = percent);
}

static gboolean
open_trainer (gpointer element, GError **error)
{
  GstEtaTrain *self = element;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  settings->listener.progress = on_progress;
  GST_OBJECT_LOCK (self);
  self->counts = (OdmTrainCounts){ 0 };
  self->facts = no_facts;
  self->placement = (OdmPlacement){ 0 };
  GST_OBJECT_UNLOCK (self);
  odm_cancel_reset (self->stop);
  if (!odm_is_set (settings->location))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "there is no output; set location to a file for the model");
  g_autoptr (GPtrArray) zones =
      odm_is_set (settings->zones) ? odm_location_expand (settings->zones, NULL) : NULL;
  return (self->trainer = odm_trainer_new (settings, error))
         && (self->output = odm_output_new (settings->location, ODM_OUTPUT_ATOMIC, error))
         && gst_odm_register_files (self, zones, self->output, error);
}

static void
close_trainer (gpointer element)
{
  GstEtaTrain *self = element;
  drop_trainer (self);
  gst_odm_inputs_clear (&self->inputs);
  self->has_failed = FALSE;
}

/* GstBaseSink's start runs only on leaving NULL, so READY would not begin a new model. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    odm_cancel_request (GST_ETA_TRAIN (element)->stop);
  return gst_odm_change_state (element, transition, gst_eta_train_parent_class, open_trainer,
                               close_trainer);
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  odm_cancel_free (GST_ETA_TRAIN (object)->stop);
  G_OBJECT_CLASS (gst_eta_train_parent_class)->finalize (object);
}

static void
gst_eta_train_class_init (GstEtaTrainClass *klass)
{
  gst_odm_describe_class (klass, "Travel time model trainer", "Sink/File",
                          "Learns a model from finished trips");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_ETATRAIN);
  gst_odm_install_stats (klass, "Rows so far, and what was learnt from them", new_stats);

  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GST_BASE_SINK_CLASS (klass)->render = render;
  GST_BASE_SINK_CLASS (klass)->event = handle_event;
  GST_BASE_SINK_CLASS (klass)->query = handle_query;
}

static void
gst_eta_train_init (GstEtaTrain *self)
{
  self->stop = odm_cancel_new ();
  self->facts = no_facts;
  /* The defaults would wait on a clock, stall a tee without queues, and pin the last buffer. */
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}
