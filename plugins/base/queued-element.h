/* An element's two pads, the FIFO between them and the source task that empties it: how such an
 * element flushes, stops and ends a stream that has failed. */
#pragma once

#include "base/fifo.h"

typedef struct {
  /* These two run in the task, and take what they are given. The first releases the buffer in the
   * FIFO. Any flow but OK stops the stream. */
  GstFlowReturn (*push_buffer) (gpointer element, GstBuffer *buffer, gpointer work);
  GstFlowReturn (*push_event) (gpointer element, GstEvent *event);

  /* These two run while the task does not. */
  void (*drop_work) (gpointer element, gpointer work);
  void (*flush) (gpointer element); /* NULL if a failure lasts until the element stops */

  /* May be NULL. Downstream wanted no more, so push_event will not see the EOS. */
  void (*end_early) (gpointer element);
} GstOdmQueuedHooks;

typedef struct {
  GstElement *element;
  const GstOdmQueuedHooks *hooks;
  GstPad *sinkpad, *srcpad;
  GstOdmFifo fifo;

  /* Atomic. */
  int has_failed;
  int error_is_posted; /* by an element downstream */
  int upstream_knows;  /* a buffer was refused, so its source reports why */
  int owes_eos;        /* it has come in */

  gboolean has_ended_early; /* the source pad's stream lock protects it */
} GstOdmQueued;

/* Adds the pads "sink" and "src", whose functions the element sets. */
void gst_odm_queued_init (GstOdmQueued *queued, GstElement *element, const GstOdmQueuedHooks *hooks,
                          guint most_buffers);
void gst_odm_queued_clear (GstOdmQueued *queued);

/* For the pads' functions. The chain function passes its result through the last. */
gboolean gst_odm_queued_activate (GstOdmQueued *queued, GstPadMode mode, gboolean active);
gboolean gst_odm_queued_sink_event (GstOdmQueued *queued, GstEvent *event);
gboolean gst_odm_queued_sink_query (GstOdmQueued *queued, GstQuery *query);
gboolean gst_odm_queued_src_event (GstOdmQueued *queued, GstEvent *event);
GstFlowReturn gst_odm_queued_tell_upstream (GstOdmQueued *queued, GstFlowReturn flow);

/* Posts the first error. No rows pass after it, and the task ends the stream as failed, so no sink
 * publishes. From any thread. */
GstFlowReturn gst_odm_queued_fail (GstOdmQueued *queued, const GError *error);

/* Drops what is left once the pads are inactive, and forgets any failure. */
void gst_odm_queued_empty (GstOdmQueued *queued);
