/* The choice of device, with a mock GPU that can fail at any step. */
#include "history/placement.h"
#include "mock-gpu.h"
#include "scratch.h"
#include "support/error.h"
#include "support/memory.h"
#include "waiting.h"

#define N_CHUNKS 4
#define LAST_CHUNK_TRIPS 100
#define LARGE_HISTORY ((guint64) ODM_MOST_TRIPS)
#define SMALL_HISTORY 1000

/* ---- A history in which the trips of chunk n go from link n to link n ---- */

static gsize
count_trips (gint64 chunk)
{
  return chunk == N_CHUNKS - 1 ? LAST_CHUNK_TRIPS : ODM_CHUNK_TRIPS;
}

static OdmChunk
new_chunk (gint64 number)
{
  struct {
    OdmTrip trip;
    gint64 head, tail;
  } *stored = odm_alloc (count_trips (number) * odm_stored_trip_size (1));
  for (gsize i = 0; i < count_trips (number); i++) {
    stored[i].trip = (OdmTrip){ .log_eta = 1 + number,
                                .number = (guint32) ((gsize) number * ODM_CHUNK_TRIPS + i),
                                .n_keys = 1 };
    stored[i].head = stored[i].tail = number;
  }
  return (OdmChunk){ (guint8 *) stored, count_trips (number) };
}

static OdmPlacement *
new_placement (const char *device, Step failing_step, gboolean keeps_windows)
{
  g_assert_cmpint (mock.n_closed, ==, mock.n_opened);
  mock.n_opened = mock.n_closed = mock.n_searches = 0;
  mock.failing_step = failing_step;
  g_autoptr (GError) error = NULL;
  OdmPlacement *placement = odm_placement_new (
      &(OdmPlacementOptions){ device, 2, 1, keeps_windows, &mock_backend }, &error);
  g_assert_no_error (error);
  return placement;
}

/* The pause lets a GPU open while chunks still come. Nothing may depend on whether it does. */
static gboolean
add_chunks (OdmPlacement *placement, guint64 expected_trips, GError **error)
{
  for (gint64 number = 0; number < N_CHUNKS; number++) {
    if (!odm_placement_add_chunk (placement, new_chunk (number), expected_trips, error))
      return FALSE;
    g_usleep (5 * G_TIME_SPAN_MILLISECOND);
  }
  return TRUE;
}

static gboolean
load (OdmPlacement *placement, guint64 expected_trips, GError **error)
{
  return add_chunks (placement, expected_trips, error)
         && odm_placement_build (placement, NULL, error);
}

typedef struct {
  OdmSearch search;
  guint64 totals[4][N_CHUNKS];
} Search;

static void
start_search (OdmPlacement *placement, Search *probe)
{
  static const gint64 links[N_CHUNKS] = { 0, 1, 2, 3 };
  probe->search =
      (OdmSearch){ .queries = { .n_queries = N_CHUNKS, .start_keys = links, .end_keys = links },
                   .totals = { probe->totals[0], probe->totals[1], probe->totals[2],
                               probe->totals[3] } };
  g_assert_true (odm_placement_start (placement, &probe->search, NULL));
}

static void
finish_search (OdmPlacement *placement, Search *probe)
{
  g_assert_true (odm_placement_finish (placement, &probe->search, NULL));
  for (gint64 chunk = 0; chunk < N_CHUNKS; chunk++) {
    g_assert_cmpuint (probe->search.totals.counts[chunk], ==, count_trips (chunk));
    g_assert_cmpuint (probe->search.totals.log_sums[chunk], ==,
                      count_trips (chunk) * (gsize) (1 + chunk));
  }
}

static void
assert_has_every_trip (OdmPlacement *placement, const char *device, const char *reason)
{
  OdmPlacementStatus status = odm_placement_get_status (placement);
  g_assert_cmpstr (status.device, ==, device);
  assert_contains (status.reason, reason);
  int n_searches = mock.n_searches;
  Search probe;
  start_search (placement, &probe);
  finish_search (placement, &probe);
  g_assert_cmpint (mock.n_searches - n_searches, ==, strcmp (device, "cpu") != 0);
}

/* ---- Loading ---- */

static void
test_choices (void)
{
  static const struct {
    const char *asked;
    guint64 expected_trips;
    const char *device, *reason;
  } cases[] = { { "auto", SMALL_HISTORY, "cpu", "too small" },
                { "auto", LARGE_HISTORY, "cuda:0", "large" },
                { "cpu", LARGE_HISTORY, "cpu", "device=cpu" },
                { "cuda", SMALL_HISTORY, "cuda:0", "device=cuda" },
                { "cuda:3", SMALL_HISTORY, "cuda:3", "device=cuda" } };
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (OdmPlacement) placement = new_placement (cases[i].asked, STEP_NONE, FALSE);
    g_assert_true (load (placement, cases[i].expected_trips, NULL));
    assert_has_every_trip (placement, cases[i].device, cases[i].reason);
    g_assert_cmpint (mock.n_opened, ==, strcmp (cases[i].device, "cpu") != 0);
  }
}

static void
test_unknown_devices (void)
{
  static const char *const devices[] = { "", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:1x" };
  for (gsize i = 0; i < G_N_ELEMENTS (devices); i++) {
    g_autoptr (GError) error = NULL;
    g_assert_null (odm_placement_new (
        &(OdmPlacementOptions){ devices[i], 1, 1, FALSE, &mock_backend }, &error));
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS);
  }
}

static void
test_build_without_cuda (void)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_placement_new (&(OdmPlacementOptions){ "cuda", 1, 1, FALSE, NULL }, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_DEVICE);
  g_autoptr (OdmPlacement) placement =
      odm_placement_new (&(OdmPlacementOptions){ "auto", 1, 1, FALSE, NULL }, NULL);
  g_assert_true (load (placement, LARGE_HISTORY, NULL));
  assert_has_every_trip (placement, "cpu", "no CUDA");
}

static void
test_auto_falls_back (void)
{
  for (Step step = STEP_OPEN; step <= STEP_BUILD; step++) {
    g_autoptr (OdmPlacement) placement = new_placement ("auto", step, FALSE);
    g_assert_true (load (placement, LARGE_HISTORY, NULL));
    assert_has_every_trip (placement, "cpu", "out of memory");
    g_assert_cmpint (mock.n_closed, ==, mock.n_opened);
  }
}

static void
test_gpu_opens_after_last_chunk (void)
{
  for (Step step = STEP_NONE; step <= STEP_BUILD; step++) {
    g_autoptr (OdmPlacement) placement = new_placement ("auto", step, FALSE);
    g_mutex_lock (&mock.open_lock);
    g_assert_true (add_chunks (placement, LARGE_HISTORY, NULL));
    g_mutex_unlock (&mock.open_lock);
    g_assert_true (odm_placement_build (placement, NULL, NULL));
    assert_has_every_trip (placement, step == STEP_NONE ? "cuda:0" : "cpu",
                           step == STEP_NONE ? "large" : "out of memory");
  }
}

static void
test_cuda_never_falls_back (void)
{
  for (Step step = STEP_OPEN; step <= STEP_ADOPT; step++) {
    g_autoptr (OdmPlacement) placement = new_placement ("cuda", step, step == STEP_ADOPT);
    g_autoptr (GError) error = NULL;
    g_assert_false (load (placement, SMALL_HISTORY, &error));
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
    assert_contains (error->message, "device=auto");
    OdmPlacementStatus status = odm_placement_get_status (placement);
    g_assert_cmpstr (status.device, ==, "");
  }
}

static void
test_gpu_adopts_index_with_windows (void)
{
  g_autoptr (OdmPlacement) placement = new_placement ("cuda", STEP_BUILD, TRUE);
  g_assert_true (load (placement, SMALL_HISTORY, NULL));
  assert_has_every_trip (placement, "cuda:0", "device=cuda");
  g_assert_nonnull (odm_placement_get_host_index (placement)->heads.windows);
}

static void
test_cancelled_build (void)
{
  g_autoptr (OdmPlacement) placement = new_placement ("auto", STEP_NONE, FALSE);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  g_assert_true (add_chunks (placement, LARGE_HISTORY, NULL));
  odm_cancel_request (cancel);
  g_assert_false (odm_placement_build (placement, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
}

/* ---- Under load ---- */

static void
pretend_to_be_busy (OdmPlacement *placement)
{
  Search probe;
  start_search (placement, &probe);
  probe.search.busy_microseconds = G_TIME_SPAN_MINUTE;
  finish_search (placement, &probe);
}

static void
wait_for_reason (OdmPlacement *placement, const char *reason)
{
  OdmPlacementStatus status;
  wait_until ((status = odm_placement_get_status (placement), strstr (status.reason, reason)));
}

static void
test_moves_to_gpu (void)
{
  g_autoptr (OdmPlacement) placement = new_placement ("auto", STEP_NONE, FALSE);
  g_assert_true (load (placement, SMALL_HISTORY, NULL));
  g_mutex_lock (&mock.open_lock);
  pretend_to_be_busy (placement);
  assert_has_every_trip (placement, "cpu", "too small");
  Search in_flight;
  start_search (placement, &in_flight);
  g_mutex_unlock (&mock.open_lock);
  wait_for_reason (placement, "busy");
  finish_search (placement, &in_flight);
  assert_has_every_trip (placement, "cuda:0", "busy");
}

static void
test_failed_move_is_not_repeated (void)
{
  static const Step steps[] = { STEP_OPEN, STEP_ADOPT };
  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++) {
    OdmPlacement *placement = new_placement ("auto", steps[i], FALSE);
    g_assert_true (load (placement, SMALL_HISTORY, NULL));
    pretend_to_be_busy (placement);
    wait_for_reason (placement, "out of memory");
    pretend_to_be_busy (placement);
    assert_has_every_trip (placement, "cpu", "out of memory");
    odm_placement_free (placement);
    g_assert_cmpint (mock.n_opened, ==, steps[i] == STEP_ADOPT);
  }
}

static void
test_cpu_stays_under_load (void)
{
  OdmPlacement *placement = new_placement ("cpu", STEP_NONE, FALSE);
  g_assert_true (load (placement, SMALL_HISTORY, NULL));
  pretend_to_be_busy (placement);
  odm_placement_free (placement);
  g_assert_cmpint (mock.n_opened, ==, 0);
}

static void
test_freed_while_moving (void)
{
  OdmPlacement *placement = new_placement ("auto", STEP_NONE, FALSE);
  g_assert_true (load (placement, SMALL_HISTORY, NULL));
  pretend_to_be_busy (placement);
  odm_placement_free (placement);
  g_assert_cmpint (mock.n_opened, ==, 1);
  g_assert_cmpint (mock.n_closed, ==, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/loading/choices", test_choices);
  g_test_add_func ("/loading/unknown-devices", test_unknown_devices);
  g_test_add_func ("/loading/build-without-cuda", test_build_without_cuda);
  g_test_add_func ("/loading/auto-falls-back", test_auto_falls_back);
  g_test_add_func ("/loading/gpu-opens-after-last-chunk", test_gpu_opens_after_last_chunk);
  g_test_add_func ("/loading/cuda-never-falls-back", test_cuda_never_falls_back);
  g_test_add_func ("/loading/gpu-adopts-index-with-windows", test_gpu_adopts_index_with_windows);
  g_test_add_func ("/loading/cancelled-build", test_cancelled_build);
  g_test_add_func ("/under-load/moves-to-gpu", test_moves_to_gpu);
  g_test_add_func ("/under-load/failed-move-is-not-repeated", test_failed_move_is_not_repeated);
  g_test_add_func ("/under-load/cpu-stays", test_cpu_stays_under_load);
  g_test_add_func ("/under-load/freed-while-moving", test_freed_while_moving);
  return g_test_run ();
}
