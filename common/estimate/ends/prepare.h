/* All of a model that comes before its networks: the sites, the baseline, which trips to trust, the
 * sums of the pairs, and which tokens there are. */
#pragma once

#include "estimate/ends/dataset.h"
#include "support/cancel.h"

/* A trusted trip, as far as it stays the same from pass to pass. */
typedef struct {
  const OdmEndsTrip *trip;
  OdmEnd ends[2];
  OdmNeighbourSums neighbours;
} OdmEndsExample;

typedef struct {
  OdmEndsModel *model;
  OdmEndsExample *examples; /* at least one */
  gsize n_examples;
  OdmBytes token_uses; /* a float for each */
} OdmEndsTraining;

/* The dataset must have a trip. The training starts as zeros. */
gboolean odm_ends_prepare (OdmEndsTraining *training, const OdmEndsDataset *dataset,
                           OdmCancel *cancel, GError **error);
void odm_ends_training_clear (OdmEndsTraining *training);
