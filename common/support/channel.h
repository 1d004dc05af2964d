/* The bounded queue that hands items from threads to threads, in order. */
#pragma once

#include "support/cancel.h"
#include "support/threads.h"

G_BEGIN_DECLS

typedef struct OdmChannel OdmChannel;

typedef enum {
  ODM_CHANNEL_ITEM,
  ODM_CHANNEL_TIMEOUT,
  ODM_CHANNEL_END,    /* it is closed and empty */
  ODM_CHANNEL_FAILED, /* the same with an error; or the wait was cancelled, which loses nothing */
} OdmChannelResult;

/* `capacity` is at least 1. `free_item`, which may be NULL, gets the items that nobody receives. */
OdmChannel *odm_channel_new (guint capacity, GDestroyNotify free_item);

/* Once no thread is inside a call to it. */
void odm_channel_free (OdmChannel *channel);

/* Always takes the item, and waits while the channel is full. If that is closed, fails with its
 * error, or as cancelled if it has none. */
gboolean odm_channel_send (OdmChannel *channel, gpointer item, OdmCancel *cancel, GError **error);

/* Waits for an item until the deadline, a monotonic time or ODM_NO_DEADLINE. 0 only looks. */
OdmChannelResult odm_channel_receive (OdmChannel *channel, gpointer *item, gint64 deadline,
                                      OdmCancel *cancel, GError **error);

/* Either side may close it, which ends every wait. What was sent can still be received, and then
 * comes `error`, which is taken and may be NULL. Only the first close counts. */
void odm_channel_close (OdmChannel *channel, GError *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmChannel, odm_channel_free)

G_END_DECLS
