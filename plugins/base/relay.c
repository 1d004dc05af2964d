#include "base/relay.h"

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
gst_odm_relay_init (GstOdmRelay *relay, GstElement *element, const GstOdmRelayHooks *hooks,
                    guint most_buffers)
{
  *relay = (GstOdmRelay){ .element = element, .hooks = hooks };
  relay->sinkpad = add_pad (element, "sink");
  relay->srcpad = add_pad (element, "src");
  gst_odm_fifo_init (&relay->fifo, most_buffers);
}

void
gst_odm_relay_clear (GstOdmRelay *relay)
{
  gst_odm_fifo_clear (&relay->fifo);
}

GstFlowReturn
gst_odm_relay_fail (GstOdmRelay *relay, const GError *error)
{
  if (g_atomic_int_compare_and_exchange (&relay->has_failed, FALSE, TRUE))
    gst_odm_fail_stream (relay->element, relay->sinkpad, error);
  gst_odm_fifo_stop (&relay->fifo, GST_FLOW_ERROR);
  return GST_FLOW_ERROR;
}

/* ---- The task ---- */

static GstFlowReturn
push_item (GstOdmRelay *relay, GstOdmItem item)
{
  if (GST_IS_BUFFER (item.object))
    return relay->hooks->push_buffer (relay->element, GST_BUFFER (item.object), item.work);
  if (GST_IS_EVENT (item.object))
    return relay->hooks->push_event (relay->element, GST_EVENT (item.object));
  gst_odm_fifo_answer (&relay->fifo, gst_pad_peer_query (relay->srcpad, GST_QUERY (item.object)));
  return GST_FLOW_OK;
}

/* Upstream learns of a stop from its next buffer. Once it has ended there is none, so whoever sees
 * both the stop and the EOS has to end the stream. After an error it ends at once: gst-launch-1.0
 * misses an error that comes before its main loop runs, and then only EOS makes it exit. */
static void
end_stopped_stream (GstOdmRelay *relay)
{
  GstFlowReturn flow = gst_odm_fifo_get_flow (&relay->fifo);
  gboolean is_reported =
      g_atomic_int_get (&relay->has_failed) || g_atomic_int_get (&relay->error_is_posted);
  if (flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING
      || !(is_reported || g_atomic_int_get (&relay->owes_eos)))
    return;
  GST_PAD_STREAM_LOCK (relay->srcpad);
  if (!relay->has_ended_early) {
    relay->has_ended_early = TRUE;
    if (flow != GST_FLOW_EOS) {
      if (!is_reported && !g_atomic_int_get (&relay->upstream_knows)) {
        gst_odm_launcher_wait ();
        GST_ELEMENT_FLOW_ERROR (relay->element, flow);
      }
      gst_odm_push_input_state (relay->srcpad, GST_ODM_INPUT_FAILED);
    } else if (relay->hooks->end_early) {
      relay->hooks->end_early (relay->element);
    }
    gst_pad_push_event (relay->srcpad, gst_event_new_eos ());
  }
  GST_PAD_STREAM_UNLOCK (relay->srcpad);
}

static void
run_task (gpointer data)
{
  GstOdmRelay *relay = data;
  GstOdmItem item;
  if (!gst_odm_fifo_pop (&relay->fifo, &item)) {
    end_stopped_stream (relay);
    gst_pad_pause_task (relay->srcpad);
    return;
  }
  GstFlowReturn flow = push_item (relay, item);
  if (flow != GST_FLOW_OK) {
    GST_DEBUG_OBJECT (relay->element, "stopping: %s", gst_flow_get_name (flow));
    gst_odm_fifo_stop (&relay->fifo, flow);
  }
}

static gboolean
start_task (GstOdmRelay *relay)
{
  relay->has_ended_early = FALSE;
  g_atomic_int_set (&relay->owes_eos, FALSE);
  g_atomic_int_set (&relay->upstream_knows, FALSE);
  g_atomic_int_set (&relay->error_is_posted, FALSE);
  gst_odm_fifo_resume (&relay->fifo);
  if (g_atomic_int_get (&relay->has_failed))
    gst_odm_fifo_stop (&relay->fifo, GST_FLOW_ERROR);
  return gst_pad_start_task (relay->srcpad, run_task, relay, NULL);
}

gboolean
gst_odm_relay_activate (GstOdmRelay *relay, GstPadMode mode, gboolean active)
{
  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return start_task (relay);
  gst_odm_fifo_stop (&relay->fifo, GST_FLOW_FLUSHING);
  return gst_pad_stop_task (relay->srcpad);
}

/* ---- Flushing ---- */

static void
drop_item (GstOdmRelay *relay, GstOdmItem item)
{
  if (GST_IS_BUFFER (item.object))
    relay->hooks->drop_work (relay->element, item.work);
  gst_mini_object_unref (item.object);
}

void
gst_odm_relay_empty (GstOdmRelay *relay)
{
  for (GstOdmItem item; gst_odm_fifo_drain (&relay->fifo, &item);)
    drop_item (relay, item);
  g_atomic_int_set (&relay->has_failed, FALSE);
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
flush (GstOdmRelay *relay)
{
  GQueue kept = G_QUEUE_INIT;
  for (GstOdmItem item; gst_odm_fifo_drain (&relay->fifo, &item);) {
    if (outlives_flush (item.object))
      g_queue_push_tail (&kept, item.object);
    else
      drop_item (relay, item);
  }
  while (kept.length > 0)
    gst_odm_fifo_push (&relay->fifo, (GstOdmItem){ .object = g_queue_pop_head (&kept) });
  if (relay->hooks->flush) {
    relay->hooks->flush (relay->element);
    g_atomic_int_set (&relay->has_failed, FALSE);
  }
}

static void
pause_task (GstOdmRelay *relay)
{
  gst_odm_fifo_stop (&relay->fifo, GST_FLOW_FLUSHING);
  gst_pad_pause_task (relay->srcpad);
}

/* ---- The pads ---- */

GstFlowReturn
gst_odm_relay_tell_upstream (GstOdmRelay *relay, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK)
    g_atomic_int_set (&relay->upstream_knows, TRUE);
  return flow;
}

static gboolean
enqueue_event (GstOdmRelay *relay, GstEvent *event)
{
  /* The element may have failed before upstream was there to hear of it. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && g_atomic_int_get (&relay->has_failed))
    gst_odm_push_failure (relay->sinkpad);
  gst_odm_fifo_wait_for_room (&relay->fifo, FALSE);
  gboolean is_sticky = GST_EVENT_IS_STICKY (event);
  g_atomic_int_set (&relay->owes_eos, GST_EVENT_TYPE (event) == GST_EVENT_EOS);
  GstFlowReturn flow =
      gst_odm_fifo_push (&relay->fifo, (GstOdmItem){ .object = GST_MINI_OBJECT (event) });
  end_stopped_stream (relay);
  /* A refused sticky event would look like failed negotiation; the next buffer gets the real cause.
   */
  return flow == GST_FLOW_OK || is_sticky;
}

gboolean
gst_odm_relay_sink_event (GstOdmRelay *relay, GstEvent *event)
{
  gboolean pushed;
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      pushed = gst_pad_push_event (relay->srcpad, event);
      pause_task (relay);
      return pushed;
    case GST_EVENT_FLUSH_STOP:
      pause_task (relay);
      pushed = gst_pad_push_event (relay->srcpad, event);
      flush (relay);
      return gst_pad_is_active (relay->srcpad) && start_task (relay) && pushed;
    default:
      return GST_EVENT_IS_SERIALIZED (event)
                 ? enqueue_event (relay, event)
                 : gst_pad_event_default (relay->sinkpad, GST_OBJECT (relay->element), event);
  }
}

gboolean
gst_odm_relay_sink_query (GstOdmRelay *relay, GstQuery *query)
{
  if (GST_QUERY_IS_SERIALIZED (query))
    return gst_odm_fifo_ask (&relay->fifo, query);
  return gst_pad_query_default (relay->sinkpad, GST_OBJECT (relay->element), query);
}

gboolean
gst_odm_relay_src_event (GstOdmRelay *relay, GstEvent *event)
{
  if (gst_odm_event_is_failure (event))
    g_atomic_int_set (&relay->error_is_posted, TRUE);
  return gst_pad_event_default (relay->srcpad, GST_OBJECT (relay->element), event);
}
