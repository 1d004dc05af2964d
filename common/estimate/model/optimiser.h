/* One network as it learns, by gradient descent on one thread. With many examples, several
 * optimisers each take a shard of them, and what they have learnt is merged after each round. */
#pragma once

#include "estimate/model/network.h"

/* The settings that the held-back trips choose. */
typedef struct {
  guint passes;
  float embedding_rate; /* how readily links and turns differ from the average */
} OdmHyperparameters;

/* What all optimisers of a fold share. */
typedef struct {
  OdmFold fold;
  OdmBaseline baseline;
  guint n_shards;
  guint32 *uses; /* for each token, how many of the fold's examples pass it */
} OdmTrainingSet;

/* A token that one trip alone passes would only learn that trip's time by heart. */
#define ODM_FEWEST_USES 2

typedef struct OdmOptimiser OdmOptimiser;

/* Borrows the training set, which may change between runs but must keep its dataset. */
OdmOptimiser *odm_optimiser_new (const OdmTrainingSet *training, guint32 seed, guint shard,
                                 GError **error);
void odm_optimiser_free (OdmOptimiser *optimiser);

/* Starts a run, with nothing known of any token or hour. It starts from the network that `warm`
 * ended its last cold run with. For NULL it is cold: it starts from random weights. */
void odm_optimiser_start (OdmOptimiser *optimiser, OdmHyperparameters hyper,
                          const OdmOptimiser *warm);

/* Learns from examples until about `n_steps` steps are done, or the run is. Returns the share of
 * the run that is done, which is 1 only at its end. */
double odm_optimiser_advance (OdmOptimiser *optimiser, gsize n_steps);

/* After a round, gives all shards of a network the same weights. The work is in so many parts. */
void odm_optimisers_merge (OdmOptimiser *const *shards, gsize part, gsize n_parts);

/* ---- After a run ---- */

/* What to add to the baseline's prediction for a held-back example. */
OdmPrediction odm_optimiser_correct (const OdmOptimiser *optimiser, const OdmExample *example,
                                     float *novelty);

void odm_optimiser_export (const OdmOptimiser *optimiser, OdmNetwork *network, OdmHours hours);

/* Sets the entry's usage, and its numbers for this member. */
void odm_optimiser_export_token (const OdmOptimiser *optimiser, guint32 token, guint member,
                                 OdmEntry *entry);
