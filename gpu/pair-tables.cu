/* Builds pair tables for a group of start keys at a time. Each entry becomes one number, made of
 * its start key, its end key and its position, and a radix sort does the rest. */
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>

#include "launcher.cuh"
#include "pair-tables.h"
#include "support/memory.h"

namespace odm
{
namespace
{

/* A warp searches a shorter list about as fast as the copies to and from the GPU allow. */
constexpr gsize POPULAR_TRIPS = 1024;

constexpr gsize GROUP_ENTRIES = gsize{ 1 } << 26;

/* An entry is two numbers while it is sorted, and a mark. It then needs at most 14 bytes. */
constexpr gsize MOST_BYTES_AN_ENTRY = 36;

struct Group {
  gsize n_start_keys;
  const guint32 *start_keys;    /* their numbers */
  const guint32 *first_entries; /* n_start_keys + 1 */
  guint position_bits, end_key_bits;
};

/* What the tables of a group point into. */
struct GroupArrays {
  OdmSums *prefix_sums;
  guint32 *positions, *starts, *end_keys;
};

__global__ void
write_sort_keys (gsize n_trips, OdmIndex index, OdmOrder order, guint64 *keys, guint32 *ranks)
{
  if (gsize rank = thread_number (); rank < n_trips) {
    keys[rank] = odm_trip_get_sort_key (&index.trips[rank], order);
    ranks[rank] = static_cast<guint32> (rank);
  }
}

__global__ void
place_trips (gsize n_trips, OdmIndex index, OdmOrder order, OdmSortedTrips sorted,
             guint32 *positions)
{
  if (gsize position = thread_number (); position < n_trips) {
    odm_sorted_trips_set (&sorted, position, &index, sorted.ranks[position], order);
    positions[sorted.ranks[position]] = static_cast<guint32> (position);
  }
}

__device__ void
add_end_key (const OdmIndex &index, guint32 key, OdmRange ranks, unsigned step, guint32 *counts,
             guint32 *end_keys)
{
  for (gsize rank = ranks.begin; rank < ranks.end; rank += step)
    if (guint32 slot = atomicAdd (&counts[rank], 1); slot < index.window)
      end_keys[rank * index.window + slot] = key;
}

/* Turns the tail lists inside out: a thread takes a run, and its warp helps with a long one. */
__global__ void
list_end_keys (gsize n_runs, OdmIndex index, guint32 *counts, guint32 *end_keys)
{
  const OdmLists &tails = index.tails;
  OdmRange ranks = { 0, 0 };
  guint32 key = 0;
  if (gsize run = thread_number (); run < n_runs) {
    key =
        static_cast<guint32> (odm_first_key_from (tails.starts, 0, tails.n_keys, 2 * run + 1) - 1);
    ranks = { tails.values[2 * run], MIN (tails.values[2 * run + 1], index.n_trips) };
  }
  bool is_long = ranks.end > ranks.begin + WARP / 4;
  if (!is_long)
    add_end_key (index, key, ranks, 1, counts, end_keys);
  for (unsigned waiting = __ballot_sync (ALL_LANES, is_long); waiting != 0;
       waiting &= waiting - 1) {
    int owner = __ffs (static_cast<int> (waiting)) - 1;
    OdmRange shared = { __shfl_sync (ALL_LANES, ranks.begin, owner) + lane (),
                        __shfl_sync (ALL_LANES, ranks.end, owner) };
    add_end_key (index, __shfl_sync (ALL_LANES, key, owner), shared, WARP, counts, end_keys);
  }
}

/* Every trip gets `window` entries. Those that it has no end key for get one that nobody asks for.
 */
__global__ void
write_entries (gsize n_entries, OdmIndex index, Group group, const guint32 *positions,
               const guint32 *end_keys, guint64 *entries)
{
  if (thread_number () >= n_entries)
    return;
  auto at = static_cast<guint32> (thread_number ());
  gsize member = odm_bisect (group.first_entries, { 0, group.n_start_keys }, at + 1) - 1;
  guint32 offset = at - group.first_entries[member];
  gsize rank =
      index.heads.values[index.heads.starts[group.start_keys[member]] + offset / index.window];
  guint64 end_key = MIN (end_keys[rank * index.window + offset % index.window], index.tails.n_keys);
  entries[at] = (member << group.end_key_bits | end_key) << group.position_bits | positions[rank];
}

__device__ bool
starts_list (const Group &group, const guint64 *entries, gsize at)
{
  return at == 0 || (entries[at] ^ entries[at - 1]) >> group.position_bits != 0;
}

__global__ void
mark_list_starts (gsize n_entries, Group group, const guint64 *entries, guint32 *marks)
{
  if (gsize at = thread_number (); at < n_entries)
    marks[at] = starts_list (group, entries, at);
}

__device__ guint32
low_bits (guint64 number, guint n_bits)
{
  return static_cast<guint32> (number & ((guint64{ 1 } << n_bits) - 1));
}

__global__ void
unpack_entries (gsize n_entries, Group group, const guint64 *entries, const guint32 *lists_so_far,
                GroupArrays arrays)
{
  gsize at = thread_number ();
  if (at >= n_entries)
    return;
  arrays.positions[at] = low_bits (entries[at], group.position_bits);
  if (starts_list (group, entries, at)) {
    arrays.end_keys[lists_so_far[at] - 1] =
        low_bits (entries[at] >> group.position_bits, group.end_key_bits);
    arrays.starts[lists_so_far[at] - 1] = static_cast<guint32> (at);
  }
  if (at == n_entries - 1)
    arrays.starts[lists_so_far[at]] = static_cast<guint32> (n_entries);
}

__global__ void
add_up_spans (gsize n_sums, OdmSortedTrips sorted, GroupArrays arrays)
{
  if (gsize span = thread_number (); span < n_sums)
    arrays.prefix_sums[span] = odm_sorted_trips_add_up (
        &sorted, arrays.positions, (MAX (span, 1) - 1) * ODM_PREFIX_SPAN, span * ODM_PREFIX_SPAN);
}

struct AddSums {
  __host__ __device__ OdmSums operator() (OdmSums sums, OdmSums more) const
  {
    odm_sums_add (&sums, more);
    return sums;
  }
};

__global__ void
publish_tables (gsize n_start_keys, Group group, const guint32 *lists_so_far, GroupArrays arrays,
                OdmPairTable *tables)
{
  gsize member = thread_number ();
  if (member >= n_start_keys)
    return;
  guint32 first = lists_so_far[group.first_entries[member]] - 1;
  guint32 end = lists_so_far[group.first_entries[member + 1] - 1];
  tables[group.start_keys[member]] = { arrays.end_keys + first, arrays.starts + first,
                                       arrays.positions, arrays.prefix_sums, end - first };
}

struct PopularKey {
  gsize n_entries;
  guint32 number;
};

struct Builder : Launcher {
  const OdmIndex &index;
  OdmOrder order;
  OdmBudget *budget;
  PairTables *result;

  std::vector<PopularKey> popular = {};
  OdmSortedTrips sorted = {};
  OdmPairTable *tables = nullptr;
  BudgetedBuffer positions = {}, end_keys = {}; /* by rank */
  gsize capacity = 0;                           /* of the following, in entries */
  BudgetedBuffer entries = {}, spare = {}, marks = {}, members = {};

  template <typename T>
  bool keep (T **array, gsize count)
  {
    BudgetedBuffer &buffer = result->buffers.emplace_back ();
    *array = buffer.take (budget, count * sizeof (T), error) ? buffer.get<T> () : nullptr;
    return *array != nullptr;
  }

  bool find_popular_keys ()
  {
    std::vector<guint64> starts (index.heads.n_keys + 1);
    CUDA_TRY (cudaMemcpyAsync (starts.data (), index.heads.starts,
                               starts.size () * sizeof (guint64), cudaMemcpyDeviceToHost, stream));
    if (!wait ())
      return false;
    for (guint32 number = 0; number < index.heads.n_keys; number++)
      if (gsize n_trips = starts[number + 1] - starts[number]; n_trips >= POPULAR_TRIPS)
        popular.push_back ({ n_trips * index.window, number });
    std::stable_sort (popular.begin (), popular.end (),
                      [] (PopularKey a, PopularKey b) { return a.n_entries > b.n_entries; });
    return true;
  }

  bool sort_trips ()
  {
    gsize n_trips = index.n_trips;
    if (!keep (&sorted.values, n_trips) || !keep (&sorted.log_etas, n_trips)
        || !keep (&sorted.ranks, n_trips)
        || !positions.take (budget, n_trips * sizeof (guint32), error))
      return false;
    /* The sort borrows arrays that are filled after it. */
    auto *keys = reinterpret_cast<guint64 *> (sorted.values),
         *sorted_keys = reinterpret_cast<guint64 *> (sorted.log_etas);
    auto *ranks = positions.get<guint32> ();
    return launch (write_sort_keys, n_trips, index, order, keys, ranks)
           && run_cub ([&] (void *memory, size_t &size) {
                return cub::DeviceRadixSort::SortPairs (memory, size, keys, sorted_keys, ranks,
                                                        sorted.ranks, static_cast<int> (n_trips), 0,
                                                        64, stream);
              });
  }

  bool list_trips ()
  {
    if (!end_keys.take (budget, index.n_trips * index.window * sizeof (guint32), error))
      return false;
    CUDA_TRY (cudaMemsetAsync (end_keys.get (), 0xff, end_keys.size (), stream));
    CUDA_TRY (cudaMemsetAsync (positions.get (), 0, positions.size (), stream));
    return launch (list_end_keys, index.tails.n_values / 2, index, positions.get<guint32> (),
                   end_keys.get<guint32> ())
           && launch (place_trips, index.n_trips, index, order, sorted, positions.get<guint32> ());
  }

  /* Drops the keys that could not fit even alone. */
  bool make_room ()
  {
    if (!keep (&tables, index.heads.n_keys))
      return false;
    CUDA_TRY (cudaMemsetAsync (tables, 0, index.heads.n_keys * sizeof *tables, stream));
    gsize most = MIN (odm_budget_count_left (budget) / MOST_BYTES_AN_ENTRY, gsize{ G_MAXINT }),
          total = 0;
    popular.erase (popular.begin (),
                   std::find_if (popular.begin (), popular.end (),
                                 [most] (PopularKey key) { return key.n_entries <= most; }));
    for (PopularKey key : popular)
      total += key.n_entries;
    capacity = popular.empty ()
                   ? 0
                   : MAX (popular[0].n_entries, std::min ({ total, most / 4, GROUP_ENTRIES }));
    return entries.take (budget, capacity * sizeof (guint64), error)
           && spare.take (budget, capacity * sizeof (guint64), error)
           && marks.take (budget, capacity * sizeof (guint32), error)
           && members.take (budget, (2 * popular.size () + 1) * sizeof (guint32), error);
  }

  /* Takes the keys from popular[first] on that fit the scratch arrays and an entry's bits. */
  bool make_group (gsize first, Group *group, gsize *n_entries)
  {
    guint position_bits = g_bit_storage (index.n_trips),
          end_key_bits = g_bit_storage (index.tails.n_keys);
    gsize most_keys = gsize{ 1 } << (64 - position_bits - end_key_bits);
    std::vector<guint32> numbers, first_entries = { 0 };
    for (gsize i = first; i < popular.size () && numbers.size () < most_keys
                          && first_entries.back () + popular[i].n_entries <= capacity;
         i++) {
      numbers.push_back (popular[i].number);
      first_entries.push_back (first_entries.back () + static_cast<guint32> (popular[i].n_entries));
    }
    *group = { numbers.size (), members.get<guint32> (), members.get<guint32> () + numbers.size (),
               position_bits, end_key_bits };
    *n_entries = first_entries.back ();
    numbers.insert (numbers.end (), first_entries.begin (), first_entries.end ());
    CUDA_TRY (cudaMemcpyAsync (members.get (), numbers.data (), numbers.size () * sizeof (guint32),
                               cudaMemcpyHostToDevice, stream));
    return wait ();
  }

  bool keep_arrays (gsize n_entries, gsize n_sums, gsize n_lists, GroupArrays *arrays)
  {
    guint8 *memory = nullptr;
    if (!keep (&memory,
               n_sums * sizeof (OdmSums) + (n_entries + 2 * n_lists + 1) * sizeof (guint32)))
      return false;
    auto *numbers = reinterpret_cast<guint32 *> (memory + n_sums * sizeof (OdmSums));
    *arrays = { reinterpret_cast<OdmSums *> (memory), numbers, numbers + n_entries,
                numbers + n_entries + n_lists + 1 };
    return true;
  }

  bool build_group (const Group &group, gsize n_entries)
  {
    cub::DoubleBuffer<guint64> keys (entries.get<guint64> (), spare.get<guint64> ());
    int n_bits = static_cast<int> (MIN (64U, group.position_bits + group.end_key_bits
                                                 + g_bit_storage (group.n_start_keys - 1)));
    gsize n_sums = n_entries / ODM_PREFIX_SPAN + 1;
    guint32 *lists_so_far = marks.get<guint32> (), n_lists = 0;
    GroupArrays arrays = {};
    return launch (write_entries, n_entries, index, group, positions.get<guint32> (),
                   end_keys.get<guint32> (), keys.Current ())
           && run_cub ([&] (void *memory, size_t &size) {
                return cub::DeviceRadixSort::SortKeys (
                    memory, size, keys, static_cast<int> (n_entries), 0, n_bits, stream);
              })
           && launch (mark_list_starts, n_entries, group, keys.Current (), lists_so_far)
           && accumulate (lists_so_far, n_entries, &n_lists)
           && keep_arrays (n_entries, n_sums, n_lists, &arrays)
           && launch (unpack_entries, n_entries, group, keys.Current (), lists_so_far, arrays)
           && launch (add_up_spans, n_sums, sorted, arrays)
           && run_cub ([&] (void *memory, size_t &size) {
                return cub::DeviceScan::InclusiveScan (memory, size, arrays.prefix_sums,
                                                       arrays.prefix_sums, AddSums{},
                                                       static_cast<int> (n_sums), stream);
              })
           && launch (publish_tables, group.n_start_keys, group, lists_so_far, arrays, tables);
  }

  bool build ()
  {
    if (index.n_trips > G_MAXINT || !find_popular_keys () || popular.empty ())
      return !*error;
    size_t free_bytes = 0, all_bytes = 0;
    CUDA_TRY (cudaMemGetInfo (&free_bytes, &all_bytes));
    odm_budget_open (budget, free_bytes);
    if (!sort_trips () || !list_trips () || !make_room ())
      return false;
    Group group = {};
    for (gsize first = 0, n_entries = 0; first < popular.size (); first += group.n_start_keys) {
      if (!make_group (first, &group, &n_entries) || !build_group (group, n_entries))
        return false;
      result->view = { sorted, tables };
    }
    return true;
  }
};

}

bool
BudgetedBuffer::take (OdmBudget *budget, gsize size, GError **error)
{
  if (!odm_budget_take (budget, size))
    return odm_fail (error, ODM_JOB_ERROR_NO_SPACE, "the budget is used up");
  if (allocate (size, error))
    budget_ = budget;
  else
    odm_budget_give_back (budget, size);
  return budget_ != nullptr;
}

void
PairTables::build (const OdmIndex &index, OdmOrder order, OdmBudget *budget, cudaStream_t stream)
{
  g_autoptr (GError) failure = nullptr;
  Builder builder{ { stream, nullptr, &failure }, index, order, budget, this };
  g_debug ("building pair tables");
  if (budget->mebibytes != 0 && !builder.build () && failure->code != ODM_JOB_ERROR_NO_SPACE)
    odm_budget_note_failure (budget, failure->message);
  check_release (cudaStreamSynchronize (stream), "building pair tables");
  if (!view.tables)
    buffers.clear ();
}

}
