/* Brings a history that was saved in an older version up to date. Version 1 hashed a UUID's 16
 * bytes, and not its text. Before version 3, a trip without an order_id had no fingerprint. */
#pragma once

#include "index/saved.h"

/* Whether such a file has to be changed, which takes its labels and its windows. */
gboolean odm_migration_is_needed (guint version, const OdmSavedFacts *facts, guint64 labels_size);

/* Changes the index and the labels in place. */
void odm_migration_renew_ids (OdmSaved *saved);
