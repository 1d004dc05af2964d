/* The choice of device, with a mock GPU that can fail at any step. */
#include <dlfcn.h>

#include "devices.h"
#include "matchers.h"
#include "mock-gpu.h"
#include "scratch.h"
#include "thread-limit.h"

#define N_CHUNKS 5
#define N_TRIPS ((N_CHUNKS - 1) * ODM_CHUNK_TRIPS + 100)

/* A history is large by the keys that its window allows each trip. */
#define LARGE ODM_LARGEST_WINDOW
#define SMALL 1

/* The trips of chunk n go from link n to link n. */
static Trips *history, *queries;
static const char *history_path;

static OdmSettings
mock_settings (const char *device, int window, Step failing_step)
{
  g_assert_cmpint (mock.n_closed, ==, mock.n_opened);
  g_assert_cmpint (mock.n_indexes, ==, 0);
  mock.n_opened = mock.n_closed = mock.n_searches = mock.n_builds = 0;
  mock.failing_step = failing_step;
  OdmSettings settings = default_settings (device, history_path);
  settings.window = window;
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  settings.threads = 1;
  settings.gpu = &mock_backend;
  return settings;
}

static void
assert_has_every_trip (OdmMatcher *matcher, const OdmSettings *settings, const char *device,
                       const char *reason)
{
  OdmPlacement placement = odm_matcher_get_stats (matcher).placement;
  g_assert_cmpstr (placement.device, ==, device);
  assert_contains (placement.reason, reason);
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, queries->len);
  answer_batches (matcher, batches);
  g_assert_cmpuint (assert_batches (batches, settings, history, queries), ==, N_TRIPS);
}

static void
assert_loads (OdmSettings settings, const char *device, const char *reason)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmMatcher) matcher = try_load_matcher (&settings, NULL, &error);
  g_assert_no_error (error);
  assert_has_every_trip (matcher, &settings, device, reason);
  g_assert_cmpint (mock.n_searches, ==, strcmp (device, "cpu") != 0);
}

/* ---- Loading ---- */

static void
test_choices (void)
{
  static const struct {
    const char *asked;
    int window;
    const char *device, *reason;
  } cases[] = { { "auto", SMALL, "cpu", "too small" },
                { "auto", LARGE, "cuda:0", "large" },
                { "cpu", LARGE, "cpu", "device=cpu" },
                { "cuda", SMALL, "cuda:0", "device=cuda" },
                { "cuda:3", SMALL, "cuda:3", "device=cuda" } };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    assert_loads (mock_settings (cases[i].asked, cases[i].window, STEP_NONE), cases[i].device,
                  cases[i].reason);
    g_assert_cmpint (mock.n_opened, ==, strcmp (cases[i].device, "cpu") != 0);
    g_assert_cmpint (mock.n_builds, ==, mock.n_opened);
  }
}

static void
test_unknown_devices (void)
{
  static const char *const devices[] = { "", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:1x" };
  for (gsize i = 0; i < G_N_ELEMENTS (devices); i++) {
    g_autoptr (GError) error = NULL;
    g_assert_null (odm_policy_new (devices[i], &mock_backend, 1, &error));
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS);
  }
}

static void
test_build_without_cuda (void)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_policy_new ("cuda", NULL, 1, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_DEVICE);
  OdmPolicy *policy = odm_policy_new ("auto", NULL, 1, NULL);
  odm_policy_note_size (policy, G_MAXUINT32, "it is large");
  g_assert_false (odm_policy_wants_gpu (policy));
  OdmPlacement placement = odm_policy_describe (policy, FALSE);
  assert_contains (placement.reason, "no CUDA");
  odm_policy_free (policy);
}

static void
test_auto_falls_back (void)
{
  for (Step step = STEP_OPEN; step <= STEP_BUILD; step++)
    assert_loads (mock_settings ("auto", LARGE, step), "cpu", "out of memory");
}

static void
open_gpu_at_the_end (guint64 bytes_done, guint64 bytes_total, gpointer is_locked)
{
  if (bytes_done == bytes_total && g_steal_pointer ((gpointer *) is_locked))
    g_mutex_unlock (&mock.open_lock);
}

static void
test_gpu_opens_after_last_chunk (void)
{
  for (Step step = STEP_NONE; step <= STEP_BUILD; step++) {
    OdmSettings settings = mock_settings ("auto", LARGE, step);
    gpointer is_locked = &mock;
    settings.listener = (OdmListener){ .progress = open_gpu_at_the_end, .data = &is_locked };
    g_mutex_lock (&mock.open_lock);
    g_autoptr (OdmMatcher) matcher = odm_matcher_new (&settings, NULL);
    g_assert_true (odm_matcher_load (matcher, NULL, NULL));
    assert_has_every_trip (matcher, &settings, step == STEP_NONE ? "cuda:0" : "cpu",
                           step == STEP_NONE ? "large" : "out of memory");
  }
}

static void
test_cuda_never_falls_back (void)
{
  for (Step step = STEP_OPEN; step <= STEP_NO_ROOM; step++) {
    OdmSettings settings = mock_settings ("cuda", SMALL, step);
    if (step == STEP_UPLOAD)
      settings.history = (char *) save_history (history_path, SMALL);
    settings.list_matches = step == STEP_NO_ROOM;
    g_autoptr (GError) error = NULL;
    g_autoptr (OdmMatcher) matcher = odm_matcher_new (&settings, NULL);
    g_assert_false (odm_matcher_load (matcher, NULL, &error));
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
    assert_contains (error->message, "device=auto");
    OdmMatchStats stats = odm_matcher_get_stats (matcher);
    g_assert_cmpstr (stats.placement.device, ==, "");
  }
}

static void
test_gpu_without_room_to_build_gets_a_copy (void)
{
  OdmSettings settings = mock_settings ("cuda", SMALL, STEP_BUILD);
  settings.list_matches = 2;
  assert_loads (settings, "cuda:0", "device=cuda");
}

/* As Python's histories are. */
static void
test_gpu_builds_a_history_that_may_grow (void)
{
  OdmSettings settings = mock_settings ("cuda", SMALL, STEP_NONE);
  settings.takes_trips = TRUE;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (history, history->len);
  g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
  g_assert_true (odm_matcher_add (matcher, batch, NULL) && odm_matcher_end_adding (matcher, NULL)
                 && odm_matcher_flush (matcher, NULL, NULL));
  g_assert_cmpint (mock.n_builds, ==, 2);
  g_assert_cmpint (mock.n_opened, ==, 1);
}

static void
test_cancelled_build_loses_nothing (void)
{
  OdmSettings settings = mock_settings ("cuda", SMALL, STEP_NONE);
  settings.takes_trips = TRUE;
  settings.history = NULL;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (history, history->len);
  g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  odm_cancel_request (cancel);
  g_assert_true (odm_matcher_add (matcher, batch, NULL) && odm_matcher_end_adding (matcher, NULL));
  g_assert_false (odm_matcher_flush (matcher, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
  assert_has_every_trip (matcher, &settings, "cuda:0", "device=cuda");
}

/* ---- Without threads ---- */

static void
test_no_thread_can_start (void)
{
  OdmSettings fixed = mock_settings ("auto", SMALL, STEP_NONE), on_gpu = fixed, learning = fixed;
  fixed.history = on_gpu.history = (char *) save_history (history_path, SMALL);
  fixed.threads = 4;
  on_gpu.device = (char *) "cuda";
  learning.learn = TRUE;
  refuse_new_threads (TRUE);
  g_autoptr (OdmMatcher) matcher = try_load_matcher (&fixed, NULL, NULL);
  g_autoptr (Trips) many = trips_new ();
  for (int i = 0; i < 300; i++)
    TRIPS_ADD (many, i);
  g_autoptr (GPtrArray) batches = cut_into_batches (many, many->len);
  answer_batches (matcher, batches);
  g_assert_cmpuint (assert_batches (batches, &fixed, history, many), ==, N_TRIPS);
  for (int i = 0; i < 2; i++) {
    g_autoptr (GError) error = NULL;
    g_assert_null (try_load_matcher (i == 0 ? &on_gpu : &learning, NULL, &error));
    assert_contains (error->message, "cannot start a thread");
  }
  refuse_new_threads (FALSE);
}

/* ---- Under load ---- */

static void
test_policy_under_load (void)
{
  static const struct {
    const char *device;
    Step failing_step;
    int n_opened;
  } cases[] = { { "auto", STEP_NONE, 1 }, { "auto", STEP_OPEN, 0 }, { "cpu", STEP_NONE, 0 } };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    mock_settings (cases[i].device, SMALL, cases[i].failing_step);
    OdmPolicy *policy = odm_policy_new (cases[i].device, &mock_backend, 1, NULL);
    g_assert_false (odm_policy_note_load (policy, G_TIME_SPAN_MILLISECOND));
    g_assert_cmpint (odm_policy_note_load (policy, G_TIME_SPAN_MINUTE), ==, i < 2);
    g_assert_false (odm_policy_note_load (policy, G_TIME_SPAN_MINUTE));
    odm_policy_free (policy); /* while the GPU may still be opening */
    g_assert_cmpint (mock.n_opened, ==, cases[i].n_opened);
  }
}

/* ---- On a real GPU ---- */

static void
test_one_context (const char *device)
{
  const OdmBackend *cuda = odm_backend_get_cuda ();
  OdmContext *first = cuda->open (0, NULL), *second = cuda->open (0, NULL);
  g_assert_true (first == second);
  cuda->close (first);
  OdmSettings settings = default_settings (device, history_path);
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 2), ==, N_TRIPS);
  cuda->close (second);
}

/* With one GPU, a context of the caller's own stands for another device. */
static void
test_caller_keeps_its_device (const char *device)
{
  void *driver = dlopen ("libcuda.so.1", RTLD_NOW), *own, *current;
  int (*create) (void **, unsigned, int) = dlsym (driver, "cuCtxCreate_v2");
  int (*get_current) (void **) = dlsym (driver, "cuCtxGetCurrent");
  int (*destroy) (void *) = dlsym (driver, "cuCtxDestroy_v2");
  g_assert_cmpint (create (&own, 0, 0), ==, 0);
  OdmSettings settings = default_settings (device, history_path);
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 2), ==, N_TRIPS);
  g_assert_cmpint (get_current (&current), ==, 0);
  g_assert_true (current == own);
  g_assert_cmpint (destroy (own), ==, 0);
}

/* The other histories are too short for a send to overlap their loading. */
static void
test_sends_in_the_background_lose_nothing (void)
{
  const gint64 n_chunks = 20;
  g_autoptr (Trips) many = trips_new (), asked = trips_new ();
  for (gint64 trip = 0; trip < n_chunks * ODM_CHUNK_TRIPS; trip++)
    TRIPS_ADD (many, trip / ODM_CHUNK_TRIPS);
  for (gint64 chunk = 0; chunk < n_chunks; chunk++)
    TRIPS_ADD (asked, chunk);
  const char *long_path = trips_write (many);
  const Step steps[] = { 0, STEP_THIRD_CHUNK, STEP_ELEVENTH_CHUNK };
  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++) {
    OdmSettings settings = mock_settings ("auto", 8, steps[i]);
    settings.history = (char *) long_path;
    g_autoptr (OdmMatcher) matcher = try_load_matcher (&settings, NULL, NULL);
    g_assert_nonnull (matcher);
    OdmPlacement placement = odm_matcher_get_stats (matcher).placement;
    g_assert_cmpstr (placement.device, ==, i == 0 ? "cuda:0" : "cpu");
    g_autoptr (GPtrArray) batches = cut_into_batches (asked, asked->len);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, many, asked), ==, many->len);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  history = trips_new ();
  queries = trips_new ();
  for (gint64 trip = 0; trip < N_TRIPS; trip++)
    TRIPS_ADD (history, trip / ODM_CHUNK_TRIPS);
  for (gint64 chunk = 0; chunk < N_CHUNKS; chunk++)
    TRIPS_ADD (queries, chunk);
  history_path = trips_write (history);

  g_test_add_func ("/loading/choices", test_choices);
  g_test_add_func ("/loading/unknown-devices", test_unknown_devices);
  g_test_add_func ("/loading/build-without-cuda", test_build_without_cuda);
  g_test_add_func ("/loading/auto-falls-back", test_auto_falls_back);
  g_test_add_func ("/loading/gpu-opens-after-last-chunk", test_gpu_opens_after_last_chunk);
  g_test_add_func ("/loading/cuda-never-falls-back", test_cuda_never_falls_back);
  g_test_add_func ("/loading/no-room-to-build", test_gpu_without_room_to_build_gets_a_copy);
  g_test_add_func ("/loading/gpu-builds-what-may-grow", test_gpu_builds_a_history_that_may_grow);
  g_test_add_func ("/loading/cancelled-build", test_cancelled_build_loses_nothing);
  g_test_add_func ("/loading/sends-in-the-background", test_sends_in_the_background_lose_nothing);
  g_test_add_func ("/no-thread-can-start", test_no_thread_can_start);
  g_test_add_func ("/policy-under-load", test_policy_under_load);
  add_gpu_test ("one-context", test_one_context);
  add_gpu_test ("caller-keeps-its-device", test_caller_keeps_its_device);
  return g_test_run ();
}
