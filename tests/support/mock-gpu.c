#include "mock-gpu.h"

#include "support/error.h"
#include "support/memory.h"

#define MOST_CHUNKS 4

Mock mock;

typedef struct {
  OdmEngine engine;
  OdmEngine *worker;
  OdmChunk chunks[MOST_CHUNKS];
  guint n_chunks;
} MockGpu;

static gboolean
passes (Step step, GError **error)
{
  return step != mock.failing_step
         || odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "the mock is out of memory");
}

static OdmEngine *
mock_open (const OdmEngineOptions *options, GError **error)
{
  g_mutex_lock (&mock.open_lock);
  g_mutex_unlock (&mock.open_lock);
  if (!passes (STEP_OPEN, error))
    return NULL;
  MockGpu *gpu = g_new0 (MockGpu, 1);
  gpu->engine.backend = &mock_backend;
  g_snprintf (gpu->engine.device, sizeof gpu->engine.device, "cuda:%d", options->ordinal);
  gpu->worker = odm_backend_cpu.open (options, error);
  g_atomic_int_inc (&mock.n_opened);
  return &gpu->engine;
}

static void
mock_close (OdmEngine *engine)
{
  MockGpu *gpu = (MockGpu *) engine;
  for (guint i = 0; i < gpu->n_chunks; i++)
    odm_free (gpu->chunks[i].bytes);
  odm_backend_cpu.close (gpu->worker);
  g_free (gpu);
  g_atomic_int_inc (&mock.n_closed);
}

static gboolean
mock_add_chunk (OdmEngine *engine, OdmChunk chunk, GError **error)
{
  MockGpu *gpu = (MockGpu *) engine;
  if ((gpu->n_chunks == 0 && !passes (STEP_FIRST_CHUNK, error))
      || (gpu->n_chunks == 2 && !passes (STEP_THIRD_CHUNK, error)))
    return FALSE;
  gpu->chunks[gpu->n_chunks++] = chunk;
  return TRUE;
}

static gboolean
mock_hand_over (OdmEngine *engine, OdmEngine *successor, GError **error)
{
  MockGpu *gpu = (MockGpu *) engine;
  for (guint i = 0; i < gpu->n_chunks; i++)
    g_assert_true (successor->backend->add_chunk (successor, gpu->chunks[i], error));
  gpu->n_chunks = 0;
  return TRUE;
}

static gboolean
mock_build (OdmEngine *engine, OdmCancel *cancel, GError **error)
{
  OdmEngine *worker = ((MockGpu *) engine)->worker;
  return passes (STEP_BUILD, error) && mock_hand_over (engine, worker, error)
         && odm_backend_cpu.build (worker, cancel, error);
}

static gboolean
mock_adopt (OdmEngine *engine, OdmIndex *index, GError **error)
{
  return passes (STEP_ADOPT, error)
         && odm_backend_cpu.adopt (((MockGpu *) engine)->worker, index, error);
}

static gboolean
mock_start (OdmEngine *engine, OdmSearch *search, GError **error)
{
  g_atomic_int_inc (&mock.n_searches);
  return passes (STEP_START, error)
         && odm_backend_cpu.start (((MockGpu *) engine)->worker, search, error);
}

static gboolean
mock_finish (OdmEngine *engine, OdmSearch *search, GError **error)
{
  return odm_backend_cpu.finish (((MockGpu *) engine)->worker, search, error);
}

const OdmBackend mock_backend = { .name = "cuda",
                                  .open = mock_open,
                                  .close = mock_close,
                                  .add_chunk = mock_add_chunk,
                                  .build = mock_build,
                                  .adopt = mock_adopt,
                                  .hand_over = mock_hand_over,
                                  .start = mock_start,
                                  .finish = mock_finish };
