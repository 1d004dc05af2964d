/* Whether queries suit a model, and the warnings where they do not. Each comes once. */
#pragma once

#include "estimate/model/model.h"

/* It starts as zeros. */
typedef struct {
  OdmModelFit fit;
  guint warned;
} OdmSuitability;

void odm_suitability_add (OdmSuitability *suitability, const OdmModelFit *more);

/* After each batch. */
void odm_suitability_warn (OdmSuitability *suitability, const OdmModel *model,
                           const OdmListener *listener);

/* Fails for the first queries if their ends are of a kind that the model cannot answer. */
gboolean odm_suitability_check_ends (const OdmSuitability *suitability, const OdmModel *model,
                                     const OdmBatch *batch, GError **error);
