/* Follows today's traffic by how the trips that have ended ran against the model. */
#pragma once

#include "model/model.h"

/* Any thread may use one. What it knows holds for one model only. */
typedef struct OdmAdapter OdmAdapter;

OdmAdapter *odm_adapter_new (void);
OdmAdapter *odm_adapter_ref (OdmAdapter *adapter);
void odm_adapter_unref (OdmAdapter *adapter);

/* For a trip without categories that departs then, which may be NaN. */
OdmCorrection odm_adapter_ask (OdmAdapter *adapter, const guint64 areas[2], double depart);

/* A trip as an adapter sees it. All that can be worked out in any order is here. */
typedef struct {
  gint64 depart, finish; /* minutes, rounded down and up */
  guint64 hash;          /* 0 if it is no evidence */
  guint64 areas[2];
  const guint64 *categories; /* one for each of the model's columns, or 0 */
  float residual, weight;    /* of ln(eta) against the model */
  float miss, reaches[2];    /* from p50: of ln(eta), and of p10 and p90 */
  float mean, eta;
  OdmCorrection correction; /* for odm_adapter_pass to set */
} OdmAdaptedTrip;

/* `order_id` may be NULL, and `eta` NaN. It fills and borrows `categories`. */
OdmAdaptedTrip odm_adapted_trip_of (const OdmModel *model, const OdmDeparture *departure,
                                    const OdmId *order_id, double eta, const OdmLogTimes *answer,
                                    guint64 *categories);

/* Finds each trip's correction, and then takes note of it, unless it was passed lately. */
void odm_adapter_pass (OdmAdapter *adapter, OdmAdaptedTrip *trips, gsize count, guint n_columns);

/* Replaces the file, unless no trip was noted since the last save or load. */
gboolean odm_adapter_save (OdmAdapter *adapter, const OdmModel *model, const char *path,
                           GError **error);

/* Into a new adapter, which stays new if the file is damaged or was saved for another model. */
gboolean odm_adapter_load (OdmAdapter *adapter, const OdmModel *model, const char *path,
                           GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmAdapter, odm_adapter_unref)
