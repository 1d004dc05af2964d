/* Lists the trips under the keys that were partitioned, on many threads. */
#pragma once

#include "index/build.h"
#include "index/partition.h"

/* Fills all of the lists but their buckets. They are the caller's to free, even after a failure.
 * Heads are partitioned last, so grouping them takes the memory of the partition's keys. */
gboolean odm_group_keys (OdmPartition *partition, OdmKeyKind kind, const OdmBuildOptions *options,
                         OdmLists *lists, OdmCancel *cancel, GError **error);
