/* Answers all rows of some batches against each other under neighbours=past, without an index.
 *
 * Knowing every query beforehand, it takes those of one start key together. It sweeps that key's
 * trips in order of finish, and keeps running sums for each end key that is asked for. An answer is
 * the running sums at one moment less those at an earlier one. So a trip costs `window` additions
 * for each of its start keys, however many queries it matches and however many ages there are. */
#pragma once

#include "index/past-trip.h"
#include "index/query.h"
#include "support/pool.h"

typedef struct {
  OdmTripColumns trips;
  OdmQueries queries; /* their rule is ignored */
  OdmTotals *totals;  /* to be set, one for each rule */
} OdmJoinBatch;

/* The rules differ only in max_age. There are at most ODM_MOST_TRIPS rows, and at least one batch.
 */
gboolean odm_bulk_join (const OdmJoinBatch *batches, gsize n_batches, const OdmRule *rules,
                        gsize n_rules, OdmPool *pool, OdmCancel *cancel, GError **error);
