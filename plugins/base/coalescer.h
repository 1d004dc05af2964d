/* Buffers of bytes that came while the task was busy, which it then parses together.
 *
 * In the queue, the first is an item's buffer, and copies of the others are that item's work. So a
 * trickle or a large buffer is never copied, and a busy stream wakes the task once for many. */
#pragma once

#include "base/queued-element.h"
#include "odmatch.h"

/* NULL is a coalescer with no more than its first buffer. */
typedef struct GstOdmCoalescer GstOdmCoalescer;

/* One buffer, or those of a list, which stay the caller's. */
typedef struct {
  GstBuffer *next; /* NULL after the last */
  GstBufferList *list;
  guint index;
} GstOdmArrivals;

GstOdmArrivals gst_odm_arrivals_of_list (GstBufferList *list);

/* Waits while the queue is full. A coalescer holds enough to keep so many threads busy. */
GstFlowReturn gst_odm_coalescer_enqueue (GstOdmQueued *queued, GstOdmArrivals *arrivals,
                                         guint threads);

/* A span for each buffer, given that of the first. */
const OdmSpan *gst_odm_coalescer_get_spans (GstOdmCoalescer *coalescer, const OdmSpan *first,
                                            gsize *n_spans);

void gst_odm_coalescer_free (GstOdmCoalescer *coalescer);
