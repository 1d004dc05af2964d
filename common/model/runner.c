#include "model/runner.h"

#include "model/backend.h"

/* The trips of a call. Those of a GPU's fill its multiprocessors. */
#define CPU_SLICE 256
#define GPU_SLICE 9216

/* Under device=auto, fewer are answered sooner by the CPU. */
#define FEWEST_GPU_TRIPS 2048

#define TRIPS_A_MICROSECOND 1.0 /* of a thread */

/* A thread answers so many in the time that a GPU takes to start and stop. */
#define TRIPS_WORTH_A_GPU 400000

/* Less of an input says too little of its size. */
#define TELLING_SHARE 0.002

struct OdmRunner {
  OdmModel *model;
  OdmPolicy *policy;
  guint threads;
  _Atomic guint64 n_expected;
  GMutex lock; /* protects the next */
  OdmGpuModel *on_gpu;
};

OdmRunner *
odm_runner_new (OdmModel *model, const OdmSettings *settings, GError **error)
{
  guint threads = odm_thread_count ((guint) settings->threads);
  OdmPolicy *policy = odm_policy_new_for (settings, threads, error);
  if (!policy)
    return NULL;
  OdmRunner *runner = g_atomic_rc_box_new0 (OdmRunner);
  *runner = (OdmRunner){ odm_model_ref (model), policy, .threads = threads };
  g_mutex_init (&runner->lock);
  return runner;
}

OdmRunner *
odm_runner_ref (OdmRunner *runner)
{
  return g_atomic_rc_box_acquire (runner);
}

static void
unload (OdmGpuModel *model)
{
  model->context->backend->models->unload (model);
}

static void
clear (gpointer data)
{
  OdmRunner *runner = data;
  g_clear_pointer (&runner->on_gpu, unload);
  odm_policy_free (runner->policy);
  odm_model_unref (runner->model);
  g_mutex_clear (&runner->lock);
}

void
odm_runner_unref (OdmRunner *runner)
{
  g_atomic_rc_box_release_full (runner, clear);
}

OdmModel *
odm_runner_get_model (const OdmRunner *runner)
{
  return runner->model;
}

void
odm_runner_take_zone (OdmRunner *runner, const OdmZone *zone)
{
  g_autoptr (OdmModel) old = runner->model;
  runner->model = odm_model_place_in_zone (old, zone);
  if (runner->model != old)
    g_clear_pointer (&runner->on_gpu, unload);
}

/* ---- The GPU ---- */

void
odm_runner_note_failure (OdmRunner *runner, GError *cause)
{
  odm_policy_note_failure (runner->policy, cause);
}

gboolean
odm_runner_check (OdmRunner *runner, GError **error)
{
  return runner->model->released || odm_policy_check (runner->policy, error);
}

OdmGpuModel *
odm_runner_get_gpu (OdmRunner *runner, OdmGpuNeed need, int ordinal)
{
  OdmPolicy *policy = runner->policy;
  need = odm_policy_needs_gpu (policy) ? ODM_GPU_WORTH_STARTING : need;
  if (need == ODM_GPU_NOT_WORTH_USING || runner->model->released
      || (ordinal >= 0 && !odm_policy_note_resident_queries (policy, ordinal)))
    return NULL;
  if (need == ODM_GPU_WORTH_STARTING)
    odm_policy_want_gpu (policy, "the job is large");
  OdmContext *gpu =
      odm_policy_get_gpu (policy, need == ODM_GPU_WORTH_STARTING ? ODM_NO_DEADLINE : 0);
  if (!gpu)
    return NULL;
  ODM_LOCK (&runner->lock);
  if (!runner->on_gpu) {
    GError *cause = NULL;
    if ((runner->on_gpu = gpu->backend->models->load (gpu, runner->model, &cause)))
      odm_policy_note_success (policy);
    else
      odm_policy_note_failure (policy, cause);
  }
  return runner->on_gpu;
}

static OdmGpuModel *
get_gpu_for_trips (OdmRunner *runner, gsize count)
{
  return odm_runner_get_gpu (
      runner, count >= FEWEST_GPU_TRIPS ? ODM_GPU_WORTH_USING : ODM_GPU_NOT_WORTH_USING, -1);
}

/* ---- Trips ---- */

gsize
odm_runner_expect (OdmRunner *runner, gsize n_trips)
{
  runner->n_expected += n_trips;
  if (n_trips >= FEWEST_GPU_TRIPS && !runner->model->released)
    odm_policy_note_load (runner->policy,
                          (gint64) ((double) n_trips / TRIPS_A_MICROSECOND / runner->threads));
  if (!get_gpu_for_trips (runner, n_trips))
    return CPU_SLICE;
  /* Even slices, so that the last is not too short for the GPU. */
  return odm_round_up (n_trips / (n_trips / GPU_SLICE + 1) + 1, 8);
}

void
odm_runner_note_progress (OdmRunner *runner, double share)
{
  if (share >= TELLING_SHARE && !runner->model->released
      && (double) runner->n_expected * (1 / share - 1)
             >= (double) TRIPS_WORTH_A_GPU * runner->threads)
    odm_policy_want_gpu (runner->policy, "the input is large");
}

gboolean
odm_runner_estimate (OdmRunner *runner, const OdmDeparture *departures, gsize count,
                     OdmLogTimes *answers, OdmModelFit *fit, GError **error)
{
  OdmGpuModel *model = get_gpu_for_trips (runner, count);
  if (model) {
    GError *cause = NULL;
    if (model->context->backend->models->estimate (model, departures, count, answers, fit, &cause))
      return TRUE;
    odm_runner_note_failure (runner, cause);
  }
  if (!odm_runner_check (runner, error))
    return FALSE;
  odm_model_estimate (runner->model, departures, count, answers, fit);
  return TRUE;
}

gboolean
odm_runner_estimate_resident (OdmRunner *runner, OdmResidentTrips *trips, GError **error)
{
  OdmGpuModel *model = odm_runner_get_gpu (runner, ODM_GPU_WORTH_STARTING, trips->ordinal);
  trips->is_answered = FALSE;
  GError *cause = NULL;
  if (model && !model->context->backend->models->estimate_resident (model, trips, &cause))
    odm_runner_note_failure (runner, cause);
  return trips->is_answered || odm_runner_check (runner, error);
}

gboolean
odm_runner_has_lost_gpu (OdmRunner *runner)
{
  return odm_policy_has_lost_gpu (runner->policy);
}

OdmPlacement
odm_runner_describe (OdmRunner *runner)
{
  if (!runner->model->released)
    return odm_policy_describe (runner->policy, FALSE);
  return odm_placement_on_cpu (runner->threads, "a model of format 1 or 2 runs only on the CPU");
}
