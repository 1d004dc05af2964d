/* Features for training: every trip answered against those that had finished when it departed.
 *
 * A batch is an array of GBytes blocks. After a failure or a cancel, only free the join. */
#pragma once

#include "device/policy.h"

typedef struct OdmSelfJoin OdmSelfJoin;

OdmSelfJoin *odm_self_join_new (const OdmSettings *settings, GError **error);
void odm_self_join_free (OdmSelfJoin *join);

/* For a caller that will hold all batches at once. They then share large pages, which are faster
 * to get, but are freed together. */
void odm_self_join_expect_to_be_held (OdmSelfJoin *join);

/* Keeps the blocks, or a copy of the columns that are wanted. A fault in a batch may show only in a
 * later call. */
gboolean odm_self_join_add (OdmSelfJoin *join, const GPtrArray *blocks, GError **error);

/* The batches so far are about this share of all. It helps to choose the device. */
void odm_self_join_note_progress (OdmSelfJoin *join, double share);

/* Once, after the last batch. */
gboolean odm_self_join_end_input (OdmSelfJoin *join, GError **error);

/* Then once for each batch, in order: gives it back with its features. */
GPtrArray *odm_self_join_next (OdmSelfJoin *join, OdmCancel *cancel, GError **error);

/* The device that has answered, and why. */
OdmPlacement odm_self_join_get_placement (OdmSelfJoin *join);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSelfJoin, odm_self_join_free)
