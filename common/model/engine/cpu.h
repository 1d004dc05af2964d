/* The engine on the CPU. Its routines are compiled once for each kind of vector unit. */
#pragma once

#include "model/engine/engine.h"

/* So that an effect which only adds need not pass a rectifier. */
#define ODM_LINEAR_UNITS 4

/* One member's weights, or the gradients in them, or the like. */
typedef struct {
  float *first, *second, *last, *second_bias, *last_bias;
} OdmLayers;

static inline OdmLayers
odm_layers_at (const OdmNetwork *network, const float *weights)
{
  OdmLayers layers = { .first = (float *) weights };
  layers.second = layers.first + odm_network_count_inputs (network) * network->width;
  layers.last = layers.second + (gsize) network->width * network->width;
  layers.second_bias = layers.last + (gsize) network->width * ODM_LANES;
  layers.last_bias = layers.second_bias + network->width;
  return layers;
}

/* Of some samples, or the gradients in them. */
typedef struct {
  float *inputs, *first, *second, *outputs;
} OdmUnits;

/* One cache line. */
typedef struct {
  _Alignas(64) float embedding[ODM_DIMS];
  OdmRowRule rule;
} OdmLearntRow;

struct OdmLearner {
  const OdmNetwork *network;
  const OdmLearningRule *rule;
  guint member;
  guint64 random;
  float mean_fill, square_fill; /* how far the two moments have grown from 0 */
  OdmLearntRow *rows;
  float *weights, *gradients, *means, *squares, *transposed;
  OdmUnits units, unit_gradients;
  float *bag_scales; /* for each sample: 0 if it is dropped */
};

typedef struct {
  const char *name;
  void (*run) (const OdmNetwork *network, const OdmSamples *samples,
               float (*outputs)[ODM_N_OUTPUTS]);
  void (*find_gradients) (OdmLearner *learner, const OdmSamples *samples);
  void (*update) (OdmLearner *learner, const OdmSamples *samples, OdmPace pace);
} OdmEngineRoutines;

extern const OdmEngineRoutines odm_plain_engine, odm_avx2_engine, odm_avx512_engine;

/* Those that this processor can run, the fastest first, and a NULL. */
const OdmEngineRoutines *const *odm_engine_list_routines (void);
