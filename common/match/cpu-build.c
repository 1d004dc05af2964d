#include "match/cpu-build.h"

#include "match/cpu-group.h"
#include "support/memory.h"
#include "support/threads.h"

#define PREFETCH_TRIPS 16
#define WINDOWS_TOGETHER 8

typedef struct Build Build;

/* Fills items begin .. end - 1 of one array. */
typedef void (*FillFunc) (const Build *build, gsize begin, gsize end);

struct Build {
  OdmStore store;
  OdmIndex *index;
  guint threads;
  GCancellable *cancellable;

  /* The step at hand. */
  OdmKeyKind kind;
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

/* A bucket holds a key or two, and steps without a branch are cheaper than a wrong guess. */
static inline guint32
find_present_key (const OdmLists *lists, guint64 key)
{
  guint32 number = lists->buckets[key >> (64 - lists->bucket_bits)];
  for (guint step = 0; step < 3; step++)
    number += lists->keys[number] < key ? 1 : 0;
  return lists->keys[number] == key ? number : (guint32) odm_lists_find_key (lists, key);
}

/* Every lookup of a key misses the cache twice, so those of several trips go side by side. */
static void
fill_some_windows (const Build *build, gsize begin, gsize end)
{
  const OdmLists *lists = build->lists;
  guint64 keys[WINDOWS_TOGETHER * ODM_LARGEST_WINDOW] = { 0 };
  guint lengths[WINDOWS_TOGETHER], n_keys = 0, shift = 64 - lists->bucket_bits;
  for (gsize rank = begin; rank < end; rank++) {
    OdmWindow window = odm_store_get_window (&build->store, rank, build->kind);
    odm_cpu_prefetch_window (&build->store, build->kind, rank + WINDOWS_TOGETHER);
    lengths[rank - begin] = window.length;
    for (guint i = 0; i < window.length; i++)
      odm_prefetch (lists->buckets
                    + ((keys[n_keys++] = odm_link_to_key (window.links[i])) >> shift));
  }
  for (guint i = 0; i < n_keys; i++)
    odm_prefetch (lists->keys + lists->buckets[keys[i] >> shift]);
  const guint64 *key = keys;
  for (gsize rank = begin; rank < end; rank++) {
    guint32 *numbers = lists->windows + rank * build->store.window;
    for (guint i = 0; i < build->store.window; i++)
      numbers[i] = i < lengths[rank - begin] ? find_present_key (lists, *key++) : 0;
  }
}

static void
fill_windows (const Build *build, gsize begin, gsize end)
{
  for (gsize rank = begin; rank < end; rank += WINDOWS_TOGETHER)
    fill_some_windows (build, rank, MIN (rank + WINDOWS_TOGETHER, end));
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
  return (*array.data = odm_try_alloc (array.size, error))
         && odm_run_tasks (build->threads, n_tasks, fill_part, build, build->cancellable, error);
}

static gboolean
make_lists (Build *build, OdmKeyKind kind, gboolean keeps_windows, GError **error)
{
  gboolean is_head = kind == ODM_KEYS_HEAD;
  OdmLists *lists = build->lists = is_head ? &build->index->heads : &build->index->tails;
  build->kind = kind;
  if (!odm_cpu_group (&build->store, kind, build->threads, lists, build->cancellable, error))
    return FALSE;
  lists->bucket_bits = odm_bucket_bits (lists->n_keys);
  return make_array (build, is_head ? ODM_ARRAY_HEAD_BUCKETS : ODM_ARRAY_TAIL_BUCKETS,
                     odm_lists_count_buckets (lists), fill_buckets, error)
         && (!keeps_windows
             || make_array (build, is_head ? ODM_ARRAY_HEAD_WINDOWS : ODM_ARRAY_TAIL_WINDOWS,
                            build->store.n_trips, fill_windows, error));
}

OdmIndex *
odm_cpu_build (const OdmChunk *chunks, gsize n_chunks, const OdmEngineOptions *options,
               GCancellable *cancellable, GError **error)
{
  OdmStore store = { .window = options->window, .chunks = chunks };
  for (gsize i = 0; i < n_chunks; i++)
    store.n_trips += chunks[i].n_trips;
  g_autoptr (OdmIndex) index = odm_index_new (store.window, store.n_trips);
  Build build = {
    .store = store, .index = index, .threads = options->threads, .cancellable = cancellable
  };

  OdmLists order = { 0 };
  gboolean done = odm_cpu_group (&store, ODM_KEYS_ORDER, build.threads, &order, cancellable, error);
  build.store.numbers = order.values;
  done = done && make_lists (&build, ODM_KEYS_TAIL, options->keeps_windows, error)
         && make_lists (&build, ODM_KEYS_HEAD, options->keeps_windows, error)
         && make_array (&build, ODM_ARRAY_TRIPS, store.n_trips, fill_trips, error)
         && make_array (&build, ODM_ARRAY_SUMMARIES, odm_index_count_summaries (index),
                        fill_summaries, error);
  odm_free (order.values);
  return done ? g_steal_pointer (&index) : NULL;
}
