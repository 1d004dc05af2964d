/* When msgpacksink publishes, and when it must not. A harness stands for appsrc: it says nothing
 * of whether its input is whole. */
#include <fcntl.h>
#include <msgpack.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rig.h"
#include "scratch.h"

/* Many times what a pipe holds. */
#define N_TRIPS 60000

static Trips *trips;

/* Asserts that the maps hold the ids 0, 1, 2 and so on, in an array or one after another. */
static gsize
count_rows (GBytes *output)
{
  gsize size, n_rows = 0;
  const char *bytes = g_bytes_get_data (output, &size);
  msgpack_unpacked value;
  msgpack_unpacked_init (&value);
  for (gsize at = 0; at < size;) {
    g_assert_cmpint (msgpack_unpack_next (&value, bytes, size, &at), ==, MSGPACK_UNPACK_SUCCESS);
    msgpack_object_array rows = value.data.type == MSGPACK_OBJECT_ARRAY
                                    ? value.data.via.array
                                    : (msgpack_object_array){ 1, &value.data };
    for (guint i = 0; i < rows.size; i++) {
      g_assert_cmpint (rows.ptr[i].type, ==, MSGPACK_OBJECT_MAP);
      g_assert_cmpuint (rows.ptr[i].via.map.ptr[0].val.via.u64, ==, n_rows++);
    }
  }
  msgpack_unpacked_destroy (&value);
  return n_rows;
}

static void
assert_holds_rows (const char *path, gsize n_rows)
{
  g_autoptr (GBytes) bytes = read_file (path);
  g_assert_cmpuint (g_bytes_get_size (bytes), >, 0);
  g_assert_cmpuint (count_rows (bytes), ==, n_rows);
}

/* Tests start with an old file of one row. */
static const char *
new_old_file (void)
{
  return trips_write_part (trips, 0, 1);
}

static Rig *
new_sink (const char *path, const char *properties)
{
  return rig_new_harness ("msgpacksink location=\"%s\" columns=order_id %s", path, properties);
}

static void
end_stream (Rig *rig)
{
  rig_push_eos (rig);
  gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_EOS));
}

static void
test_publishes_at_eos (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "");
  rig_push (rig, buffer_new_from_trips (trips, 0, 10));
  rig_push (rig, buffer_new_from_trips (trips, 10, N_TRIPS - 10));
  assert_holds_rows (path, 1);
  end_stream (rig);
  assert_holds_rows (path, N_TRIPS);
  g_assert_cmpuint (count_files_beside (path), ==, 1);
}

static void
test_no_buffers_give_an_empty_array (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "");
  end_stream (rig);
  assert_holds_rows (path, 0);
}

static void
test_stop_publishes_nothing (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "");
  rig_push (rig, buffer_new_from_trips (trips, 0, N_TRIPS));
  rig_set_state (rig, GST_STATE_READY);
  assert_holds_rows (path, 1);
  g_assert_cmpuint (count_files_beside (path), ==, 1);
}

static void
test_ready_begins_a_new_file (void)
{
  const char *first = new_old_file (), *second = new_old_file ();
  g_autoptr (Rig) rig = new_sink (first, "");
  rig_push (rig, buffer_new_from_trips (trips, 0, 5));
  rig_restart (rig);
  rig_push (rig, buffer_new_from_trips (trips, 0, 3));
  end_stream (rig);
  rig_set_state (rig, GST_STATE_READY);
  g_object_set (rig->element, "location", second, NULL);
  rig_restart (rig);
  rig_push (rig, buffer_new_from_trips (trips, 0, 4));
  end_stream (rig);
  assert_holds_rows (first, 3);
  assert_holds_rows (second, 4);
}

static void
test_rows_after_the_end (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "");
  rig_push (rig, buffer_new_from_trips (trips, 0, 3));
  end_stream (rig);
  rig_flush (rig);
  g_assert_cmpint (gst_harness_push (rig->harness, buffer_new_from_trips (trips, 3, 3)), ==,
                   GST_FLOW_ERROR);
  rig_claim_error (rig, "READY");
  assert_holds_rows (path, 3);
}

static void
test_eos_after_a_failure (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "");
  rig_push (rig, buffer_new_from_trips (trips, 0, 3));
  g_assert_cmpint (gst_harness_push (rig->harness, gst_buffer_new ()), ==, GST_FLOW_ERROR);
  end_stream (rig);
  rig_claim_error (rig, "not a valid batch");
  assert_holds_rows (path, 1);
}

static void
test_not_atomic_is_always_readable (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = new_sink (path, "atomic=false");
  for (gsize first = 0; first < 30; first += 10) {
    rig_push (rig, buffer_new_from_trips (trips, first, 10));
    assert_holds_rows (path, first + 10);
  }
}

/* As gst-launch-1.0 -e does at Ctrl-C. The source is too slow to fill the queue: GStreamer can
 * deadlock if a blocked source is sent EOS before PLAYING. */
static void
test_interrupt_publishes_nothing (void)
{
  const char *path = new_old_file ();
  g_autoptr (Rig) rig = rig_new_pipeline (
      "triptestsrc rate=0.1 ! odmatchgpu history=\"%s\" ! etareduce ! msgpacksink location=\"%s\"",
      new_old_file (), path);
  for (int round = 0; round < 30; round++) {
    rig_set_state (rig, GST_STATE_PLAYING);
    g_usleep ((gulong) round * 100);
    g_assert_true (gst_element_send_event (rig->element, gst_event_new_eos ()));
    rig_play_to_end (rig);
    assert_contains (rig_get_warnings (rig), "not written");
    g_string_truncate (rig->warnings, 0);
    rig_set_state (rig, GST_STATE_READY);
    assert_holds_rows (path, 1);
  }
}

static void
test_tee_publishes_both (void)
{
  const char *first = new_old_file (), *second = new_old_file ();
  g_autoptr (Rig) rig = rig_new_pipeline (
      "msgpacksrc location=\"%s\" batch-size=999 ! odmatchgpu history=\"%s\" ! etareduce ! "
      "tee name=t ! msgpacksink location=\"%s\" t. ! msgpacksink location=\"%s\" layout=stream",
      trips_write (trips), new_old_file (), first, second);
  rig_play_to_end (rig);
  assert_holds_rows (first, N_TRIPS);
  assert_holds_rows (second, N_TRIPS);
}

/* ---- Pipes ---- */

static Rig *
start_writing_to (const char *pipe)
{
  Rig *rig = rig_new_pipeline ("msgpacksrc location=\"%s\" batch-size=20000 ! msgpacksink "
                               "location=\"%s\" columns=order_id",
                               trips_write (trips), pipe);
  rig_set_state (rig, GST_STATE_PLAYING);
  return rig;
}

static void
wait_for_bytes (int fd)
{
  g_assert_cmpint (poll (&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1), ==, 1);
}

static void
test_pause_on_full_pipe_loses_nothing (void)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = start_writing_to (pipe);
  int fd = open (pipe, O_RDONLY | O_CLOEXEC);
  GByteArray *output = g_byte_array_new ();
  /* The sink has closed the pipe when this reads nothing. */
  for (gssize size = 1; size > 0;) {
    guint8 bytes[10000];
    wait_for_bytes (fd);
    rig_set_state (rig, GST_STATE_PAUSED);
    g_assert_no_errno ((int) (size = read (fd, bytes, sizeof bytes)));
    g_byte_array_append (output, bytes, (guint) size);
    rig_set_state (rig, GST_STATE_PLAYING);
  }
  close (fd);
  rig_play_to_end (rig);
  g_autoptr (GBytes) all = g_byte_array_free_to_bytes (output);
  g_assert_cmpuint (count_rows (all), ==, N_TRIPS);
  struct stat status;
  g_assert_no_errno (stat (pipe, &status));
  g_assert_true (S_ISFIFO (status.st_mode));
}

static void
test_stops_while_blocked (void)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = start_writing_to (pipe);
  wait_until_idle (); /* it waits for a reader */
  rig_set_state (rig, GST_STATE_NULL);
  rig_set_state (rig, GST_STATE_PLAYING);
  int fd = open (pipe, O_RDONLY | O_CLOEXEC);
  wait_for_bytes (fd);
  rig_set_state (rig, GST_STATE_NULL);
  close (fd);
  g_assert_cmpstr (rig_get_warnings (rig), ==, "");
}

static void
test_reader_goes_away (void)
{
  const char *pipe = scratch_pipe ();
  g_autoptr (Rig) rig = start_writing_to (pipe);
  int fd = open (pipe, O_RDONLY | O_CLOEXEC);
  wait_for_bytes (fd);
  close (fd);
  rig_play_to_end (rig);
  rig_claim_error (rig, "its reader has gone");
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new ();
  while (trips->len < N_TRIPS)
    TRIPS_ADD (trips, 1, 2);
  g_test_add_func ("/file/publishes-at-eos", test_publishes_at_eos);
  g_test_add_func ("/file/no-buffers", test_no_buffers_give_an_empty_array);
  g_test_add_func ("/file/stop-publishes-nothing", test_stop_publishes_nothing);
  g_test_add_func ("/file/ready-begins-a-new-file", test_ready_begins_a_new_file);
  g_test_add_func ("/file/rows-after-the-end", test_rows_after_the_end);
  g_test_add_func ("/file/eos-after-a-failure", test_eos_after_a_failure);
  g_test_add_func ("/file/not-atomic", test_not_atomic_is_always_readable);
  g_test_add_func ("/file/interrupt-publishes-nothing", test_interrupt_publishes_nothing);
  g_test_add_func ("/file/tee-publishes-both", test_tee_publishes_both);
  g_test_add_func ("/pipe/pause-loses-nothing", test_pause_on_full_pipe_loses_nothing);
  g_test_add_func ("/pipe/stops-while-blocked", test_stops_while_blocked);
  g_test_add_func ("/pipe/reader-goes-away", test_reader_goes_away);
  return rig_run_tests ();
}
