#include "index/build.h"

#include "index/group.h"
#include "support/memory.h"
#include "support/pool.h"

#define PREFETCH_TRIPS 16

typedef struct Build Build;

/* Fills items begin .. end - 1 of one array. */
typedef void (*FillFunc) (const Build *build, gsize begin, gsize end);

struct Build {
  OdmStore store;
  OdmIndex *index;
  const OdmBuildOptions *options;
  OdmCancel *cancel;
  OdmPartition partition;

  /* The step at hand. */
  OdmLists *lists;
  FillFunc fill;
  gsize n_items, items_a_task;
};

static void
fill_trips (const Build *build, gsize begin, gsize end)
{
  for (gsize rank = begin; rank < end; rank++) {
    odm_prefetch (odm_store_get_trip (&build->store, MIN (rank + PREFETCH_TRIPS, end - 1)));
    build->index->trips[rank] = *odm_store_get_trip (&build->store, rank);
  }
}

static void
fill_summaries (const Build *build, gsize begin, gsize end)
{
  const OdmIndex *index = build->index;
  for (gsize number = begin; number < end; number++) {
    if (odm_index_needs_summary (index, number))
      for (gsize i = number * ODM_SUMMARY_SPAN; i < (number + 1) * ODM_SUMMARY_SPAN; i++)
        odm_prefetch (&index->trips[index->heads.values[i]]);
    index->summaries[number] = odm_index_compute_summary (index, number);
  }
}

static void
fill_buckets (const Build *build, gsize begin, gsize end)
{
  const OdmLists *lists = build->lists;
  gsize number = odm_lists_compute_bucket (lists, begin);
  for (gsize bucket = begin; bucket < end; bucket++) {
    while (number < lists->n_keys && lists->keys[number] >> (64 - lists->bucket_bits) < bucket)
      number++;
    lists->buckets[bucket] = (guint32) number;
  }
}

static gboolean
fill_part (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Build *build = data;
  build->fill (build, task * build->items_a_task,
               MIN ((task + 1) * build->items_a_task, build->n_items));
  return TRUE;
}

static gboolean
make_array (Build *build, OdmArrayName name, gsize n_items, FillFunc fill, GError **error)
{
  OdmArray array = odm_index_get_array (build->index, name);
  build->fill = fill;
  build->n_items = n_items;
  build->items_a_task = name == ODM_ARRAY_SUMMARIES ? 256 : 32768;
  gsize n_tasks = (n_items + build->items_a_task - 1) / build->items_a_task;
  return (*array.data = odm_try_recycle (*array.data, array.size, error))
         && odm_run_tasks (build->options->threads, n_tasks, fill_part, build, build->cancel,
                           error);
}

static gboolean
list_trips (Build *build, OdmKeyKind kind, OdmLists *lists, GError **error)
{
  return odm_partition_keys (&build->partition, &build->store, kind, build->options->threads,
                             build->cancel, error)
         && odm_group_keys (&build->partition, kind, build->options, lists, build->cancel, error);
}

static gboolean
rank_trips (Build *build, GError **error)
{
  OdmLists order = { 0 };
  gboolean done = list_trips (build, ODM_KEYS_ORDER, &order, error);
  build->store.numbers = order.values;
  odm_free (order.keys);
  odm_free (order.starts);
  return done;
}

static gboolean
make_lists (Build *build, OdmKeyKind kind, GError **error)
{
  gboolean is_head = kind == ODM_KEYS_HEAD;
  OdmLists *lists = build->lists = is_head ? &build->index->heads : &build->index->tails;
  if (!list_trips (build, kind, lists, error))
    return FALSE;
  lists->bucket_bits = odm_bucket_bits (lists->n_keys);
  return make_array (build, is_head ? ODM_ARRAY_HEAD_BUCKETS : ODM_ARRAY_TAIL_BUCKETS,
                     odm_lists_count_buckets (lists), fill_buckets, error);
}

OdmIndex *
odm_index_build (const OdmChunk *chunks, gsize n_chunks, const OdmBuildOptions *options,
                 OdmCancel *cancel, GError **error)
{
  OdmStore store = { .window = options->window, .chunks = chunks };
  for (gsize i = 0; i < n_chunks; i++)
    store.n_trips += chunks[i].n_trips;
  g_autoptr (OdmIndex) index = odm_index_new (store.window, store.n_trips);
  Build build = { .store = store, .index = index, .options = options, .cancel = cancel };

  gboolean done = odm_partition_init (&build.partition, &store, error) && rank_trips (&build, error)
                  && make_lists (&build, ODM_KEYS_TAIL, error)
                  && make_lists (&build, ODM_KEYS_HEAD, error);
  index->trips = (OdmTrip *) g_steal_pointer (&build.partition.occurrences); /* to be recycled */
  odm_partition_clear (&build.partition);
  done = done && make_array (&build, ODM_ARRAY_TRIPS, store.n_trips, fill_trips, error)
         && make_array (&build, ODM_ARRAY_SUMMARIES, odm_index_count_summaries (index),
                        fill_summaries, error);
  odm_free ((gpointer) build.store.numbers);
  return done ? g_steal_pointer (&index) : NULL;
}
