#include "cut/reorder.h"

#include "cut/stream-clock.h"
#include "support/memory.h"
#include "support/shared.h"
#include "support/sort.h"

#define CHUNK_FIXES 50000 /* just under a huge page */
#define PREFETCH_FIXES 16

typedef struct {
  OdmFix fix;
  guint64 number;
} Waiting;

struct OdmReorder {
  double seconds;
  guint threads;
  gboolean has_ended;
  guint64 n_added, n_taken;

  /* For a limited wait. */
  GSequence *waiting;
  OdmStreamClock clock;

  /* For a wait until the end. */
  GPtrArray *chunks;
  gboolean needs_sort;
  OdmKeySort order;
};

OdmReorder *
odm_reorder_new (double seconds, guint threads)
{
  OdmReorder *reorder = g_new (OdmReorder, 1);
  *reorder = (OdmReorder){ seconds, threads, .waiting = g_sequence_new (g_free),
                           .clock = ODM_NEW_STREAM_CLOCK,
                           .chunks = g_ptr_array_new_with_free_func (odm_free) };
  return reorder;
}

void
odm_reorder_free (OdmReorder *reorder)
{
  g_sequence_free (reorder->waiting);
  g_ptr_array_unref (reorder->chunks);
  odm_free (reorder->order.items);
  odm_free (reorder->order.spare);
  odm_free (reorder->order.high_halves);
  g_free (reorder);
}

static OdmFix *
get_held (const OdmReorder *reorder, gsize number)
{
  return (OdmFix *) reorder->chunks->pdata[number / CHUNK_FIXES] + number % CHUNK_FIXES;
}

static gboolean
hold (OdmReorder *reorder, const OdmFix *fix, GError **error)
{
  if (reorder->n_added % CHUNK_FIXES == 0) {
    gpointer chunk = reorder->n_added < G_MAXUINT32 - CHUNK_FIXES
                         ? odm_try_alloc (CHUNK_FIXES * sizeof *fix, NULL)
                         : NULL;
    if (!chunk)
      return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                       "out of memory after %s fixes; sort them by time and set %s, or give fewer",
                       ODM_COUNT (reorder->n_added), ODM_ASSIGN ("reorder", "0"));
    g_ptr_array_add (reorder->chunks, chunk);
  }
  reorder->needs_sort |=
      reorder->n_added > 0 && fix->time < get_held (reorder, reorder->n_added - 1)->time;
  *get_held (reorder, reorder->n_added++) = *fix;
  return TRUE;
}

static int
compare_waiting (gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
  const Waiting *one = a, *other = b;
  if (one->fix.time != other->fix.time)
    return one->fix.time < other->fix.time ? -1 : 1;
  return one->number < other->number ? -1 : 1;
}

gboolean
odm_reorder_add (OdmReorder *reorder, const OdmFix *fix, GError **error)
{
  if (reorder->seconds < 0)
    return hold (reorder, fix, error);
  Waiting waiting = { *fix, reorder->n_added++ };
  g_sequence_insert_sorted (reorder->waiting, g_memdup2 (&waiting, sizeof waiting), compare_waiting,
                            NULL);
  odm_stream_clock_advance (&reorder->clock, fix->time, fix->vehicle->id.key);
  return TRUE;
}

gboolean
odm_reorder_end (OdmReorder *reorder, GError **error)
{
  OdmKeySort *order = &reorder->order;
  gsize count = reorder->n_added;
  if (reorder->needs_sort) {
    if (!(order->items = odm_try_alloc (count * sizeof *order->items, error))
        || !(order->spare = odm_try_alloc (count * sizeof *order->spare, error))
        || !(order->high_halves = odm_try_alloc (count * sizeof *order->high_halves, error)))
      return FALSE;
    for (gsize number = 0; number < count; number++)
      odm_key_sort_set (order, number, odm_time_get_sort_key (get_held (reorder, number)->time));
    g_autoptr (OdmPool) pool = odm_pool_new ("odm-sort", reorder->threads);
    odm_key_sort_run (order, count, pool);
  }
  reorder->has_ended = TRUE;
  return TRUE;
}

static gboolean
take_held (OdmReorder *reorder, OdmFix *fix)
{
  if (!reorder->has_ended || reorder->n_taken == reorder->n_added)
    return FALSE;
  gsize at = reorder->n_taken++;
  if (reorder->needs_sort) {
    odm_prefetch (get_held (
        reorder, (guint32) reorder->order.items[MIN (at + PREFETCH_FIXES, reorder->n_added - 1)]));
    at = (guint32) reorder->order.items[at];
  }
  *fix = *get_held (reorder, at);
  return TRUE;
}

gboolean
odm_reorder_take (OdmReorder *reorder, OdmFix *fix)
{
  if (reorder->seconds < 0)
    return take_held (reorder, fix);
  if (g_sequence_is_empty (reorder->waiting))
    return FALSE;
  GSequenceIter *first = g_sequence_get_begin_iter (reorder->waiting);
  *fix = ((const Waiting *) g_sequence_get (first))->fix;
  if (!reorder->has_ended && fix->time > reorder->clock.now - reorder->seconds)
    return FALSE;
  g_sequence_remove (first);
  return TRUE;
}
