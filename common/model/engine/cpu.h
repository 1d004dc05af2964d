/* The engine on the CPU. Its routines are compiled once for each kind of vector unit. */
#pragma once

#include "model/engine/learning.h"
#include "support/bytes.h"
#include "support/pool.h"

/* One cache line. */
typedef struct {
  alignas (64) float embedding[ODM_DIMS];
  OdmRowRule rule;
  guint32 visit; /* its place among its bag's visits during a step, and else 0 */
} OdmLearntRow;

/* What a step's terms ask of one row. */
typedef struct {
  guint32 sums[ODM_DIMS], row, count;
} OdmVisit;

/* Trains one member, in the network's own layers. */
typedef struct {
  const OdmNetwork *network;
  guint member;
  gsize n_tiles; /* of a step */
  OdmLearntRow *rows;
  float *means, *squares;
  float *transposed; /* W1's rows for the bags, W2 and W3 */

  /* For each tile. */
  float *gradients; /* in the weights */
  float *inputs;    /* and then the gradients in them */

  OdmBytes *visits; /* for each bag; zeros between steps */
} OdmLearner;

/* The layers are updated in slices: so many rows of W1 each, and then all the rest. */
static inline gsize
odm_network_count_slices (const OdmNetwork *network)
{
  return odm_network_count_inputs (network) / ODM_LANES + 1;
}

typedef struct {
  const char *name;
  void (*run) (const OdmNetwork *network, const OdmSamples *samples, const OdmShares *shares,
               float (*outputs)[ODM_N_OUTPUTS]);
  void (*find_shares) (const OdmNetwork *network, const OdmSamples *samples, OdmPart part,
                       OdmFirstRow *shares);

  /* A step is the first for each tile, and then the others for each bag and slice, in any order. */
  void (*find_gradients) (OdmLearner *learner, const OdmSamples *tiles, gsize tile);
  void (*update_rows) (OdmLearner *learner, const OdmSamples *tiles, gsize bag, OdmStep step);
  void (*update_layers) (OdmLearner *learner, gsize slice, OdmStep step);
} OdmEngineRoutines;

extern const OdmEngineRoutines odm_plain_engine, odm_avx2_engine, odm_avx512_engine,
    odm_neon_engine;

/* Those that this processor can run, the fastest first, and a NULL. */
const OdmEngineRoutines *const *odm_engine_list_routines (void);

/* Starts from the network's layers and embeddings. `rules` has one for each row. */
OdmLearner *odm_learner_new (const OdmNetwork *network, guint member, const OdmRowRule *rules,
                             gsize n_tiles, GError **error);
void odm_learner_free (OdmLearner *learner);

/* Takes whole tiles. Without a pool, the caller does all the work. */
void odm_learner_step (OdmLearner *learner, const OdmEngineRoutines *routines,
                       const OdmSamples *tiles, OdmStep step, OdmPool *pool);

/* Puts its rows into the network. */
void odm_learner_export (const OdmLearner *learner);

/* Of the slice that has just changed. */
void odm_learner_transpose (OdmLearner *learner, gsize slice);

/* The columns of W1's transpose. */
static inline gsize
odm_network_count_bag_inputs (const OdmNetwork *network)
{
  return (network->n_bags * (gsize) ODM_DIMS + ODM_LANES - 1) / ODM_LANES * ODM_LANES;
}
