#include "history/placement.h"

#include "support/error.h"
#include "support/memory.h"
#include "support/threads.h"

/* A CPU thread indexes this many links of windows in the time that a GPU takes to start and stop.
 */
#define LINKS_WORTH_A_GPU 4000000

struct OdmPlacement {
  OdmDeviceChoice choice;
  OdmEngineOptions options;
  OdmEngine *cpu, *gpu;

  /* While loading. */
  GArray *waiting; /* chunks for which no device is chosen yet */

  /* The starter opens the GPU. Its results are for others to touch once gpu_has_answered is set. */
  GThread *starter;
  gboolean has_tried_gpu;
  int gpu_has_answered;
  GError *gpu_error;
  int is_closing; /* atomic */

  /* For the thread that finishes searches. */
  OdmCpuLoad load;

  /* The lock protects the engine that new searches go to, and the status. */
  GMutex lock;
  OdmEngine *active;
  OdmPlacementStatus status;
};

static void
activate (OdmPlacement *placement, OdmEngine *engine, const char *reason)
{
  ODM_LOCK (&placement->lock);
  OdmPlacementStatus *status = &placement->status;
  g_debug ("answering on %s: %s", engine->device, reason);
  placement->active = engine;
  g_strlcpy (status->device, engine->device, sizeof status->device);
  g_strlcpy (status->description, engine->description, sizeof status->description);
  g_strlcpy (status->reason, reason, sizeof status->reason);
  status->bytes_held =
      engine->bytes_held
      + (engine != placement->cpu && placement->cpu ? placement->cpu->bytes_held : 0);
}

static void
close_engine (OdmEngine *engine)
{
  engine->backend->close (engine);
}

static gpointer
open_gpu (gpointer data)
{
  OdmPlacement *placement = data;
  placement->gpu = placement->choice.gpu->open (&placement->options, &placement->gpu_error);
  g_debug ("the GPU has answered");
  g_atomic_int_set (&placement->gpu_has_answered, TRUE);
  return NULL;
}

static gboolean
may_try_gpu (const OdmPlacement *placement)
{
  return placement->choice.gpu && !placement->has_tried_gpu;
}

static void
start_gpu (OdmPlacement *placement, GThreadFunc starter)
{
  placement->has_tried_gpu = TRUE;
  placement->starter = g_thread_new ("odm-gpu-start", starter, placement);
}

static void
wait_for_starter (OdmPlacement *placement)
{
  if (placement->starter)
    g_thread_join (g_steal_pointer (&placement->starter));
}

OdmPlacement *
odm_placement_new (const OdmPlacementOptions *options, GError **error)
{
  g_autoptr (OdmPlacement) placement = g_new0 (OdmPlacement, 1);
  g_mutex_init (&placement->lock);
  placement->waiting = g_array_new (FALSE, FALSE, sizeof (OdmChunk));

  placement->options = (OdmEngineOptions){ .threads = odm_thread_count (options->threads),
                                           .window = options->window,
                                           .keeps_windows = options->keeps_windows };
  if (!odm_device_choose (&placement->choice, options->device, options->gpu, error)
      || !(placement->cpu = odm_backend_cpu.open (&placement->options, error)))
    return NULL;
  placement->options.ordinal = placement->choice.ordinal;
  if (placement->choice.needs_gpu)
    start_gpu (placement, open_gpu);
  return g_steal_pointer (&placement);
}

void
odm_placement_free (OdmPlacement *placement)
{
  g_atomic_int_set (&placement->is_closing, TRUE);
  wait_for_starter (placement);
  for (guint i = 0; i < placement->waiting->len; i++)
    odm_free (g_array_index (placement->waiting, OdmChunk, i).bytes);
  g_array_unref (placement->waiting);
  g_clear_pointer (&placement->gpu, close_engine);
  g_clear_pointer (&placement->cpu, close_engine);
  g_clear_error (&placement->gpu_error);
  g_mutex_clear (&placement->lock);
  g_free (placement);
}

/* ---- Loading ---- */

static gboolean
send_waiting_chunks (OdmPlacement *placement, OdmEngine *engine, GError **error)
{
  guint n_sent = 0;
  while (n_sent < placement->waiting->len
         && engine->backend->add_chunk (
             engine, g_array_index (placement->waiting, OdmChunk, n_sent), error))
    n_sent++;
  g_array_remove_range (placement->waiting, 0, n_sent);
  return placement->waiting->len == 0;
}

/* Call once the starter has answered. Under device=auto the CPU takes over from a failed GPU. */
static gboolean
handle_gpu_error (OdmPlacement *placement, GError **error)
{
  if (!placement->gpu_error)
    return TRUE;
  if (placement->choice.needs_gpu)
    return odm_device_fail (placement->gpu_error, error);
  gboolean handed_over =
      !placement->gpu || placement->gpu->backend->hand_over (placement->gpu, placement->cpu, error);
  g_clear_pointer (&placement->gpu, close_engine);
  return handed_over;
}

/* Windows are built only on the CPU, and the GPU then gets a copy of that index. */
static gboolean
builds_on_gpu (const OdmPlacement *placement)
{
  return placement->gpu && !placement->options.keeps_windows;
}

gboolean
odm_placement_add_chunk (OdmPlacement *placement, OdmChunk chunk, guint64 expected_trips,
                         GError **error)
{
  g_array_append_val (placement->waiting, chunk);
  if (may_try_gpu (placement) && !placement->options.keeps_windows
      && expected_trips * placement->options.window / placement->options.threads
             >= LINKS_WORTH_A_GPU)
    start_gpu (placement, open_gpu);
  if (!g_atomic_int_get (&placement->gpu_has_answered))
    return TRUE;
  if (builds_on_gpu (placement))
    send_waiting_chunks (placement, placement->gpu, &placement->gpu_error);
  return handle_gpu_error (placement, error);
}

static const char *
why_cpu (const OdmPlacement *placement)
{
  return placement->gpu_error ? placement->gpu_error->message : placement->choice.reason;
}

/* The index is on the CPU by now. */
static gboolean
settle (OdmPlacement *placement, GError **error)
{
  if (!placement->choice.needs_gpu) {
    activate (placement, placement->cpu, why_cpu (placement));
    return TRUE;
  }
  wait_for_starter (placement);
  if (!placement->gpu
      || !placement->gpu->backend->adopt (placement->gpu, placement->cpu->host_index,
                                          &placement->gpu_error))
    return handle_gpu_error (placement, error);
  if (!placement->options.keeps_windows)
    g_clear_pointer (&placement->cpu, close_engine);
  activate (placement, placement->gpu, placement->choice.reason);
  return TRUE;
}

gboolean
odm_placement_build (OdmPlacement *placement, OdmCancel *cancel, GError **error)
{
  g_debug ("the history is read");
  wait_for_starter (placement);
  if (builds_on_gpu (placement)
      && send_waiting_chunks (placement, placement->gpu, &placement->gpu_error)
      && placement->gpu->backend->build (placement->gpu, cancel, &placement->gpu_error)) {
    activate (placement, placement->gpu,
              placement->choice.needs_gpu ? placement->choice.reason : "the history is large");
    return TRUE;
  }
  return odm_cancel_check (cancel, error) && handle_gpu_error (placement, error)
         && send_waiting_chunks (placement, placement->cpu, error)
         && odm_backend_cpu.build (placement->cpu, cancel, error) && settle (placement, error);
}

gboolean
odm_placement_adopt (OdmPlacement *placement, OdmIndex *index, GError **error)
{
  return odm_backend_cpu.adopt (placement->cpu, index, error) && settle (placement, error);
}

const OdmIndex *
odm_placement_get_host_index (const OdmPlacement *placement)
{
  return placement->cpu->host_index;
}

/* ---- Searching ---- */

/* The CPU goes on answering meanwhile. Both give the same bytes, so nobody sees the change. */
static gpointer
move_to_gpu (gpointer data)
{
  OdmPlacement *placement = data;
  open_gpu (placement);
  if (g_atomic_int_get (&placement->is_closing))
    return NULL;
  if (placement->gpu
      && placement->gpu->backend->adopt (placement->gpu, placement->cpu->host_index,
                                         &placement->gpu_error)) {
    activate (placement, placement->gpu, ODM_REASON_BUSY);
  } else {
    g_clear_pointer (&placement->gpu, close_engine);
    activate (placement, placement->cpu, why_cpu (placement));
  }
  return NULL;
}

static OdmEngine *
get_active (OdmPlacement *placement)
{
  ODM_LOCK (&placement->lock);
  return placement->active;
}

OdmLender
odm_placement_get_lender (OdmPlacement *placement)
{
  OdmEngine *engine = get_active (placement);
  return (OdmLender){ engine->backend->lend, engine };
}

gboolean
odm_placement_start (OdmPlacement *placement, OdmSearch *search, GError **error)
{
  search->engine = get_active (placement);
  return search->engine->backend->start (search->engine, search, error);
}

gboolean
odm_placement_finish (OdmPlacement *placement, OdmSearch *search, GError **error)
{
  if (!search->engine->backend->finish (search->engine, search, error))
    return FALSE;
  if (may_try_gpu (placement) && odm_cpu_load_add (&placement->load, search->busy_microseconds))
    start_gpu (placement, move_to_gpu);
  return TRUE;
}

OdmPlacementStatus
odm_placement_get_status (OdmPlacement *placement)
{
  ODM_LOCK (&placement->lock);
  return placement->status;
}
