/* Runs a model on the device that suits the job. Both give the same bytes, so under device=auto the
 * CPU answers until a GPU has started, and after one has failed. Any thread may use a runner. */
#pragma once

#include "device/policy.h"
#include "model/model.h"

typedef struct OdmRunner OdmRunner;

/* Goes by the settings' device and threads. Takes a reference to the model. */
OdmRunner *odm_runner_new (OdmModel *model, const OdmSettings *settings, GError **error);
OdmRunner *odm_runner_ref (OdmRunner *runner);
void odm_runner_unref (OdmRunner *runner);

OdmModel *odm_runner_get_model (const OdmRunner *runner);

/* As odm_model_place_in_zone, before it has run. */
void odm_runner_take_zone (OdmRunner *runner, const OdmZone *zone);

/* A batch of so many trips is about to be asked. Returns how many to give each call, which is a
 * multiple of 8. */
gsize odm_runner_expect (OdmRunner *runner, gsize n_trips);

/* As odm_model_estimate. A GPU copies the trips of some calls while it works on those of others, so
 * keep several under way. It fails only if the settings name a GPU. */
gboolean odm_runner_estimate (OdmRunner *runner, const OdmDeparture *departures, gsize count,
                              OdmLogTimes *answers, OdmModelFit *fit, GError **error);

/* Trips that lie in a GPU's memory, and room there for their answers. */
typedef struct {
  int ordinal;
  gpointer stream; /* the caller's cudaStream_t, on which all the work is done */
  gsize count;

  /* Any may be NULL, but not the ends that the model needs. A missing number is NaN. */
  const double *points[4]; /* the origin's latitude and longitude, then the destination's */
  const gint64 *ids[2];
  const double *departs, *dists, *simple_etas;

  double *times[ODM_N_TIMES], *metres; /* any may be NULL */
  guint8 *is_extrapolated;

  /* On the host. */
  OdmModelFit fit;
  gboolean is_answered; /* FALSE if only the host can answer them, or say what is wrong */
} OdmResidentTrips;

/* Waits for their stream. */
gboolean odm_runner_estimate_resident (OdmRunner *runner, OdmResidentTrips *trips, GError **error);

/* Where it has run. */
OdmPlacement odm_runner_describe (OdmRunner *runner);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmRunner, odm_runner_unref)
