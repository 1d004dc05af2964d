/* A warp answers each query. One that proves heavy is left for a second kernel, which gives it a
 * whole block and the cache, so that an airport does not hold up the queries around it. */
#include "search-kernels.h"

namespace odm
{
namespace
{

constexpr unsigned WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr unsigned LIGHT_WARPS = 4;
constexpr unsigned HEAVY_WARPS = 16;

/* A lane adds up a run's matches alone if there are no more than this. */
constexpr gsize FEW_MATCHES = 4;

__device__ unsigned
lane ()
{
  return threadIdx.x % WARP;
}

template <typename T>
__device__ T
from_lane_above (T value, unsigned distance)
{
  return __shfl_down_sync (ALL_LANES, value, distance);
}

/* Leaves the warp's total in lane 0. Shuffles cost time, so the bounds are optional. */
template <bool with_bounds>
__device__ void
merge_lanes (OdmFound *found)
{
  OdmSummary *summary = &found->summary;
  found->has_self_match = __any_sync (ALL_LANES, found->has_self_match);
  if (!__any_sync (ALL_LANES, summary->count > 0))
    return;
  for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
    OdmSummary other = *summary;
    other.count = from_lane_above (summary->count, distance);
    other.log_sum = from_lane_above (summary->log_sum, distance);
    other.squares_low = from_lane_above (summary->squares_low, distance);
    other.squares_high = from_lane_above (summary->squares_high, distance);
    if (with_bounds) {
      other.first_finish = from_lane_above (summary->first_finish, distance);
      other.last_finish = from_lane_above (summary->last_finish, distance);
      other.lowest_id = from_lane_above (summary->lowest_id, distance);
      other.highest_id = from_lane_above (summary->highest_id, distance);
    }
    odm_summary_merge (summary, &other);
  }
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

__global__ void
__launch_bounds__ (LIGHT_WARPS *WARP, 8) search_light (SearchArguments arguments)
{
  gsize row = gsize{ blockIdx.x } * LIGHT_WARPS + threadIdx.x / WARP;
  if (row >= arguments.queries.n_queries)
    return;
  OdmPair pair = odm_queries_find_pair (&arguments.queries, row, &arguments.index);
  OdmFound found = odm_found_nothing ();
  bool is_light =
      odm_pair_count_probes (pair) <= ODM_LIGHT_PROBES
      && search_by_warp (arguments.index, pair, odm_queries_get_filter (&arguments.queries, row),
                         ODM_LIGHT_MATCHES, &found);
  merge_lanes<false> (&found);
  if (lane () != 0)
    return;
  if (is_light)
    odm_totals_set (&arguments.totals, row, &found.summary);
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
__device__ __noinline__ OdmFound
search_by_block (const OdmIndex &index, OdmPair pair, const OdmFilter &filter)
{
  __shared__ OdmFound by_warp[HEAVY_WARPS];
  unsigned warp = threadIdx.x / WARP;
  OdmFound found = odm_found_nothing ();
  search_by_warp (index, share_of_warp (index, pair, warp), filter, G_MAXSIZE, &found);
  merge_lanes<true> (&found);
  if (lane () == 0)
    by_warp[warp] = found;
  __syncthreads ();
  if (warp == 0) {
    found = lane () < HEAVY_WARPS ? by_warp[lane ()] : odm_found_nothing ();
    merge_lanes<true> (&found);
  }
  __syncthreads ();
  return found;
}

/* Thread 0 alone deals with the cache; the barriers tell the others what it found. */
__device__ OdmFound
answer_by_block (const SearchArguments &arguments, gsize row)
{
  OdmPair pair = odm_queries_find_pair (&arguments.queries, row, &arguments.index);
  OdmFilter filter = odm_queries_get_filter (&arguments.queries, row);
  gboolean is_claimed = FALSE;
  OdmCacheSlot *slot =
      threadIdx.x == 0 ? odm_cache_find (arguments.cache, pair, &is_claimed) : nullptr;
  if (__syncthreads_or (is_claimed)) {
    OdmFound everything = search_by_block (arguments.index, pair, odm_filter_everything ());
    if (is_claimed)
      odm_slot_fill (slot, pair, &everything.summary);
  }
  OdmFound found = odm_found_nothing ();
  if (__syncthreads_or (slot && odm_found_add_summary (&found, &filter, &slot->summary)))
    return found;
  return search_by_block (arguments.index, pair, filter);
}

__global__ void
__launch_bounds__ (HEAVY_WARPS *WARP, 2)
    search_heavy (const __grid_constant__ SearchArguments arguments)
{
  for (guint i = blockIdx.x; i < arguments.counters->n_heavy; i += gridDim.x) {
    guint32 row = arguments.heavy_rows[i];
    OdmFound found = answer_by_block (arguments, row);
    if (threadIdx.x == 0) {
      odm_totals_set (&arguments.totals, row, &found.summary);
      report_flags (arguments.counters, found.has_self_match ? ODM_FLAG_SELF_MATCH : 0);
    }
  }
}

}

bool
load_search_kernels (GError **error)
{
  cudaFuncAttributes attributes;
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
  search_light<<<static_cast<unsigned> ((n_queries + LIGHT_WARPS - 1) / LIGHT_WARPS),
                 LIGHT_WARPS * WARP, 0, stream>>> (arguments);
  if (!check (cudaGetLastError (), "search_light", error))
    return false;
  /* The host does not know how many are heavy, and asking would make it wait. */
  search_heavy<<<static_cast<unsigned> (
                     MIN (n_queries, 2 * static_cast<gsize> (n_multiprocessors))),
                 HEAVY_WARPS * WARP, 0, stream>>> (arguments);
  return check (cudaGetLastError (), "search_heavy", error);
}

}
