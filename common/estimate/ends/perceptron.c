#include "estimate/ends/perceptron.h"

#include <math.h>

#define TILE_ROWS 4
#define TILE_COLUMNS 16

typedef float Octet __attribute__ ((vector_size (32), aligned (4), may_alias));

/* to = left x right. The left matrix's steps let it be read transposed. */
typedef struct {
  float *to;
  const float *left, *right;
  gsize n_rows, depth, n_columns;
  gsize to_step, row_step, depth_step;
} Product;

static inline __attribute__ ((always_inline)) void
multiply_tiles (const Product *product)
{
  const Product own = *product;
  for (gsize column = 0; column < own.n_columns; column += TILE_COLUMNS) {
    for (gsize row = 0; row < own.n_rows; row += TILE_ROWS) {
      Octet sums[TILE_ROWS][2] = { 0 };
      const float *left = own.left + row * own.row_step, *right = own.right + column;
      for (gsize k = 0; k < own.depth; k++, left += own.depth_step, right += own.n_columns) {
        Octet low = *(const Octet *) right, high = *(const Octet *) (right + 8);
        for (gsize i = 0; i < TILE_ROWS; i++) {
          sums[i][0] += left[i * own.row_step] * low;
          sums[i][1] += left[i * own.row_step] * high;
        }
      }
      for (gsize i = 0; i < TILE_ROWS; i++) {
        *(Octet *) (own.to + (row + i) * own.to_step + column) = sums[i][0];
        *(Octet *) (own.to + (row + i) * own.to_step + column + 8) = sums[i][1];
      }
    }
  }
}

#ifdef __x86_64__
__attribute__ ((target ("avx2"))) static void
multiply_with_avx2 (const Product *product)
{
  multiply_tiles (product);
}
#endif

static void
multiply (Product product)
{
#ifdef __x86_64__
  if (__builtin_cpu_supports ("avx2")) {
    multiply_with_avx2 (&product);
    return;
  }
#endif
  multiply_tiles (&product);
}

/* ---- Forward ---- */

static inline void
run_layer (float *restrict to, const float *from, const float *weights, const float *restrict bias,
           float floor, gsize n_rows, gsize n_from, gsize n_to)
{
  multiply ((Product){ to, from, weights, n_rows, n_from, n_to, n_to, n_from, 1 });
  for (gsize row = 0; row < n_rows; row++, to += n_to) {
    for (gsize i = 0; i < n_to; i++) {
      float sum = to[i] + (bias ? bias[i] : 0);
      to[i] = sum > floor ? sum : floor;
    }
  }
}

void
odm_perceptron_forward (const OdmPerceptron *network, OdmLayers *units, gsize n_rows)
{
  run_layer ((float *) units->first, (const float *) units->inputs, (const float *) network->first,
             NULL, 0, n_rows, ODM_MLP_INPUTS, ODM_MLP_FIRST);
  run_layer ((float *) units->second, (const float *) units->first, (const float *) network->second,
             network->second_bias, 0, n_rows, ODM_MLP_FIRST, ODM_MLP_SECOND);
  run_layer ((float *) units->outputs, (const float *) units->second,
             (const float *) network->outputs, network->output_bias, -G_MAXFLOAT, n_rows,
             ODM_MLP_SECOND, ODM_MLP_OUTPUTS);
}

/* ---- Backward ---- */

typedef struct {
  const float *weights, *from, *to_gradients;
  float *weight_gradients, *bias_gradients, *from_gradients;
  gsize n_from, n_to, n_wanted;
  gboolean is_rectified; /* `from` is */
} Layer;

static inline void
run_layer_backward (Layer layer)
{
  float transposed[ODM_MLP_INPUTS * ODM_MLP_FIRST];
  multiply ((Product){ layer.weight_gradients, layer.from, layer.to_gradients, layer.n_from,
                       ODM_MLP_ROWS, layer.n_to, layer.n_to, 1, layer.n_from });
  for (gsize i = 0; layer.bias_gradients && i < layer.n_to; i++) {
    float sum = 0;
    for (gsize row = 0; row < ODM_MLP_ROWS; row++)
      sum += layer.to_gradients[row * layer.n_to + i];
    layer.bias_gradients[i] = sum;
  }
  for (gsize i = 0; i < layer.n_wanted; i++)
    for (gsize j = 0; j < layer.n_to; j++)
      transposed[j * layer.n_wanted + i] = layer.weights[i * layer.n_to + j];
  multiply ((Product){ layer.from_gradients, layer.to_gradients, transposed, ODM_MLP_ROWS,
                       layer.n_to, layer.n_wanted, layer.n_from, layer.n_to, 1 });
  for (gsize i = 0; layer.is_rectified && i < ODM_MLP_ROWS * layer.n_from; i++) {
    float gradient = layer.from_gradients[i];
    layer.from_gradients[i] = layer.from[i] > 0 ? gradient : 0;
  }
}

void
odm_perceptron_backward (const OdmPerceptron *network, const OdmLayers *units,
                         OdmLayers *unit_gradients, gsize n_inputs, OdmPerceptron *gradients)
{
  run_layer_backward ((Layer){
      (const float *) network->outputs, (const float *) units->second,
      (const float *) unit_gradients->outputs, (float *) gradients->outputs, gradients->output_bias,
      (float *) unit_gradients->second, ODM_MLP_SECOND, ODM_MLP_OUTPUTS, ODM_MLP_SECOND, TRUE });
  run_layer_backward ((Layer){ (const float *) network->second, (const float *) units->first,
                               (const float *) unit_gradients->second, (float *) gradients->second,
                               gradients->second_bias, (float *) unit_gradients->first,
                               ODM_MLP_FIRST, ODM_MLP_SECOND, ODM_MLP_FIRST, TRUE });
  run_layer_backward ((Layer){ (const float *) network->first, (const float *) units->inputs,
                               (const float *) unit_gradients->first, (float *) gradients->first,
                               NULL, (float *) unit_gradients->inputs, ODM_MLP_INPUTS,
                               ODM_MLP_FIRST, n_inputs, FALSE });
}

/* Adamax, with weight decay. The tiny gradient keeps an idle unit's numbers from becoming
 * subnormal, which is slow. */
void
odm_perceptron_update (OdmPerceptron *network, const OdmPerceptron *gradients, OdmMoments *moments,
                       float learning_rate)
{
  const float tiny = 1e-12F, least_peak = 1e-3F, keep = 1 - learning_rate * 0.005F, fade = 0.99F;
  float *restrict weights = (float *) network, *restrict means = (float *) &moments->means,
                  *restrict peaks = (float *) &moments->peaks;
  const float *restrict each = (const float *) gradients;
  for (gsize i = 0; i < ODM_MLP_WEIGHTS; i++) {
    float size = fabsf (each[i]) + least_peak, fading = fade * peaks[i];
    peaks[i] = MAX (size, fading);
    means[i] = 0.9F * means[i] + 0.1F * (each[i] + tiny);
    weights[i] = keep * weights[i] - learning_rate * means[i] / peaks[i];
  }
}
