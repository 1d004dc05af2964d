#include "device/policy.h"

#include <string.h>

#include "support/pool.h"
#include "support/settings.h"

/* A CPU thread indexes or joins this many keys in the time that a GPU takes to start and stop. */
#define KEYS_WORTH_A_GPU 4000000

#define LOAD_PERIOD (4 * G_TIME_SPAN_SECOND)
#define BUSY_WORTH_A_GPU (LOAD_PERIOD / 4)

struct OdmPolicy {
  const OdmBackend *backend; /* NULL if no GPU may be used */
  gboolean needs_gpu;
  guint threads;
  int usual_ordinal;
  const char *cpu_reason;
  OdmPool *pool;

  /* The lock protects the rest. */
  GMutex lock;
  const char *gpu_reason; /* NULL until the GPU is wanted */
  int ordinal;            /* from then on */
  OdmTaskGroup *opening;
  OdmContext *gpu;
  GError *failure; /* the last, unless a success has followed it */
  gboolean has_succeeded, has_given_up;
  gint64 period_start, busy_in_period;
};

#ifndef ODM_HAVE_CUDA
const OdmBackend *
odm_backend_get_cuda (void)
{
  return NULL;
}
#endif

static gboolean
open_gpu (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmPolicy *policy = data;
  GError *cause = NULL;
  OdmContext *gpu = policy->backend->open (policy->ordinal, &cause);
  g_debug ("the GPU has answered");
  if (!gpu)
    odm_policy_note_failure (policy, cause);
  ODM_LOCK (&policy->lock);
  policy->gpu = gpu;
  return TRUE;
}

/* Returns whether this is the first call. */
static gboolean
want_gpu (OdmPolicy *policy, int ordinal, const char *reason)
{
  ODM_LOCK (&policy->lock);
  if (!policy->backend || policy->gpu_reason)
    return FALSE;
  g_debug ("starting the GPU: %s", reason);
  policy->gpu_reason = reason;
  policy->ordinal = ordinal;
  policy->opening = odm_pool_start (policy->pool, 1, open_gpu, policy, NULL, &policy->failure);
  policy->has_given_up = !policy->opening;
  return TRUE;
}

/* KIND or KIND:N */
static gboolean
parse_device (const char *device, const char *kind, guint64 *ordinal)
{
  const char *rest = g_str_has_prefix (device, kind) ? device + strlen (kind) : NULL;
  return rest
         && (!*rest
             || (*rest == ':'
                 && g_ascii_string_to_unsigned (rest + 1, 10, 0, G_MAXINT, ordinal, NULL)));
}

OdmPolicy *
odm_policy_new (const char *device, const OdmBackend *backend, guint threads, GError **error)
{
  guint64 ordinal = 0;
  gboolean is_cpu = strcmp (device, "cpu") == 0;
  gboolean needs_gpu = parse_device (device, "cuda", &ordinal);
  if (!is_cpu && !needs_gpu && !parse_device (device, "auto", &ordinal)) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "device=%s is unknown; use auto, cpu, cuda or cuda:N",
              device);
    return NULL;
  }
  if (needs_gpu && !backend) {
    odm_fail (error, ODM_JOB_ERROR_DEVICE,
              "%s needs a GPU, but this build has no CUDA; build again with nvcc on the PATH, or "
              "set %s",
              ODM_ASSIGN ("device", device), ODM_ASSIGN ("device", "cpu"));
    return NULL;
  }
  OdmPolicy *policy = g_new (OdmPolicy, 1);
  *policy = (OdmPolicy){ .backend = is_cpu ? NULL : backend,
                         .needs_gpu = needs_gpu,
                         .threads = threads,
                         .usual_ordinal = (int) ordinal,
                         .cpu_reason = is_cpu    ? "device=cpu was set"
                                       : backend ? "the job is too small to be worth starting a GPU"
                                                 : "this build has no CUDA",
                         .pool = odm_pool_new ("odm-gpu-start", 1) };
  g_mutex_init (&policy->lock);
  if (needs_gpu)
    want_gpu (policy, (int) ordinal, "device=cuda was set");
  return policy;
}

OdmPolicy *
odm_policy_new_for (const OdmSettings *settings, guint threads, GError **error)
{
  return odm_policy_new (settings->device ? settings->device : "auto",
                         settings->gpu ? settings->gpu : odm_backend_get_cuda (), threads, error);
}

void
odm_policy_free (OdmPolicy *policy)
{
  odm_task_group_finish (policy->opening, NULL);
  odm_pool_free (policy->pool);
  if (policy->gpu)
    policy->backend->close (policy->gpu);
  g_clear_error (&policy->failure);
  g_mutex_clear (&policy->lock);
  g_free (policy);
}

gboolean
odm_policy_needs_gpu (const OdmPolicy *policy)
{
  return policy->needs_gpu;
}

gboolean
odm_policy_check (OdmPolicy *policy, GError **error)
{
  ODM_LOCK (&policy->lock);
  const GError *cause = policy->needs_gpu ? policy->failure : NULL;
  if (cause)
    g_set_error (error, cause->domain, cause->code, "%s; set %s or %s to go on without the GPU",
                 cause->message, ODM_ASSIGN ("device", "auto"), ODM_ASSIGN ("device", "cpu"));
  return !cause;
}

gboolean
odm_policy_wants_gpu (OdmPolicy *policy)
{
  ODM_LOCK (&policy->lock);
  return policy->gpu_reason && !policy->has_given_up;
}

OdmContext *
odm_policy_get_gpu (OdmPolicy *policy, gint64 deadline)
{
  g_mutex_lock (&policy->lock);
  OdmTaskGroup *opening = policy->gpu ? NULL : policy->opening;
  g_mutex_unlock (&policy->lock);
  if (opening)
    odm_task_group_wait (opening, deadline);
  ODM_LOCK (&policy->lock);
  return policy->has_given_up ? NULL : policy->gpu;
}

gboolean
odm_policy_is_worth_gpu (const OdmPolicy *policy, guint64 n_keys)
{
  return n_keys / policy->threads >= KEYS_WORTH_A_GPU;
}

void
odm_policy_want_gpu (OdmPolicy *policy, const char *reason)
{
  want_gpu (policy, policy->usual_ordinal, reason);
}

void
odm_policy_note_size (OdmPolicy *policy, guint64 n_keys, const char *reason)
{
  if (odm_policy_is_worth_gpu (policy, n_keys))
    odm_policy_want_gpu (policy, reason);
}

gboolean
odm_policy_note_resident_queries (OdmPolicy *policy, int ordinal)
{
  want_gpu (policy, ordinal, "queries came in the GPU's memory");
  ODM_LOCK (&policy->lock);
  return policy->gpu_reason && policy->ordinal == ordinal;
}

gboolean
odm_policy_note_load (OdmPolicy *policy, gint64 busy_microseconds)
{
  if (!policy->backend || policy->needs_gpu)
    return FALSE;
  gint64 now = g_get_monotonic_time ();
  g_mutex_lock (&policy->lock);
  if (now - policy->period_start > LOAD_PERIOD) {
    policy->period_start = now;
    policy->busy_in_period = 0;
  }
  gboolean is_busy = (policy->busy_in_period += busy_microseconds) >= BUSY_WORTH_A_GPU;
  g_mutex_unlock (&policy->lock);
  return is_busy && want_gpu (policy, policy->usual_ordinal, "the queries kept the CPU busy");
}

void
odm_policy_note_success (OdmPolicy *policy)
{
  ODM_LOCK (&policy->lock);
  policy->has_succeeded = TRUE;
  if (!policy->has_given_up)
    g_clear_error (&policy->failure);
}

void
odm_policy_note_failure (OdmPolicy *policy, GError *cause)
{
  g_debug ("giving up the GPU: %s", cause->message);
  ODM_LOCK (&policy->lock);
  g_clear_error (&policy->failure);
  policy->failure = cause;
  policy->has_given_up = TRUE;
}

gboolean
odm_policy_has_lost_gpu (OdmPolicy *policy)
{
  ODM_LOCK (&policy->lock);
  return policy->gpu && policy->has_given_up;
}

void
odm_policy_note_room (OdmPolicy *policy)
{
  ODM_LOCK (&policy->lock);
  if (policy->gpu && !policy->needs_gpu
      && g_error_matches (policy->failure, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY))
    policy->has_given_up = FALSE;
}

OdmPlacement
odm_placement_on_cpu (guint threads, const char *reason)
{
  OdmPlacement placement = { .device = "cpu" };
  g_strlcpy (placement.reason, reason, sizeof placement.reason);
  g_snprintf (placement.description, sizeof placement.description, "%u thread%s", threads,
              threads == 1 ? "" : "s");
  return placement;
}

OdmPlacement
odm_policy_describe (OdmPolicy *policy, gboolean has_index)
{
  ODM_LOCK (&policy->lock);
  gboolean uses_gpu = has_index || policy->needs_gpu || (policy->has_succeeded && !policy->failure);
  const OdmContext *gpu = uses_gpu ? policy->gpu : NULL;
  const char *reason = gpu ? policy->gpu_reason : policy->cpu_reason;
  OdmPlacement placement =
      odm_placement_on_cpu (policy->threads, policy->failure ? policy->failure->message : reason);
  if (gpu) {
    g_strlcpy (placement.device, gpu->device, sizeof placement.device);
    g_strlcpy (placement.description, gpu->description, sizeof placement.description);
  }
  return placement;
}
