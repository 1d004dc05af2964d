/* Runs a model on the device that suits the job. Both give the same bytes, so under device=auto the
 * CPU answers until a GPU has started, and after one has failed. Any thread may use a runner. */
#pragma once

#include "device/policy.h"
#include "model/model.h"
#include "model/resident-trips.h"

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

/* The trips that were expected so far are this share of all. */
void odm_runner_note_progress (OdmRunner *runner, double share);

/* As odm_model_estimate. A GPU copies the trips of some calls while it works on those of others, so
 * keep several under way. It fails only if the settings name a GPU. */
gboolean odm_runner_estimate (OdmRunner *runner, const OdmDeparture *departures, gsize count,
                              OdmLogTimes *answers, OdmModelFit *fit, GError **error);

/* Waits for their stream. */
gboolean odm_runner_estimate_resident (OdmRunner *runner, OdmResidentTrips *trips, GError **error);

/* Whether it had one that failed, and so stays on the CPU. */
gboolean odm_runner_has_lost_gpu (OdmRunner *runner);

/* Where it has run. */
OdmPlacement odm_runner_describe (OdmRunner *runner);

/* ---- For a matrix's cells ---- */

/* What device=auto makes of some work. */
typedef enum {
  ODM_GPU_NOT_WORTH_USING,
  ODM_GPU_WORTH_USING, /* if it is running */
  ODM_GPU_WORTH_STARTING,
} OdmGpuNeed;

/* NULL if the CPU is to do the work. An `ordinal` from 0 is the only GPU that will do. */
struct OdmGpuModel *odm_runner_get_gpu (OdmRunner *runner, OdmGpuNeed need, int ordinal);

/* Takes the cause. The second then fails if the settings name a GPU. */
void odm_runner_note_failure (OdmRunner *runner, GError *cause);
gboolean odm_runner_check (OdmRunner *runner, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmRunner, odm_runner_unref)
