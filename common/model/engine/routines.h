/* The routines of cpu.h, to be included once for each kind of vector unit. Before that, define:
 *
 *   TARGET                its functions' attribute
 *   Vector, VECTOR_LANES  a vector of floats that need not be aligned, and its length
 *   TILE_ROWS, TILE_VECTORS  as many sums as its registers hold
 *   multiply_add (factor, vector, sums), fused */
#include "model/engine/cpu.h"
#include "model/engine/loss.h"
#include "support/memory.h"

#define INLINE static inline TARGET __attribute__ ((always_inline))

/* Answers go through the layers so many at a time, on the stack. */
#define GROUP 16

#define MEAN_MEMORY 0.9F
#define SQUARE_MEMORY 0.99F

typedef float Embedding __attribute__ ((vector_size (4 * ODM_DIMS), aligned (4), may_alias));

/* ---- Products ---- */

/* to = left x right. The left matrix's steps let it be read transposed. */
typedef struct {
  float *to;
  const float *left, *right;
  gsize n_rows, depth, n_columns;
  gsize to_step, row_step, depth_step;
} Product;

INLINE void
multiply_tile (Product p, gsize row, gsize column, gsize n_vectors)
{
  Vector sums[TILE_ROWS][TILE_VECTORS];
  const float *left = p.left + row * p.row_step, *right = p.right + column;
#pragma GCC unroll 16
  for (gsize i = 0; i < TILE_ROWS * n_vectors; i++)
    sums[i / n_vectors][i % n_vectors] = (Vector){ 0 };
  for (gsize k = 0; k < p.depth; k++, left += p.depth_step, right += p.n_columns) {
#pragma GCC unroll 16
    for (gsize i = 0; i < TILE_ROWS * n_vectors; i++)
      sums[i / n_vectors][i % n_vectors] =
          multiply_add (left[i / n_vectors * p.row_step], ((const Vector *) right)[i % n_vectors],
                        sums[i / n_vectors][i % n_vectors]);
  }
#pragma GCC unroll 16
  for (gsize i = 0; i < TILE_ROWS * n_vectors; i++)
    ((Vector *) (p.to + (row + i / n_vectors) * p.to_step + column))[i % n_vectors] =
        sums[i / n_vectors][i % n_vectors];
}

static TARGET void
multiply (const Product *product)
{
  const Product p = *product;
  const gsize tile_columns = (gsize) TILE_VECTORS * VECTOR_LANES;
  gsize column = 0;
  for (; column + tile_columns <= p.n_columns; column += tile_columns)
    for (gsize row = 0; row < p.n_rows; row += TILE_ROWS)
      multiply_tile (p, row, column, TILE_VECTORS);
  for (; column < p.n_columns; column += VECTOR_LANES)
    for (gsize row = 0; row < p.n_rows; row += TILE_ROWS)
      multiply_tile (p, row, column, 1);
}

/* ---- Bags ---- */

/* Sets the inputs of some samples. The rows lie `step` floats apart. `scales` may be NULL. */
INLINE void
gather_forward (float *inputs, const OdmNetwork *network, const OdmSamples *samples, gsize first,
                gsize count, const float *rows, gsize step, const float *scales)
{
  const OdmTerm *terms = samples->terms;
  const guint32 n_terms = samples->starts[samples->count * network->n_bags];
  for (gsize sample = first, bag = first * network->n_bags; sample < first + count; sample++) {
    for (; bag < (sample + 1) * network->n_bags; bag++, inputs += ODM_DIMS) {
      Embedding sum = { 0 };
      for (guint32 i = samples->starts[bag]; i < samples->starts[bag + 1]; i++) {
        __builtin_prefetch (rows + terms[MIN (i + 48, n_terms - 1)].row * step);
        sum += terms[i].share * *(const Embedding *) (rows + terms[i].row * step);
      }
      *(Embedding *) inputs = (scales ? scales[bag] : 1) * sum;
    }
    memcpy (inputs, samples->numbers + sample * network->n_numbers,
            network->n_numbers * sizeof *inputs);
    inputs += network->n_numbers;
  }
}

/* A step of gradient descent for each term, in order. */
INLINE void
gather_backward (OdmLearner *learner, const OdmSamples *samples, float pace)
{
  gsize n_bags = learner->network->n_bags, n_inputs = odm_network_count_inputs (learner->network);
  for (gsize sample = 0, bag = 0; sample < samples->count; sample++) {
    const Embedding *gradients =
        (const Embedding *) (learner->unit_gradients.inputs + sample * n_inputs);
    for (; bag < (sample + 1) * n_bags; bag++, gradients++) {
      Embedding gradient = pace * learner->bag_scales[bag] * *gradients;
      for (guint32 i = samples->starts[bag]; i < samples->starts[bag + 1]; i++) {
        OdmLearntRow *row = &learner->rows[samples->terms[i].row];
        Embedding *embedding = (Embedding *) row->embedding;
        *embedding = (1 - pace * row->rule.shrink) * *embedding
                     - row->rule.rate * samples->terms[i].share * gradient;
      }
    }
  }
}

/* ---- Layers ---- */

/* For a count that TILE_ROWS divides. */
INLINE void
layers_forward (const OdmNetwork *network, OdmLayers layers, OdmUnits units, gsize count)
{
  gsize n_inputs = odm_network_count_inputs (network), width = network->width;
  multiply (&(Product){ units.first, units.inputs, layers.first, count, n_inputs, width, width,
                        n_inputs, 1 });
  for (gsize row = 0; row < count; row++) {
    float *restrict first = units.first + row * width;
    for (int i = 0; i < (int) width; i++)
      first[i] = ((first[i] > 0) | (i < ODM_LINEAR_UNITS)) ? first[i] : 0;
  }
  multiply (
      &(Product){ units.second, units.first, layers.second, count, width, width, width, width, 1 });
  for (gsize row = 0; row < count; row++) {
    float *restrict second = units.second + row * width;
    for (gsize i = 0; i < width; i++) {
      float sum = second[i] + layers.second_bias[i];
      second[i] = units.first[row * width + i] + (sum > 0 ? sum : 0);
    }
  }
  multiply (&(Product){ units.outputs, units.second, layers.last, count, width, ODM_LANES,
                        ODM_LANES, width, 1 });
  for (gsize row = 0; row < count; row++) {
    float *restrict outputs = units.outputs + row * ODM_LANES;
    for (gsize i = 0; i < ODM_LANES; i++)
      outputs[i] += layers.last_bias[i];
  }
}

/* One layer, of which only the first inputs and outputs pass a gradient. */
typedef struct {
  const float *inputs, *weights, *output_gradients;
  float *input_gradients, *weight_gradients, *bias_gradients;
  gsize n_inputs, n_outputs, n_live_inputs, n_live_outputs;
} Layer;

INLINE void
layer_backward (Layer l, gsize count, float *transposed)
{
  multiply (&(Product){ l.weight_gradients, l.inputs, l.output_gradients, l.n_inputs, count,
                        l.n_outputs, l.n_outputs, 1, l.n_inputs });
  for (gsize from = 0; from < l.n_live_inputs; from++)
    for (gsize to = 0; to < l.n_live_outputs; to++)
      transposed[to * l.n_live_inputs + from] = l.weights[from * l.n_outputs + to];
  multiply (&(Product){ l.input_gradients, l.output_gradients, transposed, count, l.n_live_outputs,
                        l.n_live_inputs, l.n_inputs, l.n_outputs, 1 });
  for (gsize column = 0; l.bias_gradients && column < l.n_outputs; column += VECTOR_LANES) {
    Vector sums = { 0 };
    for (gsize row = 0; row < count; row++)
      sums += *(const Vector *) (l.output_gradients + row * l.n_outputs + column);
    *(Vector *) (l.bias_gradients + column) = sums;
  }
}

INLINE void
layers_backward (OdmLearner *learner, gsize count)
{
  const OdmNetwork *network = learner->network;
  const OdmUnits units = learner->units, gradients = learner->unit_gradients;
  OdmLayers layers = odm_layers_at (network, learner->weights),
            sums = odm_layers_at (network, learner->gradients);
  gsize width = network->width;
  layer_backward ((Layer){ units.second, layers.last, gradients.outputs, gradients.second,
                           sums.last, sums.last_bias, width, ODM_LANES, width, ODM_N_OUTPUTS },
                  count, learner->transposed);

  /* The second layer's units are spent, and take the gradients in its sums. */
  float *restrict rectified = units.second;
  for (gsize i = 0; i < count * width; i++) {
    float gradient = gradients.second[i];
    rectified[i] = rectified[i] > units.first[i] ? gradient : 0;
  }
  layer_backward ((Layer){ units.first, layers.second, rectified, gradients.first, sums.second,
                           sums.second_bias, width, width, width, width },
                  count, learner->transposed);
  for (gsize row = 0; row < count; row++) {
    float *restrict first = gradients.first + row * width;
    for (int i = 0; i < (int) width; i++) {
      float gradient = first[i] + gradients.second[row * width + i];
      first[i] = ((units.first[row * width + i] > 0) | (i < ODM_LINEAR_UNITS)) ? gradient : 0;
    }
  }
  layer_backward ((Layer){ units.inputs, layers.first, gradients.first, gradients.inputs,
                           sums.first, NULL, odm_network_count_inputs (network), width,
                           odm_round_up ((gsize) network->n_bags * ODM_DIMS, ODM_LANES), width },
                  count, learner->transposed);
}

/* ---- The routines ---- */

static TARGET void
run (const OdmNetwork *network, const OdmSamples *samples, float (*outputs)[ODM_N_OUTPUTS])
{
  _Alignas(ODM_ALIGNMENT) float inputs[GROUP * ODM_MOST_UNITS], first[GROUP * ODM_MOST_UNITS / 4],
      second[GROUP * ODM_MOST_UNITS / 4], own[GROUP][ODM_LANES];
  gsize n_inputs = odm_network_count_inputs (network);
  memset (outputs, 0, samples->count * sizeof *outputs);
  for (gsize member = 0; member < network->n_members; member++) {
    OdmLayers layers = odm_layers_at (network, (const float *) network->layers.data
                                                   + member * odm_network_count_weights (network));
    for (gsize start = 0; start < samples->count; start += GROUP) {
      gsize count = MIN (samples->count - start, GROUP), padded = odm_round_up (count, TILE_ROWS);
      gather_forward (inputs, network, samples, start, count,
                      (const float *) network->embeddings.data + member * ODM_DIMS,
                      (gsize) network->n_members * ODM_DIMS, NULL);
      memset (inputs + count * n_inputs, 0, (padded - count) * n_inputs * sizeof *inputs);
      layers_forward (network, layers, (OdmUnits){ inputs, first, second, *own }, padded);
      for (gsize row = 0; row < count; row++)
        for (gsize i = 0; i < ODM_N_OUTPUTS; i++)
          outputs[start + row][i] += own[row][i] * (1 / (float) network->n_members);
    }
  }
}

static TARGET void
find_gradients (OdmLearner *learner, const OdmSamples *samples)
{
  const OdmNetwork *network = learner->network;
  gsize count = samples->count;
  guint64 random = learner->random;
  for (gsize bag = 0; bag < network->n_bags; bag++) {
    float dropout = learner->rule->dropouts[bag], kept = 1 / (1 - dropout);
    for (gsize sample = 0; sample < count; sample++)
      learner->bag_scales[sample * network->n_bags + bag] =
          kept * (float) (odm_random (&random) >= dropout);
  }
  learner->random = random;
  gather_forward (learner->units.inputs, network, samples, 0, count, learner->rows->embedding,
                  sizeof (OdmLearntRow) / sizeof (float), learner->bag_scales);
  layers_forward (network, odm_layers_at (network, learner->weights), learner->units, count);
  for (gsize row = 0; row < count; row++)
    odm_find_loss_gradients (learner->units.outputs + row * ODM_LANES, samples->goals[row],
                             learner->unit_gradients.outputs + row * ODM_LANES);
  layers_backward (learner, count);
}

/* AdamW for the layers. The small constants also keep idle moments from becoming subnormal. */
static TARGET void
update (OdmLearner *learner, const OdmSamples *samples, OdmPace pace)
{
  gather_backward (learner, samples, pace.rows);
  learner->mean_fill += (1 - MEAN_MEMORY) * (1 - learner->mean_fill);
  learner->square_fill += (1 - SQUARE_MEMORY) * (1 - learner->square_fill);
  float rate = pace.layers * learner->rule->rate, keep = 1 - rate * learner->rule->decay;
  float step = rate * sqrtf (learner->square_fill) / learner->mean_fill;
  float *restrict weights = learner->weights, *restrict means = learner->means,
                  *restrict squares = learner->squares;
  gsize count = odm_network_count_weights (learner->network),
        n_decaying = count - learner->network->width - ODM_LANES;
  for (int i = 0; i < (int) count; i++) {
    float gradient = learner->gradients[i];
    means[i] = MEAN_MEMORY * means[i] + (1 - MEAN_MEMORY) * gradient + 1e-20F;
    squares[i] = SQUARE_MEMORY * squares[i] + (1 - SQUARE_MEMORY) * gradient * gradient + 1e-12F;
    weights[i] =
        (i < (int) n_decaying ? keep : 1) * weights[i] - step * means[i] / sqrtf (squares[i]);
  }
}
