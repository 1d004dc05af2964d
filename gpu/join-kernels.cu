/* The bulk join's rounds. Only the queries are sorted: by their pair of keys, and then by
 * departure. So those that a trip counts for are a run, for each of its pairs. The trip adds itself
 * where the run begins and takes itself away where it ends, and one scan then gives every query its
 * sums. Trips take no room beside their chunks, however many pairs they have. */
#include <cub/device/device_radix_sort.cuh>
#include <vector>

#include "join-kernels.h"
#include "launcher.cuh"

namespace odm
{
namespace
{

using Atomic = unsigned long long;

/* The queries of one pair, in a table with open addressing. */
struct alignas (16) Run {
  guint64 pair; /* 0 if the entry is empty */
  guint32 begin, end;
};

struct Runs {
  Run *entries;
  guint bits;

  __device__ gsize first_place (guint64 pair) const
  {
    return odm_scramble (static_cast<gint64> (pair)) >> (64 - bits);
  }

  __device__ gsize next_place (gsize place) const
  {
    return (place + 1) & ((gsize{ 1 } << bits) - 1);
  }

  __device__ Run &add (guint64 pair) const
  {
    for (gsize place = first_place (pair);; place = next_place (place)) {
      Atomic found = atomicCAS (reinterpret_cast<Atomic *> (&entries[place].pair), 0, pair);
      if (found == 0 || found == pair)
        return entries[place];
    }
  }

  __device__ Run find (guint64 pair) const
  {
    for (gsize place = first_place (pair);; place = next_place (place))
      if (Run run = entries[place]; run.pair == 0 || run.pair == pair)
        return run;
  }
};

/* The queries as columns. */
struct Queries {
  gsize count;
  double *departs;
  guint32 *keys; /* by end, round and query */
  guint n_asked;

  __device__ guint32 &key (guint end, guint round, gsize query) const
  {
    return keys[(end * n_asked + round) * count + query];
  }
};

/* 0 unless there are both keys. */
__device__ guint64
make_pair (const OdmJoinPass &pass, guint32 start_key, guint32 end_key)
{
  return start_key && end_key ? start_key * pass.n_keys[ODM_JOIN_END] + end_key : 0;
}

__device__ const OdmJoinChunk &
find_chunk (OdmJoinRows rows, gsize number)
{
  const OdmJoinChunk *chunk = rows.chunks;
  for (gsize count = rows.n_chunks, half; (half = count / 2) > 0; count -= half)
    chunk += chunk[half].first <= number ? half : 0;
  return *chunk;
}

__global__ void
read_queries (gsize n_queries, OdmJoinPass pass, Queries queries, guint64 *sort_keys,
              guint32 *numbers)
{
  gsize query = thread_number ();
  if (query >= n_queries)
    return;
  const OdmJoinChunk &chunk = find_chunk (pass.queries, query);
  OdmJoinRow row = chunk.rows[query - chunk.first];
  queries.departs[query] = row.depart;
  sort_keys[query] = odm_time_get_sort_key (row.depart);
  numbers[query] = static_cast<guint32> (query);
  for (OdmJoinEnd end : { ODM_JOIN_START, ODM_JOIN_END })
    for (guint round = 0; round < queries.n_asked; round++)
      queries.key (end, round, query) =
          isnan (row.depart) ? 0 : odm_join_chunk_get_keys (&chunk, pass.shape, &row, end)[round];
}

__global__ void
write_pairs (gsize n_queries, OdmJoinPass pass, Queries queries, guint round,
             const guint32 *by_time, guint64 *pairs, guint32 *numbers)
{
  if (gsize at = thread_number (); at < n_queries) {
    guint32 query = numbers[at] = by_time[at];
    pairs[at] = make_pair (pass, queries.key (ODM_JOIN_START, round / queries.n_asked, query),
                           queries.key (ODM_JOIN_END, round % queries.n_asked, query));
  }
}

__global__ void
count_runs (gsize n_queries, const guint64 *pairs, guint32 *n_runs)
{
  gsize at = thread_number ();
  int count = __syncthreads_count (at < n_queries && (at == 0 || pairs[at] != pairs[at - 1]));
  if (threadIdx.x == 0 && count > 0)
    atomicAdd (n_runs, static_cast<guint32> (count));
}

__global__ void
list_runs (gsize n_queries, Queries queries, const guint64 *pairs, const guint32 *numbers,
           Runs runs, double *departs)
{
  gsize at = thread_number ();
  if (at >= n_queries || pairs[at] == 0)
    return;
  departs[at] = queries.departs[numbers[at]];
  if (at == 0 || pairs[at] != pairs[at - 1])
    runs.add (pairs[at]).begin = static_cast<guint32> (at);
  if (at == n_queries - 1 || pairs[at] != pairs[at + 1])
    runs.add (pairs[at]).end = static_cast<guint32> (at + 1);
}

/* The first query of the run for which the test holds, as it does for all after that. */
template <typename Test>
__device__ guint32
find_first (const double *departs, guint32 begin, guint32 end, OdmRule rule, double finish,
            Test test)
{
  while (begin < end) {
    guint32 middle = begin + (end - begin) / 2;
    OdmFilter filter = { rule, departs[middle], 0, FALSE, FALSE };
    if (test (&filter, finish))
      end = middle;
    else
      begin = middle + 1;
  }
  return begin;
}

/* `changes` has an array for each rule and lane. */
__device__ void
add_to_run (const OdmJoinPass &pass, const OdmJoinRow &trip, Run run, const double *departs,
            Atomic *changes)
{
  guint64 lanes[ODM_MOST_LANES];
  odm_sums_to_lanes (odm_sums_of (trip.log_eta), lanes);
  gsize n_queries = pass.queries.n_rows;
  guint32 begin = find_first (departs, run.begin, run.end, *pass.rules, trip.finish,
                              [] (auto... both) { return odm_filter_is_old_enough (both...); });
  for (gsize rule = 0; rule < pass.n_rules; rule++, changes += pass.n_lanes * n_queries) {
    guint32 end = find_first (departs, begin, run.end, pass.rules[rule], trip.finish,
                              [] (auto... both) { return odm_filter_is_too_old (both...); });
#pragma unroll
    for (gsize lane = 0; lane < ODM_MOST_LANES; lane++) {
      if (begin < end && lane < pass.n_lanes) {
        atomicAdd (&changes[lane * n_queries + begin], lanes[lane]);
        if (end < n_queries)
          atomicAdd (&changes[lane * n_queries + end], -lanes[lane]);
      }
    }
  }
}

__global__ void
add_trips (gsize n_trips, OdmJoinPass pass, Runs runs, const double *departs, Atomic *changes)
{
  gsize number = thread_number ();
  if (number >= n_trips)
    return;
  const OdmJoinChunk &chunk = find_chunk (pass.trips, number);
  OdmJoinRow trip = chunk.rows[number - chunk.first];
  if (isnan (trip.finish))
    return;
  OdmJoinShape shape = pass.shape;
  const guint32 *starts =
                    odm_join_chunk_get_keys (&chunk, shape, &trip, ODM_JOIN_START) + shape.n_asked,
                *ends =
                    odm_join_chunk_get_keys (&chunk, shape, &trip, ODM_JOIN_END) + shape.n_asked;
  for (guint start = 0, end = 0; start < shape.n_listed;) {
    /* Most pairs are not asked for. Each thread finds one that is, so that all then search. */
    Run run = {};
    while (run.pair == 0 && start < shape.n_listed) {
      if (guint64 pair = make_pair (pass, starts[start], ends[end]); pair != 0)
        run = runs.find (pair);
      if (++end == shape.n_listed)
        end = 0, start++;
    }
    if (run.pair != 0)
      add_to_run (pass, trip, run, departs, changes);
  }
}

__global__ void
add_to_answers (gsize n_lanes, gsize n_queries, gsize width, const guint32 *numbers,
                const Atomic *sums, guint64 *answers)
{
  if (gsize at = thread_number (); at < n_lanes)
    answers[numbers[at / width] * width + at % width] += sums[at % width * n_queries + at / width];
}

struct Joiner : Launcher {
  OdmJoinPass pass;
  Copier &copier;
  Buffer *answers;

  gsize n_queries = pass.queries.n_rows, width = pass.n_rules * pass.n_lanes;
  Queries queries = { n_queries, nullptr, nullptr, pass.shape.n_asked };
  cub::DoubleBuffer<guint64> keys = {};
  cub::DoubleBuffer<guint32> numbers = {};
  guint32 *by_time = nullptr, *n_runs = nullptr;
  Atomic *changes = nullptr;
  std::vector<Buffer> buffers = {};
  Buffer run_entries = Buffer ();

  template <typename T>
  bool allocate (T **array, gsize count)
  {
    Buffer &buffer = buffers.emplace_back ();
    return buffer.allocate (count * sizeof (T), error) && (*array = buffer.get<T> ());
  }

  template <typename T>
  bool move_up (T **array, gsize count)
  {
    const T *on_host = *array;
    return allocate (array, count)
           && copier.upload (buffers.back ().get (), on_host, count * sizeof (T), error);
  }

  bool make_room ()
  {
    return allocate (&queries.departs, n_queries)
           && allocate (&queries.keys, ODM_JOIN_N_ENDS * queries.n_asked * n_queries)
           && allocate (&keys.d_buffers[0], n_queries) && allocate (&keys.d_buffers[1], n_queries)
           && allocate (&numbers.d_buffers[0], n_queries)
           && allocate (&numbers.d_buffers[1], n_queries) && allocate (&by_time, n_queries)
           && allocate (&n_runs, 1) && allocate (&changes, width * n_queries)
           && answers->allocate (width * n_queries * sizeof (guint64), error)
           && move_up (&pass.rules, pass.n_rules)
           && move_up (&pass.queries.chunks, pass.queries.n_chunks)
           && move_up (&pass.trips.chunks, pass.trips.n_chunks);
  }

  bool clear (void *memory, gsize size)
  {
    CUDA_TRY (cudaMemsetAsync (memory, 0, size, stream));
    return true;
  }

  bool sort (int n_bits)
  {
    return run_cub ([&] (void *memory, size_t &size) {
      return cub::DeviceRadixSort::SortPairs (memory, size, keys, numbers,
                                              static_cast<int> (n_queries), 0, n_bits, stream);
    });
  }

  /* Lookups are many, so the table is kept small enough for the cache. */
  bool make_runs (Runs *runs)
  {
    guint32 count = 0;
    if (!clear (n_runs, sizeof *n_runs) || !launch (count_runs, n_queries, keys.Current (), n_runs)
        || !copier.download (&count, n_runs, sizeof count, error) || !wait ())
      return false;
    runs->bits = g_bit_storage (count) + 1;
    gsize size = sizeof (Run) << runs->bits;
    if (size > run_entries.size () && !run_entries.allocate (size, error))
      return false;
    runs->entries = run_entries.get<Run> ();
    return clear (runs->entries, size);
  }

  bool run_round (guint round)
  {
    Runs runs = {};
    guint n_bits = g_bit_storage (pass.n_keys[ODM_JOIN_START] * pass.n_keys[ODM_JOIN_END]);
    if (!launch (write_pairs, n_queries, pass, queries, round, by_time, keys.Current (),
                 numbers.Current ())
        || !sort (static_cast<int> (n_bits)) || !make_runs (&runs))
      return false;
    auto *departs = reinterpret_cast<double *> (keys.Alternate ());
    bool is_well =
        launch (list_runs, n_queries, queries, keys.Current (), numbers.Current (), runs, departs)
        && clear (changes, width * n_queries * sizeof *changes)
        && launch (add_trips, pass.trips.n_rows, pass, runs, departs, changes);
    for (Atomic *lane = changes; is_well && lane < changes + width * n_queries; lane += n_queries)
      is_well = run_cub ([&] (void *memory, size_t &size) {
        return cub::DeviceScan::InclusiveSum (memory, size, lane, lane,
                                              static_cast<int> (n_queries), stream);
      });
    return is_well
           && launch (add_to_answers, width * n_queries, n_queries, width, numbers.Current (),
                      changes, answers->get<guint64> ());
  }

  bool run ()
  {
    if (!make_room () || !clear (answers->get (), answers->size ())
        || !launch (read_queries, n_queries, pass, queries, keys.Current (), numbers.Current ())
        || !sort (64))
      return false;
    std::swap (by_time, numbers.d_buffers[numbers.selector]);
    for (guint round = 0; round < queries.n_asked * queries.n_asked; round++)
      if (!run_round (round))
        return false;
    return wait ();
  }
};

}

bool
answer_pass (const OdmJoinPass &pass, Copier &copier, Buffer *answers, OdmCancel *cancel,
             GError **error)
{
  /* Older CUBs count in int. */
  if (pass.queries.n_rows > G_MAXINT)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "the GPU cannot sort so many queries at once");
  return pass.queries.n_rows == 0
         || Joiner{ { copier.stream (), cancel, error }, pass, copier, answers }.run ();
}

}
