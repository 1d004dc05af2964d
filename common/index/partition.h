/* Each slice of ranks partitions its keys into buckets by their top bits, and keeps their order. */
#pragma once

#include "index/store.h"
#include "support/cancel.h"

#define ODM_RADIX_BUCKET_BITS 8
#define ODM_N_RADIX_BUCKETS (1 << ODM_RADIX_BUCKET_BITS)
#define ODM_SLICE_TRIPS 8192

/* Where a key was found: at one slot of the windows of some trips in a row. Only in tails are
 * those more than one. */
typedef struct {
  guint16 first; /* within the slice */
  guint8 slot, n_trips;
} OdmOccurrence;

/* Keys and their occurrences, by slice, then by bucket. Fresh pages cost as much as partitioning
 * does, so one pass's memory serves the next. */
typedef struct {
  gsize n_trips, n_slices;
  guint width; /* the most keys that a trip gives; each slice has room for that */
  guint64 *keys;
  OdmOccurrence *occurrences;
  guint32 *numbers; /* for grouping to fill, beside each key; NULL until it does */
  guint32 (*bucket_starts)[ODM_N_RADIX_BUCKETS + 1]; /* within each slice */
} OdmPartition;

/* Clear the partition afterwards, even after a failure. */
gboolean odm_partition_init (OdmPartition *partition, const OdmStore *store, GError **error);
void odm_partition_clear (OdmPartition *partition);

/* A link that a window repeats is partitioned each time. */
gboolean odm_partition_keys (OdmPartition *partition, const OdmStore *store, OdmKeyKind kind,
                             guint threads, OdmCancel *cancel, GError **error);

/* Places in `keys` and `occurrences`. */
static inline OdmRange
odm_partition_get_range (const OdmPartition *partition, gsize slice, gsize bucket)
{
  gsize start = slice * ODM_SLICE_TRIPS * partition->width;
  return (OdmRange){ start + partition->bucket_starts[slice][bucket],
                     start + partition->bucket_starts[slice][bucket + 1] };
}

static inline guint
odm_partition_count_trips (const OdmPartition *partition, gsize slice)
{
  return (guint) MIN (ODM_SLICE_TRIPS, partition->n_trips - slice * ODM_SLICE_TRIPS);
}
