#include "base/coalescer.h"

#include "read/reader.h"
#include "support/memory.h"

#define MOST_BUFFERS 4096

struct GstOdmCoalescer {
  gsize n_spans, size, capacity;
  OdmSpan spans[MOST_BUFFERS];
  guint8 bytes[];
};

static GstBuffer *
get_listed (GstBufferList *list, guint index)
{
  return list && index < gst_buffer_list_length (list) ? gst_buffer_list_get (list, index) : NULL;
}

GstOdmArrivals
gst_odm_arrivals_of_list (GstBufferList *list)
{
  return (GstOdmArrivals){ .next = get_listed (list, 0), .list = list };
}

static void
advance (GstOdmArrivals *arrivals)
{
  arrivals->next = get_listed (arrivals->list, ++arrivals->index);
}

static GstOdmCoalescer *
new_coalescer (guint threads)
{
  /* With the allocator's header, a whole number of huge pages. */
  gsize size = MIN (threads, ODM_MOST_PUSH_THREADS) * ODM_PUSH_PIECE_SIZE - ODM_ALIGNMENT;
  GstOdmCoalescer *coalescer = odm_alloc (size);
  coalescer->capacity = size - sizeof *coalescer;
  coalescer->n_spans = 1;
  coalescer->size = 0;
  return coalescer;
}

/* A buffer that cannot be read starts the next coalescer, and the task reports it. */
static gboolean
add_copy (GstOdmCoalescer *coalescer, GstBuffer *buffer)
{
  gsize size = gst_buffer_get_size (buffer);
  guint8 *room = coalescer->bytes + coalescer->size;
  if (coalescer->n_spans == MOST_BUFFERS || size > coalescer->capacity - coalescer->size
      || gst_buffer_extract (buffer, 0, room, size) != size)
    return FALSE;
  coalescer->spans[coalescer->n_spans++] = (OdmSpan){ room, size };
  coalescer->size += size;
  return TRUE;
}

typedef struct {
  GstOdmArrivals *arrivals;
  guint threads;
} Filling;

static void
fill (GstOdmItem *item, gpointer data)
{
  const Filling *filling = data;
  GstOdmArrivals *arrivals = filling->arrivals;
  if (arrivals->next && !item->work)
    item->work = new_coalescer (filling->threads);
  while (arrivals->next && add_copy (item->work, arrivals->next))
    advance (arrivals);
}

GstFlowReturn
gst_odm_coalescer_enqueue (GstOdmQueued *queued, GstOdmArrivals *arrivals, guint threads)
{
  Filling filling = { arrivals, threads };
  GstFlowReturn flow = GST_FLOW_OK;
  gst_odm_queued_join_last (queued, fill, &filling);
  while (arrivals->next && flow == GST_FLOW_OK
         && (flow = gst_odm_queued_wait_for_room (queued)) == GST_FLOW_OK) {
    GstOdmItem item = { .object = GST_MINI_OBJECT (gst_buffer_ref (arrivals->next)) };
    advance (arrivals);
    fill (&item, &filling);
    flow = gst_odm_queued_add (queued, item);
  }
  return flow;
}

const OdmSpan *
gst_odm_coalescer_get_spans (GstOdmCoalescer *coalescer, const OdmSpan *first, gsize *n_spans)
{
  *n_spans = coalescer ? coalescer->n_spans : 1;
  if (!coalescer)
    return first;
  coalescer->spans[0] = *first;
  return coalescer->spans;
}

void
gst_odm_coalescer_free (GstOdmCoalescer *coalescer)
{
  odm_free (coalescer);
}
