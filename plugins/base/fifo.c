#include "base/fifo.h"

#include "support/threads.h"

#define MOST_ITEMS 64

void
gst_odm_fifo_init (GstOdmFifo *fifo, guint most_buffers)
{
  *fifo = (GstOdmFifo){ .most_buffers = most_buffers, .flow = GST_FLOW_FLUSHING };
  g_mutex_init (&fifo->lock);
  g_cond_init (&fifo->changed);
}

void
gst_odm_fifo_clear (GstOdmFifo *fifo)
{
  g_mutex_clear (&fifo->lock);
  g_cond_clear (&fifo->changed);
}

void
gst_odm_fifo_set_ready (GstOdmFifo *fifo, gboolean is_ready)
{
  ODM_LOCK (&fifo->lock);
  fifo->is_ready = is_ready;
  g_cond_broadcast (&fifo->changed);
}

GstFlowReturn
gst_odm_fifo_wait_until_ready (GstOdmFifo *fifo)
{
  ODM_LOCK (&fifo->lock);
  while (fifo->flow == GST_FLOW_OK && !fifo->is_ready)
    g_cond_wait (&fifo->changed, &fifo->lock);
  return fifo->flow;
}

void
gst_odm_fifo_stop (GstOdmFifo *fifo, GstFlowReturn flow)
{
  ODM_LOCK (&fifo->lock);
  if (fifo->flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING)
    fifo->flow = flow;
  g_cond_broadcast (&fifo->changed);
}

void
gst_odm_fifo_resume (GstOdmFifo *fifo)
{
  ODM_LOCK (&fifo->lock);
  fifo->flow = GST_FLOW_OK;
}

GstFlowReturn
gst_odm_fifo_get_flow (GstOdmFifo *fifo)
{
  ODM_LOCK (&fifo->lock);
  return fifo->flow;
}

GstFlowReturn
gst_odm_fifo_wait_for_room (GstOdmFifo *fifo, gboolean is_buffer)
{
  ODM_LOCK (&fifo->lock);
  while (fifo->flow == GST_FLOW_OK
         && (fifo->items.length >= MOST_ITEMS
             || (is_buffer && (!fifo->is_ready || fifo->n_buffers == fifo->most_buffers))))
    g_cond_wait (&fifo->changed, &fifo->lock);
  return fifo->flow;
}

static void
append (GstOdmFifo *fifo, GstOdmItem item)
{
  g_queue_push_tail (&fifo->items, g_memdup2 (&item, sizeof item));
  g_cond_broadcast (&fifo->changed);
}

GstFlowReturn
gst_odm_fifo_push (GstOdmFifo *fifo, GstOdmItem item)
{
  ODM_LOCK (&fifo->lock);
  fifo->n_buffers += GST_IS_BUFFER (item.object) ? 1 : 0;
  append (fifo, item);
  return fifo->flow;
}

void
gst_odm_fifo_join_last (GstOdmFifo *fifo, void (*join) (GstOdmItem *last, gpointer data),
                        gpointer data)
{
  ODM_LOCK (&fifo->lock);
  GstOdmItem *last = fifo->items.tail ? fifo->items.tail->data : NULL;
  if (fifo->flow == GST_FLOW_OK && last && GST_IS_BUFFER (last->object))
    join (last, data);
}

gboolean
gst_odm_fifo_ask (GstOdmFifo *fifo, GstQuery *query)
{
  ODM_LOCK (&fifo->lock);
  fifo->query = GST_ODM_QUERY_WAITING;
  append (fifo, (GstOdmItem){ .object = GST_MINI_OBJECT (query) });
  /* The query is the caller's, so once the task has it, not even a flush may end the wait. */
  while (fifo->query == GST_ODM_QUERY_ASKING
         || (fifo->query == GST_ODM_QUERY_WAITING && fifo->flow == GST_FLOW_OK))
    g_cond_wait (&fifo->changed, &fifo->lock);
  if (fifo->query == GST_ODM_QUERY_WAITING)
    g_free (g_queue_pop_tail (&fifo->items));
  return fifo->query == GST_ODM_QUERY_ANSWERED;
}

static void
take_first (GstOdmFifo *fifo, GstOdmItem *item)
{
  g_autofree GstOdmItem *first = g_queue_pop_head (&fifo->items);
  *item = *first;
  if (fifo->items.length == MOST_ITEMS - 1)
    g_cond_broadcast (&fifo->changed);
}

gboolean
gst_odm_fifo_pop (GstOdmFifo *fifo, GstOdmItem *item)
{
  ODM_LOCK (&fifo->lock);
  while (fifo->flow == GST_FLOW_OK && fifo->items.length == 0)
    g_cond_wait (&fifo->changed, &fifo->lock);
  if (fifo->flow != GST_FLOW_OK)
    return FALSE;
  take_first (fifo, item);
  if (GST_IS_QUERY (item->object))
    fifo->query = GST_ODM_QUERY_ASKING;
  return TRUE;
}

void
gst_odm_fifo_release_buffer (GstOdmFifo *fifo)
{
  ODM_LOCK (&fifo->lock);
  fifo->n_buffers--;
  g_cond_broadcast (&fifo->changed);
}

void
gst_odm_fifo_answer (GstOdmFifo *fifo, gboolean is_answered)
{
  ODM_LOCK (&fifo->lock);
  fifo->query = is_answered ? GST_ODM_QUERY_ANSWERED : GST_ODM_QUERY_REFUSED;
  g_cond_broadcast (&fifo->changed);
}

gboolean
gst_odm_fifo_drain (GstOdmFifo *fifo, GstOdmItem *item)
{
  ODM_LOCK (&fifo->lock);
  if (fifo->items.length == 0) {
    fifo->n_buffers = 0;
    return FALSE;
  }
  take_first (fifo, item);
  return TRUE;
}
