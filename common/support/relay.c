#include "support/relay.h"

#include "support/threads.h"

#define MOST_WAITING 8

struct OdmRelay {
  guint threads;
  OdmRelayFunc use;
  GDestroyNotify free_item;
  gpointer data;
  gsize n_passed;
  GThread *thread; /* may be NULL */

  /* The lock protects the rest. */
  GMutex lock;
  GCond changed;
  GQueue items; /* the first stays while it is used */
  gboolean must_stop;
  GError *failure;
};

/* Call with the lock. */
static void
use_first (OdmRelay *relay)
{
  gpointer item = g_queue_peek_head (&relay->items);
  GError *error = NULL;
  g_mutex_unlock (&relay->lock);
  relay->use (item, relay->data, &error);
  relay->free_item (item);
  g_mutex_lock (&relay->lock);
  relay->failure = error;
  g_queue_pop_head (&relay->items);
  g_cond_broadcast (&relay->changed);
}

static gpointer
use_all (gpointer data)
{
  OdmRelay *relay = data;
  ODM_LOCK (&relay->lock);
  while (!relay->must_stop && !relay->failure) {
    if (relay->items.length > 0)
      use_first (relay);
    else
      g_cond_wait (&relay->changed, &relay->lock);
  }
  return NULL;
}

OdmRelay *
odm_relay_new (guint threads, OdmRelayFunc use, GDestroyNotify free_item, gpointer data)
{
  OdmRelay *relay = g_new (OdmRelay, 1);
  *relay = (OdmRelay){ .threads = threads, .use = use, .free_item = free_item, .data = data };
  g_mutex_init (&relay->lock);
  g_cond_init (&relay->changed);
  return relay;
}

void
odm_relay_free (OdmRelay *relay)
{
  g_mutex_lock (&relay->lock);
  relay->must_stop = TRUE;
  g_cond_broadcast (&relay->changed);
  g_mutex_unlock (&relay->lock);
  if (relay->thread)
    g_thread_join (relay->thread);
  g_queue_clear_full (&relay->items, relay->free_item);
  g_clear_error (&relay->failure);
  g_mutex_clear (&relay->lock);
  g_cond_clear (&relay->changed);
  g_free (relay);
}

/* Call with the lock. */
static gboolean
wait_for_items (OdmRelay *relay, guint most_left, GError **error)
{
  while (!relay->failure && relay->items.length > (relay->thread ? most_left : 0)) {
    if (relay->thread)
      g_cond_wait (&relay->changed, &relay->lock);
    else
      use_first (relay);
  }
  if (relay->failure)
    g_propagate_error (error, g_error_copy (relay->failure));
  return !relay->failure;
}

gboolean
odm_relay_pass (OdmRelay *relay, gpointer item, GError **error)
{
  /* Without the thread, the work still gets done. */
  if (++relay->n_passed == 2 && odm_thread_count (relay->threads) > 1)
    relay->thread = g_thread_try_new ("odm-relay", use_all, relay, NULL);
  ODM_LOCK (&relay->lock);
  g_queue_push_tail (&relay->items, item);
  g_cond_broadcast (&relay->changed);
  return wait_for_items (relay, MOST_WAITING, error);
}

gboolean
odm_relay_finish (OdmRelay *relay, GError **error)
{
  ODM_LOCK (&relay->lock);
  return wait_for_items (relay, 0, error);
}
