/* The self-join on each device against the brute-force matcher. */
#include "jobs/self-join.h"

#include "batch/batch.h"
#include "devices.h"
#include "matchers.h"
#include "scratch.h"

#define N_AGES 3

static const double ages[N_AGES] = { 50, 5, INFINITY };

/* For each age, the batches with that age's totals as a matcher would have left them. */
static void
run_self_join (OdmSettings settings, const Trips *trips, gsize batch_size,
               GPtrArray *by_age[N_AGES])
{
  settings.ages = (char *) "50, 5s,inf";
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSelfJoin) join = odm_self_join_new (&settings, &error);
  g_assert_no_error (error);
  for (gsize age = 0; age < N_AGES; age++)
    by_age[age] = cut_into_batches (trips, batch_size);
  g_autoptr (GPtrArray) views = g_ptr_array_new_with_free_func ((GDestroyNotify) odm_batch_free);
  for (guint i = 0; i < by_age[0]->len; i++) {
    g_ptr_array_add (views, open_blocks (by_age[0]->pdata[i]));
    g_assert_true (odm_self_join_add (join, views->pdata[i], NULL));
  }
  odm_self_join_run (join, NULL, &error);
  g_assert_no_error (error);
  for (guint i = 0; i < views->len; i++) {
    g_autoptr (GPtrArray) blocks = odm_self_join_take (join, i);
    g_assert_cmpuint (blocks->len, ==, (guint64) 2 * N_AGES);
    for (gsize age = 0; age < N_AGES; age++)
      g_ptr_array_add (by_age[age]->pdata[i], g_bytes_ref (blocks->pdata[2 * age]));
  }
}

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
    GPtrArray *by_age[N_AGES];
    run_self_join (settings, trips, i == 0 ? 1 : 37 * i, by_age);
    for (gsize age = 0; age < N_AGES; age++) {
      settings.max_age = isinf (ages[age]) ? -1 : ages[age];
      guint64 n_matches = assert_batches (by_age[age], &settings, trips, trips);
      g_assert_cmpuint (n_matches, >=, ages[age] > settings.min_age ? 20 : 0);
      g_ptr_array_unref (by_age[age]);
    }
  }
}

static void
assert_same_totals (const GPtrArray *blocks, const GPtrArray *expected_blocks)
{
  g_autoptr (OdmBatch) batch = open_blocks (blocks), expected = open_blocks (expected_blocks);
  const char *const names[] = { "matches", "log_sum", "log_squares_low", "log_squares_high" };
  gsize size = odm_batch_get_n_rows (batch) * sizeof (guint64);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    g_assert_cmpmem (odm_batch_find_column (batch, names[i])->values, size,
                     odm_batch_find_column (expected, names[i])->values, size);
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
  GPtrArray *by_age[N_AGES];
  run_self_join (settings, trips, 50000, by_age);

  settings.history = (char *) trips_write (trips);
  settings.device = (char *) "cpu";
  settings.max_age = ages[0];
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) expected = cut_into_batches (trips, 50000);
  answer_batches (matcher, expected);
  g_assert_cmpuint (odm_matcher_get_stats (matcher).matched_rows, >, 20000);
  for (guint i = 0; i < expected->len; i++)
    assert_same_totals (by_age[0]->pdata[i], expected->pdata[i]);
  for (gsize age = 0; age < N_AGES; age++)
    g_ptr_array_unref (by_age[age]);
}

static void
test_a_cancel_ends_the_run (const char *device)
{
  g_autoptr (Trips) trips = trips_new_random (1, 100, (Town){ 10, 5, FALSE });
  g_autoptr (GBytes) block = trips_to_block (trips, 0, trips->len);
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  OdmSettings settings = default_settings (device, NULL);
  settings.ages = (char *) "1h";
  g_autoptr (OdmSelfJoin) join = odm_self_join_new (&settings, NULL);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  odm_cancel_request (cancel);
  g_assert_true (odm_self_join_add (join, batch, NULL));
  g_assert_false (odm_self_join_run (join, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("windows", test_windows);
  add_device_test ("many-trips", test_many_trips);
  add_device_test ("a-cancel-ends-the-run", test_a_cancel_ends_the_run);
  return g_test_run ();
}
