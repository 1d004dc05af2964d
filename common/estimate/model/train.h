/* Chooses hyperparameters on the latest tenth of a dataset, calibrates on that tenth, and then
 * learns from the whole dataset. */
#pragma once

#include "estimate/model/dataset.h"
#include "estimate/model/model.h"

/* The dataset must have an example. Leaves the model's training period unset. */
OdmModel *odm_fit_model (const OdmDataset *dataset, guint threads, const OdmListener *listener,
                         OdmCancel *cancel, GError **error);
