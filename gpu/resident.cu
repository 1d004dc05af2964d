/* Estimates must have the bits that the CPU gives. So the few rows whose exp or log the GPU cannot
 * be sure of (see estimate/rounding.h) send that one number to the host, and get its result back.
 */
#include "estimate/classic.h"
#include "estimate/rounding.h"
#include "launcher.cuh"
#include "resident.h"
#include "support/zone.h"

namespace odm
{
namespace
{

constexpr gsize CHUNK_ROWS = gsize{ 1 } << 20;

struct alignas (16) Doubt {
  guint32 row;
  OdmBasis basis;
  double number; /* the step's argument, and then its result */
};

struct Counts {
  guint flags, n_doubts, n_matched, has_unusual_value;
};

OdmTotals
totals_in (const Buffer &buffer, gsize place)
{
  guint64 *first = buffer.get<guint64> () + place * 4 * CHUNK_ROWS;
  return { first, first + CHUNK_ROWS, first + 2 * CHUNK_ROWS, first + 3 * CHUNK_ROWS };
}

OdmResidentPairs
get_chunk (OdmResidentPairs pairs, gsize number)
{
  gsize first = number * CHUNK_ROWS;
  OdmQueries &queries = pairs.queries;
  auto advance = [first] (auto *&...arrays) {
    ((arrays = arrays ? arrays + first : nullptr), ...);
  };
  advance (queries.start_keys, queries.end_keys, queries.ids, queries.departs, pairs.simple_etas,
           pairs.estimates, pairs.eta_zs, pairs.spreads, pairs.matches, pairs.trajlens);
  queries.n_queries = MIN (queries.n_queries - first, CHUNK_ROWS);
  queries.n_self_checks = MAX (queries.n_self_checks, first) - first;
  return pairs;
}

__global__ void
add_totals (gsize n_rows, OdmTotals totals, OdmTotals more)
{
  if (gsize row = thread_number (); row < n_rows) {
    OdmSums sums = odm_totals_get (&totals, row);
    odm_sums_add (&sums, odm_totals_get (&more, row));
    odm_totals_set (&totals, row, &sums);
  }
}

/* Returns whether the row has a match. */
__device__ bool
estimate_row (const OdmResidentPairs &pairs, gsize row, OdmSums sums, Counts *counts, Doubt *doubts)
{
  double simple_eta = pairs.simple_etas ? pairs.simple_etas[row] : NAN, result = NAN;
  if (isinf (simple_eta)
      || (pairs.queries.departs && !odm_is_plain_time (pairs.queries.departs[row])))
    counts->has_unusual_value = TRUE;
  OdmClassicStep step = odm_classic_begin (&pairs.rule, sums, simple_eta);
  bool is_sure = step.basis == ODM_BASIS_NEIGHBOURS ? odm_predict_exp (step.argument, &result)
                 : step.basis == ODM_BASIS_FALLBACK ? odm_predict_log (step.argument, &result)
                                                    : true;
  if (!is_sure)
    doubts[atomicAdd (&counts->n_doubts, 1)] = { static_cast<guint32> (row), step.basis,
                                                 step.argument };
  OdmEstimate estimate = odm_classic_finish (&pairs.rule, sums, step, result);
  pairs.estimates[row] = estimate.seconds;
  pairs.eta_zs[row] = estimate.eta_z;
  pairs.spreads[row] = odm_sums_get_spread (sums);
  pairs.trajlens[row] = estimate.trajlen;
  pairs.matches[row] = static_cast<gint64> (sums.count);
  return sums.count > 0;
}

__global__ void
estimate_rows (gsize n_rows, OdmResidentPairs pairs, OdmTotals totals, const Counters *counters,
               Counts *counts, Doubt *doubts)
{
  gsize row = thread_number ();
  int n_matched = __syncthreads_count (
      row < n_rows && estimate_row (pairs, row, odm_totals_get (&totals, row), counts, doubts));
  if (threadIdx.x == 0)
    atomicAdd (&counts->n_matched, static_cast<guint> (n_matched));
  if (row == 0)
    counts->flags = counters->flags;
}

/* A result goes into the estimate under the basis `neighbours`, and else into eta_z. */
__global__ void
settle_rows (gsize n_doubts, OdmResidentPairs pairs, const Doubt *doubts)
{
  if (thread_number () >= n_doubts)
    return;
  Doubt doubt = doubts[thread_number ()];
  OdmEstimate estimate = odm_classic_finish (&pairs.rule, {}, { doubt.basis, 0 }, doubt.number);
  if (doubt.basis == ODM_BASIS_NEIGHBOURS)
    pairs.estimates[doubt.row] = estimate.seconds;
  else
    pairs.eta_zs[doubt.row] = estimate.eta_z;
}

Launcher
launcher_for (const OdmResidentPairs &pairs, GError **error)
{
  return { static_cast<cudaStream_t> (pairs.stream), nullptr, error };
}

}

bool
ResidentSearch::open (GError **error)
{
  for (Slot &slot : slots_) {
    CUDA_TRY (cudaEventCreateWithFlags (slot.estimated.out (), cudaEventDisableTiming));
    if (!slot.doubts.allocate (CHUNK_ROWS * sizeof (Doubt), error)
        || !slot.counts.allocate (sizeof (Counts), error))
      return false;
  }
  return totals_.allocate (2 * CHUNK_ROWS * sizeof (OdmSums), error)
         && rows_.allocate (2 * CHUNK_ROWS * sizeof (guint32), error)
         && counters_.allocate (sizeof (Counters), error)
         && counts_.allocate (sizeof (Counts), error);
}

bool
ResidentSearch::search (const std::vector<SearchTarget> &targets, int n_multiprocessors,
                        const OdmResidentPairs &chunk, GError **error)
{
  Launcher launcher = launcher_for (chunk, error);
  Counters *counters = counters_.get<Counters> ();
  for (gsize i = 0; i < targets.size (); i++) {
    /* The flags gather over the indexes. */
    gsize kept = i > 0 ? offsetof (Counters, n_light) : 0;
    CUDA_TRY (
        cudaMemsetAsync (counters_.get () + kept, 0, sizeof *counters - kept, launcher.stream));
    OdmTotals totals = totals_in (totals_, MIN (i, 1));
    if (!launch_search ({ targets[i].index, targets[i].tables, chunk.queries, totals, counters,
                          rows_.get<guint32> (), rows_.get<guint32> () + CHUNK_ROWS },
                        n_multiprocessors, launcher.stream, error)
        || (i > 0
            && !launcher.launch (add_totals, chunk.queries.n_queries, totals_in (totals_, 0),
                                 totals)))
      return false;
  }
  return true;
}

bool
ResidentSearch::estimate (const OdmResidentPairs &chunk, gsize slot, GError **error)
{
  Launcher launcher = launcher_for (chunk, error);
  CUDA_TRY (cudaMemsetAsync (counts_.get (), 0, sizeof (Counts), launcher.stream));
  if (!launcher.launch (estimate_rows, chunk.queries.n_queries, chunk, totals_in (totals_, 0),
                        counters_.get<Counters> (), counts_.get<Counts> (),
                        slots_[slot].doubts.get<Doubt> ()))
    return false;
  CUDA_TRY (cudaMemcpyAsync (slots_[slot].counts.get (), counts_.get (), sizeof (Counts),
                             cudaMemcpyDeviceToHost, launcher.stream));
  CUDA_TRY (cudaEventRecord (slots_[slot].estimated, launcher.stream));
  return true;
}

bool
ResidentSearch::settle (const OdmResidentPairs &chunk, gsize slot, OdmResidentPairs *whole,
                        GError **error)
{
  CUDA_TRY (cudaEventSynchronize (slots_[slot].estimated));
  Counts counts = *slots_[slot].counts.get<Counts> ();
  Doubt *doubts = slots_[slot].doubts.get<Doubt> ();
  for (Doubt *doubt = doubts; doubt < doubts + counts.n_doubts; doubt++)
    doubt->number = odm_classic_evaluate ({ doubt->basis, doubt->number });
  whole->flags |= counts.flags;
  whole->n_matched += counts.n_matched;
  whole->is_answered &= !counts.has_unusual_value;
  return launcher_for (chunk, error).launch (settle_rows, counts.n_doubts, chunk, doubts);
}

bool
ResidentSearch::answer (const std::vector<SearchTarget> &targets, int n_multiprocessors,
                        OdmResidentPairs *pairs, GError **error)
{
  gsize n_chunks = (pairs->queries.n_queries + CHUNK_ROWS - 1) / CHUNK_ROWS;
  bool is_well = true;
  pairs->is_answered = TRUE;
  for (gsize i = 0; i <= n_chunks && is_well && pairs->is_answered; i++) {
    if (i < n_chunks)
      is_well = search (targets, n_multiprocessors, get_chunk (*pairs, i), error)
                && estimate (get_chunk (*pairs, i), i % 2, error);
    if (i > 0 && is_well)
      is_well = settle (get_chunk (*pairs, i - 1), (i - 1) % 2, pairs, error);
  }
  /* Even after a failure, since the next caller uses the same memory on another stream. */
  return launcher_for (*pairs, is_well ? error : nullptr).wait () && is_well;
}

}
