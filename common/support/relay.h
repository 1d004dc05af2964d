/* Uses items in order on a thread of its own, so that the next ones are made meanwhile. */
#pragma once

#include <glib.h>

typedef struct OdmRelay OdmRelay;
typedef gboolean (*OdmRelayFunc) (gpointer item, gpointer data, GError **error);

/* With one thread each item is used at once, and so is the first of any relay: a single item
 * starts no thread. `threads` is as for odm_thread_count. */
OdmRelay *odm_relay_new (guint threads, OdmRelayFunc use, GDestroyNotify free_item, gpointer data);

/* Drops the items that still wait. */
void odm_relay_free (OdmRelay *relay);

/* Takes the item, and waits while a few others do. Once one has failed, no later one is used, and
 * both of these return its error. */
gboolean odm_relay_pass (OdmRelay *relay, gpointer item, GError **error);
gboolean odm_relay_finish (OdmRelay *relay, GError **error);
