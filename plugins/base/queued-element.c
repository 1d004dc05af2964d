#include "base/queued-element.h"

#include "base/element.h"
#include "base/inputs.h"
#include "base/launcher.h"
#include "base/reports.h"
#include "base/task-pool.h"
#include "support/threads.h"

#define MOST_ITEMS 64
#define CLASS_OF(self) ((const GstOdmQueuedClass *) G_OBJECT_GET_CLASS (self))

G_DEFINE_ABSTRACT_TYPE (GstOdmQueued, gst_odm_queued, GST_TYPE_ELEMENT)

/* ---- The queue ---- */

typedef enum {
  NEED_ITEM = 1 << 0,
  NEED_READY = 1 << 1,
  NEED_ROOM = 1 << 2,
  NEED_ROOM_FOR_BUFFER = 1 << 3,
  NEED_IDLE_TASK = 1 << 4,
} Needs;

/* What must be waited for, or NULL. Call this and the next two with the lock. */
static const char *
find_lack (const GstOdmQueued *self, Needs needs)
{
  if ((needs & NEED_ITEM) && self->items.length == 0)
    return "upstream: the queue is empty";
  if ((needs & NEED_READY) && !self->is_ready)
    return "the history to load";
  if (((needs & NEED_ROOM) && self->items.length >= MOST_ITEMS)
      || ((needs & NEED_ROOM_FOR_BUFFER) && self->n_buffers == CLASS_OF (self)->most_buffers))
    return "room: the queue is full";
  if ((needs & NEED_IDLE_TASK) && (self->items.length > 0 || self->is_pushing))
    return "the queue to empty before a query";
  return NULL;
}

static GstFlowReturn
wait_with_lock (GstOdmQueued *self, Needs needs)
{
  for (const char *lack; self->flow == GST_FLOW_OK && (lack = find_lack (self, needs));) {
    GST_ODM_LOG (self, "waiting for %s", lack);
    self->n_waiters++;
    g_cond_wait (&self->changed, &self->lock);
    self->n_waiters--;
    GST_ODM_LOG (self, "woken: %u queued, flow %s", self->items.length,
                 gst_flow_get_name (self->flow));
  }
  return self->flow;
}

/* A broadcast is a system call, even if nobody waits. */
static void
wake (GstOdmQueued *self)
{
  if (self->n_waiters > 0)
    g_cond_broadcast (&self->changed);
}

static GstFlowReturn
wait_for (GstOdmQueued *self, Needs needs)
{
  ODM_LOCK (&self->lock);
  return wait_with_lock (self, needs);
}

static GstFlowReturn
append (GstOdmQueued *self, GstOdmItem item)
{
  ODM_LOCK (&self->lock);
  self->n_buffers += GST_IS_BUFFER (item.object) ? 1 : 0;
  g_queue_push_tail (&self->items, g_memdup2 (&item, sizeof item));
  wake (self);
  return self->flow;
}

/* NULL once the queue is stopped. */
static GstOdmItem *
take_next (GstOdmQueued *self)
{
  ODM_LOCK (&self->lock);
  self->is_pushing = FALSE;
  if (self->items.length == 0)
    wake (self);
  self->is_pushing = wait_with_lock (self, NEED_ITEM) == GST_FLOW_OK;
  if (self->items.length == MOST_ITEMS)
    wake (self);
  return self->is_pushing ? g_queue_pop_head (&self->items) : NULL;
}

/* Only FLUSHING overrides an earlier stop. */
static void
stop_queue (GstOdmQueued *self, GstFlowReturn flow)
{
  GST_ODM_DEBUG (self, "stopping: %s", gst_flow_get_name (flow));
  ODM_LOCK (&self->lock);
  if (self->flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING)
    self->flow = flow;
  wake (self);
}

static gboolean
outlives_flush (GstMiniObject *object)
{
  return GST_IS_EVENT (object) && GST_EVENT_IS_STICKY (object)
         && GST_EVENT_TYPE (object) != GST_EVENT_SEGMENT
         && GST_EVENT_TYPE (object) != GST_EVENT_EOS;
}

/* While the task does not run. What a flush keeps goes through the task like any event, so it skips
 * none of its checks. */
static void
empty_queue (GstOdmQueued *self, gboolean is_flush)
{
  g_mutex_lock (&self->lock);
  GQueue items = self->items;
  g_queue_init (&self->items);
  self->n_buffers = 0;
  self->is_pushing = FALSE;
  self->is_ready &= is_flush;
  g_mutex_unlock (&self->lock);
  for (GstOdmItem *item; (item = g_queue_pop_head (&items)); g_free (item)) {
    if (GST_IS_BUFFER (item->object))
      CLASS_OF (self)->drop_work (self, item->work);
    if (is_flush && outlives_flush (item->object))
      append (self, *item);
    else
      gst_mini_object_unref (item->object);
  }
}

static GstFlowReturn
tell_upstream (GstOdmQueued *self, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK)
    g_atomic_int_set (&self->upstream_knows, TRUE);
  return flow;
}

GstFlowReturn
gst_odm_queued_wait_for_room (GstOdmQueued *self)
{
  return tell_upstream (self, wait_for (self, NEED_READY | NEED_ROOM | NEED_ROOM_FOR_BUFFER));
}

GstFlowReturn
gst_odm_queued_add (GstOdmQueued *self, GstOdmItem item)
{
  return tell_upstream (self, append (self, item));
}

/* Only the sink pad's thread adds to the queue, so it stays idle while that thread goes on. */
static gboolean
is_idle (GstOdmQueued *self)
{
  ODM_LOCK (&self->lock);
  return self->flow == GST_FLOW_OK && !find_lack (self, NEED_IDLE_TASK);
}

GstFlowReturn
gst_odm_queued_pass (GstOdmQueued *self, GstOdmItem item)
{
  if (!is_idle (self))
    return gst_odm_queued_add (self, item);
  g_mutex_lock (&self->lock);
  self->n_buffers++;
  g_mutex_unlock (&self->lock);
  return CLASS_OF (self)->push_buffer (self, GST_BUFFER (item.object), item.work);
}

void
gst_odm_queued_join_last (GstOdmQueued *self, void (*join) (GstOdmItem *last, gpointer data),
                          gpointer data)
{
  ODM_LOCK (&self->lock);
  GstOdmItem *last = g_queue_peek_tail (&self->items);
  if (self->flow == GST_FLOW_OK && last && GST_IS_BUFFER (last->object))
    join (last, data);
}

void
gst_odm_queued_release_buffer (GstOdmQueued *self)
{
  ODM_LOCK (&self->lock);
  if (self->n_buffers-- == CLASS_OF (self)->most_buffers)
    wake (self);
}

void
gst_odm_queued_set_ready (GstOdmQueued *self)
{
  ODM_LOCK (&self->lock);
  self->is_ready = TRUE;
  wake (self);
}

GstFlowReturn
gst_odm_queued_wait_until_ready (GstOdmQueued *self)
{
  return wait_for (self, NEED_READY);
}

GstFlowReturn
gst_odm_queued_fail (GstOdmQueued *self, const GError *error)
{
  if (g_atomic_int_compare_and_exchange (&self->has_failed, FALSE, TRUE))
    gst_odm_fail_stream (self, self->sinkpad, error);
  stop_queue (self, GST_FLOW_ERROR);
  return GST_FLOW_ERROR;
}

/* ---- The task ---- */

/* Upstream learns of a stop from its next buffer. Once it has ended there is none, so whoever sees
 * both the stop and the EOS has to end the stream. After an error it ends at once: gst-launch-1.0
 * misses an error that comes before its main loop runs, and then only EOS makes it exit. */
static void
end_stopped_stream (GstOdmQueued *self)
{
  GstFlowReturn flow = wait_for (self, 0);
  gboolean is_reported =
      g_atomic_int_get (&self->has_failed) || g_atomic_int_get (&self->error_is_posted);
  if (flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING
      || !(is_reported || g_atomic_int_get (&self->owes_eos)))
    return;
  GST_PAD_STREAM_LOCK (self->srcpad);
  if (!self->has_ended_early) {
    self->has_ended_early = TRUE;
    if (flow != GST_FLOW_EOS) {
      if (!is_reported && !g_atomic_int_get (&self->upstream_knows)) {
        gst_odm_launcher_wait ();
        GST_ELEMENT_FLOW_ERROR (self, flow);
      }
      gst_odm_push_input_state (self->srcpad, GST_ODM_INPUT_FAILED);
    } else if (CLASS_OF (self)->end_early) {
      CLASS_OF (self)->end_early (self);
    }
    gst_pad_push_event (self->srcpad, gst_event_new_eos ());
  }
  GST_PAD_STREAM_UNLOCK (self->srcpad);
}

static void
run_task (gpointer data)
{
  GstOdmQueued *self = data;
  g_autofree GstOdmItem *item = take_next (self);
  if (!item) {
    end_stopped_stream (self);
    gst_pad_pause_task (self->srcpad);
    return;
  }
  GstFlowReturn flow =
      GST_IS_BUFFER (item->object)
          ? CLASS_OF (self)->push_buffer (self, GST_BUFFER (item->object), item->work)
          : CLASS_OF (self)->push_event (self, GST_EVENT (item->object));
  if (flow != GST_FLOW_OK)
    stop_queue (self, flow);
}

static gboolean
start_task (GstOdmQueued *self)
{
  self->has_ended_early = FALSE;
  g_atomic_int_set (&self->owes_eos, FALSE);
  g_atomic_int_set (&self->upstream_knows, FALSE);
  g_atomic_int_set (&self->error_is_posted, FALSE);
  g_mutex_lock (&self->lock);
  self->flow = g_atomic_int_get (&self->has_failed) ? GST_FLOW_ERROR : GST_FLOW_OK;
  g_mutex_unlock (&self->lock);
  return gst_pad_start_task (self->srcpad, run_task, self, NULL);
}

static void
pause_task (GstOdmQueued *self)
{
  stop_queue (self, GST_FLOW_FLUSHING);
  gst_pad_pause_task (self->srcpad);
}

/* ---- The pads ---- */

static gboolean
enqueue_event (GstOdmQueued *self, GstEvent *event)
{
  /* The element may have failed before upstream was there to hear of it. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && g_atomic_int_get (&self->has_failed))
    gst_odm_push_failure (self->sinkpad);
  if (CLASS_OF (self)->passes_events && is_idle (self))
    return CLASS_OF (self)->push_event (self, event) == GST_FLOW_OK;
  wait_for (self, NEED_ROOM);
  gboolean is_sticky = GST_EVENT_IS_STICKY (event);
  g_atomic_int_set (&self->owes_eos, GST_EVENT_TYPE (event) == GST_EVENT_EOS);
  GstFlowReturn flow = append (self, (GstOdmItem){ .object = GST_MINI_OBJECT (event) });
  end_stopped_stream (self);
  /* A refused sticky event would look like failed negotiation. The next buffer gets the cause. */
  return flow == GST_FLOW_OK || is_sticky;
}

gboolean
gst_odm_queued_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstOdmQueued *self = (GstOdmQueued *) parent;
  gboolean pushed;
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      pushed = gst_pad_push_event (self->srcpad, event);
      pause_task (self);
      return pushed;
    case GST_EVENT_FLUSH_STOP:
      pause_task (self);
      pushed = gst_pad_push_event (self->srcpad, event);
      empty_queue (self, TRUE);
      if (CLASS_OF (self)->flush) {
        CLASS_OF (self)->flush (self);
        g_atomic_int_set (&self->has_failed, FALSE);
      }
      return gst_pad_is_active (self->srcpad) && start_task (self) && pushed;
    default:
      return GST_EVENT_IS_SERIALIZED (event) ? enqueue_event (self, event)
                                             : gst_pad_event_default (pad, parent, event);
  }
}

gboolean
gst_odm_queued_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstOdmQueued *self = (GstOdmQueued *) parent;
  if (!GST_QUERY_IS_SERIALIZED (query))
    return gst_pad_query_default (pad, parent, query);
  return wait_for (self, NEED_IDLE_TASK) == GST_FLOW_OK && gst_pad_peer_query (self->srcpad, query);
}

gboolean
gst_odm_queued_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (gst_odm_event_is_failure (event))
    g_atomic_int_set (&((GstOdmQueued *) parent)->error_is_posted, TRUE);
  return gst_pad_event_default (pad, parent, event);
}

/* ---- Starting and stopping ---- */

static gboolean
activate_src (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstOdmQueued *self = (GstOdmQueued *) parent;
  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return self->task_pool && start_task (self);
  stop_queue (self, GST_FLOW_FLUSHING);
  return gst_pad_stop_task (pad);
}

static gboolean
open_element (gpointer element, GError **error)
{
  GstOdmQueued *self = element;
  return CLASS_OF (self)->open (self, error) && (self->task_pool = gst_odm_task_pool_new (error));
}

static void
close_element (gpointer element)
{
  GstOdmQueued *self = element;
  empty_queue (self, FALSE);
  g_atomic_int_set (&self->has_failed, FALSE);
  gst_clear_object (&self->task_pool);
  CLASS_OF (self)->close (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_odm_change_state (element, transition, gst_odm_queued_parent_class, open_element,
                               close_element);
}

/* ---- The object ---- */

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_STREAM_STATUS)
    gst_odm_task_pool_adopt (((GstOdmQueued *) element)->task_pool, message);
  return GST_ELEMENT_CLASS (gst_odm_queued_parent_class)->post_message (element, message);
}

static void
finalize (GObject *object)
{
  g_mutex_clear (&((GstOdmQueued *) object)->lock);
  g_cond_clear (&((GstOdmQueued *) object)->changed);
  G_OBJECT_CLASS (gst_odm_queued_parent_class)->finalize (object);
}

static void
gst_odm_queued_class_init (GstOdmQueuedClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GST_ELEMENT_CLASS (klass)->post_message = post_message;
  gst_type_mark_as_plugin_api (G_TYPE_FROM_CLASS (klass), 0);
}

static void
gst_odm_queued_init (GstOdmQueued *self)
{
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->flow = GST_FLOW_FLUSHING;
}

void
gst_odm_queued_add_pads (GstOdmQueued *self, GstPadChainFunction chain)
{
  self->sinkpad = gst_odm_add_pad (&self->element, "sink");
  self->srcpad = gst_odm_add_pad (&self->element, "src");
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_set_event_function (self->sinkpad, gst_odm_queued_sink_event);
  gst_pad_set_query_function (self->sinkpad, gst_odm_queued_sink_query);
  gst_pad_set_event_function (self->srcpad, gst_odm_queued_src_event);
  gst_pad_set_activatemode_function (self->srcpad, activate_src);
}
