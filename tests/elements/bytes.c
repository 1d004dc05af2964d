/* tripparse and tripenc as an application drives them. */
#include "rig.h"
#include "scratch.h"

#define PACKED_TRIP(link) "\x81\xa5links\x91" link

static GstBuffer *
buffer_of (const char *bytes)
{
  return *bytes ? gst_buffer_new_memdup (bytes, strlen (bytes)) : gst_buffer_new ();
}

/* -1 stands for a row without a route. */
static void
assert_next_origin (Rig *rig, gint64 origin)
{
  const OdmBatch *batch = rig_pull_batch (rig);
  const OdmColumn *origins = odm_batch_find_column (batch, "origin");
  g_assert_cmpuint (odm_batch_get_n_rows (batch), ==, 1);
  g_assert_cmpint (odm_column_has_value (origins, 0) ? odm_column_get_int64s (origins)[0] : -1, ==,
                   origin);
}

static void
test_flush_and_restart_begin_a_new_input (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse");
  rig_push (rig, buffer_of ("{\"links\": [1]} {\"links\": [2"));
  assert_next_origin (rig, 1);
  rig_flush (rig);
  rig_push (rig, buffer_of ("links\n3\n4"));
  assert_next_origin (rig, 3);
  rig_restart (rig);
  rig_push (rig, buffer_of (PACKED_TRIP ("\x05")));
  assert_next_origin (rig, 5);
  rig_push_eos (rig);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  assert_contains (log, "open 0 whole eos");
}

static void
test_an_unfinished_record_fails_the_input (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse");
  rig_push (rig, buffer_of (PACKED_TRIP ("\x05") PACKED_TRIP ("")));
  rig_push_eos (rig);
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  assert_contains (log, "open 0 drain failed eos");
  rig_claim_error (rig, "record 1 (byte 9): the input ends inside");
}

static void
test_damage_ends_the_stream_with_one_error (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse");
  gst_harness_push (rig->harness, buffer_of (PACKED_TRIP ("\x05") "\xc1"));
  g_autofree char *log = rig_wait_for_log (rig, "eos");
  assert_contains (log, "open 0 drain failed eos");
  g_assert_cmpint (gst_harness_push (rig->harness, buffer_of ("\xc1")), ==, GST_FLOW_ERROR);
  rig_push_eos (rig);
  assert_next_origin (rig, 5);
  rig_claim_error (rig, "record 1 (byte 9): expected a map");
}

static void
test_each_message_stands_alone (void)
{
  static const struct {
    const char *bytes;
    gint64 origin;
  } messages[] = {
    { PACKED_TRIP ("\x01"), 1 }, { PACKED_TRIP (""), -1 }, { "\x02", -1 },    { "", -1 },
    { "\x1f\x8b\x08", -1 },      { "\xff\xfe{", -1 },      { "links\n7", 7 }, { "hello", -1 },
  };
  g_autoptr (Rig) rig = rig_new_harness ("tripparse framed=true");
  for (gsize i = 0; i < G_N_ELEMENTS (messages); i++) {
    rig_push (rig, buffer_of (messages[i].bytes));
    assert_next_origin (rig, messages[i].origin);
  }
  rig_push_eos (rig);
  g_free (rig_wait_for_log (rig, "eos"));
  assert_contains (rig_get_warnings (rig), "6 bad records");
}

static void
assert_next_text (Rig *rig, const char *text)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->harness);
  g_assert_cmpuint (gst_buffer_get_size (buffer), ==, strlen (text));
  g_assert_cmpint (gst_buffer_memcmp (buffer, 0, text, strlen (text)), ==, 0);
}

static void
test_each_stream_has_one_header (void)
{
  g_autoptr (Rig) rig = rig_new_harness ("tripparse ! tripenc format=csv columns=origin");
  for (int run = 0; run < 2; run++) {
    rig_push (rig, buffer_of (PACKED_TRIP ("\x01")));
    assert_next_text (rig, "origin\n1\n");
    rig_push (rig, buffer_of (PACKED_TRIP ("\x02")));
    assert_next_text (rig, "2\n");
    rig_restart (rig);
  }
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  g_test_add_func ("/flush-and-restart", test_flush_and_restart_begin_a_new_input);
  g_test_add_func ("/unfinished-record", test_an_unfinished_record_fails_the_input);
  g_test_add_func ("/damage", test_damage_ends_the_stream_with_one_error);
  g_test_add_func ("/messages", test_each_message_stands_alone);
  g_test_add_func ("/one-header", test_each_stream_has_one_header);
  return rig_run_tests ();
}
