#include "index/fills.h"

#include "support/pool.h"

#define FILLS_A_THREAD 2

/* Rows that follow each other in a block, and go to places that do so in a chunk. */
typedef struct {
  OdmRange rows;
  guint32 number; /* of the first */
  guint8 *place;
} Run;

typedef struct {
  guint window;
  OdmTripBlock *block;
  GArray *runs;
  OdmTaskGroup *task;
} Fill;

struct OdmFills {
  guint window;
  OdmPool *pool;
  GQueue started;
  Fill *open;
  Run *last; /* of the open one */
};

OdmFills *
odm_fills_new (guint window, guint threads)
{
  OdmFills *fills = g_new (OdmFills, 1);
  *fills = (OdmFills){ window, .pool = odm_pool_new ("odm-fill", threads) };
  return fills;
}

static void
fill_free (gpointer data)
{
  g_autofree Fill *fill = data;
  odm_task_group_finish (fill->task, NULL);
  odm_trip_block_unref (fill->block);
  g_array_unref (fill->runs);
}

void
odm_fills_free (OdmFills *fills)
{
  g_queue_clear_full (&fills->started, fill_free);
  g_clear_pointer (&fills->open, fill_free);
  odm_pool_free (fills->pool);
  g_free (fills);
}

static gboolean
store_trips (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Fill *fill = data;
  for (guint i = 0; i < fill->runs->len; i++) {
    Run run = g_array_index (fill->runs, Run, i);
    for (gsize row = run.rows.begin; row < run.rows.end; row++) {
      OdmPastTrip past;
      gint64 room[2 * ODM_LARGEST_WINDOW];
      odm_trip_columns_get (&fill->block->columns, row, room, &past);
      odm_past_trip_store (&past, fill->window, run.number++, (OdmTrip *) run.place);
      run.place += odm_stored_trip_size (fill->window);
    }
  }
  return TRUE;
}

static void
drop_finished (OdmFills *fills, guint most_left)
{
  for (const Fill *first; (first = g_queue_peek_head (&fills->started))
                          && (fills->started.length > most_left || !first->task
                              || odm_task_group_wait (first->task, 0));)
    fill_free (g_queue_pop_head (&fills->started));
}

/* Without a thread, the caller does it. */
static void
start_open (OdmFills *fills, gboolean is_awaited)
{
  Fill *fill = g_steal_pointer (&fills->open);
  if (!fill)
    return;
  if (is_awaited || !(fill->task = odm_pool_start (fills->pool, 1, store_trips, fill, NULL, NULL)))
    store_trips (0, fill, NULL);
  g_queue_push_tail (&fills->started, fill);
  drop_finished (fills, FILLS_A_THREAD * odm_pool_get_threads (fills->pool));
}

void
odm_fills_add (OdmFills *fills, const OdmPastTrip *past, guint32 number, OdmTrip *place)
{
  if (G_UNLIKELY (!fills->open || fills->open->block != past->block)) {
    start_open (fills, FALSE);
    fills->open = g_new (Fill, 1);
    *fills->open = (Fill){ fills->window, g_atomic_rc_box_acquire (past->block),
                           .runs = g_array_new (FALSE, FALSE, sizeof (Run)) };
  } else if (G_LIKELY (fills->last->rows.end == past->row && number % ODM_CHUNK_TRIPS != 0)) {
    fills->last->rows.end++;
    return;
  }
  GArray *runs = fills->open->runs;
  g_array_append_val (runs, ((Run){ { past->row, past->row + 1 }, number, (guint8 *) place }));
  fills->last = &g_array_index (runs, Run, runs->len - 1);
}

guint64
odm_fills_find_pending (OdmFills *fills, gboolean waits)
{
  if (waits)
    start_open (fills, TRUE);
  drop_finished (fills, waits ? 0 : G_MAXUINT);
  const Fill *first = fills->started.head ? fills->started.head->data : fills->open;
  return first ? g_array_index (first->runs, Run, 0).number : G_MAXUINT64;
}
