/* msgpacksrc and triptestsrc. */
#include <fcntl.h>
#include <unistd.h>

#include "rig.h"
#include "scratch.h"

#define N_TRIPS 250

static Trips *trips;
static const char *path;

static void
assert_plays (Rig *rig, const char *wanted)
{
  rig_set_state (rig, GST_STATE_PLAYING);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  g_assert_cmpstr (log, ==, wanted);
}

/* The trips' ids are their numbers. */
static void
assert_next_rows (Rig *rig, gint64 first, gsize count)
{
  const OdmColumn *ids = odm_batch_find_column (rig_pull_batch (rig), "order_id");
  g_assert_cmpuint (odm_column_get_length (ids), ==, count);
  for (gsize row = 0; row < count; row++)
    g_assert_cmpint (odm_column_get_id (ids, row).key, ==, first + (gint64) row);
}

static void
test_batches_span_files (void)
{
  g_autoptr (Rig) rig =
      rig_new_harness ("msgpacksrc location=\"{%s,%s}\" batch-size=100",
                       trips_write_part (trips, 0, 130), trips_write_part (trips, 130, 120));
  assert_plays (rig, "stream-start caps open segment 0 100 200 whole eos");
  assert_next_rows (rig, 0, 100);
  assert_next_rows (rig, 100, 100);
  assert_next_rows (rig, 200, 50);
}

static void
test_offsets_and_restart (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("msgpacksrc location=\"%s\" batch-size=7", path);
  for (int round = 0; round < 3; round++) {
    rig_restart (rig);
    for (guint64 row = 0; row < N_TRIPS; row += 7) {
      g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->harness);
      g_assert_cmpuint (GST_BUFFER_OFFSET (buffer), ==, row);
      g_assert_cmpuint (GST_BUFFER_OFFSET_END (buffer), ==, MIN (row + 7, N_TRIPS));
      g_assert_false (GST_BUFFER_PTS_IS_VALID (buffer));
    }
  }
}

static void
test_empty_day (void)
{
  g_autoptr (Rig) rig =
      rig_new_harness ("msgpacksrc location=\"%s\"", scratch_file ("day", "\x90", -1));
  assert_plays (rig, "stream-start caps open segment 0 whole eos");
  assert_next_rows (rig, 0, 0);
  assert_contains (rig_get_warnings (rig), "empty");
}

static void
test_position_and_duration (void)
{
  g_autoptr (GBytes) bytes = read_file (path);
  g_autoptr (Rig) rig =
      rig_new_harness ("msgpacksrc location=\"{%s,%s}\"", path, trips_write (trips));
  assert_plays (rig, "stream-start caps open segment 0 250 whole eos");
  gint64 position, duration;
  g_assert_true (gst_element_query_duration (rig->element, GST_FORMAT_BYTES, &duration));
  g_assert_true (gst_element_query_position (rig->element, GST_FORMAT_BYTES, &position));
  g_assert_cmpuint (duration, ==, 2 * g_bytes_get_size (bytes));
  g_assert_cmpint (position, ==, duration);
  g_assert_false (gst_element_seek_simple (rig->element, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, 0));
}

static void
test_quiet_pipe (void)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = rig_new_harness ("msgpacksrc location=\"%s\" batch-size=100", pipe);
  rig_set_state (rig, GST_STATE_PLAYING);
  gint64 bytes;
  g_assert_false (gst_element_query_duration (rig->element, GST_FORMAT_BYTES, &bytes));
  g_assert_true (gst_element_query_position (rig->element, GST_FORMAT_BYTES, &bytes));
  g_assert_cmpint (bytes, ==, 0);

  int fd = open (pipe, O_WRONLY | O_CLOEXEC);
  for (gint64 first = 0; first < 9; first += 3) {
    g_autoptr (GBytes) array = trips_to_msgpack (trips, (gsize) first, 3);
    g_assert_cmpint (write (fd, g_bytes_get_data (array, NULL), g_bytes_get_size (array)), ==,
                     g_bytes_get_size (array));
    assert_next_rows (rig, first, 3);
    rig_set_state (rig, GST_STATE_PAUSED);
    rig_set_state (rig, GST_STATE_PLAYING);
  }
  g_assert_true (gst_element_send_event (rig->element, gst_event_new_eos ()));
  assert_plays (rig, "stream-start caps open segment 0 3 6 eos");
  close (fd);
}

static void
test_num_buffers_is_a_whole_input (void)
{
  g_autoptr (Rig) rig =
      rig_new_harness ("msgpacksrc location=\"%s\" batch-size=10 num-buffers=2", path);
  assert_plays (rig, "stream-start caps open segment 0 whole 10 eos");
}

/* ---- Invented trips ---- */

static GArray *
pull_etas (Rig *rig, gsize count)
{
  GArray *etas = g_array_new (FALSE, FALSE, sizeof (double));
  while (etas->len < count) {
    const OdmColumn *column = odm_batch_find_column (rig_pull_batch (rig), "eta");
    g_array_append_vals (etas, odm_column_get_float64s (column),
                         (guint) odm_column_get_length (column));
  }
  g_assert_cmpuint (etas->len, ==, count);
  return etas;
}

static gboolean
invents_as_seed_5 (const char *properties)
{
  const gsize count = 9000;
  g_autoptr (Rig) model = rig_new_harness ("triptestsrc trips=%zu seed=5", count);
  g_autoptr (Rig) rig = rig_new_harness ("triptestsrc trips=%zu %s", count, properties);
  assert_plays (model, "stream-start caps open segment 0 8192 whole eos");
  rig_set_state (rig, GST_STATE_PLAYING);
  rig_set_state (rig, GST_STATE_PAUSED);
  rig_set_state (rig, GST_STATE_PLAYING);
  g_autoptr (GArray) wanted = pull_etas (model, count);
  g_autoptr (GArray) etas = pull_etas (rig, count);
  return memcmp (etas->data, wanted->data, count * sizeof (double)) == 0;
}

static void
test_only_the_seed_decides (void)
{
  g_assert_true (invents_as_seed_5 ("seed=5"));
  g_assert_true (invents_as_seed_5 ("seed=5 rate=200000 is-live=true"));
  g_assert_false (invents_as_seed_5 ("seed=6"));
}

/* The second trip is due in eleven days, and stopping must not wait for it. */
static void
test_rate_holds_trips_back (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("triptestsrc rate=0.000001");
  rig_set_state (rig, GST_STATE_PLAYING);
  g_assert_cmpuint (odm_batch_get_n_rows (rig_pull_batch (rig)), ==, 1);
  g_assert_true (gst_element_send_event (rig->element, gst_event_new_eos ()));
  assert_plays (rig, "stream-start caps open segment 0 eos");
}

static void
test_live_waits_for_playing (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("triptestsrc trips=1 is-live=true");
  g_assert_cmpint (gst_element_set_state (rig->element, GST_STATE_PAUSED), ==,
                   GST_STATE_CHANGE_NO_PREROLL);
  wait_until_idle ();
  g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 0);
  assert_plays (rig, "stream-start caps open segment 0 whole eos");
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new ();
  while (trips->len < N_TRIPS)
    TRIPS_ADD (trips, 1, 2, 3);
  path = trips_write (trips);
  g_test_add_func ("/msgpacksrc/batches-span-files", test_batches_span_files);
  g_test_add_func ("/msgpacksrc/offsets-and-restart", test_offsets_and_restart);
  g_test_add_func ("/msgpacksrc/empty-day", test_empty_day);
  g_test_add_func ("/msgpacksrc/position-and-duration", test_position_and_duration);
  g_test_add_func ("/msgpacksrc/quiet-pipe", test_quiet_pipe);
  g_test_add_func ("/msgpacksrc/num-buffers", test_num_buffers_is_a_whole_input);
  g_test_add_func ("/triptestsrc/only-the-seed-decides", test_only_the_seed_decides);
  g_test_add_func ("/triptestsrc/rate-holds-trips-back", test_rate_holds_trips_back);
  g_test_add_func ("/triptestsrc/live-waits-for-playing", test_live_waits_for_playing);
  return rig_run_tests ();
}
