#include "support/conveyor.h"

#include <unistd.h>

#include "support/threads.h"

#define MOST_WAITING 8

struct OdmConveyor {
  guint threads;
  OdmConveyorFunc use;
  GDestroyNotify free_item;
  gpointer data;
  gsize n_passed;
  GThread *thread; /* may be NULL */
  pid_t process;   /* that started it */

  /* The lock protects the rest. */
  GMutex lock;
  GCond changed;
  GQueue items; /* the first stays while it is used */
  gboolean must_stop;
  GError *failure;
};

/* Call with the lock. */
static void
use_first (OdmConveyor *conveyor)
{
  gpointer item = g_queue_peek_head (&conveyor->items);
  GError *error = NULL;
  g_mutex_unlock (&conveyor->lock);
  conveyor->use (item, conveyor->data, &error);
  conveyor->free_item (item);
  g_mutex_lock (&conveyor->lock);
  conveyor->failure = error;
  g_queue_pop_head (&conveyor->items);
  g_cond_broadcast (&conveyor->changed);
}

static gpointer
use_all (gpointer data)
{
  OdmConveyor *conveyor = data;
  ODM_LOCK (&conveyor->lock);
  while (!conveyor->must_stop && !conveyor->failure) {
    if (conveyor->items.length > 0)
      use_first (conveyor);
    else
      g_cond_wait (&conveyor->changed, &conveyor->lock);
  }
  return NULL;
}

OdmConveyor *
odm_conveyor_new (guint threads, OdmConveyorFunc use, GDestroyNotify free_item, gpointer data)
{
  OdmConveyor *conveyor = g_new (OdmConveyor, 1);
  *conveyor = (OdmConveyor){ .threads = threads, .use = use, .free_item = free_item, .data = data };
  g_mutex_init (&conveyor->lock);
  g_cond_init (&conveyor->changed);
  return conveyor;
}

void
odm_conveyor_free (OdmConveyor *conveyor)
{
  g_mutex_lock (&conveyor->lock);
  conveyor->must_stop = TRUE;
  g_cond_broadcast (&conveyor->changed);
  g_mutex_unlock (&conveyor->lock);
  if (conveyor->thread)
    g_thread_join (conveyor->thread);
  g_queue_clear_full (&conveyor->items, conveyor->free_item);
  g_clear_error (&conveyor->failure);
  g_mutex_clear (&conveyor->lock);
  g_cond_clear (&conveyor->changed);
  g_free (conveyor);
}

/* Call with the lock. */
static gboolean
wait_for_items (OdmConveyor *conveyor, guint most_left, GError **error)
{
  while (!conveyor->failure && conveyor->items.length > (conveyor->thread ? most_left : 0)) {
    if (conveyor->thread)
      g_cond_wait (&conveyor->changed, &conveyor->lock);
    else
      use_first (conveyor);
  }
  if (conveyor->failure)
    g_propagate_error (error, g_error_copy (conveyor->failure));
  return !conveyor->failure;
}

gboolean
odm_conveyor_pass (OdmConveyor *conveyor, gpointer item, GError **error)
{
  /* Without the thread, the work still gets done. */
  if (++conveyor->n_passed == 2 && odm_thread_count (conveyor->threads) > 1) {
    conveyor->thread = g_thread_try_new ("odm-conveyor", use_all, conveyor, NULL);
    conveyor->process = getpid ();
  }
  ODM_LOCK (&conveyor->lock);
  g_queue_push_tail (&conveyor->items, item);
  g_cond_broadcast (&conveyor->changed);
  return wait_for_items (conveyor, MOST_WAITING, error);
}

gboolean
odm_conveyor_has_lost_thread (const OdmConveyor *conveyor)
{
  return conveyor->thread && conveyor->process != getpid ();
}

gboolean
odm_conveyor_finish (OdmConveyor *conveyor, GError **error)
{
  ODM_LOCK (&conveyor->lock);
  return wait_for_items (conveyor, 0, error);
}
