/* A few small networks side by side, the members, whose outputs are averaged. It knows nothing of
 * trips.
 *
 *   inputs  = a sum of embedding rows for each bag, and then the numbers
 *   first   = rectify (inputs x W1), but for a few units that stay linear
 *   second  = first + rectify (first x W2 + b2)
 *   outputs = second x W3 + b3
 *
 * Every sum is taken in one order, with fused multiply-adds in the products, so that neither the
 * processor nor the other samples change a bit. */
#pragma once

#include "model/answer.h"
#include "support/bytes.h"

enum {
  ODM_DIMS = 8,   /* of an embedding row */
  ODM_LANES = 16, /* divides the size of every layer */
  ODM_MOST_UNITS = 1024,
  ODM_MOST_MEMBERS = 16,
  ODM_BATCH = 128, /* samples */

  /* The first outputs are the times. */
  ODM_OUTPUT_METRES = ODM_N_TIMES,
  ODM_N_OUTPUTS
};

typedef struct {
  guint n_members, width, n_bags, n_numbers;
  guint32 n_rows;
  OdmBytes layers;     /* floats: for each member W1, W2, W3, b2 and b3 */
  OdmBytes embeddings; /* floats: for each row and member ODM_DIMS */
} OdmNetwork;

static inline gsize
odm_network_count_inputs (const OdmNetwork *network)
{
  return (gsize) network->n_bags * ODM_DIMS + network->n_numbers;
}

/* Of one member. */
static inline gsize
odm_network_count_weights (const OdmNetwork *network)
{
  return (odm_network_count_inputs (network) + network->width + ODM_LANES + 1) * network->width
         + ODM_LANES;
}

typedef struct {
  guint32 row;
  float share;
} OdmTerm;

/* What the outputs should be. `metres` may be NaN. */
typedef struct {
  float time, metres;
} OdmGoal;

/* Up to ODM_BATCH. Bag b of sample s has the terms from starts[s * n_bags + b] to the next. */
typedef struct {
  gsize count;
  const float *numbers;
  const guint32 *starts;
  const OdmTerm *terms;
  const OdmGoal *goals; /* for learning */
} OdmSamples;

void odm_network_run (const OdmNetwork *network, const OdmSamples *samples,
                      float (*outputs)[ODM_N_OUTPUTS]);

/* ---- Learning ---- */

/* How a row learns: its step for a gradient, and the share that it forgets at a visit. */
typedef struct {
  float rate, shrink;
} OdmRowRule;

typedef struct {
  float rate, decay;     /* of the layers, for AdamW */
  const float *dropouts; /* for each bag, the share of samples that do not see it */
  const OdmRowRule *rows;
  float start[ODM_N_OUTPUTS]; /* the outputs before any step */
} OdmLearningRule;

/* Trains one member. */
typedef struct OdmLearner OdmLearner;

OdmLearner *odm_learner_new (const OdmNetwork *network, guint member, const OdmLearningRule *rule,
                             GError **error);
void odm_learner_free (OdmLearner *learner);

/* What the rule's rates are multiplied by. */
typedef struct {
  float layers, rows;
} OdmPace;

/* Takes a multiple of ODM_LANES samples. */
void odm_learner_step (OdmLearner *learner, const OdmSamples *samples, OdmPace pace);

/* Into its member's part of a network that has room for all. */
void odm_learner_export (const OdmLearner *learner, OdmNetwork *network);
