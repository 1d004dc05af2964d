/* The self-join on each device against the brute-force matcher. */
#include "jobs/self-join.h"

#include "devices.h"
#include "joins.h"
#include "mock-gpu.h"
#include "scratch.h"

static void
test_windows (const char *device)
{
  static const guint windows[] = { 1, 2, 4, 5, 10, 13, ODM_LARGEST_WINDOW };
  for (guint i = 0; i < G_N_ELEMENTS (windows); i++) {
    Town town = { .n_links = 10 + 2 * windows[i],
                  .longest_route = 3 * windows[i],
                  .has_gaps = TRUE };
    g_autoptr (Trips) trips = trips_new_random (i, 600, town);
    /* The square of this log passes 64 bits. */
    for (guint trip = 0; trip < trips->len && i % 2 == 1; trip += 7)
      trip_at (trips, trip)->eta = 1e-300;
    OdmSettings settings = default_settings (device, NULL);
    settings.window = (int) windows[i];
    settings.neighbours = ODM_NEIGHBOURS_PAST;
    settings.min_age = i % 2 * 5;
    g_auto (Joined) joined = run_self_join (settings, trips, i == 0 ? 1 : 37 * i);
    for (gsize age = 0; age < N_AGES; age++) {
      settings.max_age = isinf (join_ages[age]) ? -1 : join_ages[age];
      guint64 n_matches = assert_batches (joined.by_age[age], &settings, trips, trips);
      g_assert_cmpuint (n_matches, >=, join_ages[age] > settings.min_age ? 20 : 0);
    }
  }
}

/* Enough for every step to be shared among threads, and so too many for brute force. Times have
 * fractions and both signs, and come in no order. */
static void
test_many_trips (const char *device)
{
  g_autoptr (Trips) trips = trips_new_random (9, 140000, (Town){ 60, 5, TRUE });
  for (guint i = 0; i < trips->len; i++)
    trip_at (trips, i)->depart += (double) (i * 7919 % 20000) / 8 - FIRST_DEPART - 1000;
  OdmSettings settings = default_settings (device, NULL);
  settings.window = 2;
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  g_auto (Joined) joined = run_self_join (settings, trips, 50000);

  settings.history = (char *) trips_write (trips);
  settings.device = (char *) "cpu";
  settings.max_age = join_ages[0];
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) expected = cut_into_batches (trips, 50000);
  answer_batches (matcher, expected);
  g_assert_cmpuint (odm_matcher_get_stats (matcher).matched_rows, >, 20000);
  assert_same_totals (joined.by_age[0], expected);
}

/* ---- Parts and passes ---- */

static OdmSettings
settings_with_parts (const char *device, const char *ages)
{
  OdmSettings settings = default_settings (device, NULL);
  settings.window = 3;
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  settings.max_age = join_ages[0];
  settings.ages = (char *) ages;
  settings.part_rows = 100;
  return settings;
}

/* In order of time, but for a few trips, which depart long before or after their neighbours. */
static Trips *
new_trips_with_strays (void)
{
  Trips *trips = trips_new_random (4, 3000, (Town){ 8, 5, TRUE });
  for (guint i = 0; i < trips->len; i++)
    trip_at (trips, i)->depart += i - (trip_at (trips, i)->depart - FIRST_DEPART);
  for (guint i = 700; i < trips->len; i += 1100)
    trip_at (trips, i)->depart = FIRST_DEPART + i * 7 % trips->len;
  return trips;
}

static void
assert_joined (const Joined *joined, const OdmSettings *settings, const Trips *trips)
{
  g_assert_cmpuint (assert_batches (joined->by_age[0], settings, trips, trips), >, trips->len);
}

static void
test_parts (const char *device)
{
  g_autoptr (Trips) trips = new_trips_with_strays ();
  for (const char *const *ages = (const char *[]){ "50", "50,inf", NULL }; *ages; ages++) {
    OdmSettings settings = settings_with_parts (device, *ages);
    g_auto (Joined) joined = run_self_join (settings, trips, 13);
    assert_joined (&joined, &settings, trips);
  }
}

/* So many queries have one start key that its sweep is cut, and each piece skips the old trips. */
static void
test_one_busy_key (const char *device)
{
  g_autoptr (Trips) trips = trips_new ();
  while (trips->len < 100000)
    TRIPS_ADD (trips, 1, 2)->eta = 10;
  OdmSettings settings = default_settings (device, NULL);
  settings.ages = (char *) "50";
  g_auto (Joined) joined = run_self_join (settings, trips, trips->len);
  g_autoptr (OdmBatch) batch = open_blocks (joined.by_age[0]->pdata[0]);
  const gint64 *matches = odm_column_get_int64s (odm_batch_find_column (batch, "matches"));
  for (gint64 row = 0; row < trips->len; row++)
    g_assert_cmpint (matches[row], ==, CLAMP (row - 9, 0, 51));
}

static void
test_a_small_gpu_takes_the_job_in_passes (void)
{
  g_autoptr (Trips) trips = new_trips_with_strays ();
  OdmSettings settings = settings_with_parts ("cuda", "50,inf");
  settings.gpu = &mock_backend;
  const int limits[] = { 0, 1000, 200 };
  for (int i = 0, n_passes = 0; i < (int) G_N_ELEMENTS (limits); i++) {
    mock = (Mock){ .most_join_rows = limits[i] };
    g_auto (Joined) joined = run_self_join (settings, trips, 50);
    assert_joined (&joined, &settings, trips);
    g_assert_cmpint (mock.n_passes, >, n_passes);
    n_passes = mock.n_passes;
  }
}

static void
test_cuda_never_falls_back (void)
{
  g_autoptr (Trips) trips = new_trips_with_strays ();
  OdmSettings settings = settings_with_parts ("cuda", "50");
  settings.gpu = &mock_backend;
  const Mock faults[] = { { .most_join_rows = 60 },
                          { .failing_step = STEP_JOIN },
                          { .failing_step = STEP_OPEN } };
  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++) {
    mock = faults[i];
    g_auto (Joined) joined = try_self_join (settings, trips, 50);
    g_assert_nonnull (joined.error);
    assert_contains (joined.error->message, "the mock is");
    assert_contains (joined.error->message, "device=cpu");
  }
}

static void
test_auto_takes_the_gpu_for_a_large_job (void)
{
  g_autoptr (Trips) few = new_trips_with_strays (),
                    many = trips_new_random (2, 125000, (Town){ 5000, 3, FALSE });
  OdmSettings settings = default_settings ("auto", NULL);
  settings.ages = (char *) "50";
  settings.gpu = &mock_backend;
  settings.threads = 1;
  settings.window = ODM_LARGEST_WINDOW;
  mock = (Mock){ 0 };
  g_auto (Joined) small = run_self_join (settings, few, 1000);
  g_assert_cmpstr (small.placement.device, ==, "cpu");
  g_assert_cmpint (mock.n_opened, ==, 0);
  g_auto (Joined) large = run_self_join (settings, many, 10000);
  g_assert_cmpstr (large.placement.device, ==, "cuda:0");
  g_assert_cmpint (mock.n_passes, ==, 1);

  mock = (Mock){ .failing_step = STEP_JOIN };
  g_auto (Joined) rescued = run_self_join (settings, many, 10000);
  g_assert_cmpstr (rescued.placement.device, ==, "cpu");
  g_assert_cmpstr (rescued.placement.reason, ==, "the mock is broken");
  assert_same_totals (rescued.by_age[0], large.by_age[0]);
}

static gboolean
starts_gpu_at (double share)
{
  g_autoptr (Trips) trips = trips_new_random (2, 10000, (Town){ 5000, 3, FALSE });
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  OdmSettings settings = default_settings ("auto", NULL);
  settings.ages = (char *) "50";
  settings.gpu = &mock_backend;
  settings.threads = 1;
  settings.window = ODM_LARGEST_WINDOW;
  settings.ends = ODM_ENDS_LINKS;
  mock = (Mock){ 0 };
  OdmSelfJoin *join = odm_self_join_new (&settings, NULL);
  g_assert_true (odm_self_join_add (join, batches->pdata[0], NULL));
  odm_self_join_note_progress (join, share);
  odm_self_join_free (join);
  return mock.n_opened > 0;
}

static void
test_the_gpu_starts_once_the_job_looks_large (void)
{
  g_assert_true (starts_gpu_at (0.06));
  g_assert_false (starts_gpu_at (0.5));
  g_assert_false (starts_gpu_at (0.001));
}

static void
test_a_cancel_ends_the_run (const char *device)
{
  g_autoptr (Trips) trips = trips_new_random (1, 100, (Town){ 10, 5, FALSE });
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  OdmSettings settings = default_settings (device, NULL);
  settings.ages = (char *) "1h";
  g_autoptr (OdmSelfJoin) join = odm_self_join_new (&settings, NULL);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  odm_cancel_request (cancel);
  g_assert_true (odm_self_join_add (join, batches->pdata[0], NULL));
  g_assert_true (odm_self_join_end_input (join, NULL));
  g_assert_null (odm_self_join_next (join, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("windows", test_windows);
  add_device_test ("many-trips", test_many_trips);
  add_device_test ("parts", test_parts);
  add_device_test ("one-busy-key", test_one_busy_key);
  g_test_add_func ("/a-small-gpu-takes-the-job-in-passes",
                   test_a_small_gpu_takes_the_job_in_passes);
  g_test_add_func ("/never-falling-back-under-cuda", test_cuda_never_falls_back);
  g_test_add_func ("/auto-takes-the-gpu-for-a-large-job", test_auto_takes_the_gpu_for_a_large_job);
  g_test_add_func ("/the-gpu-starts-once-the-job-looks-large",
                   test_the_gpu_starts_once_the_job_looks_large);
  add_device_test ("a-cancel-ends-the-run", test_a_cancel_ends_the_run);
  return g_test_run ();
}
