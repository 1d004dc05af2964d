/* Features for training: every trip answered against those that had finished when it departed.
 *
 * For each age it gives the blocks that a matcher with neighbours=past and that max-age, and then a
 * reducer, would give if their history were the same trips. */
#pragma once

#include "odmatch.h"
#include "support/cancel.h"
#include "support/settings.h"

typedef struct OdmSelfJoin OdmSelfJoin;

OdmSelfJoin *odm_self_join_new (const OdmSettings *settings, GError **error);
void odm_self_join_free (OdmSelfJoin *join);

/* Borrows the batch until the run has ended. */
gboolean odm_self_join_add (OdmSelfJoin *join, const OdmBatch *batch, GError **error);

/* Once, after the last batch. */
gboolean odm_self_join_run (OdmSelfJoin *join, OdmCancel *cancel, GError **error);

/* After the run: hands over the GBytes blocks to add to the batch of that number. */
GPtrArray *odm_self_join_take (OdmSelfJoin *join, gsize number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSelfJoin, odm_self_join_free)
