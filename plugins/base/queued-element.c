#include "base/queued-element.h"

#include "base/inputs.h"
#include "base/launcher.h"
#include "base/reports.h"

static GstPad *
add_pad (GstElement *element, const char *name)
{
  GstPad *pad = gst_pad_new_from_template (gst_element_get_pad_template (element, name), name);
  gst_element_add_pad (element, pad);
  return pad;
}

void
gst_odm_queued_init (GstOdmQueued *queued, GstElement *element, const GstOdmQueuedHooks *hooks,
                     guint most_buffers)
{
  *queued = (GstOdmQueued){ .element = element, .hooks = hooks };
  queued->sinkpad = add_pad (element, "sink");
  queued->srcpad = add_pad (element, "src");
  gst_odm_fifo_init (&queued->fifo, most_buffers);
}

void
gst_odm_queued_clear (GstOdmQueued *queued)
{
  gst_odm_fifo_clear (&queued->fifo);
}

GstFlowReturn
gst_odm_queued_fail (GstOdmQueued *queued, const GError *error)
{
  if (g_atomic_int_compare_and_exchange (&queued->has_failed, FALSE, TRUE))
    gst_odm_fail_stream (queued->element, queued->sinkpad, error);
  gst_odm_fifo_stop (&queued->fifo, GST_FLOW_ERROR);
  return GST_FLOW_ERROR;
}

/* ---- The task ---- */

static GstFlowReturn
push_item (GstOdmQueued *queued, GstOdmItem item)
{
  if (GST_IS_BUFFER (item.object))
    return queued->hooks->push_buffer (queued->element, GST_BUFFER (item.object), item.work);
  if (GST_IS_EVENT (item.object))
    return queued->hooks->push_event (queued->element, GST_EVENT (item.object));
  gst_odm_fifo_answer (&queued->fifo, gst_pad_peer_query (queued->srcpad, GST_QUERY (item.object)));
  return GST_FLOW_OK;
}

/* Upstream learns of a stop from its next buffer. Once it has ended there is none, so whoever sees
 * both the stop and the EOS has to end the stream. After an error it ends at once: gst-launch-1.0
 * misses an error that comes before its main loop runs, and then only EOS makes it exit. */
static void
end_stopped_stream (GstOdmQueued *queued)
{
  GstFlowReturn flow = gst_odm_fifo_get_flow (&queued->fifo);
  gboolean is_reported =
      g_atomic_int_get (&queued->has_failed) || g_atomic_int_get (&queued->error_is_posted);
  if (flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING
      || !(is_reported || g_atomic_int_get (&queued->owes_eos)))
    return;
  GST_PAD_STREAM_LOCK (queued->srcpad);
  if (!queued->has_ended_early) {
    queued->has_ended_early = TRUE;
    if (flow != GST_FLOW_EOS) {
      if (!is_reported && !g_atomic_int_get (&queued->upstream_knows)) {
        gst_odm_launcher_wait ();
        GST_ELEMENT_FLOW_ERROR (queued->element, flow);
      }
      gst_odm_push_input_state (queued->srcpad, GST_ODM_INPUT_FAILED);
    } else if (queued->hooks->end_early) {
      queued->hooks->end_early (queued->element);
    }
    gst_pad_push_event (queued->srcpad, gst_event_new_eos ());
  }
  GST_PAD_STREAM_UNLOCK (queued->srcpad);
}

static void
run_task (gpointer data)
{
  GstOdmQueued *queued = data;
  GstOdmItem item;
  if (!gst_odm_fifo_pop (&queued->fifo, &item)) {
    end_stopped_stream (queued);
    gst_pad_pause_task (queued->srcpad);
    return;
  }
  GstFlowReturn flow = push_item (queued, item);
  if (flow != GST_FLOW_OK) {
    GST_DEBUG_OBJECT (queued->element, "stopping: %s", gst_flow_get_name (flow));
    gst_odm_fifo_stop (&queued->fifo, flow);
  }
}

static gboolean
start_task (GstOdmQueued *queued)
{
  queued->has_ended_early = FALSE;
  g_atomic_int_set (&queued->owes_eos, FALSE);
  g_atomic_int_set (&queued->upstream_knows, FALSE);
  g_atomic_int_set (&queued->error_is_posted, FALSE);
  gst_odm_fifo_resume (&queued->fifo);
  if (g_atomic_int_get (&queued->has_failed))
    gst_odm_fifo_stop (&queued->fifo, GST_FLOW_ERROR);
  return gst_pad_start_task (queued->srcpad, run_task, queued, NULL);
}

gboolean
gst_odm_queued_activate (GstOdmQueued *queued, GstPadMode mode, gboolean active)
{
  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return start_task (queued);
  gst_odm_fifo_stop (&queued->fifo, GST_FLOW_FLUSHING);
  return gst_pad_stop_task (queued->srcpad);
}

/* ---- Flushing ---- */

static void
drop_item (GstOdmQueued *queued, GstOdmItem item)
{
  if (GST_IS_BUFFER (item.object))
    queued->hooks->drop_work (queued->element, item.work);
  gst_mini_object_unref (item.object);
}

void
gst_odm_queued_empty (GstOdmQueued *queued)
{
  for (GstOdmItem item; gst_odm_fifo_drain (&queued->fifo, &item);)
    drop_item (queued, item);
  g_atomic_int_set (&queued->has_failed, FALSE);
}

static gboolean
outlives_flush (GstMiniObject *object)
{
  return GST_IS_EVENT (object) && GST_EVENT_IS_STICKY (object)
         && GST_EVENT_TYPE (object) != GST_EVENT_SEGMENT
         && GST_EVENT_TYPE (object) != GST_EVENT_EOS;
}

/* What is kept goes through the task like any event, so a flush skips none of its checks. */
static void
flush (GstOdmQueued *queued)
{
  GQueue kept = G_QUEUE_INIT;
  for (GstOdmItem item; gst_odm_fifo_drain (&queued->fifo, &item);) {
    if (outlives_flush (item.object))
      g_queue_push_tail (&kept, item.object);
    else
      drop_item (queued, item);
  }
  while (kept.length > 0)
    gst_odm_fifo_push (&queued->fifo, (GstOdmItem){ .object = g_queue_pop_head (&kept) });
  if (queued->hooks->flush) {
    queued->hooks->flush (queued->element);
    g_atomic_int_set (&queued->has_failed, FALSE);
  }
}

static void
pause_task (GstOdmQueued *queued)
{
  gst_odm_fifo_stop (&queued->fifo, GST_FLOW_FLUSHING);
  gst_pad_pause_task (queued->srcpad);
}

/* ---- The pads ---- */

GstFlowReturn
gst_odm_queued_tell_upstream (GstOdmQueued *queued, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK)
    g_atomic_int_set (&queued->upstream_knows, TRUE);
  return flow;
}

static gboolean
enqueue_event (GstOdmQueued *queued, GstEvent *event)
{
  /* The element may have failed before upstream was there to hear of it. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && g_atomic_int_get (&queued->has_failed))
    gst_odm_push_failure (queued->sinkpad);
  gst_odm_fifo_wait_for_room (&queued->fifo, FALSE);
  gboolean is_sticky = GST_EVENT_IS_STICKY (event);
  g_atomic_int_set (&queued->owes_eos, GST_EVENT_TYPE (event) == GST_EVENT_EOS);
  GstFlowReturn flow =
      gst_odm_fifo_push (&queued->fifo, (GstOdmItem){ .object = GST_MINI_OBJECT (event) });
  end_stopped_stream (queued);
  /* A refused sticky event would look like failed negotiation; the next buffer gets the real cause.
   */
  return flow == GST_FLOW_OK || is_sticky;
}

gboolean
gst_odm_queued_sink_event (GstOdmQueued *queued, GstEvent *event)
{
  gboolean pushed;
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      pushed = gst_pad_push_event (queued->srcpad, event);
      pause_task (queued);
      return pushed;
    case GST_EVENT_FLUSH_STOP:
      pause_task (queued);
      pushed = gst_pad_push_event (queued->srcpad, event);
      flush (queued);
      return gst_pad_is_active (queued->srcpad) && start_task (queued) && pushed;
    default:
      return GST_EVENT_IS_SERIALIZED (event)
                 ? enqueue_event (queued, event)
                 : gst_pad_event_default (queued->sinkpad, GST_OBJECT (queued->element), event);
  }
}

gboolean
gst_odm_queued_sink_query (GstOdmQueued *queued, GstQuery *query)
{
  if (GST_QUERY_IS_SERIALIZED (query))
    return gst_odm_fifo_ask (&queued->fifo, query);
  return gst_pad_query_default (queued->sinkpad, GST_OBJECT (queued->element), query);
}

gboolean
gst_odm_queued_src_event (GstOdmQueued *queued, GstEvent *event)
{
  if (gst_odm_event_is_failure (event))
    g_atomic_int_set (&queued->error_is_posted, TRUE);
  return gst_pad_event_default (queued->srcpad, GST_OBJECT (queued->element), event);
}
