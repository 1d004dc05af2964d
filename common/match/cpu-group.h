/* Lists the trips under the keys that were dealt, on many threads. */
#pragma once

#include "match/backend.h"
#include "match/cpu-deal.h"

/* Fills all of the lists but their buckets. They are the caller's to free, even after a failure.
 * Heads are dealt last, so grouping them takes the memory of the deal's keys. */
gboolean odm_cpu_group (OdmDeal *deal, OdmKeyKind kind, const OdmEngineOptions *options,
                        OdmLists *lists, OdmCancel *cancel, GError **error);
