#include "mock-gpu.h"

#include "index/join/sweep.h"
#include "index/packer.h"
#include "index/search.h"
#include "model/backend.h"
#include "model/engine/forward.h"
#include "model/model.h"
#include "support/memory.h"

Mock mock;

typedef struct {
  OdmGpuIndex base;
  OdmBuildOptions options;
  GArray *chunks;
  OdmIndex *index;
} MockIndex;

static gboolean
passes (Step step, GError **error)
{
  gboolean needs_room = step == STEP_BUILD || step == STEP_UPLOAD;
  return (step != mock.failing_step && !(needs_room && mock.failing_step == STEP_NO_ROOM))
         || odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "the mock is out of memory");
}

static OdmContext *
mock_open (int ordinal, GError **error)
{
  g_mutex_lock (&mock.open_lock);
  g_mutex_unlock (&mock.open_lock);
  if (!passes (STEP_OPEN, error))
    return NULL;
  OdmContext *context = g_new0 (OdmContext, 1);
  context->backend = &mock_backend;
  g_snprintf (context->device, sizeof context->device, "cuda:%d", ordinal);
  g_atomic_int_inc (&mock.n_opened);
  return context;
}

static void
mock_close (OdmContext *context)
{
  g_free (context);
  g_atomic_int_inc (&mock.n_closed);
}

static OdmGpuIndex *
mock_new_index (OdmContext *context, const OdmBuildOptions *options)
{
  MockIndex *gpu = g_new (MockIndex, 1);
  *gpu = (MockIndex){ { context, 0 }, *options, odm_chunks_new (), NULL };
  g_atomic_int_inc (&mock.n_indexes);
  return &gpu->base;
}

static void
mock_free_index (OdmGpuIndex *base)
{
  g_autofree MockIndex *gpu = (MockIndex *) base;
  g_array_unref (gpu->chunks);
  g_clear_pointer (&gpu->index, odm_index_unref);
  g_atomic_int_add (&mock.n_indexes, -1);
}

static gboolean
mock_upload (OdmGpuIndex *base, const OdmIndex *from, GError **error)
{
  ((MockIndex *) base)->index = g_atomic_rc_box_acquire ((OdmIndex *) from);
  return passes (STEP_UPLOAD, error);
}

static void
append_copy (const MockIndex *gpu, GArray *chunks, OdmChunk chunk)
{
  gsize size = chunk.n_trips * odm_stored_trip_size (gpu->options.window);
  chunk.bytes = memcpy (odm_alloc (size), chunk.bytes, size);
  g_array_append_val (chunks, chunk);
}

static gboolean
mock_add_chunks (OdmGpuIndex *base, const OdmChunk *chunks, gsize count, GError **error)
{
  MockIndex *gpu = (MockIndex *) base;
  for (gsize number = gpu->chunks->len; number < gpu->chunks->len + count; number++)
    if ((number == 0 && !passes (STEP_FIRST_CHUNK, error))
        || (number == 2 && !passes (STEP_THIRD_CHUNK, error))
        || (number == 10 && !passes (STEP_ELEVENTH_CHUNK, error)))
      return FALSE;
  for (gsize i = 0; i < count; i++)
    append_copy (gpu, gpu->chunks, chunks[i]);
  return TRUE;
}

static gboolean
mock_build (OdmGpuIndex *base, OdmIndex **copy, OdmCancel *cancel, GError **error)
{
  MockIndex *gpu = (MockIndex *) base;
  if (!passes (STEP_BUILD, error)
      || !(gpu->index = odm_index_build ((const OdmChunk *) gpu->chunks->data, gpu->chunks->len,
                                         &gpu->options, cancel, error)))
    return FALSE;
  *copy = gpu->options.keeps_windows ? g_atomic_rc_box_acquire (gpu->index) : NULL;
  g_atomic_int_inc (&mock.n_builds);
  return TRUE;
}

static gboolean
mock_download_chunks (OdmGpuIndex *base, GArray *chunks, G_GNUC_UNUSED GError **error)
{
  MockIndex *gpu = (MockIndex *) base;
  for (guint i = 0; i < gpu->chunks->len; i++)
    append_copy (gpu, chunks, g_array_index (gpu->chunks, OdmChunk, i));
  return TRUE;
}

static gboolean
mock_start (G_GNUC_UNUSED OdmGpuIndex *base, G_GNUC_UNUSED OdmSearch *search, GError **error)
{
  g_atomic_int_inc (&mock.n_searches);
  return passes (STEP_START, error);
}

static gboolean
mock_finish (OdmGpuIndex *base, OdmSearch *search, G_GNUC_UNUSED GError **error)
{
  search->flags = odm_index_search (((MockIndex *) base)->index, NULL, NULL, &search->queries,
                                    (OdmRange){ 0, search->queries.n_queries }, &search->totals);
  return TRUE;
}

typedef struct {
  OdmGpuJoin base;
  GAsyncQueue *copies;
  int n_rows;
} MockJoin;

static OdmGpuJoin *
mock_new_join (OdmContext *context)
{
  MockJoin *join = g_new (MockJoin, 1);
  *join = (MockJoin){ { context }, .copies = g_async_queue_new_full (odm_free) };
  return &join->base;
}

static void
mock_free_join (OdmGpuJoin *base)
{
  g_autofree MockJoin *join = (MockJoin *) base;
  g_async_queue_unref (join->copies);
}

static gboolean
has_room_for (gsize n_rows, GError **error)
{
  return mock.most_join_rows == 0 || n_rows <= (gsize) mock.most_join_rows
         || odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "the mock is out of memory");
}

static const OdmJoinRow *
mock_upload_rows (OdmGpuJoin *base, const OdmJoinChunk *chunk, GError **error)
{
  MockJoin *join = (MockJoin *) base;
  if (!has_room_for ((gsize) g_atomic_int_add (&join->n_rows, (int) chunk->n_rows) + chunk->n_rows,
                     error))
    return NULL;
  OdmJoinRow *copy = odm_alloc (chunk->size);
  if (chunk->size > 0)
    memcpy (copy, chunk->rows, chunk->size);
  g_async_queue_push (join->copies, copy);
  g_atomic_int_inc (&mock.n_uploads);
  return copy;
}

static gboolean
mock_run_join (OdmGpuJoin *base, const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel,
               GError **error)
{
  if (mock.failing_step == STEP_JOIN)
    return odm_fail (error, ODM_JOB_ERROR_DEVICE, "the mock is broken");
  if (!has_room_for ((gsize) ((MockJoin *) base)->n_rows + pass->queries.n_rows, error))
    return FALSE;
  g_atomic_int_inc (&mock.n_passes);
  return odm_join_sweep (pass, pool, cancel, error);
}

/* ---- Models. A step that fails spoils what it was to write. ---- */

typedef struct {
  OdmGpuModel base;
  const OdmModel *model;
} MockModel;

typedef struct {
  OdmGpuGrid base;
  OdmGrid grid;
} MockGrid;

static OdmGpuModel *
mock_load (OdmContext *context, const OdmModel *model, GError **error)
{
  if (!passes (STEP_LOAD, error))
    return NULL;
  g_atomic_int_inc (&mock.n_loaded);
  return g_memdup2 (&(MockModel){ { context }, model }, sizeof (MockModel));
}

static void
mock_unload (OdmGpuModel *model)
{
  g_free (model);
  g_atomic_int_add (&mock.n_loaded, -1);
}

static gboolean
mock_estimate (OdmGpuModel *base, const OdmDeparture *departures, gsize count, OdmLogTimes *answers,
               OdmModelFit *fit, GError **error)
{
  g_atomic_int_inc (&mock.n_estimates);
  memset (answers, 1, count * sizeof *answers);
  if (!passes (STEP_ESTIMATE, error))
    return FALSE;
  odm_model_estimate (((MockModel *) base)->model, departures, count, answers, fit);
  return TRUE;
}

static OdmGpuGrid *
mock_load_grid (OdmGpuModel *model, const OdmGrid *grid, GError **error)
{
  if (!passes (STEP_LOAD_GRID, error))
    return NULL;
  g_atomic_int_inc (&mock.n_loaded);
  return g_memdup2 (&(MockGrid){ { model }, *grid }, sizeof (MockGrid));
}

static void
mock_unload_grid (OdmGpuGrid *grid)
{
  g_free (grid);
  g_atomic_int_add (&mock.n_loaded, -1);
}

static float
find_cell (const OdmModel *model, const OdmGrid *grid, gsize from, gsize to)
{
  const OdmNetwork *network = &model->network;
  const OdmGridPlace *origin = &grid->places[0][from], *destination = &grid->places[1][to];
  float numbers[ODM_MOST_PAIR_NUMBERS] = { 0 }, outputs[ODM_N_OUTPUTS] = { 0 };
  guint32 starts[ODM_MOST_PAIR_BAGS + 1];
  OdmTerm terms[ODM_MOST_PAIR_TERMS];
  OdmSheet sheet = odm_sheet_new (&model->vocabulary, numbers, starts, terms, 0);
  OdmGuess guess =
      odm_grid_guess (model, odm_size_of_ends (&model->spec.grounds.places,
                                               odm_ends_measure (&origin->end, &destination->end)));
  OdmOutline outline =
      odm_grid_ask (model, origin, destination, grid->event, &guess, ODM_PAIR_ENCODINGS, &sheet);
  for (guint member = 0; member < network->n_members; member++) {
    OdmFirstRow sums = grid->shares[0][from * network->n_members + member];
    for (gsize i = 0; i < ODM_FIRST_UNITS; i++)
      sums.at[i] += grid->shares[1][to * network->n_members + member].at[i];
    odm_add_part (network, member, ODM_PART_PAIR, (OdmPartInputs){ numbers, starts, terms },
                  sums.at);
    odm_add_outputs (network, member, sums.at, outputs);
  }
  OdmLogTimes answer;
  odm_outline_get_times (&outline, &model->calibration, outputs, answer.times);
  double time = odm_grid_choose_time (grid, origin, destination, &answer);
  return odm_are_one_place (origin, destination) ? 0 : (float) odm_log_to_seconds (time);
}

static gboolean
mock_fill (OdmGpuGrid *base, gsize first, gsize count, float *seconds, GError **error)
{
  const OdmGrid *grid = &((MockGrid *) base)->grid;
  gsize width = grid->counts[1];
  g_atomic_int_inc (&mock.n_fills);
  memset (seconds, 1, count * width * sizeof *seconds);
  if (!passes (STEP_FILL, error))
    return FALSE;
  for (gsize i = 0; i < count * width; i++)
    seconds[i] = find_cell (((MockModel *) base->model)->model, grid, first + i / width, i % width);
  return TRUE;
}

static gboolean
mock_teach (G_GNUC_UNUSED OdmContext *context, const OdmCourse *course, const OdmTeacher *teacher,
            GError **error)
{
  g_atomic_int_inc (&mock.n_courses);
  if (passes (STEP_TEACH, error))
    return odm_course_teach_on_cpu (course, teacher, error);
  *course->model->network.layers = *course->model->network.embeddings = 1;
  return FALSE;
}

static gboolean
mock_estimate_resident (G_GNUC_UNUSED OdmGpuModel *base, OdmResidentTrips *trips, GError **error)
{
  return trips->is_answered = passes (STEP_ESTIMATE, error);
}

static const struct OdmModelBackend mock_models = { .load = mock_load,
                                                    .unload = mock_unload,
                                                    .estimate = mock_estimate,
                                                    .estimate_resident = mock_estimate_resident,
                                                    .load_grid = mock_load_grid,
                                                    .unload_grid = mock_unload_grid,
                                                    .fill = mock_fill,
                                                    .teach = mock_teach };

const OdmBackend mock_backend = { .name = "cuda",
                                  .open = mock_open,
                                  .close = mock_close,
                                  .new_index = mock_new_index,
                                  .free_index = mock_free_index,
                                  .upload = mock_upload,
                                  .add_chunks = mock_add_chunks,
                                  .build = mock_build,
                                  .download_chunks = mock_download_chunks,
                                  .start = mock_start,
                                  .finish = mock_finish,
                                  .new_join = mock_new_join,
                                  .free_join = mock_free_join,
                                  .upload_rows = mock_upload_rows,
                                  .run_join = mock_run_join,
                                  .models = &mock_models };
