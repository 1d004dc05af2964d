/* Our reading of dates, against GLib's printing and reading of them. */
#include "read/dialect/values/dates.h"

#include <math.h>

#define N_SAMPLES 20000

static OdmWrittenTime
read_as (const char *text, OdmDateOrder order)
{
  return odm_text_to_time (odm_text_from (text), order);
}

static void
test_printed_times_read_back (void)
{
  static const struct {
    const char *format;
    OdmDateOrder order;
    gboolean is_local;
  } ways[] = {
    { "%0Y-%m-%dT%H:%M:%S.%f%:z", ODM_DATE_ORDER_AUTO, FALSE },
    { "%0Y/%-m/%-d %-H:%M:%S,%f GMT%z", ODM_DAY_FIRST, FALSE },
    { "%a, %-d %b %0Y %T.%f %z", ODM_MONTH_FIRST, FALSE },
    { "%0Y-%jT%T.%f", ODM_DATE_ORDER_AUTO, TRUE },
    { "%B %-d, %0Y %-I:%M:%S.%f %p", ODM_DAY_FIRST, TRUE },
    { "%m/%d/%0Y %I:%M:%S.%f%P", ODM_MONTH_FIRST, TRUE },
    { "%-d.%-m.%0Y %T.%f", ODM_DAY_FIRST, TRUE },
  };
  for (int i = 0; i < N_SAMPLES; i++) {
    g_autoptr (GTimeZone) zone = g_time_zone_new_offset (900 * g_test_rand_int_range (-48, 56));
    g_autoptr (GDateTime)
        day = g_date_time_new (zone, 1000, 2, 1, 0, 0, 0),
        time = g_date_time_add (day, (GTimeSpan) g_test_rand_double_range (0, 2.8e14) * 1001);
    double seconds = (double) g_date_time_to_unix (time),
           offset = (double) g_date_time_get_utc_offset (time) / G_USEC_PER_SEC;
    gsize way = (gsize) i % G_N_ELEMENTS (ways);
    g_autofree char *text = g_date_time_format (time, ways[way].format);
    OdmWrittenTime found = read_as (text, ways[way].order);
    g_assert_cmpstr (isnan (found.seconds) ? text : NULL, ==, NULL);
    g_assert_cmpint (found.is_local, ==, ways[way].is_local);
    g_assert_cmpfloat (found.seconds, ==,
                       seconds + (found.is_local ? offset : 0)
                           + g_date_time_get_microsecond (time) / 1e6);
  }
}

static void
test_what_is_no_time (void)
{
  static const char *const texts[] = {
    "2023-02-29",
    "1900-02-29",
    "2024-04-31",
    "2024-13-01",
    "0000-01-01",
    "2024-01-01 24:00",
    "2024-01-01 8:60",
    "2024-01-01 8:5",
    "2024-01-01 8",
    "2024-01-01 0:30 AM",
    "2024-01-01 13:00 PM",
    "2024-01-01 8:00:00.",
    "2024-01-01 8:00x",
    "2024-01-01 8:00 CET",
    "2024-01-01 8:00+1",
    "2024-01-0108:00",
    "13/13/2024",
    "1/2/202",
    "1 2 2024",
    "Jan Feb 2024",
    "1/2",
    "",
  };
  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    for (OdmDateOrder order = ODM_DATE_ORDER_AUTO; order <= ODM_MONTH_FIRST; order++)
      if (!isnan (read_as (texts[i], order).seconds))
        g_test_fail ();
  g_assert_true (isnan (read_as ("3/4/2024", ODM_DATE_ORDER_AUTO).seconds));
  g_assert_true (isnan (read_as ("4/13/2024", ODM_DAY_FIRST).seconds));
  g_assert_cmpfloat (read_as ("29/2/00", ODM_DAY_FIRST).seconds, ==, 951782400);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/printed-times-read-back", test_printed_times_read_back);
  g_test_add_func ("/what-is-no-time", test_what_is_no_time);
  return g_test_run ();
}
