/* Jobs on a GPU that has little memory left. Nothing else may use it meanwhile. */
#include <dlfcn.h>

#include "devices.h"
#include "joins.h"
#include "scratch.h"

#define MIB ((gsize) 1 << 20)

/* The driver's own calls, so that this builds without CUDA. */
#define CALL_DRIVER(name, parameters, ...)                                                         \
  ((int (*) parameters) dlsym (dlopen ("libcuda.so.1", RTLD_NOW), name)) (__VA_ARGS__)

static void
free_on_gpu (gpointer memory)
{
  g_assert_cmpint (CALL_DRIVER ("cuMemFree_v2", (gpointer), memory), ==, 0);
}

/* Takes all of the GPU's memory but so much, until the array is freed. */
static GPtrArray *
fill_gpu (gsize size_left)
{
  gpointer context, left, memory;
  g_assert_cmpint (CALL_DRIVER ("cuDevicePrimaryCtxRetain", (gpointer *, int), &context, 0), ==, 0);
  g_assert_cmpint (CALL_DRIVER ("cuCtxSetCurrent", (gpointer), context), ==, 0);
  g_assert_cmpint (CALL_DRIVER ("cuMemAlloc_v2", (gpointer *, gsize), &left, size_left), ==, 0);
  GPtrArray *taken = g_ptr_array_new_with_free_func (free_on_gpu);
  for (gsize size = 1024 * MIB; size >= 2 * MIB; size /= 2)
    while (CALL_DRIVER ("cuMemAlloc_v2", (gpointer *, gsize), &memory, size) == 0)
      g_ptr_array_add (taken, memory);
  free_on_gpu (left);
  return taken;
}

static void
count_passes (G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
              const char *message, gpointer count)
{
  if (g_str_equal (message, "downloading the answers"))
    g_atomic_int_inc ((int *) count);
}

static void
test_a_join_goes_in_parts (const char *device)
{
  g_autoptr (Trips) trips = trips_new_random (3, 600000, (Town){ 300, 14, TRUE });
  g_auto (Joined) wanted = run_self_join (default_settings ("cpu", NULL), trips, 10000);
  /* This also loads the kernels, which takes memory. */
  g_auto (Joined) whole = run_self_join (default_settings (device, NULL), trips, 10000);
  G_GNUC_UNUSED g_autoptr (GPtrArray) taken = fill_gpu (64 * MIB);
  int n_passes = 0;
  guint handler = g_log_set_handler (G_LOG_DOMAIN, G_LOG_LEVEL_DEBUG, count_passes, &n_passes);
  g_auto (Joined) in_parts = run_self_join (default_settings (device, NULL), trips, 10000);
  g_log_remove_handler (G_LOG_DOMAIN, handler);
  g_test_message ("%d passes", n_passes);
  g_assert_cmpint (n_passes, >, 4);
  for (gsize age = 0; age < N_AGES; age++) {
    assert_same_totals (whole.by_age[age], wanted.by_age[age]);
    assert_same_totals (in_parts.by_age[age], wanted.by_age[age]);
  }
}

/* All of its links are popular. */
static Trips *
new_busy_town (guint32 seed, guint n_trips)
{
  return trips_new_random (seed, n_trips, (Town){ 200, 20, FALSE });
}

static GPtrArray *
answer (OdmMatcher *matcher, const Trips *queries)
{
  GPtrArray *batches = cut_into_batches (queries, 10000);
  answer_batches (matcher, batches);
  odm_matcher_wait_until_idle (matcher);
  return batches;
}

static void
test_tables_give_way_to_a_new_segment (const char *device)
{
  g_autoptr (Trips) history = new_busy_town (1, 400000), queries = new_busy_town (2, 100000);
  OdmSettings settings = default_settings ("cpu", trips_write (history));
  settings.learn = TRUE;
  g_autoptr (OdmMatcher) on_cpu = load_matcher (&settings, NULL);
  settings.device = (char *) device;
  g_autoptr (OdmMatcher) on_gpu = load_matcher (&settings, NULL);
  G_GNUC_UNUSED g_autoptr (GPtrArray) taken = fill_gpu (2 * MIB);
  for (int i = 0; i < 2; i++) {
    g_autoptr (GPtrArray) found = answer (on_gpu, queries), wanted = answer (on_cpu, queries);
    assert_same_totals (found, wanted);
  }
}

static void
test_tables_that_do_not_fit_are_a_warning (const char *device)
{
  g_autoptr (Trips) history = new_busy_town (1, 400000), queries = new_busy_town (2, 100);
  OdmSettings settings = default_settings (device, trips_write (history));
  g_autoptr (GString) warnings = g_string_new (NULL);
  settings.neighbours = ODM_NEIGHBOURS_OTHERS;
  settings.table_memory = 50;
  odm_matcher_unref (load_matcher (&settings, warnings));
  g_assert_null (strstr (warnings->str, "pair tables"));

  G_GNUC_UNUSED g_autoptr (GPtrArray) taken = fill_gpu (400 * MIB);
  settings.table_memory = 100000;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, warnings);
  g_autoptr (GPtrArray) batches = answer (matcher, queries);
  assert_batches (batches, &settings, history, queries);
  assert_contains (warnings->str,
                   "not all pair tables could be built, since the GPU is out of memory");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_gpu_test ("a-join-goes-in-parts", test_a_join_goes_in_parts);
  add_gpu_test ("tables-give-way-to-a-new-segment", test_tables_give_way_to_a_new_segment);
  add_gpu_test ("tables-that-do-not-fit-are-a-warning", test_tables_that_do_not_fit_are_a_warning);
  return g_test_run ();
}
