/* The bounded queue between an element's sink pad and its own source task.
 *
 * Serialised events and queries go through it with the buffers, so that nothing overtakes. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GstMiniObject
      *object;   /* a buffer or an event, which the FIFO owns, or a query, which it borrows */
  gpointer work; /* for a buffer */
} GstOdmItem;

typedef struct {
  /* The lock protects everything below. */
  GMutex lock;
  GCond changed;
  GQueue items;
  guint n_buffers, most_buffers; /* waiting or in the task's hands */
  gboolean is_ready;
  GstFlowReturn flow; /* anything but OK stops both sides */
  enum {
    GST_ODM_QUERY_WAITING,
    GST_ODM_QUERY_ASKING,
    GST_ODM_QUERY_ANSWERED,
    GST_ODM_QUERY_REFUSED
  } query;
} GstOdmFifo;

/* It starts flushing and not ready. */
void gst_odm_fifo_init (GstOdmFifo *fifo, guint most_buffers);
void gst_odm_fifo_clear (GstOdmFifo *fifo);

/* Buffers wait outside until the element is ready for them. */
void gst_odm_fifo_set_ready (GstOdmFifo *fifo, gboolean is_ready);
GstFlowReturn gst_odm_fifo_wait_until_ready (GstOdmFifo *fifo);

/* Only FLUSHING overrides an earlier stop. */
void gst_odm_fifo_stop (GstOdmFifo *fifo, GstFlowReturn flow);
void gst_odm_fifo_resume (GstOdmFifo *fifo);
GstFlowReturn gst_odm_fifo_get_flow (GstOdmFifo *fifo);

/* ---- For the sink pad ---- */

GstFlowReturn gst_odm_fifo_wait_for_room (GstOdmFifo *fifo, gboolean is_buffer);

/* Always takes the item. Returns the flow as it then is. */
GstFlowReturn gst_odm_fifo_push (GstOdmFifo *fifo, GstOdmItem item);

/* If the newest item is a buffer that the task has yet to take, lets `join` add to its work. That
 * holds the lock, and wakes nobody. */
void gst_odm_fifo_join_last (GstOdmFifo *fifo, void (*join) (GstOdmItem *last, gpointer data),
                             gpointer data);

/* Waits until the task has asked downstream. */
gboolean gst_odm_fifo_ask (GstOdmFifo *fifo, GstQuery *query);

/* ---- For the task ---- */

/* Waits for an item. Returns FALSE once the FIFO is stopped. */
gboolean gst_odm_fifo_pop (GstOdmFifo *fifo, GstOdmItem *item);

/* Each popped buffer must be released, and each popped query answered. */
void gst_odm_fifo_release_buffer (GstOdmFifo *fifo);
void gst_odm_fifo_answer (GstOdmFifo *fifo, gboolean is_answered);

/* Takes out what is left while neither side runs. Returns FALSE when it is empty. */
gboolean gst_odm_fifo_drain (GstOdmFifo *fifo, GstOdmItem *item);
