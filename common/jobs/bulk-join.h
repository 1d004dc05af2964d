/* Runs a bulk join on whichever device is faster. Batches go up to a GPU as they are packed. The
 * job is then cut into parts, and each part is answered while the one before it is handed on. */
#pragma once

#include "device/policy.h"
#include "index/past-trip.h"

typedef struct OdmBulkJoin OdmBulkJoin;
typedef struct OdmJoinBatch OdmJoinBatch;

/* Borrows the rules, which differ only in max_age, and `stop`, which ends all of its work. */
OdmBulkJoin *odm_bulk_join_new (const OdmSettings *settings, const OdmRule *rules, gsize n_rules,
                                OdmCancel *stop, GError **error);
void odm_bulk_join_free (OdmBulkJoin *join);

/* Gives the next batch its place. Fails if a GPU that is needed has. */
OdmJoinBatch *odm_bulk_join_add (OdmBulkJoin *join, gsize n_rows, const OdmKeyRule *keys,
                                 GError **error);

/* The batches so far are about this share of all, so a GPU that will be wanted can start now. */
void odm_bulk_join_note_progress (OdmBulkJoin *join, double share);

/* Once for each batch, on any thread. `is_asked` has a bit for each row, or is NULL for all. */
gboolean odm_bulk_join_pack (OdmBulkJoin *join, OdmJoinBatch *batch, const OdmTripColumns *columns,
                             const guint8 *is_asked, GError **error);

/* Once all batches are packed. */
gboolean odm_bulk_join_start (OdmBulkJoin *join, gsize n_lanes, GError **error);

/* Whether the next batch's answers can be taken without waiting. */
gboolean odm_bulk_join_has_answers (OdmBulkJoin *join);

/* The next batch's, laid out as in an OdmJoinPass. */
GBytes *odm_bulk_join_take_answers (OdmBulkJoin *join, GError **error);

OdmPlacement odm_bulk_join_get_placement (OdmBulkJoin *join);
