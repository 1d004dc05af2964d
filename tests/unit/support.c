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

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/mappings-count-against-each-limit", test_mappings_count_against_each_limit);
  g_test_add_func ("/recycled-memory-has-its-size", test_recycled_memory_has_its_size);
  g_test_add_func ("/zones-agree-with-libc", test_zones_agree_with_libc);
  return g_test_run ();
}
