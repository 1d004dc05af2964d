/**
 * SECTION:element-etareduce
 *
 * Estimates each trip's travel time, from its neighbours or with a model.
 *
 * A model works on several large batches at once, which the element's own task finishes and pushes
 * in order. Any other batch goes straight through, unless it has to wait for those.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! odmatchgpu history=days ! \
 *     etareduce min-matches=3 ! msgpacksink location=eta.msgpack
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! etareduce model=city.model ! \
 *     msgpacksink location=eta.msgpack
 * ]|
 */
#include "base/model-query.h"
#include "base/queued-element.h"
#include "base/upstream-files.h"
#include "elements.h"
#include "estimate/reducer.h"
#include "support/threads.h"

/* A file's batch makes only a few of a GPU's slices, and each thread needs one. */
#define MOST_IN_FLIGHT 8

G_DECLARE_FINAL_TYPE (GstEtaReduce, gst_eta_reduce, GST, ETA_REDUCE, GstOdmQueued)

struct _GstEtaReduce {
  GstOdmQueued queued;

  /* The object lock protects these. The sink pad's thread takes up `next` before a buffer, and
   * alone starts batches on `reducer`. Both are NULL unless the element has started. */
  OdmReducer *reducer, *next;
  OdmNeeds supplied; /* those of the first model, which the source goes by */
  OdmPlacement last_placement;
  guint64 n_rows;

  gboolean has_zone; /* for the sink pad's thread */
};

typedef struct {
  GstOdmMapping mapping;
  OdmReduction *job; /* NULL after an error, which waits for its turn */
  GError *error;
} Work;

G_DEFINE_TYPE (GstEtaReduce, gst_eta_reduce, gst_odm_queued_get_type ())

/* Call this and the next with the object lock. */
static OdmReducer *
get_newest (const GstEtaReduce *self)
{
  return self->next ? self->next : self->reducer;
}

static OdmPlacement
describe (const GstEtaReduce *self)
{
  OdmRunner *runner = self->reducer ? odm_reducer_get_runner (self->reducer) : NULL;
  return runner ? odm_runner_describe (runner) : self->last_placement;
}

static GstStructure *
new_stats (gpointer element)
{
  GstEtaReduce *self = element;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  OdmPlacement placement = describe (self);
  /* clang-format off */
  return gst_structure_new ("odmatch-estimate-stats",
      "device", G_TYPE_STRING, placement.device,
      "device-name", G_TYPE_STRING, placement.description,
      "reason", G_TYPE_STRING, placement.reason,
      "rows", G_TYPE_UINT64, self->n_rows,
      NULL);
  /* clang-format on */
}

/* ---- In order ---- */

static void
drop_work (G_GNUC_UNUSED gpointer element, gpointer data)
{
  Work *work = data;
  g_clear_pointer (&work->job, odm_reduction_free);
  gst_odm_mapping_close (&work->mapping);
  g_clear_error (&work->error);
  g_free (work);
}

static GstFlowReturn
push_buffer (gpointer element, GstBuffer *buffer, gpointer data)
{
  GstEtaReduce *self = element;
  Work *work = data;
  g_autoptr (GError) error = g_steal_pointer (&work->error);
  GST_ODM_LOG (self, "waiting for a batch's estimates");
  g_autoptr (GBytes) block = error ? NULL : odm_reduction_finish (work->job, &error);
  drop_work (self, work);
  gst_odm_queued_release_buffer (&self->queued);
  if (!block) {
    gst_buffer_unref (buffer);
    return gst_odm_queued_fail (&self->queued, error);
  }
  GST_OBJECT_LOCK (self);
  self->n_rows += odm_block_get_n_rows (block);
  GST_OBJECT_UNLOCK (self);
  buffer = gst_buffer_make_writable (buffer);
  gst_odm_buffer_add_block (buffer, block);
  return gst_pad_push (self->queued.srcpad, buffer);
}

static gboolean
has_model (GstEtaReduce *self)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  return odm_reducer_get_model (self->reducer) != NULL;
}

static GstFlowReturn
push_event (gpointer element, GstEvent *event)
{
  GstEtaReduce *self = element;
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && has_model (self))
    gst_element_post_message (element, gst_message_new_element (element, new_stats (self)));
  gst_pad_push_event (self->queued.srcpad, event);
  return GST_FLOW_OK;
}

/* A failure is one batch's, so it ends with a flush. */
static void
flush (G_GNUC_UNUSED gpointer element)
{
}

/* ---- The pads ---- */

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

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *incoming)
{
  GstEtaReduce *self = GST_ETA_REDUCE (parent);
  g_autoptr (GstBuffer) buffer = incoming;
  GstFlowReturn flow = gst_odm_queued_wait_for_room (&self->queued);
  if (flow != GST_FLOW_OK)
    return flow;
  Work *work = g_new0 (Work, 1);
  if (gst_odm_mapping_open (&work->mapping, buffer, &work->error))
    work->job = odm_reduction_new (take_up_reducer (self), work->mapping.batch);
  GstOdmItem item = { (GstMiniObject *) g_steal_pointer (&buffer), work };
  if (!work->job || !odm_reduction_start (work->job))
    return gst_odm_queued_pass (&self->queued, item);
  odm_runner_note_progress (odm_reducer_get_runner (self->reducer), gst_odm_ask_progress (pad));
  return gst_odm_queued_add (&self->queued, item);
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
handle_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  gst_odm_needs_answer (query, parent, odm_needs_add);
  if (GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM
      && answer_for_model (GST_ETA_REDUCE (parent), query))
    return TRUE;
  return (GST_PAD_IS_SINK (pad) ? gst_odm_queued_sink_query : gst_pad_query_default) (pad, parent,
                                                                                      query);
}

/* A matcher upstream starts later, and only then knows the zone of its saved history. */
static void
take_zone (GstEtaReduce *self)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  const OdmZone *zone;
  odm_zone_find (settings->timezone, &zone, NULL);
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  odm_reducer_take_zone (self->reducer, zone);
  self->has_zone = TRUE;
}

static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && !GST_ETA_REDUCE (parent)->has_zone)
    take_zone (GST_ETA_REDUCE (parent));
  return gst_odm_queued_sink_event (pad, parent, event);
}

/* ---- Starting and stopping ---- */

/* Any other element might read any column. */
static gboolean
feeds_writer (const GstEtaReduce *self)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (self->queued.srcpad);
  g_autoptr (GstElement) next = peer ? gst_pad_get_parent_element (peer) : NULL;
  return next
         && (G_OBJECT_TYPE (next) == gst_msgpack_sink_get_type ()
             || G_OBJECT_TYPE (next) == gst_trip_enc_get_type ());
}

static OdmReducer *
open_reducer (GstEtaReduce *self, GError **error)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  g_auto (OdmNeeds) needs = gst_odm_ask_needs (self);
  odm_settings_give_string (settings, "columns", needs.columns);
  g_autoptr (OdmReducer) reducer = odm_reducer_new (settings, error);
  const OdmModel *model = reducer ? odm_reducer_get_model (reducer) : NULL;
  if (model && !odm_is_set (needs.columns) && feeds_writer (self))
    odm_reducer_give_only_usual (reducer);
  if (model)
    gst_odm_unregister_files (self);
  return !model || gst_odm_register_files (self, odm_model_get_inputs (model), NULL, error)
             ? g_steal_pointer (&reducer)
             : NULL;
}

static gboolean
start (gpointer element, GError **error)
{
  GstEtaReduce *self = element;
  OdmReducer *reducer = open_reducer (self, error);
  gst_odm_queued_set_ready (&self->queued);
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->last_placement = (OdmPlacement){ "cpu", .reason = "there is no model" };
  self->n_rows = 0;
  self->has_zone = FALSE;
  if (reducer && odm_reducer_get_model (reducer))
    odm_needs_add_model (&self->supplied, odm_model_get_facts (odm_reducer_get_model (reducer)));
  return (self->reducer = reducer) != NULL;
}

static void
stop (gpointer element)
{
  GstEtaReduce *self = element;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->last_placement = describe (self);
  g_clear_pointer (&self->reducer, odm_reducer_free);
  g_clear_pointer (&self->next, odm_reducer_free);
  odm_needs_clear (&self->supplied);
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
  gst_odm_install_stats (klass, "The model's device and why, and rows so far", new_stats);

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

  GstOdmQueuedClass *base_class = &klass->parent_class;
  base_class->most_buffers = MOST_IN_FLIGHT;
  base_class->passes_events = TRUE;
  base_class->open = start;
  base_class->close = stop;
  base_class->push_buffer = push_buffer;
  base_class->push_event = push_event;
  base_class->drop_work = drop_work;
  base_class->flush = flush;
}

static void
gst_eta_reduce_init (GstEtaReduce *self)
{
  gst_odm_queued_add_pads (&self->queued, chain);
  gst_pad_set_event_function (self->queued.sinkpad, handle_event);
  gst_pad_set_query_function (self->queued.sinkpad, handle_query);
  gst_pad_set_query_function (self->queued.srcpad, handle_query);
  GST_PAD_SET_PROXY_CAPS (self->queued.sinkpad);
  GST_PAD_SET_PROXY_CAPS (self->queued.srcpad);
}
