/* Whether queries suit a model, and the warnings where they do not. Each comes once. */
#pragma once

#include "model/model.h"

/* It starts as zeros. */
typedef struct {
  OdmModelFit fit;
  guint warned;
  double last_depart;
  guint64 n_backwards; /* rows that depart before the one before them */
} OdmSuitability;

/* After each batch. */
void odm_suitability_warn (OdmSuitability *suitability, const OdmModel *model,
                           const OdmListener *listener);

/* Under adapt, before each batch. */
void odm_suitability_note_order (OdmSuitability *suitability, const OdmColumn *departs);

/* Fails if the queries' times, or the ends of the first, are of a kind that the model cannot
 * answer. */
gboolean odm_suitability_check (const OdmSuitability *suitability, const OdmModel *model,
                                const OdmBatch *batch, GError **error);

gboolean odm_model_check_time_kinds (const OdmModel *model, const char *what, guint kinds,
                                     GError **error);

/* A time that a user typed for `name`, in the model's zone unless one is given. */
gboolean odm_model_parse_depart (const OdmModel *model, const char *name, const char *text,
                                 const OdmZone *zone, double *depart, GError **error);
