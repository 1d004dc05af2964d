/* Fits a model of two ends to all trips, and beside it a quicker one without the latest tenth,
 * which shows how wide the interval must be. */
#pragma once

#include "estimate/ends/dataset.h"
#include "support/cancel.h"

typedef struct {
  guint64 n_distrusted, n_held_back;
  double held_back_mape;
  guint passes;
} OdmEndsReport;

/* The dataset must have a trip. */
OdmEndsModel *odm_fit_ends (const OdmEndsDataset *dataset, guint threads,
                            const OdmListener *listener, OdmCancel *cancel, OdmEndsReport *report,
                            GError **error);
