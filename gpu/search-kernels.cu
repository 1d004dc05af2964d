/* A thread answers each query whose start key has a pair table, and a warp each of the others. One
 * that proves heavy is left for a third kernel, which gives it a whole block, so that it does not
 * hold up the queries around it. */
#include "search-kernels.h"
#include "warp.cuh"

namespace odm
{
namespace
{

constexpr unsigned LOOKUP_THREADS = 128;
constexpr unsigned LIGHT_WARPS = 4;
constexpr unsigned HEAVY_WARPS = 16;

/* A lane adds up a run's matches alone if there are no more than this. */
constexpr gsize FEW_MATCHES = 4;

template <typename T>
__device__ T
from_lane_above (T value, unsigned distance)
{
  return __shfl_down_sync (ALL_LANES, value, distance);
}

/* Leaves the warp's sums in lane 0. */
__device__ void
merge_lanes (OdmFound *found)
{
  OdmSums *sums = &found->summary.sums;
  found->has_self_match = __any_sync (ALL_LANES, found->has_self_match);
  if (!__any_sync (ALL_LANES, sums->count > 0))
    return;
  for (unsigned distance = WARP / 2; distance > 0; distance /= 2)
    odm_sums_add (sums, { from_lane_above (sums->count, distance),
                          from_lane_above (sums->log_sum, distance),
                          from_lane_above (sums->squares_low, distance),
                          from_lane_above (sums->squares_high, distance) });
}

__device__ __forceinline__ void
probe_by_head (const OdmIndex &index, OdmPair pair, const OdmFilter &filter, OdmFound *found)
{
  for (gsize at = pair.heads.begin + lane (); at < pair.heads.end; at += WARP) {
    guint32 rank = index.heads.values[at];
    if (odm_is_inside_run (odm_bisect (index.tails.values, pair.runs, rank + 1)))
      odm_found_add_trip (found, &filter, &index.trips[rank]);
  }
}

__device__ __forceinline__ OdmRange
find_heads_in_run (const OdmIndex &index, OdmPair pair, gsize run)
{
  if (run >= pair.runs.end)
    return { 0, 0 };
  OdmRange inside = { odm_bisect (index.heads.values, pair.heads, index.tails.values[run]),
                      pair.heads.end };
  inside.end = odm_gallop (index.heads.values, inside, index.tails.values[run + 1]);
  return inside;
}

__device__ __forceinline__ bool
probe_by_run (const OdmIndex &index, OdmPair pair, const OdmFilter &filter, gsize most_matches,
              OdmFound *found)
{
  for (gsize first = pair.runs.begin; first < pair.runs.end; first += 2 * WARP) {
    OdmRange mine = find_heads_in_run (index, pair, first + 2 * lane ());
    bool needs_help = odm_range_length (mine) > FEW_MATCHES;
    if (!needs_help)
      odm_found_add_heads (found, &filter, &index, mine.begin, mine.end, 1);
    for (unsigned waiting = __ballot_sync (ALL_LANES, needs_help); waiting != 0;
         waiting &= waiting - 1) {
      int owner = __ffs (static_cast<int> (waiting)) - 1;
      OdmRange shared = { __shfl_sync (ALL_LANES, mine.begin, owner),
                          __shfl_sync (ALL_LANES, mine.end, owner) };
      if (odm_range_length (shared) > most_matches)
        return false;
      most_matches -= odm_range_length (shared);
      odm_found_add_range (found, &filter, &index, shared, lane (), WARP);
    }
  }
  return true;
}

/* Each lane gets its share of the matches. All return false if there are too many. */
__device__ __forceinline__ bool
search_by_warp (const OdmIndex &index, OdmPair pair, const OdmFilter &filter, gsize most_matches,
                OdmFound *found)
{
  if (!odm_pair_probes_by_head (pair))
    return probe_by_run (index, pair, filter, most_matches, found);
  probe_by_head (index, pair, filter, found);
  return true;
}

__device__ void
report_flags (Counters *counters, guint flags)
{
  /* Nearly every query would set the same bit, and atomics on one word queue up. A stale read only
   * costs one more of them. */
  if (flags & ~counters->flags)
    atomicOr (&counters->flags, flags);
}

/* Rows that may have matches, but have no table, are left to search_light. */
__global__ void
look_up (const __grid_constant__ SearchArguments arguments)
{
  const OdmIndex &index = arguments.index;
  const OdmQueries &queries = arguments.queries;
  gsize row = thread_number (), start_key = index.heads.n_keys, end_key = index.tails.n_keys;
  if (row >= queries.n_queries)
    return;
  if (odm_bit_or_true (queries.is_asked, row)) {
    start_key = odm_lists_find_key (&index.heads, odm_scramble (queries.start_keys[row]));
    end_key = odm_lists_find_key (&index.tails, odm_scramble (queries.end_keys[row]));
  }
  bool has_start = start_key < index.heads.n_keys, has_end = end_key < index.tails.n_keys;
  OdmFound found = odm_found_nothing ();
  if (has_start && has_end) {
    const OdmSortedTrips *sorted = &arguments.tables.sorted;
    OdmPairTable table = arguments.tables.tables[start_key];
    if (table.n_end_keys == 0) {
      arguments.light_rows[atomicAdd (&arguments.counters->n_light, 1)] =
          static_cast<guint32> (row);
      return;
    }
    OdmFilter filter = odm_queries_get_filter (&queries, row);
    OdmRange positions = odm_sorted_trips_find (sorted, index.n_trips, &filter);
    found = odm_pair_table_answer (&table, sorted, &index,
                                   odm_pair_table_find (&table, end_key, positions), &filter);
  }
  odm_totals_set (&arguments.totals, row, &found.summary.sums);
  report_flags (arguments.counters, (has_start || has_end ? ODM_FLAG_KNOWN_KEY : 0)
                                        | (found.has_self_match ? ODM_FLAG_SELF_MATCH : 0));
}

__global__ void
__launch_bounds__ (LIGHT_WARPS *WARP, 8) search_light (SearchArguments arguments)
{
  gsize row = gsize{ blockIdx.x } * LIGHT_WARPS + threadIdx.x / WARP;
  if (row >= (arguments.tables.tables ? arguments.counters->n_light : arguments.queries.n_queries))
    return;
  if (arguments.tables.tables)
    row = arguments.light_rows[row];
  OdmPair pair = odm_queries_find_pair (&arguments.queries, row, &arguments.index);
  OdmFound found = odm_found_nothing ();
  bool is_light =
      odm_pair_count_probes (pair) <= ODM_LIGHT_PROBES
      && search_by_warp (arguments.index, pair, odm_queries_get_filter (&arguments.queries, row),
                         ODM_LIGHT_MATCHES, &found);
  merge_lanes (&found);
  if (lane () != 0)
    return;
  if (is_light)
    odm_totals_set (&arguments.totals, row, &found.summary.sums);
  else
    arguments.heavy_rows[atomicAdd (&arguments.counters->n_heavy, 1)] = static_cast<guint32> (row);
  report_flags (arguments.counters,
                odm_pair_get_flags (pair) | (found.has_self_match ? ODM_FLAG_SELF_MATCH : 0));
}

/* One warp's part of the head list, and the runs that can hold it. */
__device__ OdmPair
share_of_warp (const OdmIndex &index, OdmPair pair, unsigned warp)
{
  gsize length = odm_range_length (pair.heads);
  OdmRange heads = { pair.heads.begin + length * warp / HEAVY_WARPS,
                     pair.heads.begin + length * (warp + 1) / HEAVY_WARPS };
  if (heads.begin == heads.end)
    return { { 0, 0 }, { 0, 0 } };
  OdmRange runs = { odm_bisect (index.tails.values, pair.runs, index.heads.values[heads.begin] + 1)
                        / 2 * 2,
                    pair.runs.end };
  runs.end =
      (odm_bisect (index.tails.values, runs, index.heads.values[heads.end - 1] + 1) + 1) / 2 * 2;
  return { heads, runs };
}

/* Leaves the total in thread 0. */
__device__ OdmFound
search_by_block (const OdmIndex &index, OdmPair pair, const OdmFilter &filter)
{
  __shared__ OdmFound by_warp[HEAVY_WARPS];
  unsigned warp = threadIdx.x / WARP;
  OdmFound found = odm_found_nothing ();
  search_by_warp (index, share_of_warp (index, pair, warp), filter, G_MAXSIZE, &found);
  merge_lanes (&found);
  if (lane () == 0)
    by_warp[warp] = found;
  __syncthreads ();
  if (warp == 0) {
    found = lane () < HEAVY_WARPS ? by_warp[lane ()] : odm_found_nothing ();
    merge_lanes (&found);
  }
  __syncthreads ();
  return found;
}

__global__ void
__launch_bounds__ (HEAVY_WARPS *WARP, 2)
    search_heavy (const __grid_constant__ SearchArguments arguments)
{
  for (guint i = blockIdx.x; i < arguments.counters->n_heavy; i += gridDim.x) {
    guint32 row = arguments.heavy_rows[i];
    OdmFound found = search_by_block (
        arguments.index, odm_queries_find_pair (&arguments.queries, row, &arguments.index),
        odm_queries_get_filter (&arguments.queries, row));
    if (threadIdx.x == 0) {
      odm_totals_set (&arguments.totals, row, &found.summary.sums);
      report_flags (arguments.counters, found.has_self_match ? ODM_FLAG_SELF_MATCH : 0);
    }
  }
}

}

bool
load_search_kernels (GError **error)
{
  cudaFuncAttributes attributes;
  CUDA_TRY (cudaFuncGetAttributes (&attributes, look_up));
  CUDA_TRY (cudaFuncGetAttributes (&attributes, search_light));
  CUDA_TRY (cudaFuncGetAttributes (&attributes, search_heavy));
  return true;
}

bool
launch_search (const SearchArguments &arguments, int n_multiprocessors, cudaStream_t stream,
               GError **error)
{
  gsize n_queries = arguments.queries.n_queries;
  if (n_queries == 0)
    return true;
  if (arguments.tables.tables)
    look_up<<<count_blocks (n_queries, LOOKUP_THREADS), LOOKUP_THREADS, 0, stream>>> (arguments);
  /* The host does not know how many rows are left to each of these, and asking would make it wait.
   */
  search_light<<<count_blocks (n_queries, LIGHT_WARPS), LIGHT_WARPS * WARP, 0, stream>>> (
      arguments);
  search_heavy<<<static_cast<unsigned> (
                     MIN (n_queries, 2 * static_cast<gsize> (n_multiprocessors))),
                 HEAVY_WARPS * WARP, 0, stream>>> (arguments);
  return check (cudaGetLastError (), "searching", error);
}

}
