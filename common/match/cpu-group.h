/* Lists the trips under their keys, on many threads. */
#pragma once

#include <gio/gio.h>

#include "match/store.h"

/* Fills n_values and values, and for any kind but ODM_KEYS_ORDER also n_keys, keys and starts.
 * They are the caller's to free, even after a failure. */
gboolean odm_cpu_group (const OdmStore *store, OdmKeyKind kind, guint threads, OdmLists *lists,
                        GCancellable *cancellable, GError **error);

/* Ranks lead all over the store. */
void odm_cpu_prefetch_window (const OdmStore *store, OdmKeyKind kind, gsize rank);
