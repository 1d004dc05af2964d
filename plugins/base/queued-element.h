/* The base class of an element with a task of its own, and a bounded queue between its sink pad and
 * that task. It flushes, stops, and ends a stream that has failed. Serialised events go through the
 * queue with the buffers, and queries wait for it to empty, so that nothing overtakes.
 *
 * The queue is no OdmChannel: it stops and resumes with a flow return, keeps sticky events over a
 * flush, counts a buffer until the task is done with it, and lets the last one grow. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GstMiniObject *object; /* a buffer or an event */
  gpointer work;         /* for a buffer */
} GstOdmItem;

typedef struct {
  GstElement element;
  GstPad *sinkpad, *srcpad;
  GstTaskPool *task_pool; /* NULL unless the element is open */

  /* The lock protects the queue. */
  GMutex lock;
  GCond changed;
  GQueue items;
  guint n_buffers; /* queued or in the task's hands */
  guint n_waiters;
  gboolean is_ready, is_pushing;
  GstFlowReturn flow; /* anything but OK stops both sides */

  /* Atomic. */
  int has_failed;
  int error_is_posted; /* by an element downstream */
  int upstream_knows;  /* a buffer was refused, so its source reports why */
  int owes_eos;        /* it has come in */

  gboolean has_ended_early; /* the source pad's stream lock protects it */
} GstOdmQueued;

typedef struct {
  GstElementClass parent_class;
  guint most_buffers;
  gboolean passes_events; /* as gst_odm_queued_pass does buffers */

  /* Before the pads are active, and after. `close` follows even if `open` fails. */
  gboolean (*open) (gpointer element, GError **error);
  void (*close) (gpointer element);

  /* These two run in the task, unless the item passes the queue, and take what they are given. The
   * first calls gst_odm_queued_release_buffer. Any flow but OK stops the stream. */
  GstFlowReturn (*push_buffer) (gpointer element, GstBuffer *buffer, gpointer work);
  GstFlowReturn (*push_event) (gpointer element, GstEvent *event);

  /* These two run while the task does not. */
  void (*drop_work) (gpointer element, gpointer work);
  void (*flush) (gpointer element); /* NULL if a failure lasts until the element stops */

  /* May be NULL. Downstream wanted no more, so push_event will not see the EOS. */
  void (*end_early) (gpointer element);
} GstOdmQueuedClass;

GType gst_odm_queued_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstOdmQueued, gst_object_unref)

/* For the subclass's init, since the templates are its own. */
void gst_odm_queued_add_pads (GstOdmQueued *self, GstPadChainFunction chain);

/* The pads' functions, for a subclass that puts its own before them. */
gboolean gst_odm_queued_sink_event (GstPad *pad, GstObject *parent, GstEvent *event);
gboolean gst_odm_queued_sink_query (GstPad *pad, GstObject *parent, GstQuery *query);
gboolean gst_odm_queued_src_event (GstPad *pad, GstObject *parent, GstEvent *event);

/* Buffers wait outside the queue until this is called, after each `open`. From any thread. */
void gst_odm_queued_set_ready (GstOdmQueued *self);

/* Posts the first error. No rows pass after it, and the task ends the stream as failed, so no sink
 * publishes. From any thread. */
GstFlowReturn gst_odm_queued_fail (GstOdmQueued *self, const GError *error);

/* ---- For the chain function, which returns what these do ---- */

GstFlowReturn gst_odm_queued_wait_for_room (GstOdmQueued *self);

/* Always takes the item. */
GstFlowReturn gst_odm_queued_add (GstOdmQueued *self, GstOdmItem item);

/* The same, but if nothing is ahead of the buffer, this thread pushes it and wakes no other. */
GstFlowReturn gst_odm_queued_pass (GstOdmQueued *self, GstOdmItem item);

/* If the newest item is a buffer that the task has yet to take, lets `join` add to its work. That
 * holds the lock, and wakes nobody. */
void gst_odm_queued_join_last (GstOdmQueued *self, void (*join) (GstOdmItem *last, gpointer data),
                               gpointer data);

/* ---- For the task ---- */

GstFlowReturn gst_odm_queued_wait_until_ready (GstOdmQueued *self);
void gst_odm_queued_release_buffer (GstOdmQueued *self);
