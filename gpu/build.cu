/* Builds the index on the GPU: every trip writes its keys, and a stable radix sort groups them. */
#include <cub/device/device_radix_sort.cuh>

#include "device-index.h"
#include "launcher.cuh"

namespace odm
{
namespace
{

__global__ void
count_keys (gsize n_steps, OdmStore store, OdmKeyKind kind, guint32 *counts)
{
  guint64 keys[ODM_MOST_KEYS];
  if (gsize rank = thread_number (); rank < n_steps)
    counts[rank] = odm_store_get_keys (&store, kind, rank, keys);
}

__global__ void
write_keys (gsize n_steps, OdmStore store, OdmKeyKind kind, const guint32 *ends, guint64 *keys,
            guint32 *ranks)
{
  gsize rank = thread_number ();
  if (rank >= n_steps)
    return;
  gsize first = rank > 0 ? ends[rank - 1] : 0;
  guint n_keys = odm_store_get_keys (&store, kind, rank, keys + first);
  for (guint i = 0; i < n_keys; i++)
    ranks[first + i] = static_cast<guint32> (rank);
}

__device__ bool
starts_list (const guint64 *sorted_keys, gsize at)
{
  return at == 0 || sorted_keys[at] != sorted_keys[at - 1];
}

__global__ void
mark_list_starts (gsize n_values, const guint64 *sorted_keys, guint32 *marks)
{
  if (gsize at = thread_number (); at < n_values)
    marks[at] = starts_list (sorted_keys, at);
}

__global__ void
gather_list_starts (gsize n_values_and_one, const guint64 *sorted_keys, const guint32 *lists_so_far,
                    OdmLists lists)
{
  gsize at = thread_number ();
  if (at == lists.n_values) {
    lists.starts[lists.n_keys] = at;
  } else if (at < n_values_and_one && starts_list (sorted_keys, at)) {
    lists.keys[lists_so_far[at] - 1] = sorted_keys[at];
    lists.starts[lists_so_far[at] - 1] = at;
  }
}

__global__ void
fill_buckets (gsize n_buckets, OdmLists lists)
{
  if (gsize bucket = thread_number (); bucket < n_buckets)
    lists.buckets[bucket] = odm_lists_compute_bucket (&lists, bucket);
}

__global__ void
fill_windows (gsize n_cells, OdmStore store, OdmKeyKind kind, OdmLists lists)
{
  gsize cell = thread_number (), slot = cell % store.window;
  if (cell >= n_cells)
    return;
  OdmWindow window = odm_store_get_window (&store, cell / store.window, kind);
  lists.windows[cell] =
      slot < window.length ? odm_lists_find_key (&lists, odm_scramble (window.links[slot])) : 0;
}

__global__ void
fill_trips (gsize n_trips, OdmStore store, OdmTrip *trips)
{
  if (gsize rank = thread_number (); rank < n_trips)
    trips[rank] = *odm_store_get_trip (&store, rank);
}

__global__ void
fill_summaries (gsize n_summaries, OdmIndex index)
{
  if (gsize number = thread_number (); number < n_summaries)
    index.summaries[number] = odm_index_compute_summary (&index, number);
}

/* Keys and ranks side by side. */
struct Entries {
  guint32 count = 0;
  Buffer keys, ranks;

  bool allocate (guint32 n_entries, GError **error)
  {
    count = n_entries;
    return keys.allocate (count * sizeof (guint64), error)
           && ranks.allocate (count * sizeof (guint32), error);
  }
};

struct ListNames {
  OdmArrayName keys, starts, buckets, values, windows;
};

constexpr ListNames HEAD_NAMES = { ODM_ARRAY_HEAD_KEYS, ODM_ARRAY_HEAD_STARTS,
                                   ODM_ARRAY_HEAD_BUCKETS, ODM_ARRAY_HEAD_VALUES,
                                   ODM_ARRAY_HEAD_WINDOWS };
constexpr ListNames TAIL_NAMES = { ODM_ARRAY_TAIL_KEYS, ODM_ARRAY_TAIL_STARTS,
                                   ODM_ARRAY_TAIL_BUCKETS, ODM_ARRAY_TAIL_VALUES,
                                   ODM_ARRAY_TAIL_WINDOWS };

/* Each step ends by waiting for the stream, since it then frees what its kernels used. */
struct Builder : Launcher {
  OdmStore store;
  bool with_windows;
  DeviceIndex *index;

  bool write_entries (OdmKeyKind kind, Entries *entries)
  {
    gsize n_steps = odm_store_count_steps (&store, kind);
    Buffer ends;
    guint32 count = 0;
    return ends.allocate (n_steps * sizeof (guint32), error)
           && launch (count_keys, n_steps, store, kind, ends.get<guint32> ())
           && accumulate (ends.get<guint32> (), n_steps, &count) && entries->allocate (count, error)
           && launch (write_keys, n_steps, store, kind, ends.get<guint32> (),
                      entries->keys.get<guint64> (), entries->ranks.get<guint32> ())
           && wait ();
  }

  bool sort (Entries *entries)
  {
    Entries spare;
    if (!spare.allocate (entries->count, error))
      return false;
    cub::DoubleBuffer<guint64> keys (entries->keys.get<guint64> (), spare.keys.get<guint64> ());
    cub::DoubleBuffer<guint32> ranks (entries->ranks.get<guint32> (), spare.ranks.get<guint32> ());
    if (!run_cub ([&] (void *memory, size_t &size) {
          return cub::DeviceRadixSort::SortPairs (memory, size, keys, ranks,
                                                  static_cast<int> (entries->count), 0, 64, stream);
        }))
      return false;
    if (keys.selector != 0)
      std::swap (entries->keys, spare.keys);
    if (ranks.selector != 0)
      std::swap (entries->ranks, spare.ranks);
    return wait ();
  }

  bool group (OdmKeyKind kind, Entries *entries)
  {
    return write_entries (kind, entries) && sort (entries);
  }

  bool make_lists (OdmKeyKind kind, OdmLists *lists, ListNames names)
  {
    Entries entries;
    Buffer marks;
    guint32 n_keys = 0;
    if (!group (kind, &entries) || !marks.allocate (entries.count * sizeof (guint32), error)
        || !launch (mark_list_starts, entries.count, entries.keys.get<guint64> (),
                    marks.get<guint32> ())
        || !accumulate (marks.get<guint32> (), entries.count, &n_keys))
      return false;
    lists->n_keys = n_keys;
    lists->n_values = entries.count;
    lists->bucket_bits = odm_bucket_bits (n_keys);
    index->set (names.values, std::move (entries.ranks));
    return index->allocate (names.keys, error) && index->allocate (names.starts, error)
           && index->allocate (names.buckets, error)
           && launch (gather_list_starts, lists->n_values + 1, entries.keys.get<guint64> (),
                      marks.get<guint32> (), *lists)
           && launch (fill_buckets, odm_lists_count_buckets (lists), *lists) && wait ();
  }

  bool make_windows (OdmKeyKind kind, const OdmLists *lists, ListNames names)
  {
    return !with_windows
           || (index->allocate (names.windows, error)
               && launch (fill_windows, store.n_trips * store.window, store, kind, *lists));
  }

  bool build ()
  {
    Entries order;
    if (!group (ODM_KEYS_ORDER, &order))
      return false;
    order.keys.release ();
    store.numbers = order.ranks.get<guint32> ();
    OdmIndex *view = &index->view;
    view->window = store.window;
    view->n_trips = store.n_trips;
    return make_lists (ODM_KEYS_TAIL, &view->tails, TAIL_NAMES)
           && make_lists (ODM_KEYS_HEAD, &view->heads, HEAD_NAMES)
           && make_windows (ODM_KEYS_TAIL, &view->tails, TAIL_NAMES)
           && make_windows (ODM_KEYS_HEAD, &view->heads, HEAD_NAMES)
           && index->allocate (ODM_ARRAY_TRIPS, error)
           && index->allocate (ODM_ARRAY_SUMMARIES, error)
           && launch (fill_trips, store.n_trips, store, view->trips)
           && launch (fill_summaries, odm_index_count_summaries (view), *view) && wait ();
  }
};

}

bool
build_index (OdmStore store, bool with_windows, DeviceIndex *index, cudaStream_t stream,
             OdmCancel *cancel, GError **error)
{
  /* Older CUBs count in int. */
  gsize most_trips = G_MAXINT / odm_store_most_keys (&store, ODM_KEYS_TAIL) - 1;
  if (store.n_trips > most_trips)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                     "the GPU can index %s trips at this window, and the history has more",
                     ODM_COUNT (most_trips));
  return Builder{ { stream, cancel, error }, store, with_windows, index }.build ();
}

}
