#include "index/partition.h"

#include "support/memory.h"
#include "support/pool.h"

#define PREFETCH_TRIPS 16
#define LONGEST_OCCURRENCE G_MAXUINT8

typedef struct {
  OdmPartition *partition;
  const OdmStore *store;
  OdmKeyKind kind;
} Pass;

/* A slice's keys in the order of its ranks. */
typedef struct {
  guint64 *keys;
  OdmOccurrence *occurrences;
  gsize n_keys;
  guint32 *counts; /* by bucket */
} SliceKeys;

gboolean
odm_partition_init (OdmPartition *partition, const OdmStore *store, GError **error)
{
  gsize n_slices = (store->n_trips + ODM_SLICE_TRIPS - 1) / ODM_SLICE_TRIPS;
  gsize most_keys = store->n_trips * store->window;
  *partition = (OdmPartition){ .n_trips = store->n_trips, .n_slices = n_slices };
  return (partition->keys = odm_try_alloc (most_keys * sizeof *partition->keys, error))
         && (partition->occurrences =
                 odm_try_alloc (most_keys * sizeof *partition->occurrences, error))
         && (partition->bucket_starts =
                 odm_try_alloc (n_slices * sizeof *partition->bucket_starts, error));
}

void
odm_partition_clear (OdmPartition *partition)
{
  g_clear_pointer (&partition->keys, odm_free);
  g_clear_pointer (&partition->occurrences, odm_free);
  g_clear_pointer (&partition->numbers, odm_free);
  g_clear_pointer (&partition->bucket_starts, odm_free);
}

/* Ranks lead all over the store, so this also asks for a later window. */
static inline OdmWindow
get_window (const OdmStore *store, gsize rank, OdmKeyKind kind)
{
  const OdmTrip *later =
      odm_store_get_trip (store, MIN (rank + PREFETCH_TRIPS, store->n_trips - 1));
  const gint64 *links = (const gint64 *) (later + 1) + (kind == ODM_KEYS_HEAD ? 0 : store->window);
  odm_prefetch (&later->n_keys);
  odm_prefetch_bytes (links, store->window * sizeof *links);
  return odm_store_get_window (store, rank, kind);
}

static inline guint
bucket_of (guint64 key)
{
  return (guint) (key >> (64 - ODM_RADIX_BUCKET_BITS));
}

static inline void
add_key (SliceKeys *found, guint64 key, guint step, guint slot)
{
  found->counts[bucket_of (key)]++;
  found->keys[found->n_keys] = key;
  found->occurrences[found->n_keys++] = (OdmOccurrence){ (guint16) step, (guint8) slot, 1 };
}

static SliceKeys
collect_endings (SliceKeys found, OdmStore store, gsize first_rank, guint n_trips)
{
  for (guint step = 0; step < n_trips; step++)
    add_key (&found, odm_order_key (get_window (&store, first_rank + step, ODM_KEYS_ORDER)), step,
             0);
  return found;
}

static SliceKeys
collect_heads (SliceKeys found, OdmStore store, gsize first_rank, guint n_trips)
{
  for (guint step = 0; step < n_trips; step++) {
    OdmWindow head = get_window (&store, first_rank + step, ODM_KEYS_HEAD);
    for (guint slot = 0; slot < head.length; slot++)
      add_key (&found, odm_scramble (head.links[slot]), step, slot);
  }
  return found;
}

static inline guint
count_alike (OdmWindow one, OdmWindow other)
{
  guint n_alike = 0;
  while (n_alike < MIN (one.length, other.length) && one.links[n_alike] == other.links[n_alike])
    n_alike++;
  return n_alike;
}

/* Neighbours in rank share most of their ending, and that part's occurrences only grow longer. */
static SliceKeys
collect_tails (SliceKeys found, OdmStore store, gsize first_rank, guint n_trips)
{
  OdmOccurrence *growing[ODM_LARGEST_WINDOW];
  OdmWindow before = { NULL, 0 }, none = before;
  for (guint step = 0; step <= n_trips; step++) {
    OdmWindow tail = step < n_trips ? get_window (&store, first_rank + step, ODM_KEYS_TAIL) : none;
    guint n_alike = step % LONGEST_OCCURRENCE == 0 ? 0 : count_alike (tail, before);
    for (guint slot = n_alike; slot < before.length; slot++)
      growing[slot]->n_trips = (guint8) (step - growing[slot]->first);
    for (guint slot = n_alike; slot < tail.length; slot++) {
      growing[slot] = &found.occurrences[found.n_keys];
      add_key (&found, odm_scramble (tail.links[slot]), step, slot);
    }
    before = tail;
  }
  return found;
}

static void
scatter (SliceKeys found, const OdmPartition *partition, gsize slice)
{
  guint32 next[ODM_N_RADIX_BUCKETS], *starts = partition->bucket_starts[slice];
  starts[0] = 0;
  for (guint bucket = 0; bucket < ODM_N_RADIX_BUCKETS; bucket++) {
    starts[bucket + 1] = starts[bucket] + found.counts[bucket];
    next[bucket] = starts[bucket];
  }
  gsize start = odm_partition_get_range (partition, slice, 0).begin;
  guint64 *keys = partition->keys + start;
  OdmOccurrence *occurrences = partition->occurrences + start;
  for (gsize i = 0; i < found.n_keys; i++) {
    guint64 key = found.keys[i];
    gsize place = next[bucket_of (key)]++;
    odm_prefetch ((guint8 *) &keys[place] + ODM_ALIGNMENT);
    odm_prefetch ((guint8 *) &occurrences[place] + ODM_ALIGNMENT);
    keys[place] = key;
    occurrences[place] = found.occurrences[i];
  }
}

static gboolean
partition_slice (gsize slice, gpointer data, GError **error)
{
  const Pass *pass = data;
  guint n_trips = odm_partition_count_trips (pass->partition, slice);
  gsize first_rank = slice * ODM_SLICE_TRIPS, most_keys = (gsize) n_trips * pass->partition->width;
  guint64 *room = odm_try_alloc (most_keys * (sizeof (guint64) + sizeof (OdmOccurrence)), error);
  if (!room)
    return FALSE;
  guint32 counts[ODM_N_RADIX_BUCKETS] = { 0 };
  SliceKeys found = { room, (OdmOccurrence *) (room + most_keys), 0, counts };
  if (pass->kind == ODM_KEYS_ORDER)
    found = collect_endings (found, *pass->store, first_rank, n_trips);
  else if (pass->kind == ODM_KEYS_HEAD)
    found = collect_heads (found, *pass->store, first_rank, n_trips);
  else
    found = collect_tails (found, *pass->store, first_rank, n_trips);
  scatter (found, pass->partition, slice);
  odm_free (room);
  return TRUE;
}

gboolean
odm_partition_keys (OdmPartition *partition, const OdmStore *store, OdmKeyKind kind, guint threads,
                    OdmCancel *cancel, GError **error)
{
  Pass pass = { partition, store, kind };
  partition->width = kind == ODM_KEYS_ORDER ? 1 : store->window;
  return odm_run_tasks (threads, partition->n_slices, partition_slice, &pass, cancel, error);
}
