/**
 * SECTION:element-odmatchgpu
 *
 * Finds the past trips that started and ended where each trip does, on a GPU or on the CPU.
 *
 * The sink pad's thread starts each batch and returns. The element's own task waits for the
 * answers and pushes them, so several batches are in flight and a lone one is never held back.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! odmatchgpu history=days neighbours=past ! \
 *     etareduce ! msgpacksink location=eta.msgpack
 * ]|
 */
#include "base/loader.h"
#include "base/queued-element.h"
#include "elements.h"
#include "match/matcher.h"
#include "model/departures.h"
#include "support/threads.h"
#include "trips/time-kinds.h"

G_DECLARE_FINAL_TYPE (GstOdmatchGpu, gst_odmatch_gpu, GST, ODMATCH_GPU, GstOdmQueued)

struct _GstOdmatchGpu {
  GstOdmQueued queued;

  /* The object lock protects the last stats, and `matcher`, which a reload replaces.
   * The streaming threads run only while there is a matcher. */
  OdmMatchStats last_stats;
  OdmMatcher *matcher;

  GstOdmLoader loader;
  GstOdmInputs inputs; /* the source pad's stream lock protects it */
};

typedef struct {
  GstOdmMapping mapping;
  OdmMatcher *matcher;
  OdmMatchJob *job;
} Work;

G_DEFINE_TYPE (GstOdmatchGpu, gst_odmatch_gpu, gst_odm_queued_get_type ())

static OdmMatcher *
ref_matcher (GstOdmatchGpu *self)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  return odm_matcher_ref (self->matcher);
}

static GstStructure *
new_stats (gpointer element)
{
  GstOdmatchGpu *self = element;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  OdmMatchStats stats = self->matcher ? odm_matcher_get_stats (self->matcher) : self->last_stats;
  /* clang-format off */
  return gst_structure_new ("odmatch-stats",
      "device", G_TYPE_STRING, stats.placement.device,
      "device-name", G_TYPE_STRING, stats.placement.description,
      "reason", G_TYPE_STRING, stats.placement.reason,
      "history-trips", G_TYPE_UINT64, stats.history_trips,
      "bad-history-records", G_TYPE_UINT64, stats.bad_history_records,
      "duplicate-trips", G_TYPE_UINT64, stats.duplicate_trips,
      "dropped-trips", G_TYPE_UINT64, stats.dropped_trips,
      "newest-finish", G_TYPE_INT64, (gint64) MIN (stats.newest_finish, ODM_LAST_TIME),
      "bytes-held", G_TYPE_UINT64, (guint64) stats.placement.bytes_held,
      "rows", G_TYPE_UINT64, stats.rows,
      "matched-rows", G_TYPE_UINT64, stats.matched_rows,
      "bad-rows", G_TYPE_UINT64, stats.bad_rows,
      "ends", G_TYPE_STRING, odm_ends_name (stats.ends),
      "ends-settled", G_TYPE_BOOLEAN, stats.are_ends_settled,
      "times", G_TYPE_STRING, odm_time_kinds_name (stats.time_kinds),
      NULL);
  /* clang-format on */
}

static GstFlowReturn
fail (gpointer element, const GError *error)
{
  GstOdmatchGpu *self = element;
  if (g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED))
    return GST_FLOW_FLUSHING;
  return gst_odm_queued_fail (&self->queued, error);
}

static void
on_loaded (gpointer element, const GError *error)
{
  if (error)
    fail (element, error);
  else
    gst_odm_queued_set_ready (element);
}

/* ---- The task ---- */

static void
work_free (Work *work)
{
  gst_odm_mapping_close (&work->mapping);
  odm_matcher_unref (work->matcher);
  g_free (work);
}

static GstFlowReturn
push_buffer (gpointer element, GstBuffer *buffer, gpointer data)
{
  GstOdmatchGpu *self = element;
  Work *work = data;
  g_autoptr (GError) error = NULL;
  GST_ODM_LOG (self, "waiting for a batch's answers");
  g_autoptr (GPtrArray) blocks = odm_matcher_finish (work->matcher, work->job, &error);
  work_free (work);
  gst_odm_queued_release_buffer (&self->queued);
  if (!blocks) {
    gst_buffer_unref (buffer);
    return fail (self, error);
  }
  buffer = gst_buffer_make_writable (buffer);
  for (guint i = 0; i < blocks->len; i++)
    gst_odm_buffer_add_block (buffer, blocks->pdata[i]);
  return gst_pad_push (self->queued.srcpad, buffer);
}

static void
warn_if_unsaved (gpointer element)
{
  GstOdmatchGpu *self = element;
  g_autoptr (OdmMatcher) matcher = ref_matcher (self);
  const char *path = odm_matcher_get_save_path (matcher);
  if (path && odm_matcher_get_settings (matcher)->save_every == 0)
    gst_odm_warn (self,
                  "%s: not saved, because the queries stopped before their end; to save without "
                  "queries, use triptestsrc trips=0",
                  path);
}

static GstFlowReturn
end_stream (GstOdmatchGpu *self)
{
  /* Even without queries, a bad history is an error, and a good one gets saved. */
  GstFlowReturn flow = gst_odm_queued_wait_until_ready (&self->queued);
  if (flow != GST_FLOW_OK)
    return flow;
  GST_ODM_DEBUG (self, "ending the stream, and saving if save-history is set");
  g_autoptr (OdmMatcher) matcher = ref_matcher (self);
  g_autoptr (GError) error = NULL;
  if (gst_odm_inputs_get_state (&self->inputs) == GST_ODM_INPUT_WHOLE
      && (!odm_matcher_end_stream (matcher, &error)
          || (odm_matcher_get_save_path (matcher)
              && odm_matcher_save (matcher, NULL, self->loader.stop, &error) < 0)))
    return fail (self, error);
  if (gst_odm_inputs_get_state (&self->inputs) == GST_ODM_INPUT_OPEN)
    warn_if_unsaved (self);
  gst_element_post_message (GST_ELEMENT (self),
                            gst_message_new_element (GST_OBJECT (self), new_stats (self)));
  return GST_FLOW_OK;
}

static GstFlowReturn
push_event (gpointer element, GstEvent *event)
{
  GstOdmatchGpu *self = element;
  gst_odm_inputs_hear (&self->inputs, event);
  GstFlowReturn flow = GST_EVENT_TYPE (event) == GST_EVENT_EOS ? end_stream (self) : GST_FLOW_OK;
  if (flow == GST_FLOW_OK)
    gst_pad_push_event (self->queued.srcpad, event);
  else
    gst_event_unref (event);
  return flow;
}

static void
drop_work (G_GNUC_UNUSED gpointer element, gpointer work)
{
  odm_matcher_discard (((Work *) work)->matcher, ((Work *) work)->job);
  work_free (work);
}

/* ---- The pads ---- */

static GstFlowReturn
chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *incoming)
{
  GstOdmatchGpu *self = GST_ODMATCH_GPU (parent);
  g_autoptr (GstBuffer) buffer = incoming;
  GstFlowReturn flow = gst_odm_queued_wait_for_room (&self->queued);
  if (flow != GST_FLOW_OK)
    return flow;
  g_autoptr (GError) error = NULL;
  Work *work = g_new (Work, 1);
  work->matcher = ref_matcher (self);
  if (!gst_odm_mapping_open (&work->mapping, buffer, &error)
      || !(work->job = odm_matcher_submit (work->matcher, work->mapping.batch, &error))) {
    work_free (work);
    return fail (self, error);
  }
  return gst_odm_queued_add (&self->queued,
                             (GstOdmItem){ (GstMiniObject *) g_steal_pointer (&buffer), work });
}

/* A matcher that is open also knows what its saved histories need. */
static gboolean
handle_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstOdmatchGpu *self = GST_ODMATCH_GPU (parent);
  gst_odm_needs_answer (query, self, odm_needs_add);
  OdmNeeds *needs = gst_odm_query_get_needs (query);
  GST_OBJECT_LOCK (self);
  if (needs && self->matcher)
    odm_needs_add (needs, odm_matcher_get_settings (self->matcher));
  GST_OBJECT_UNLOCK (self);
  return (GST_PAD_IS_SINK (pad) ? gst_odm_queued_sink_query : gst_pad_query_default) (pad, parent,
                                                                                      query);
}

/* ---- The save signal ---- */

/* A failed save is only a warning: the stream is as good as before, and so is the old file. */
static gint64
save (GstOdmatchGpu *self)
{
  g_autoptr (GError) error = NULL;
  gint64 n_records = -1;
  if (g_atomic_int_get (&self->queued.has_failed))
    odm_fail (&error, ODM_JOB_ERROR_SETTINGS, "the element is not running");
  else
    n_records = gst_odm_loader_save (&self->loader, &error);
  if (error)
    gst_odm_warn (self, "the history was not saved: %s", error->message);
  return n_records;
}

/* ---- The reload signal ---- */

/* Batches that are under way keep the old matcher alive. */
static gboolean
replace_matcher (gpointer element, GError **error)
{
  GstOdmatchGpu *self = element;
  g_autoptr (OdmMatcher) old = ref_matcher (self);
  g_autoptr (OdmSettings) settings = odm_settings_copy (odm_matcher_get_settings (old)),
                          now = gst_odm_copy_settings (self);
  if (settings->learn || odm_matcher_get_save_path (old))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a matcher that learns or saves would lose trips; put one that does neither "
                     "before it, and reload that");
  odm_settings_give_string (settings, "history", now->history);
  settings->listener.progress = NULL;
  g_autoptr (OdmMatcher) matcher = odm_matcher_new (settings, error);
  if (!matcher || !odm_matcher_load (matcher, self->loader.stop, error)
      || !odm_matcher_check_alike (matcher, old, error))
    return FALSE;
  gst_odm_unregister_files (self);
  if (!gst_odm_register_files (self, odm_matcher_get_inputs (matcher), NULL, error))
    return FALSE;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  odm_matcher_unref (self->matcher); /* `old` frees it, after the lock */
  self->matcher = g_steal_pointer (&matcher);
  return TRUE;
}

static gboolean
reload (GstOdmatchGpu *self)
{
  g_autoptr (GError) error = NULL;
  if (!gst_odm_loader_reload (&self->loader, replace_matcher, &error))
    gst_odm_warn (self, "the history was not reloaded: %s", error->message);
  return !error;
}

/* ---- Starting and stopping ---- */

static gboolean
open_matcher (gpointer element, GError **error)
{
  GstOdmatchGpu *self = element;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  g_auto (OdmNeeds) needs = gst_odm_ask_needs (self);
  settings->model_ends = needs.model_ends;
  settings->listener = gst_odm_loader_prepare (&self->loader);
  OdmMatcher *matcher = odm_matcher_new (settings, error);
  GST_OBJECT_LOCK (self);
  self->matcher = matcher;
  self->last_stats = (OdmMatchStats){ 0 };
  GST_OBJECT_UNLOCK (self);
  return matcher
         && gst_odm_register_files (self, odm_matcher_get_inputs (matcher),
                                    odm_matcher_get_save_output (matcher), error);
}

static void
close_matcher (gpointer element)
{
  GstOdmatchGpu *self = element;
  if (!self->matcher)
    return;
  gst_odm_loader_save_at_stop (&self->loader);
  gst_odm_inputs_clear (&self->inputs);
  GST_OBJECT_LOCK (self);
  g_autoptr (OdmMatcher) matcher = g_steal_pointer (&self->matcher);
  self->last_stats = odm_matcher_get_stats (matcher);
  GST_OBJECT_UNLOCK (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstOdmatchGpu *self = GST_ODMATCH_GPU (element);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    gst_odm_loader_finish (&self->loader);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_odmatch_gpu_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && result != GST_STATE_CHANGE_FAILURE)
    gst_odm_loader_start (&self->loader, self->matcher, on_loaded);
  return result;
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  gst_odm_loader_clear (&GST_ODMATCH_GPU (object)->loader);
  G_OBJECT_CLASS (gst_odmatch_gpu_parent_class)->finalize (object);
}

static void
gst_odmatch_gpu_class_init (GstOdmatchGpuClass *klass)
{
  gst_odm_describe_class (klass, "Origin-destination matcher", "Filter/Analyzer",
                          "Finds the past trips that started and ended where each trip does");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_ODMATCHGPU);
  gst_odm_install_stats (klass, "The device and why, the history's size, and rows so far",
                         new_stats);

  /**
   * GstOdmatchGpu::save:
   *
   * Writes save-history while the stream runs on, and blocks until that is done.
   *
   * Returns: how many of the records since the element started the file covers, or -1
   */
  g_signal_new_class_handler ("save", G_TYPE_FROM_CLASS (klass),
                              G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (save), NULL, NULL,
                              NULL, G_TYPE_INT64, 0);

  /**
   * GstOdmatchGpu::reload:
   *
   * Loads `history` again while the old one answers, and blocks until that is done.
   *
   * Returns: whether the new one is in use
   */
  g_signal_new_class_handler ("reload", G_TYPE_FROM_CLASS (klass),
                              G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (reload), NULL, NULL,
                              NULL, G_TYPE_BOOLEAN, 0);

  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GstOdmQueuedClass *base_class = &klass->parent_class;
  base_class->most_buffers = ODM_MOST_IN_FLIGHT;
  base_class->open = open_matcher;
  base_class->close = close_matcher;
  base_class->push_buffer = push_buffer;
  base_class->push_event = push_event;
  base_class->drop_work = drop_work;
  base_class->end_early = warn_if_unsaved;
}

static void
gst_odmatch_gpu_init (GstOdmatchGpu *self)
{
  gst_odm_queued_add_pads (&self->queued, chain);
  gst_pad_set_query_function (self->queued.sinkpad, handle_query);
  gst_pad_set_query_function (self->queued.srcpad, handle_query);
  GST_PAD_SET_PROXY_CAPS (self->queued.sinkpad);
  GST_PAD_SET_PROXY_CAPS (self->queued.srcpad);
  gst_odm_loader_init (&self->loader, GST_ELEMENT (self));
}
