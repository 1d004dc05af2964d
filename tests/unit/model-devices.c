/* A model is trained, answers and fills a matrix to the same bytes on every device, and the CPU
 * takes over from a GPU that fails only if it may. */
#include "batch/batch.h"
#include "devices.h"
#include "fleet.h"
#include "mock-gpu.h"
#include "model/cells.h"
#include "model/parts.h"
#include "scratch.h"
#include "town.h"
#include "trips.h"

/* For device=auto to use a GPU that is running, and for several of a GPU's copies. */
#define ENOUGH_QUERIES 2500
#define MANY_QUERIES 30001

/* Just enough for a model to have networks. */
#define FEW_TRIPS 110

/* A sanitizer slows training too much for more than those. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED TRUE
#else
#define IS_SANITIZED FALSE
#endif

#define WAY_OUT "device=cpu"

/* Only a build with CUDA has these. A GPU can reach the memory that they give. */
int cudaMallocHost (void **memory, size_t size) __attribute__ ((weak));
int cudaFreeHost (void *memory) __attribute__ ((weak));

static OdmSettings
on (const char *device)
{
  return (OdmSettings){ .device = (char *) device };
}

static OdmSettings
on_mock (const char *device, Step failing_step)
{
  mock = (Mock){ .failing_step = failing_step };
  return (OdmSettings){ .device = (char *) device, .threads = 1, .gpu = &mock_backend };
}

/* ---- Models ---- */

static OdmModel *
fit (OdmTrainer *trainer)
{
  g_autoptr (GError) error = NULL;
  OdmModel *model = odm_trainer_fit (trainer, NULL, &error);
  g_assert_no_error (error);
  return model;
}

static OdmModel *
open_stored (const char *name)
{
  g_autofree char *path = g_strdup_printf ("%s/%s.model", DATA_FOLDER, name);
  g_autoptr (GError) error = NULL;
  OdmModel *model = odm_model_open (path, &error);
  g_assert_no_error (error);
  return model;
}

/* A stored one and a trained one of each kind of ends, and a NULL. They are never freed. */
static OdmModel *const *
list_models (void)
{
  static OdmModel *models[7];
  if (*models)
    return models;
  models[0] = open_stored ("model-v3");
  models[1] = open_stored ("model-v3-zones");
  models[2] = open_stored ("model-v3-routes");
  for (OdmEndsKind kind = ODM_ENDS_LINKS; !IS_SANITIZED && kind < ODM_N_ENDS; kind++) {
    g_autoptr (OdmTrainer) trainer =
        fleet_new_trainer ((Fleet){ kind, .count = 400 }, on ("cpu"), 400);
    models[2 + kind] = fit (trainer);
  }
  return models;
}

static void
test_stored_models_have_every_encoding (void)
{
  guint found = 0;
  for (OdmModel *const *model = list_models (); model < list_models () + 3; model++)
    for (guint i = 0; i < (*model)->spec.n_inputs; i++)
      found |= 1U << (*model)->spec.inputs[i].kind;
  g_assert_cmphex (found, ==, (1U << ODM_N_ENCODINGS) - 1);
}

static OdmRunner *
new_runner (OdmModel *model, OdmSettings settings)
{
  g_autoptr (GError) error = NULL;
  OdmRunner *runner = odm_runner_new (model, &settings, &error);
  g_assert_no_error (error);
  return runner;
}

static void
assert_ran_on (OdmRunner *runner, const char *device)
{
  OdmPlacement placement = odm_runner_describe (runner);
  assert_contains (placement.device, device);
}

/* ---- Answers ---- */

typedef struct {
  GBytes *block;
  OdmBatch *batch;
  OdmSlabs slabs;
  OdmDeparture *each;
  OdmRunner *runner;
} Queries;

static Queries
new_queries (OdmRunner *runner, gsize count, gboolean is_odd)
{
  const OdmModelFacts *facts = odm_model_get_facts (odm_runner_get_model (runner));
  Queries queries = { fleet_to_block ((Fleet){ facts->ends, .is_odd = is_odd }, 1000, count),
                      .each = g_new (OdmDeparture, count), .runner = runner };
  queries.batch = odm_batch_new_from_block (queries.block, NULL);
  OdmDepartures departures;
  g_assert_true (odm_departures_init (&departures, queries.batch, facts->columns, NULL));
  for (gsize row = 0; row < count; row++)
    queries.each[row] = odm_departures_get (&departures, row, facts->ends, &queries.slabs);
  return queries;
}

static void
queries_clear (Queries *queries)
{
  g_free (queries->each);
  odm_slabs_clear (&queries->slabs);
  odm_batch_free (queries->batch);
  g_bytes_unref (queries->block);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Queries, queries_clear)

/* Returns how many have an answer. */
static guint64
assert_same_answers (const Queries *queries, gsize first, gsize count)
{
  g_autofree OdmLogTimes *found = g_new0 (OdmLogTimes, count + 1);
  OdmModelFit found_fit = { .n_queries = 7 }, wanted_fit = found_fit;
  g_autoptr (GError) error = NULL;
  odm_runner_estimate (queries->runner, queries->each + first, count, found, &found_fit, &error);
  g_assert_no_error (error);
  const gsize size = offsetof (OdmLogTimes, is_extrapolated) + sizeof (gboolean); /* unpadded */
  OdmLogTimes wanted[29]; /* so that the trips have other neighbours */
  for (gsize i = 0; i < count; i++) {
    gsize at = i % G_N_ELEMENTS (wanted);
    if (at == 0)
      odm_model_estimate (odm_runner_get_model (queries->runner), queries->each + first + i,
                          MIN (count - i, G_N_ELEMENTS (wanted)), wanted, &wanted_fit);
    g_assert_cmpmem (&found[i], size, &wanted[at], size);
  }
  g_assert_cmpfloat (found[count].times[0], ==, 0);
  g_assert_cmpmem (&found_fit, sizeof found_fit, &wanted_fit, sizeof wanted_fit);
  return found_fit.n_queries - 7;
}

static gboolean
ask_some (gsize task, gpointer queries, G_GNUC_UNUSED GError **error)
{
  assert_same_answers (queries, 101 * task, task * task * task);
  return TRUE;
}

static void
test_answers (const char *device)
{
  gsize count = g_str_equal (device, "cpu") ? 3601 : MANY_QUERIES;
  OdmPool *pool = odm_pool_new ("test", 4);
  for (OdmModel *const *model = list_models (); *model; model++) {
    g_autoptr (OdmRunner) runner = new_runner (*model, on (device));
    g_auto (Queries) queries = new_queries (runner, count, TRUE);
    /* Calls of 0, 1, 8, 27 and so on, which also race to load the model. */
    g_assert_true (odm_pool_run (pool, 14, ask_some, &queries, NULL, NULL));
    g_assert_cmpfloat_with_epsilon ((double) assert_same_answers (&queries, 0, count) / count, 0.85,
                                    0.12);
    assert_ran_on (runner, device);
  }
  odm_pool_free (pool);
}

static gpointer
new_pinned (gsize size)
{
  gpointer memory = NULL;
  g_assert_cmpint (cudaMallocHost (&memory, size), ==, 0);
  return memory;
}

/* Of a model of points. */
static void
assert_same_resident_answers (OdmRunner *runner)
{
  enum {
    COUNT = 301
  };
  struct {
    double points[4][COUNT], departs[COUNT], times[ODM_N_TIMES][COUNT], metres[COUNT];
    guint8 is_extrapolated[COUNT];
  } *own = new_pinned (sizeof *own);
  g_auto (Queries) queries = new_queries (runner, COUNT, FALSE);
  OdmResidentTrips trips = { .count = COUNT,
                             .departs = own->departs,
                             .metres = own->metres,
                             .is_extrapolated = own->is_extrapolated };
  for (gsize i = 0; i < COUNT; i++) {
    own->departs[i] = queries.each[i].depart;
    for (gsize j = 0; j < 4; j++)
      own->points[j][i] = queries.each[i].points[j / 2][j % 2];
  }
  for (gsize j = 0; j < 4; j++)
    trips.points[j] = own->points[j];
  for (gsize time = 0; time < ODM_N_TIMES; time++)
    trips.times[time] = own->times[time];
  g_assert_true (odm_runner_estimate_resident (runner, &trips, NULL) && trips.is_answered);
  OdmModelFit fit = { 0 };
  for (gsize i = 0; i < COUNT; i++) {
    OdmLogTimes wanted;
    queries.each[i].values = (const OdmInputValue[]){ ODM_NO_VALUE, ODM_NO_VALUE };
    odm_model_estimate (odm_runner_get_model (runner), &queries.each[i], 1, &wanted, &fit);
    for (gsize time = 0; time < ODM_N_TIMES; time++)
      g_assert_cmpfloat (own->times[time][i], ==, odm_log_to_seconds (wanted.times[time]));
    g_assert_cmpfloat (own->metres[i], ==, wanted.metres);
    g_assert_cmpint (own->is_extrapolated[i], ==, wanted.is_extrapolated);
  }
  g_assert_cmpmem (&trips.fit, sizeof fit, &fit, sizeof fit);
  cudaFreeHost (own);
}

/* ---- Matrices ---- */

#define MOST_PLACES 3200

/* The stored models set this day apart. */
#define STORMY_TIME (FIRST_DEPART + 1.5 * ODM_DAY)

/* The origins begin at the first place, and the destinations at the fourth. */
typedef struct {
  OdmDeparture stays[MOST_PLACES + 3];
  guint numbers[MOST_PLACES + 3];
  OdmCorrection corrections[MOST_PLACES + 3];
  OdmMatrixSide sides[2];
  OdmTime time;
  OdmRunner *runner;
  OdmCells *cells; /* NULL after the error */
  GError *error;
} Matrix;

static Matrix *
new_matrix (OdmRunner *runner, gsize height, gsize width, OdmTime time, gboolean is_corrected)
{
  static OdmInputValue no_values[2];
  no_values[0] = no_values[1] = ODM_NO_VALUE;
  Matrix *matrix = g_new0 (Matrix, 1);
  gboolean has_points = odm_runner_get_model (runner)->facts.ends == ODM_ENDS_POINTS;
  for (guint i = 0; i < G_N_ELEMENTS (matrix->stays); i++) {
    /* Some are unknown, and some come twice under two numbers. */
    double lat = 40.75 + i % 50 / 4e3, lon = i % 50 == 9 ? -75 : -73.98 + i % 10 / 1e3;
    matrix->stays[i] = (OdmDeparture){ .values = no_values,
                                       .depart = STORMY_TIME,
                                       .dist = NAN,
                                       .simple_eta = NAN,
                                       .points = { { lat, lon }, { lat, lon } },
                                       .ids = { i % 50, i % 50 },
                                       .has_ids = !has_points,
                                       .has_points = has_points,
                                       .is_direct = TRUE };
    matrix->numbers[i] = i;
    matrix->corrections[i] = (OdmCorrection){ (float) (i % 7) / 20, 1.25F, 0.03F };
  }
  for (gsize side = 0; side < 2; side++)
    matrix->sides[side] = (OdmMatrixSide){ side == 0 ? height : width, matrix->stays + 3 * side,
                                           matrix->numbers + 3 * side,
                                           is_corrected ? matrix->corrections + 3 * side : NULL };
  OdmPool *pool = odm_pool_new ("test", 1);
  matrix->time = time;
  matrix->runner = runner;
  matrix->cells = odm_cells_new (runner, matrix->sides, time, -1, pool, &matrix->error);
  odm_pool_free (pool);
  return matrix;
}

static void
matrix_free (Matrix *matrix)
{
  g_clear_pointer (&matrix->cells, odm_cells_free);
  g_clear_error (&matrix->error);
  g_free (matrix);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Matrix, matrix_free)

static float
estimate_cell (const Matrix *matrix, gsize from, gsize to)
{
  OdmDeparture trip = matrix->stays[from];
  trip.ids[1] = matrix->stays[to].ids[1];
  memcpy (trip.points[1], matrix->stays[to].points[1], sizeof *trip.points);
  if (from == to || (trip.has_points && trip.ids[0] == trip.ids[1]))
    return 0;
  OdmLogTimes answer;
  odm_model_estimate (odm_runner_get_model (matrix->runner), &trip, 1, &answer,
                      &(OdmModelFit){ 0 });
  if (matrix->sides->corrections)
    odm_correction_apply (
        odm_correction_between (matrix->corrections[from], matrix->corrections[to]), &answer);
  return (float) odm_log_to_seconds (answer.times[matrix->time]);
}

static void
assert_rows (const Matrix *matrix, gsize first, gsize count)
{
  gsize width = matrix->sides[1].count;
  g_autofree float *seconds = g_new0 (float, 1 + (count * width));
  g_assert_no_error (matrix->error);
  g_assert_true (odm_cells_fill (matrix->cells, first, count, seconds, NULL));
  for (gsize i = 0; i < count * width; i++)
    g_assert_cmpfloat (seconds[i], ==, estimate_cell (matrix, first + i / width, 3 + i % width));
  g_assert_cmpfloat (seconds[count * width], ==, 0);
}

static void
assert_cells (OdmRunner *runner, gsize height, gsize width, OdmTime time, gboolean is_corrected)
{
  g_autoptr (Matrix) matrix = new_matrix (runner, height, width, time, is_corrected);
  assert_rows (matrix, height / 3, height - height / 3);
  assert_rows (matrix, 0, height / 3);
}

static void
test_cells (const char *device)
{
  for (OdmModel *const *model = list_models (); *model; model++) {
    g_autoptr (OdmRunner) runner = new_runner (*model, on (device));
    for (int i = 0; i < 2 * ODM_N_TIMES; i++)
      assert_cells (runner, 5, 21, i / 2, i % 2);
    assert_cells (runner, 1, 1, ODM_TIME_MEAN, FALSE);
    assert_cells (runner, 1, 130, ODM_TIME_MEAN, TRUE);
    assert_cells (runner, 130, 1, ODM_TIME_MEAN, TRUE);
    assert_cells (runner, IS_SANITIZED ? 5 : 65, 67, ODM_TIME_MEAN, FALSE);
    assert_ran_on (runner, device);
  }
}

/* ---- Training ---- */

static GBytes *
fit_to_file (OdmTrainer *trainer, gsize count)
{
  g_autoptr (OdmModel) model = fit (trainer);
  g_assert_cmpuint (model->facts.n_trips, ==, count);
  g_assert_cmpuint (model->facts.passes, >, 0);
  g_test_message ("%u members, off by %.1f%%", model->network.n_members,
                  model->facts.held_back_mape);
  g_assert_cmpfloat (model->facts.held_back_mape, <, 30);
  return read_file (save_model (model));
}

static GBytes *
train (Fleet fleet, OdmSettings settings, gsize batch_size)
{
  g_autoptr (OdmTrainer) trainer = fleet_new_trainer (fleet, settings, batch_size);
  return fit_to_file (trainer, fleet.count);
}

static void
assert_trains_to (GBytes *wanted, Fleet fleet, OdmSettings settings, gsize batch_size)
{
  g_autoptr (GBytes) found = train (fleet, settings, batch_size);
  g_assert_true (g_bytes_equal (found, wanted));
}

/* Large batches are shared among the threads. Tracks are fewer, since each is many parts. */
static void
test_training (const char *device)
{
  static const struct {
    int threads;
    gsize batch_size;
  } ways[] = { { 2, 1 }, { 3, 1025 }, { 16, 2000 } };
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
    Fleet fleet = { kind, .count = kind == ODM_ENDS_POINTS ? 300 : 1100 };
    fleet.count = IS_SANITIZED ? FEW_TRIPS : fleet.count;
    g_autoptr (GBytes) wanted = train (fleet, (OdmSettings){ .device = "cpu", .threads = 1 }, 500);
    for (gsize i = IS_SANITIZED ? 2 : 0; i < G_N_ELEMENTS (ways); i++) {
      fleet.is_shuffled = i > 0;
      assert_trains_to (wanted, fleet,
                        (OdmSettings){ .device = (char *) device, .threads = ways[i].threads },
                        ways[i].batch_size);
    }
  }
}

/* Its two members share their samples, and device=auto starts a GPU for it. */
static const Fleet long_fleet = { ODM_ENDS_ZONES, 100000, .is_bare = TRUE };

/* It is never freed. */
static GBytes *
get_long_fleets_file (void)
{
  static GBytes *file;
  if (!file)
    file = train (long_fleet, (OdmSettings){ .device = "cpu", .threads = 16 }, 30000);
  return file;
}

static void
test_long_history (const char *device)
{
  assert_trains_to (get_long_fleets_file (), long_fleet, on (device), 4096);
}

/* Steps take more tiles, which the CPU's threads share, and the last one's trial is thinned. */
static void
test_millions_of_trips (const char *device)
{
  static const Fleet fleets[] = { { ODM_ENDS_LINKS, 2100000, .is_bare = FALSE },
                                  { ODM_ENDS_POINTS, 3500000, .is_bare = TRUE } };
  for (const Fleet *fleet = fleets; fleet < fleets + G_N_ELEMENTS (fleets); fleet++) {
    g_autoptr (GBytes) wanted =
        train (*fleet, (OdmSettings){ .device = "cpu", .threads = 16 }, 65536);
    assert_trains_to (wanted, *fleet, (OdmSettings){ .device = "cpu", .threads = 3 }, 50000);
    assert_trains_to (wanted, *fleet, on (device), 100000);
  }
}

static void
cancel_once_it_learns (guint64 done, G_GNUC_UNUSED guint64 total, gpointer cancel)
{
  if (done > 0)
    odm_cancel_request (cancel);
}

static void
assert_fits_after_a_cancel (GBytes *wanted, Fleet fleet, OdmSettings settings)
{
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  settings.listener = (OdmListener){ .progress = cancel_once_it_learns, .data = cancel };
  g_autoptr (OdmTrainer) trainer = fleet_new_trainer (fleet, settings, 4096);
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_trainer_fit (trainer, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
  g_assert_null (strstr (error->message, WAY_OUT));
  g_autoptr (GBytes) found = fit_to_file (trainer, fleet.count);
  g_assert_true (g_bytes_equal (found, wanted));
}

static void
test_cancel (const char *device)
{
  assert_fits_after_a_cancel (get_long_fleets_file (), long_fleet, on (device));
}

/* Every kernel, briefly, for compute-sanitizer. */
static void
test_small (const char *device)
{
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
    Fleet fleet = { kind, .count = FEW_TRIPS };
    g_autoptr (OdmTrainer) trainer = fleet_new_trainer (fleet, on ("cpu"), 110);
    g_autoptr (OdmModel) model = fit (trainer);
    g_autoptr (GBytes) wanted = read_file (save_model (model));
    assert_trains_to (wanted, fleet, on (device), 110);
    g_autoptr (OdmRunner) runner = new_runner (model, on (device));
    g_auto (Queries) queries = new_queries (runner, 201, TRUE);
    assert_same_answers (&queries, 0, 201);
    assert_cells (runner, 5, 67, ODM_TIME_MEAN, TRUE);
    if (kind == ODM_ENDS_POINTS)
      assert_same_resident_answers (runner);
  }
}

/* ---- With the mock ---- */

static const Step runner_steps[] = { STEP_OPEN, STEP_LOAD, STEP_ESTIMATE, STEP_LOAD_GRID,
                                     STEP_FILL };

static void
test_auto_falls_back (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (runner_steps); i++) {
    g_autoptr (OdmRunner) runner = new_runner (*list_models (), on_mock ("auto", runner_steps[i]));
    g_auto (Queries) queries = new_queries (runner, ENOUGH_QUERIES, TRUE);
    odm_runner_get_gpu (runner, ODM_GPU_WORTH_STARTING, -1);
    assert_same_answers (&queries, 0, ENOUGH_QUERIES);
    g_autoptr (Matrix) matrix = new_matrix (runner, 300, 300, ODM_TIME_MEAN, TRUE);
    assert_rows (matrix, 7, 3);
    assert_same_answers (&queries, 0, ENOUGH_QUERIES);
    OdmPlacement placement = odm_runner_describe (runner);
    g_assert_cmpstr (placement.device, ==, "cpu");
    assert_contains (placement.reason, "the mock is out of memory");
  }
  g_assert_cmpint (mock.n_loaded, ==, 0);
}

static void
assert_names_the_way_out (const GError *error)
{
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
  assert_contains (error->message, "the mock is out of memory");
  assert_contains (error->message, WAY_OUT);
}

static void
test_cuda_never_falls_back (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (runner_steps); i++) {
    Step step = runner_steps[i];
    g_autoptr (OdmRunner) runner = new_runner (*list_models (), on_mock ("cuda", step));
    g_auto (Queries) queries = new_queries (runner, 1, FALSE);
    g_autoptr (GError) error = NULL;
    g_autoptr (Matrix) matrix = NULL;
    if (step < STEP_LOAD_GRID)
      g_assert_false (odm_runner_estimate (runner, queries.each, 1, &(OdmLogTimes){ 0 },
                                           &(OdmModelFit){ 0 }, &error));
    else
      matrix = new_matrix (runner, 1, 1, ODM_TIME_MEAN, FALSE);
    if (step == STEP_FILL)
      g_assert_false (odm_cells_fill (matrix->cells, 0, 1, &(float){ 0 }, &error));
    assert_names_the_way_out (step == STEP_LOAD_GRID ? matrix->error : error);
  }
  g_autoptr (OdmTrainer) trainer = fleet_new_trainer ((Fleet){ ODM_ENDS_ZONES, .count = 200 },
                                                      on_mock ("cuda", STEP_TEACH), 200);
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_trainer_fit (trainer, NULL, &error));
  assert_names_the_way_out (error);
}

static void
test_resident_trips_go_to_the_host_after_a_failure (void)
{
  for (int is_named = 0; is_named < 2; is_named++) {
    g_autoptr (OdmRunner) runner =
        new_runner (*list_models (), on_mock (is_named ? "cuda" : "auto", STEP_ESTIMATE));
    OdmResidentTrips trips = { 0 };
    g_assert_false (odm_runner_has_lost_gpu (runner));
    g_assert_cmpint (odm_runner_estimate_resident (runner, &trips, NULL), ==, !is_named);
    g_assert_false (trips.is_answered);
    g_assert_true (odm_runner_has_lost_gpu (runner));
  }
}

static void
test_auto_trains_on_after_a_failure (void)
{
  assert_trains_to (get_long_fleets_file (), long_fleet, on_mock ("auto", STEP_TEACH), 4096);
  g_assert_cmpint (mock.n_courses, ==, 1);
}

static void
test_small_jobs_stay_on_the_cpu (void)
{
  OdmSettings settings = on_mock ("auto", STEP_NONE);
  g_bytes_unref (train ((Fleet){ ODM_ENDS_ZONES, .count = 200 }, settings, 200));
  OdmRunner *runner = new_runner (*list_models (), settings);
  for (int i = 0; i < 100000; i++)
    odm_runner_expect (runner, 1 + i % 100);
  odm_runner_expect (runner, MANY_QUERIES);
  matrix_free (new_matrix (runner, 1000, 1000, ODM_TIME_MEAN, FALSE));
  odm_runner_unref (runner); /* which waits for a GPU that is starting */
  g_assert_cmpint (mock.n_opened, ==, 0);
}

static void
test_a_large_input_starts_the_gpu_early (void)
{
  /* The same trips, as half of a small input and as the start of a large one. */
  static const double shares[] = { 0.5, 0.01 };
  for (int is_large = 0; is_large <= 1; is_large++) {
    OdmRunner *runner = new_runner (*list_models (), on_mock ("auto", STEP_NONE));
    odm_runner_expect (runner, MANY_QUERIES);
    odm_runner_note_progress (runner, shares[is_large]);
    odm_runner_unref (runner);
    g_assert_cmpint (mock.n_opened, ==, is_large);
  }
}

static void
test_large_jobs_take_the_gpu (void)
{
  OdmRunner *stream = new_runner (*list_models (), on_mock ("auto", STEP_NONE));
  for (int i = 0; i < 1000; i++)
    odm_runner_expect (stream, MANY_QUERIES);
  odm_runner_unref (stream);
  g_assert_cmpint (mock.n_opened, ==, 1);

  g_autoptr (OdmRunner) runner = new_runner (*list_models (), on_mock ("auto", STEP_NONE));
  g_autoptr (Matrix) matrix = new_matrix (runner, MOST_PLACES, MOST_PLACES, ODM_TIME_P90, TRUE);
  assert_rows (matrix, 5, 2);
  g_assert_cmpint (mock.n_fills, ==, 1);
  g_auto (Queries) queries = new_queries (runner, ENOUGH_QUERIES, TRUE);
  assert_same_answers (&queries, 0, ENOUGH_QUERIES);
  g_assert_cmpint (mock.n_estimates, ==, 1);
  assert_ran_on (runner, "cuda");

  /* Even a GPU that is running is too slow for these. */
  assert_same_answers (&queries, 0, 1);
  assert_cells (runner, 3, 3, ODM_TIME_MEAN, FALSE);
  g_assert_cmpint (mock.n_estimates + mock.n_fills, ==, 2);
}

/* The first course is cancelled, and the GPU then gets both the model's and the trial's. */
static void
test_a_cancel_is_no_failure (void)
{
  Fleet fleet = { ODM_ENDS_ZONES, .count = 200 };
  g_autoptr (GBytes) wanted = train (fleet, on ("cpu"), 200);
  assert_fits_after_a_cancel (wanted, fleet, on_mock ("cuda", STEP_NONE));
  g_assert_cmpint (mock.n_courses, ==, 3);
}

static void
test_auto_keeps_the_gpu_after_a_cancel (void)
{
  assert_fits_after_a_cancel (get_long_fleets_file (), long_fleet, on_mock ("auto", STEP_NONE));
  g_assert_cmpint (mock.n_courses, ==, 3);
}

static void
test_format_2_runs_on_the_cpu (void)
{
  g_autoptr (OdmModel) model = open_stored ("model-v2");
  g_autoptr (OdmRunner) runner = new_runner (model, on_mock ("cuda", STEP_LOAD));
  g_auto (Queries) queries = new_queries (runner, 100, FALSE);
  g_assert_cmpuint (assert_same_answers (&queries, 0, 100), ==, 100);
  assert_cells (runner, 5, 67, ODM_TIME_MEAN, TRUE);
  assert_ran_on (runner, "cpu");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/stored-models-have-every-encoding", test_stored_models_have_every_encoding);
  add_device_test ("answers", test_answers);
  add_device_test ("cells", test_cells);
  add_device_test ("training", test_training);
  add_gpu_test ("long-history", test_long_history);
  add_gpu_test ("millions-of-trips", test_millions_of_trips);
  add_gpu_test ("cancel", test_cancel);
  add_gpu_test ("small", test_small);
  g_test_add_func ("/mock/auto-falls-back", test_auto_falls_back);
  g_test_add_func ("/mock/resident-trips-go-to-the-host",
                   test_resident_trips_go_to_the_host_after_a_failure);
  g_test_add_func ("/mock/cuda-never-falls-back", test_cuda_never_falls_back);
  g_test_add_func ("/mock/small-jobs-stay-on-the-cpu", test_small_jobs_stay_on_the_cpu);
  g_test_add_func ("/mock/large-jobs-take-the-gpu", test_large_jobs_take_the_gpu);
  g_test_add_func ("/mock/a-large-input-starts-the-gpu-early",
                   test_a_large_input_starts_the_gpu_early);
  g_test_add_func ("/mock/format-2-runs-on-the-cpu", test_format_2_runs_on_the_cpu);
  g_test_add_func ("/mock/a-cancel-is-no-failure", test_a_cancel_is_no_failure);
  if (!IS_SANITIZED) {
    g_test_add_func ("/mock/auto-trains-on-after-a-failure", test_auto_trains_on_after_a_failure);
    g_test_add_func ("/mock/auto-keeps-the-gpu-after-a-cancel",
                     test_auto_keeps_the_gpu_after_a_cancel);
  }
  return g_test_run ();
}
