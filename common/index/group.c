/* Each bucket numbers and counts its keys with a hash table that fits a core's cache, and then
 * writes its part of the lists. Each slice then puts those numbers back in order as its windows,
 * so no key is looked up twice. */
#include "index/group.h"

#include <string.h>

#include "index/key-table.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/pool.h"

/* Buckets are too small for threads unless several slices feed them. */
#define FEW_SLICES 4

typedef struct {
  OdmGroup *groups; /* by key */
  gsize n_groups, n_values;
  gsize first_key, first_value;
} Bucket;

typedef struct {
  OdmPartition *partition;
  OdmKeyKind kind;
  OdmLists *lists;
  Bucket buckets[ODM_N_RADIX_BUCKETS];
} Grouping;

/* Where a key's list goes on. */
typedef struct {
  guint32 *next;
  guint32 end; /* the rank after the last in it; 0 while it is empty */
  guint32 number;
} Cursor;

/* A bucket's ranges are too short for the processor to see them coming, so while reading one, the
 * loops below ask for the next, which is this far ahead. */
static gsize
measure_stride (const OdmPartition *partition, gsize slice, gsize bucket)
{
  return odm_partition_get_range (partition, MIN (slice + 1, partition->n_slices - 1), bucket).begin
         - odm_partition_get_range (partition, slice, bucket).begin;
}

static guint
count_values_an_entry (OdmKeyKind kind)
{
  return kind == ODM_KEYS_TAIL ? 2 : 1;
}

/* ---- Counting ---- */

static gsize
count_keys (const OdmPartition *partition, gsize bucket)
{
  gsize n_keys = 0;
  for (gsize slice = 0; slice < partition->n_slices; slice++)
    n_keys += odm_range_length (odm_partition_get_range (partition, slice, bucket));
  return n_keys;
}

static OdmKeyTable
number_range (const Grouping *grouping, gsize slice, gsize bucket, OdmKeyTable table)
{
  const guint64 *keys = grouping->partition->keys;
  guint32 *numbers = grouping->partition->numbers;
  OdmRange range = odm_partition_get_range (grouping->partition, slice, bucket);
  const guint64 *later_keys = keys + measure_stride (grouping->partition, slice, bucket);
  for (gsize at = range.begin; at < range.end; at++) {
    odm_prefetch (later_keys + at);
    guint32 *entry = odm_key_table_find (&table, keys[at]);
    numbers[at] = G_LIKELY (*entry) ? *entry - 1 : odm_key_table_add (&table, entry, keys[at]);
  }
  return table;
}

/* A rank that a list has already adds nothing, and nor does one that touches its last run. */
static void
count_range (const Grouping *grouping, gsize slice, gsize bucket, OdmGroup *groups)
{
  const OdmOccurrence *occurrences = grouping->partition->occurrences;
  guint32 *numbers = grouping->partition->numbers, first_rank = (guint32) (slice * ODM_SLICE_TRIPS);
  gboolean lists_runs = grouping->kind == ODM_KEYS_TAIL;
  OdmRange range = odm_partition_get_range (grouping->partition, slice, bucket);
  gsize stride = measure_stride (grouping->partition, slice, bucket);
  for (gsize at = range.begin; at < range.end; at++) {
    odm_prefetch (occurrences + at + stride);
    odm_prefetch (numbers + at + stride);
    OdmGroup *group = &groups[numbers[at]];
    guint32 first = first_rank + occurrences[at].first;
    if (lists_runs) {
      group->count += first > group->end || group->end == 0 ? 1 : 0;
      group->end = MAX (group->end, first + occurrences[at].n_trips);
    } else {
      group->count += first >= group->end ? 1 : 0;
      group->end = first + 1;
    }
  }
}

static gboolean
count_bucket (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  Grouping *grouping = data;
  OdmKeyTable table = odm_key_table_new (count_keys (grouping->partition, number));
  for (gsize slice = 0; slice < grouping->partition->n_slices; slice++) {
    table = number_range (grouping, slice, number, table);
    count_range (grouping, slice, number, table.groups);
  }
  gsize n_entries = 0;
  for (gsize i = 0; i < table.n_groups; i++)
    n_entries += table.groups[i].count;
  grouping->buckets[number] =
      (Bucket){ .groups = odm_key_table_free_to_sorted (table),
                .n_groups = table.n_groups,
                .n_values = n_entries * count_values_an_entry (grouping->kind) };
  return TRUE;
}

static gboolean
allocate_lists (Grouping *grouping, GError **error)
{
  OdmLists *lists = grouping->lists;
  for (Bucket *bucket = grouping->buckets; bucket < grouping->buckets + ODM_N_RADIX_BUCKETS;
       bucket++) {
    bucket->first_key = lists->n_keys;
    bucket->first_value = lists->n_values;
    lists->n_keys += bucket->n_groups;
    lists->n_values += bucket->n_values;
  }
  if (lists->n_keys > G_MAXUINT32)
    return odm_fail (
        error, ODM_JOB_ERROR_NO_MEMORY,
        "the history has more than the limit of %s different links; split it over two matchers",
        ODM_COUNT (G_MAXUINT32));
  if (!(lists->values =
            odm_try_recycle (lists->values, lists->n_values * sizeof *lists->values, error))
      || !(lists->keys = odm_try_alloc (lists->n_keys * sizeof *lists->keys, error))
      || !(lists->starts = odm_try_alloc ((lists->n_keys + 1) * sizeof *lists->starts, error)))
    return FALSE;
  lists->starts[lists->n_keys] = lists->n_values;
  return TRUE;
}

/* ---- Listing ---- */

/* Returns a cursor for each key, by its number in the bucket. */
static Cursor *
begin_lists (const Grouping *grouping, const Bucket *bucket)
{
  OdmLists *lists = grouping->lists;
  Cursor *cursors = g_new (Cursor, bucket->n_groups + 1);
  gsize start = bucket->first_value, number = bucket->first_key;
  for (gsize i = 0; i < bucket->n_groups; i++, number++) {
    const OdmGroup *group = &bucket->groups[i];
    lists->keys[number] = group->key;
    lists->starts[number] = start;
    cursors[group->number] = (Cursor){ lists->values + start, 0, (guint32) number };
    start += (gsize) group->count * count_values_an_entry (grouping->kind);
  }
  return cursors;
}

static inline void
add_rank (Cursor *cursor, guint32 rank)
{
  if (G_LIKELY (rank >= cursor->end))
    *cursor->next++ = rank;
  cursor->end = rank + 1;
}

static inline void
add_run (Cursor *cursor, guint32 first, guint32 end)
{
  if (first > cursor->end || cursor->end == 0) {
    cursor->next[0] = first;
    cursor->next += 2;
  }
  cursor->next[-1] = cursor->end = MAX (cursor->end, end);
}

/* Also turns each key's number in the bucket into its number in the lists. */
static void
list_range (const Grouping *grouping, gsize slice, gsize bucket, Cursor *cursors)
{
  const OdmOccurrence *occurrences = grouping->partition->occurrences;
  guint32 *numbers = grouping->partition->numbers, first_rank = (guint32) (slice * ODM_SLICE_TRIPS);
  gboolean lists_runs = grouping->kind == ODM_KEYS_TAIL;
  OdmRange range = odm_partition_get_range (grouping->partition, slice, bucket);
  gsize stride = measure_stride (grouping->partition, slice, bucket);
  for (gsize at = range.begin; at < range.end; at++) {
    odm_prefetch (occurrences + at + stride);
    odm_prefetch (numbers + at + stride);
    OdmOccurrence occurrence = occurrences[at];
    Cursor *cursor = &cursors[numbers[at]];
    numbers[at] = cursor->number;
    if (lists_runs)
      add_run (cursor, first_rank + occurrence.first,
               first_rank + occurrence.first + occurrence.n_trips);
    else
      add_rank (cursor, first_rank + occurrence.first);
  }
}

static gboolean
list_bucket (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  Grouping *grouping = data;
  Bucket *bucket = &grouping->buckets[number];
  g_autofree Cursor *cursors = begin_lists (grouping, bucket);
  g_clear_pointer (&bucket->groups, g_free);
  for (gsize slice = 0; slice < grouping->partition->n_slices; slice++)
    list_range (grouping, slice, number, cursors);
  return TRUE;
}

/* ---- Windows ---- */

/* A slice's windows take the very place of its numbers. */
static gboolean
fill_windows (gsize slice, gpointer data, GError **error)
{
  const OdmPartition *partition = data;
  gsize width = partition->width,
        size = odm_partition_count_trips (partition, slice) * width * sizeof (guint32);
  guint32 *windows = odm_try_alloc (size, error);
  if (!windows)
    return FALSE;
  memset (windows, 0, size);
  gsize start = odm_partition_get_range (partition, slice, 0).begin;
  const OdmOccurrence *occurrences = partition->occurrences + start;
  guint32 *numbers = partition->numbers + start;
  for (gsize i = 0, n_keys = partition->bucket_starts[slice][ODM_N_RADIX_BUCKETS]; i < n_keys;
       i++) {
    OdmOccurrence occurrence = occurrences[i];
    guint32 *cell = &windows[occurrence.first * width + occurrence.slot], number = numbers[i];
    *cell = number;
    for (guint step = 1; step < occurrence.n_trips; step++)
      cell[step * width] = number;
  }
  memcpy (numbers, windows, size);
  odm_free (windows);
  return TRUE;
}

static gboolean
make_lists (Grouping *grouping, guint threads, OdmCancel *cancel, GError **error)
{
  if (!odm_run_tasks (threads, ODM_N_RADIX_BUCKETS, count_bucket, grouping, cancel, error))
    return FALSE;
  if (grouping->kind == ODM_KEYS_HEAD)
    grouping->lists->values = (guint32 *) g_steal_pointer (&grouping->partition->keys);
  return allocate_lists (grouping, error)
         && odm_run_tasks (threads, ODM_N_RADIX_BUCKETS, list_bucket, grouping, cancel, error);
}

gboolean
odm_group_keys (OdmPartition *partition, OdmKeyKind kind, const OdmBuildOptions *options,
                OdmLists *lists, OdmCancel *cancel, GError **error)
{
  gsize size = partition->n_trips * options->window * sizeof *partition->numbers;
  if (!partition->numbers && !(partition->numbers = odm_try_alloc (size, error)))
    return FALSE;
  guint threads = partition->n_slices > FEW_SLICES ? options->threads : 1;
  Grouping grouping = { .partition = partition, .kind = kind, .lists = lists };
  gboolean done = make_lists (&grouping, threads, cancel, error);
  for (guint bucket = 0; bucket < ODM_N_RADIX_BUCKETS; bucket++)
    g_free (grouping.buckets[bucket].groups);
  if (done && options->keeps_windows && kind != ODM_KEYS_ORDER) {
    done = odm_run_tasks (threads, partition->n_slices, fill_windows, partition, cancel, error);
    lists->windows = g_steal_pointer (&partition->numbers);
  }
  return done;
}
