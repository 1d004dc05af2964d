/* Limits on memory, memory that is used again, and time zones. */
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "support/limits.h"
#include "support/memory.h"
#include "support/zone.h"

static void
test_mappings_count_against_each_limit (void)
{
  const int resources[] = { RLIMIT_AS, RLIMIT_DATA };
  const gsize size = (gsize) 256 << 20;
  for (gsize i = 0; i < G_N_ELEMENTS (resources); i++) {
    struct rlimit old;
    g_assert_no_errno (getrlimit (resources[i], &old));
    /* High enough for a sanitizer's shadow memory. */
    struct rlimit limit = { MIN (old.rlim_max, (rlim_t) 1 << 50), old.rlim_max };
    g_assert_no_errno (setrlimit (resources[i], &limit));
    guint64 room = odm_count_mappable_bytes ();
    g_assert_true (odm_check_memory (room - size, NULL));
    gpointer memory = odm_alloc (size);
    g_assert_false (odm_check_memory (room - size, NULL));
    odm_free (memory);
    g_assert_no_errno (setrlimit (resources[i], &old));
  }
}

static void
test_recycled_memory_has_its_size (void)
{
  const gsize megabyte = 1 << 20,
              sizes[] = { 100,          70 * megabyte, 66 * megabyte, 4 * megabyte - ODM_ALIGNMENT,
                          4 * megabyte, 3 * megabyte,  megabyte,      0 };
  guint8 *memory = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    memory = odm_try_recycle (memory, sizes[i], NULL);
#ifndef __SANITIZE_ADDRESS__
    /* Fresh pages would hold zeros. */
    g_assert_true (sizes[i] != 66 * megabyte || memory[megabyte] == 1);
#endif
    g_assert_cmpuint ((guintptr) memory % ODM_ALIGNMENT, ==, 0);
    memset (memory, 1, sizes[i]);
  }
  odm_free (memory);
}

static long
offset_in_libc (time_t time)
{
  return localtime_r (&time, &(struct tm){ 0 })->tm_gmtoff;
}

/* Until 2100, since even a full file has only a rule for the years after 2037. */
static void
test_zones_agree_with_libc (void)
{
  const char *names[] = { "Europe/Dublin",    "Europe/London",     "Atlantic/Azores",
                          "Antarctica/Troll", "Africa/Casablanca", "Australia/Lord_Howe",
                          "America/New_York", "America/Santiago" };
  const time_t hour = 3600, week = 168 * hour, end = 4133980800;
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    const OdmZone *zone;
    g_assert_true (odm_zone_find (names[i], &zone, NULL));
    g_setenv ("TZ", names[i], TRUE);
    tzset ();
    for (time_t start = 0; start < end; start += week) {
      time_t step = offset_in_libc (start) == offset_in_libc (start + week) ? week : hour;
      for (time_t time = start; time < start + week; time += step)
        g_assert_cmpfloat (odm_zone_to_local (zone, time) - time, ==, offset_in_libc (time));
    }
  }
}

static void
assert_changes (const char *name, double first, double last, guint n_changes)
{
  const OdmZone *zone;
  g_assert_true (odm_zone_find (name, &zone, NULL));
  g_autoptr (GArray) list = odm_zone_list_changes (zone, first, last);
  const OdmZoneChange *changes = (const OdmZoneChange *) list->data;
  g_assert_cmpuint (list->len, ==, n_changes + 1);
  g_assert_cmpfloat (changes->time, ==, first);
  for (guint i = 0; i < list->len; i++) {
    double start = changes[i].time, end = i < n_changes ? changes[i + 1].time - 0.25 : last;
    g_assert_cmpfloat (start, <=, end);
    const double times[] = { start, (start + end) / 2, end };
    for (gsize j = 0; j < G_N_ELEMENTS (times); j++)
      g_assert_cmpfloat (times[j] + changes[i].offset, ==, odm_zone_to_local (zone, times[j]));
  }
}

static void
test_changes_of_the_clocks (void)
{
  const double year = 365 * 86400.0, in_2011 = 1293840000, spring = 1583650800;
  assert_changes (NULL, in_2011, in_2011 + year, 0);
  assert_changes ("Asia/Kolkata", in_2011, in_2011 + year, 0);
  assert_changes ("America/New_York", in_2011 + 0.5, in_2011 + 50 * year, 100);
  assert_changes ("America/New_York", -2 * year, 0, 4);
  assert_changes ("Australia/Lord_Howe", in_2011, in_2011 + year, 2); /* by half an hour */
  assert_changes ("Pacific/Apia", in_2011, in_2011 + 1.1 * year, 3);  /* once by a whole day */
  assert_changes ("America/New_York", spring - 1, spring, 1);
  assert_changes ("America/New_York", spring, spring, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/mappings-count-against-each-limit", test_mappings_count_against_each_limit);
  g_test_add_func ("/recycled-memory-has-its-size", test_recycled_memory_has_its_size);
  g_test_add_func ("/zones-agree-with-libc", test_zones_agree_with_libc);
  g_test_add_func ("/changes-of-the-clocks", test_changes_of_the_clocks);
  return g_test_run ();
}
