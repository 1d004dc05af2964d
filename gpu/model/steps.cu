/* Two kernels make a step. In the first, a block takes one member's tile through the bags, the
 * layers and the loss, and back. The second changes the weights and the rows. */
#include "steps.h"

#include "model/engine/forward.h"
#include "warp.cuh"

namespace odm
{
namespace
{

/* Inputs are taken a square at a time, which has a thread for each sample and bag. */
constexpr int SIDE = ODM_TILE, BAGS = SIDE / ODM_DIMS, THREADS = SIDE * BAGS;
static_assert (ODM_FIRST_UNITS == SIDE && ODM_SECOND_UNITS + ODM_LANES <= SIDE);

/* The padding spreads a column over the banks. */
constexpr int STEP = SIDE + 4;
using Square = float[SIDE][STEP];

/* While the upper layers run, `values` has the second's units with the outputs beside them, and
 * `weights` has W2 with W3 beside it. On the way back, gradients take the places of the units. */
struct alignas (16) Shared {
  Square values, weights, first;
};

/* The commonest rows come first. Nearly every sample has some of them, so a block sums its own
 * terms for those before it adds to the whole GPU's sums. */
constexpr guint32 HOT_ROWS = 400;
struct Scattering {
  guint32 sums[HOT_ROWS][ODM_DIMS], visits[HOT_ROWS];
  guint32 starts[SIDE][BAGS + 1];
};
static_assert (sizeof (Scattering) <= sizeof (Square) && HOT_ROWS <= THREADS);

constexpr int BESIDE = ODM_SECOND_UNITS;

/* ---- Products ---- */

/* How a factor lies: with the index that is summed over along its rows, or down its columns. */
enum Depth {
  ACROSS,
  DOWN
};

/* A whole square, of which the first 256 threads have 4 x 4 sums each. Where a factor is smaller,
 * the sums beyond it mean nothing. */
template <Depth LEFT, Depth RIGHT>
class Product
{
public:
  __device__ void add (const float *left, const float *right, int depth)
  {
    for (int k = 0; threadIdx.x < 256 && k < depth; k += 4) {
      float a[4][4], b[4][4];
      load<LEFT> (a, left, threadIdx.x / 16, k);
      load<RIGHT> (b, right, threadIdx.x % 16, k);
#pragma unroll
      for (int d = 0; d < 4; d++)
#pragma unroll
        for (int i = 0; i < 16; i++)
          sums_[i / 4][i % 4] = fmaf (a[i / 4][d], b[i % 4][d], sums_[i / 4][i % 4]);
    }
  }

  template <typename Take>
  __device__ void for_each (int n_rows, int n_columns, Take take) const
  {
#pragma unroll
    for (int i = 0; i < 16; i++) {
      int row = find_index<LEFT> (threadIdx.x / 16, i / 4),
          column = find_index<RIGHT> (threadIdx.x % 16, i % 4);
      if (threadIdx.x < 256 && row < n_rows && column < n_columns)
        take (row, column, sums_[i / 4][i % 4]);
    }
  }

private:
  /* So that a warp's loads of 16 bytes meet in no bank. */
  template <Depth LAY>
  static __device__ int find_index (int thread, int i)
  {
    return LAY == ACROSS ? thread + 16 * i : 4 * thread + i;
  }

  template <Depth LAY>
  static __device__ void load (float (&to)[4][4], const float *from, int thread, int k)
  {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      float4 quad = *reinterpret_cast<const float4 *> (
          from
          + (LAY == ACROSS ? find_index<LAY> (thread, i) * STEP + k : (k + i) * STEP + 4 * thread));
      const float four[] = { quad.x, quad.y, quad.z, quad.w };
#pragma unroll
      for (int j = 0; j < 4; j++)
        (LAY == ACROSS ? to[i][j] : to[j][i]) = four[j];
    }
  }

  float sums_[4][4] = {};
};

/* Between matrices whose rows are so many floats apart. */
__device__ void
copy (float *to, int to_step, const float *from, int from_step, int n_rows, int n_columns)
{
  for (int i = threadIdx.x; i < n_rows * SIDE / 4; i += THREADS) {
    int row = i / (SIDE / 4), column = i % (SIDE / 4) * 4;
    if (column < n_columns)
      *reinterpret_cast<float4 *> (to + row * to_step + column) =
          *reinterpret_cast<const float4 *> (from + row * from_step + column);
  }
}

/* ---- A tile ---- */

struct Tile {
  const Learner &learner;
  const OdmNetwork &network;
  OdmSamples samples; /* from its first */
  Shared &shared;
  unsigned member;
  int n_inputs;
  float *inputs;
  OdmLayers layers, gradients;

  __device__ gsize find_row (guint32 row) const
  {
    return gsize{ row } * network.n_members + member;
  }

  /* A thread's eight inputs: a bag's sum, or numbers. */
  __device__ OdmEmbedding gather (int sample, unsigned bag) const
  {
    if (bag >= network.n_bags)
      return reinterpret_cast<const OdmEmbedding *> (
          samples.numbers + sample * network.n_numbers)[bag - network.n_bags];
    constexpr int AT_ONCE = 8;
    const guint32 *starts = odm_samples_get_starts (&samples, &network, sample) + bag;
    guint32 first = starts[0], end = starts[1];
    OdmEmbedding sum = {};
    OdmTerm next[AT_ONCE];
    auto fetch_terms = [&] (guint32 from) {
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        next[i] = samples.terms[min (from + i, end - 1)];
    };
    if (first < end)
      fetch_terms (first);
    for (; first < end; first += AT_ONCE) {
      float shares[AT_ONCE];
      OdmEmbedding rows[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) {
        shares[i] = next[i].share;
        rows[i] =
            reinterpret_cast<const OdmEmbedding *> (network.embeddings)[find_row (next[i].row)];
      }
      fetch_terms (first + AT_ONCE);
#pragma unroll
      for (int i = 0; i < AT_ONCE * ODM_DIMS; i++)
        if (first + i / ODM_DIMS < end)
          sum.at[i % ODM_DIMS] += shares[i / ODM_DIMS] * rows[i / ODM_DIMS].at[i % ODM_DIMS];
    }
    return sum;
  }

  /* The warps take a sample's terms in turns, so that a long route keeps none of them waiting. A
   * warp reads its terms together, and then eight lanes add each. */
  __device__ void scatter_sample (unsigned sample, Scattering &hot) const
  {
    const guint32 *starts = hot.starts[sample];
    unsigned dim = lane () % ODM_DIMS,
             own_turn = (threadIdx.x / WARP + 3 * sample) % (THREADS / WARP);
    for (guint32 first = starts[0] + own_turn * WARP, end = starts[BAGS]; first < end;
         first += THREADS) {
      OdmTerm own = samples.terms[min (first + lane (), end - 1)];
      unsigned own_bag = 0;
#pragma unroll
      for (int bag = 1; bag < BAGS; bag++)
        own_bag += starts[bag] <= first + lane ();
      if (first + lane () < end && own.row < HOT_ROWS)
        atomicAdd (&hot.visits[own.row], 1);
      else if (first + lane () < end)
        atomicAdd (&learner.visits[find_row (own.row)], 1);
#pragma unroll
      for (unsigned turn = 0; turn < WARP; turn += WARP / ODM_DIMS) {
        unsigned i = turn + lane () / ODM_DIMS;
        guint32 row = __shfl_sync (ALL_LANES, own.row, i);
        float gradient =
            shared.values[sample][__shfl_sync (ALL_LANES, own_bag, i) * ODM_DIMS + dim];
        auto sum = static_cast<gint32> (__shfl_sync (ALL_LANES, own.share, i)
                                        * odm_scale_row_gradient (gradient));
        if (first + i < end && row < HOT_ROWS)
          atomicAdd (&hot.sums[row][dim], sum);
        else if (first + i < end)
          atomicAdd (&learner.sums[find_row (row) * ODM_DIMS + dim], sum);
      }
    }
  }

  /* Sums of integers come out the same in any order. */
  __device__ void scatter (unsigned first_bag) const
  {
    Scattering &hot = reinterpret_cast<Scattering &> (shared.weights);
    for (unsigned i = threadIdx.x; i < SIDE * (BAGS + 1); i += THREADS)
      hot.starts[i / (BAGS + 1)][i % (BAGS + 1)] = odm_samples_get_starts (
          &samples, &network, i / (BAGS + 1))[min (first_bag + i % (BAGS + 1), network.n_bags)];
    for (unsigned i = threadIdx.x; i < HOT_ROWS * ODM_DIMS; i += THREADS)
      hot.sums[i / ODM_DIMS][i % ODM_DIMS] = 0;
    if (threadIdx.x < HOT_ROWS)
      hot.visits[threadIdx.x] = 0;
    __syncthreads ();
#pragma unroll 1
    for (unsigned sample = 0; sample < SIDE; sample++)
      scatter_sample (sample, hot);
    __syncthreads ();
    for (unsigned i = threadIdx.x; i < HOT_ROWS * ODM_DIMS; i += THREADS) {
      unsigned row = i / ODM_DIMS, dim = i % ODM_DIMS;
      if (hot.visits[row] > 0)
        atomicAdd (&learner.sums[find_row (row) * ODM_DIMS + dim], hot.sums[row][dim]);
      if (hot.visits[row] > 0 && dim == 0)
        atomicAdd (&learner.visits[find_row (row)], hot.visits[row]);
    }
  }

  __device__ void first_layer_forward () const
  {
    Product<ACROSS, DOWN> sums;
    for (int first = 0; first < n_inputs; first += SIDE) {
      int count = min (SIDE, n_inputs - first), sample = threadIdx.x % SIDE,
          column = threadIdx.x / SIDE * ODM_DIMS;
      copy (*shared.weights, STEP, layers.first[first].at, SIDE, count, SIDE);
      if (column < count) {
        OdmEmbedding own = gather (sample, (first + column) / ODM_DIMS);
        *reinterpret_cast<OdmEmbedding *> (&shared.values[sample][column]) = own;
        *reinterpret_cast<OdmEmbedding *> (inputs + sample * n_inputs + first + column) = own;
      }
      __syncthreads ();
      sums.add (*shared.values, *shared.weights, count);
      __syncthreads ();
    }
    sums.for_each (SIDE, SIDE, [&] (int sample, int unit, float sum) {
      shared.first[sample][unit] = odm_rectify (sum, unit, ODM_FIRST_LINEAR);
    });
  }

  __device__ void first_layer_backward () const
  {
    for (int first = 0; first < n_inputs; first += SIDE) {
      int count = min (SIDE, n_inputs - first);
      bool has_bags = first < static_cast<int> (network.n_bags * ODM_DIMS);
      copy (*shared.values, STEP, inputs + first, n_inputs, SIDE, count);
      copy (*shared.weights, STEP, layers.first[first].at, SIDE, has_bags ? count : 0, SIDE);
      layer_backward ({ *shared.values, *shared.first, *shared.weights, gradients.first[first].at,
                        nullptr, count, SIDE, has_bags ? count : 0, SIDE });
      if (has_bags)
        scatter (first / ODM_DIMS);
      __syncthreads ();
    }
  }

  /* `finish` makes a sum into what is kept of it. */
  template <typename Finish>
  __device__ void layer_forward (const float *from, const float *weights, int depth, float *to,
                                 int n_units, Finish finish) const
  {
    Product<ACROSS, DOWN> sums;
    __syncthreads ();
    sums.add (from, weights, depth);
    __syncthreads ();
    sums.for_each (SIDE, n_units, [&] (int sample, int unit, float sum) {
      to[sample * STEP + unit] = finish (sample, unit, sum);
    });
  }

  struct Layer {
    float *inputs; /* which become the gradients in them */
    const float *output_gradients, *weights;
    float *weight_gradients, *bias_gradients;
    int n_inputs, n_outputs, n_live_inputs, n_linear;
  };

  static __device__ void layer_backward (Layer l)
  {
    Product<DOWN, DOWN> in_weights;
    Product<ACROSS, ACROSS> in_inputs;
    __syncthreads ();
    in_weights.add (l.inputs, l.output_gradients, SIDE);
    in_weights.for_each (l.n_inputs, l.n_outputs, [&] (int input, int output, float sum) {
      l.weight_gradients[input * l.n_outputs + output] = sum;
    });
    if (int output = THREADS - 1 - threadIdx.x; l.bias_gradients && output < l.n_outputs) {
      float sum = 0;
      for (int sample = 0; sample < SIDE; sample++)
        sum += l.output_gradients[sample * STEP + output];
      l.bias_gradients[output] = sum;
    }
    in_inputs.add (l.output_gradients, l.weights, l.n_live_inputs > 0 ? l.n_outputs : 0);
    __syncthreads ();
    in_inputs.for_each (SIDE, l.n_live_inputs, [&] (int sample, int input, float sum) {
      float &unit = l.inputs[sample * STEP + input];
      unit = unit > odm_unit_get_floor (input, l.n_linear) ? sum : 0;
    });
    __syncthreads ();
  }

  __device__ void run_upper_layers () const
  {
    const OdmUpperLayers &upper = *layers.upper;
    float *second = *shared.values, *outputs = second + BESIDE, *last = *shared.weights + BESIDE;
    copy (*shared.weights, STEP, *upper.second, ODM_SECOND_UNITS, SIDE, ODM_SECOND_UNITS);
    copy (last, STEP, *upper.last, ODM_LANES, ODM_SECOND_UNITS, ODM_LANES);
    layer_forward (*shared.first, *shared.weights, SIDE, second, ODM_SECOND_UNITS,
                   [&] (int, int unit, float sum) {
                     return odm_rectify (sum + upper.second_bias[unit], unit, ODM_SECOND_LINEAR);
                   });
    layer_forward (second, last, ODM_SECOND_UNITS, outputs, ODM_LANES,
                   [&] (int, int output, float sum) {
                     return output < ODM_N_OUTPUTS ? sum + upper.last_bias[output] : 0;
                   });
    __syncthreads ();
    if (int sample = threadIdx.x % SIDE, output = threadIdx.x / SIDE; output < ODM_N_OUTPUTS) {
      float &own = outputs[sample * STEP + output];
      own = odm_find_loss_gradient (output, own - odm_goal_get (samples.goals[sample], output));
    }
    layer_backward ({ second, outputs, last, *gradients.upper->last, gradients.upper->last_bias,
                      ODM_SECOND_UNITS, ODM_LANES, ODM_SECOND_UNITS, ODM_SECOND_LINEAR });
    layer_backward ({ *shared.first, second, *shared.weights, *gradients.upper->second,
                      gradients.upper->second_bias, SIDE, ODM_SECOND_UNITS, SIDE,
                      ODM_FIRST_LINEAR });
  }
};

__global__ void
__launch_bounds__ (THREADS, 1)
    find_gradients (const __grid_constant__ Learner learner, OdmSamples samples, gsize first)
{
  extern __shared__ Shared shared[];
  const OdmNetwork &network = learner.network;
  unsigned member = blockIdx.x / learner.n_tiles;
  auto n_inputs = static_cast<int> (odm_network_count_inputs (&network));
  first += gsize{ blockIdx.x } * SIDE;
  Tile tile = { learner,
                network,
                { SIDE, samples.numbers + first * network.n_numbers,
                  odm_samples_get_starts (&samples, &network, first), samples.terms,
                  samples.goals + first },
                *shared,
                member,
                n_inputs,
                learner.inputs + gsize{ blockIdx.x } * SIDE * n_inputs,
                odm_layers_at (&network, network.layers, member),
                odm_layers_at (&network, learner.gradients, blockIdx.x) };
  tile.first_layer_forward ();
  tile.run_upper_layers ();
  tile.first_layer_backward ();
}

/* ---- Updates ---- */

__device__ void
update_weight (const Learner &learner, gsize member, gsize weight, OdmStep step)
{
  gsize n_weights = odm_network_count_weights (&learner.network), at = member * n_weights + weight;
  const float *gradients = learner.gradients + member * learner.n_tiles * n_weights + weight;
  float sum = *gradients;
#pragma unroll 16
  for (guint tile = 1; tile < learner.n_tiles; tile++)
    sum += gradients[tile * n_weights];
  learner.network.layers[at] = odm_update_weight (
      learner.network.layers[at], sum, &learner.means[at], &learner.squares[at], step,
      odm_is_bias (static_cast<int> (weight), static_cast<int> (n_weights)));
}

/* Of all the threads whose terms have a row, the one that takes its visits changes it. */
__device__ void
update_row (const Learner &learner, guint32 row, gsize member, OdmStep step)
{
  gsize at = gsize{ row } * learner.network.n_members + member;
  guint32 n_visits = atomicExch (&learner.visits[at], 0);
  if (n_visits == 0)
    return;
  struct alignas (16) Sums {
    gint32 at[ODM_DIMS];
  };
  OdmRowStep own = odm_row_find_step (learner.rules[row], step, n_visits);
  Sums sums = reinterpret_cast<Sums *> (learner.sums)[at];
  OdmEmbedding embedding = reinterpret_cast<OdmEmbedding *> (learner.network.embeddings)[at];
  for (int dim = 0; dim < ODM_DIMS; dim++)
    embedding.at[dim] = own.keep * embedding.at[dim] - own.rate * static_cast<float> (sums.at[dim]);
  reinterpret_cast<OdmEmbedding *> (learner.network.embeddings)[at] = embedding;
  reinterpret_cast<Sums *> (learner.sums)[at] = {};
}

/* The first blocks take the weights and the hot rows, and the others the samples' terms. */
__global__ void
update (const __grid_constant__ Learner learner, OdmSamples samples, gsize first,
        unsigned n_first_blocks, OdmStep step)
{
  const OdmNetwork &network = learner.network;
  auto n_weights = static_cast<unsigned> (odm_network_count_weights (&network));
  auto i = static_cast<unsigned> (thread_number ());
  if (blockIdx.x < n_first_blocks) {
    unsigned member = i / (n_weights + HOT_ROWS), item = i % (n_weights + HOT_ROWS);
    if (member < network.n_members && item < n_weights)
      update_weight (learner, member, item, step);
    else if (member < network.n_members && item - n_weights < network.n_rows)
      update_row (learner, item - n_weights, member, step);
    return;
  }
  unsigned sample = (i - n_first_blocks * BLOCK_THREADS) / learner.threads_a_sample;
  const guint32 *starts = odm_samples_get_starts (&samples, &network, first + sample);
  for (guint32 term = *starts + i % learner.threads_a_sample, end = starts[network.n_bags];
       term < end; term += learner.threads_a_sample)
    if (guint32 row = samples.terms[term].row; row >= HOT_ROWS)
      update_row (learner, row, sample / SIDE / learner.n_tiles, step);
}

}

bool
load_step_kernels (GError **error)
{
  CUDA_TRY (cudaFuncSetAttribute (find_gradients, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  sizeof (Shared)));
  return true;
}

bool
take_step (const Learner &learner, const OdmSamples &samples, gsize first, OdmStep step,
           cudaStream_t stream, GError **error)
{
  const OdmNetwork &network = learner.network;
  unsigned n_tiles = network.n_members * learner.n_tiles,
           n_first_blocks =
               count_blocks (network.n_members * (odm_network_count_weights (&network) + HOT_ROWS),
                             BLOCK_THREADS);
  find_gradients<<<n_tiles, THREADS, sizeof (Shared), stream>>> (learner, samples, first);
  update<<<n_first_blocks + n_tiles * SIDE * learner.threads_a_sample / BLOCK_THREADS,
           BLOCK_THREADS, 0, stream>>> (learner, samples, first, n_first_blocks, step);
  return check (cudaGetLastError (), "launching", error);
}

}
