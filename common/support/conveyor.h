/* Uses items in order on a thread of its own, so that the next ones are made meanwhile. */
#pragma once

#include <glib.h>

typedef struct OdmConveyor OdmConveyor;
typedef gboolean (*OdmConveyorFunc) (gpointer item, gpointer data, GError **error);

/* With one thread each item is used at once, and so is the first of any conveyor: a single item
 * starts no thread. `threads` is as for odm_thread_count. */
OdmConveyor *odm_conveyor_new (guint threads, OdmConveyorFunc use, GDestroyNotify free_item,
                               gpointer data);

/* Drops the items that still wait. */
void odm_conveyor_free (OdmConveyor *conveyor);

/* Takes the item, and blocks while more than eight are queued. Once one has failed, no later one is
 * used, and both of these return its error. */
gboolean odm_conveyor_pass (OdmConveyor *conveyor, gpointer item, GError **error);
gboolean odm_conveyor_finish (OdmConveyor *conveyor, GError **error);

/* In a child that was forked meanwhile. It must then not be used, nor freed. */
gboolean odm_conveyor_has_lost_thread (const OdmConveyor *conveyor);
