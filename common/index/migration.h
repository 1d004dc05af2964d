/* Brings a history that was saved in version 1 up to date. That version hashed a UUID's 16 bytes,
 * and not its text. */
#pragma once

#include "index/labels.h"
#include "index/layout.h"

/* Whether labels of this size may hold such ids, and so have to be read. */
gboolean odm_migration_needs_labels (guint64 labels_size, guint64 n_trips);

/* Changes both in place. */
void odm_migration_rekey_ids (OdmIndex *index, const OdmLabels *labels);
