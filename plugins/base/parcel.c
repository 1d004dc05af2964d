#include "base/parcel.h"

#include "read/scouts.h"
#include "support/memory.h"

#define MOST_BUFFERS 4096

struct GstOdmParcel {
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

static GstOdmParcel *
new_parcel (guint threads)
{
  /* With the allocator's header, a whole number of huge pages. */
  gsize size = MIN (threads, ODM_MOST_SCOUTS) * ODM_SCOUT_PIECE_SIZE - ODM_ALIGNMENT;
  GstOdmParcel *parcel = odm_alloc (size);
  parcel->capacity = size - sizeof *parcel;
  parcel->n_spans = 1;
  parcel->size = 0;
  return parcel;
}

/* A buffer that cannot be read starts the next parcel, and the task reports it. */
static gboolean
add_copy (GstOdmParcel *parcel, GstBuffer *buffer)
{
  gsize size = gst_buffer_get_size (buffer);
  guint8 *room = parcel->bytes + parcel->size;
  if (parcel->n_spans == MOST_BUFFERS || size > parcel->capacity - parcel->size
      || gst_buffer_extract (buffer, 0, room, size) != size)
    return FALSE;
  parcel->spans[parcel->n_spans++] = (OdmSpan){ room, size };
  parcel->size += size;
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
    item->work = new_parcel (filling->threads);
  while (arrivals->next && add_copy (item->work, arrivals->next))
    advance (arrivals);
}

GstFlowReturn
gst_odm_parcel_enqueue (GstOdmFifo *fifo, GstOdmArrivals *arrivals, guint threads)
{
  Filling filling = { arrivals, threads };
  GstFlowReturn flow = GST_FLOW_OK;
  gst_odm_fifo_join_last (fifo, fill, &filling);
  while (arrivals->next && flow == GST_FLOW_OK
         && (flow = gst_odm_fifo_wait_for_room (fifo, TRUE)) == GST_FLOW_OK) {
    GstOdmItem item = { .object = GST_MINI_OBJECT (gst_buffer_ref (arrivals->next)) };
    advance (arrivals);
    fill (&item, &filling);
    flow = gst_odm_fifo_push (fifo, item);
  }
  return flow;
}

const OdmSpan *
gst_odm_parcel_get_spans (GstOdmParcel *parcel, const OdmSpan *first, gsize *n_spans)
{
  *n_spans = parcel ? parcel->n_spans : 1;
  if (!parcel)
    return first;
  parcel->spans[0] = *first;
  return parcel->spans;
}

void
gst_odm_parcel_free (GstOdmParcel *parcel)
{
  odm_free (parcel);
}
