/* A network of two hidden layers, run on a few rows at a time.
 *
 * Each row's sums are taken in one order, so neither its neighbours nor the processor change it. */
#pragma once

#include <glib.h>

enum {
  ODM_MLP_ROWS = 64,
  ODM_MLP_INPUTS = 96, /* one is always 1 */
  ODM_MLP_FIRST = 64,
  ODM_MLP_SECOND = 32,
  ODM_MLP_OUTPUTS = 16, /* a whole tile, of which few are used */
};

/* Only floats, as the model's file holds them. */
typedef struct {
  float first[ODM_MLP_INPUTS][ODM_MLP_FIRST];
  float second[ODM_MLP_FIRST][ODM_MLP_SECOND];
  float outputs[ODM_MLP_SECOND][ODM_MLP_OUTPUTS];
  float second_bias[ODM_MLP_SECOND], output_bias[ODM_MLP_OUTPUTS];
} OdmPerceptron;

#define ODM_MLP_WEIGHTS (sizeof (OdmPerceptron) / sizeof (float))

/* The units, or the loss's gradients in them. */
typedef struct {
  float inputs[ODM_MLP_ROWS][ODM_MLP_INPUTS];
  float first[ODM_MLP_ROWS][ODM_MLP_FIRST];
  float second[ODM_MLP_ROWS][ODM_MLP_SECOND];
  float outputs[ODM_MLP_ROWS][ODM_MLP_OUTPUTS];
} OdmLayers;

/* Rows go in fours, so the inputs up to the next multiple must be numbers too. */
void odm_perceptron_forward (const OdmPerceptron *network, OdmLayers *units, gsize n_rows);

/* After a run on all rows. From the gradients in the outputs, sets those in the weights, and in the
 * first `n_inputs` inputs, a multiple of 16. */
void odm_perceptron_backward (const OdmPerceptron *network, const OdmLayers *units,
                              OdmLayers *unit_gradients, gsize n_inputs, OdmPerceptron *gradients);

/* Of the gradients so far. They start as zeros. */
typedef struct {
  OdmPerceptron means, peaks;
} OdmMoments;

void odm_perceptron_update (OdmPerceptron *network, const OdmPerceptron *gradients,
                            OdmMoments *moments, float learning_rate);
