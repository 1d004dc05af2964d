#include "support/channel.h"

struct OdmChannel {
  guint capacity;
  GDestroyNotify free_item;

  /* The lock protects the rest. */
  GMutex lock;
  GCond has_room, has_item;
  GQueue items;
  gboolean is_closed;
  GError *error;
};

OdmChannel *
odm_channel_new (guint capacity, GDestroyNotify free_item)
{
  OdmChannel *channel = g_new (OdmChannel, 1);
  *channel = (OdmChannel){ .capacity = capacity, .free_item = free_item };
  g_mutex_init (&channel->lock);
  g_cond_init (&channel->has_room);
  g_cond_init (&channel->has_item);
  return channel;
}

void
odm_channel_free (OdmChannel *channel)
{
  g_queue_clear_full (&channel->items, channel->free_item);
  g_clear_error (&channel->error);
  g_mutex_clear (&channel->lock);
  g_cond_clear (&channel->has_room);
  g_cond_clear (&channel->has_item);
  g_free (channel);
}

static void
wake_all (gpointer data)
{
  OdmChannel *channel = data;
  ODM_LOCK (&channel->lock);
  g_cond_broadcast (&channel->has_room);
  g_cond_broadcast (&channel->has_item);
}

static gboolean
push (OdmChannel *channel, gpointer item, OdmCancel *cancel, GError **error)
{
  ODM_LOCK (&channel->lock);
  while (!channel->is_closed && channel->items.length == channel->capacity) {
    if (!odm_cancel_check (cancel, error))
      return FALSE;
    g_cond_wait (&channel->has_room, &channel->lock);
  }
  if (channel->error)
    g_propagate_error (error, g_error_copy (channel->error));
  else if (channel->is_closed)
    odm_fail (error, ODM_JOB_ERROR_CANCELLED, "cancelled");
  else {
    g_queue_push_tail (&channel->items, item);
    g_cond_broadcast (&channel->has_item);
  }
  return !channel->is_closed;
}

gboolean
odm_channel_send (OdmChannel *channel, gpointer item, OdmCancel *cancel, GError **error)
{
  OdmCancelWatch watch = { .wake = wake_all, .data = channel };
  odm_cancel_add_watch (cancel, &watch);
  gboolean is_sent = push (channel, item, cancel, error);
  odm_cancel_remove_watch (cancel, &watch);
  if (!is_sent && channel->free_item)
    channel->free_item (item);
  return is_sent;
}

static OdmChannelResult
pop (OdmChannel *channel, gpointer *item, gint64 deadline, OdmCancel *cancel, GError **error)
{
  ODM_LOCK (&channel->lock);
  while (odm_cancel_check (cancel, error)) {
    if (channel->items.length > 0) {
      *item = g_queue_pop_head (&channel->items);
      g_cond_broadcast (&channel->has_room);
      return ODM_CHANNEL_ITEM;
    }
    if (channel->error) {
      g_propagate_error (error, g_error_copy (channel->error));
      break;
    }
    if (channel->is_closed)
      return ODM_CHANNEL_END;
    if (!odm_wait_until (&channel->has_item, &channel->lock, deadline))
      return ODM_CHANNEL_TIMEOUT;
  }
  return ODM_CHANNEL_FAILED;
}

OdmChannelResult
odm_channel_receive (OdmChannel *channel, gpointer *item, gint64 deadline, OdmCancel *cancel,
                     GError **error)
{
  OdmCancelWatch watch = { .wake = wake_all, .data = channel };
  *item = NULL;
  odm_cancel_add_watch (cancel, &watch);
  OdmChannelResult result = pop (channel, item, deadline, cancel, error);
  odm_cancel_remove_watch (cancel, &watch);
  return result;
}

void
odm_channel_close (OdmChannel *channel, GError *error)
{
  ODM_LOCK (&channel->lock);
  if (!channel->is_closed)
    channel->error = g_steal_pointer (&error);
  g_clear_error (&error);
  channel->is_closed = TRUE;
  g_cond_broadcast (&channel->has_room);
  g_cond_broadcast (&channel->has_item);
}
