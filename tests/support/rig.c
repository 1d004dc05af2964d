#include "rig.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "scratch.h"
#include "support/threads.h"

/* GStreamer never frees the factory of a tracer that is in use. */
static void
init_gstreamer (void)
{
#ifdef __SANITIZE_ADDRESS__
  __lsan_disable ();
  gst_init (NULL, NULL);
  __lsan_enable ();
#else
  gst_init (NULL, NULL);
#endif
}

void
rig_init_tests (int *argc, char ***argv)
{
  g_test_init (argc, argv, NULL);
  /* So that a program also runs by itself, wherever its build folder has been moved. */
  g_autofree char *plugins = g_test_build_filename (G_TEST_BUILT, "..", "..", "plugins", NULL);
  g_setenv ("GST_PLUGIN_PATH", plugins, FALSE);
  g_setenv ("GST_REGISTRY", scratch_path ("registry.bin"), FALSE);
  init_gstreamer ();
}

int
rig_run_tests (void)
{
  int status = g_test_run ();
  gst_deinit ();
  return status;
}

/* ---- The log ---- */

static void
log_event (Rig *rig, GstEvent *event)
{
  const GstStructure *fields = gst_event_get_structure (event);
  const char *word = GST_EVENT_TYPE_NAME (event);
  gboolean is_input_state = fields && gst_structure_has_field (fields, "state");
  /* Each state also comes as a plain event, for funnels. */
  if (is_input_state && !GST_EVENT_IS_STICKY (event))
    return;
  if (is_input_state)
    word = gst_structure_get_string (fields, "state");
  else if (g_str_has_prefix (word, "custom"))
    word = gst_structure_get_name (fields);
  g_string_append_printf (rig->log, "%s ", word);
}

static GstPadProbeReturn
log_item (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Rig *rig = data;
  ODM_LOCK (&rig->lock);
  g_cond_broadcast (&rig->changed);
  if (GST_IS_EVENT (info->data))
    log_event (rig, info->data);
  else if (GST_IS_BUFFER (info->data))
    g_string_append_printf (rig->log, "%" G_GUINT64_FORMAT " ", GST_BUFFER_OFFSET (info->data));
  else if (GST_QUERY_TYPE (info->data) == GST_QUERY_DRAIN)
    g_string_append (rig->log, "drain ");
  if (!GST_IS_BUFFER (info->data) || rig->downstream_flow == GST_FLOW_OK)
    return GST_PAD_PROBE_OK;
  gst_buffer_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = rig->downstream_flow;
  return GST_PAD_PROBE_HANDLED;
}

static void
wait_for_change (Rig *rig, const char *wanted)
{
  if (!g_cond_wait_until (&rig->changed, &rig->lock,
                          g_get_monotonic_time () + PATIENCE_SECONDS * G_TIME_SPAN_SECOND))
    g_error ("'%s' never came after '%s'", wanted, rig->log->str);
}

char *
rig_wait_for_log (Rig *rig, const char *word)
{
  ODM_LOCK (&rig->lock);
  while (!strstr (rig->log->str, word))
    wait_for_change (rig, word);
  return g_strchomp (g_strdup (rig->log->str));
}

/* ---- Starting and stopping ---- */

static Rig *
new_rig (GstElement *element)
{
  Rig *rig = g_new0 (Rig, 1);
  rig->element = gst_object_ref_sink (element);
  rig->errors = g_string_new (NULL);
  rig->warnings = g_string_new (NULL);
  rig->log = g_string_new (NULL);
  g_mutex_init (&rig->lock);
  g_cond_init (&rig->changed);
  return rig;
}

static const char *
name_if_has_pad (GstElement *element, const char *name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, name);
  return pad ? name : NULL;
}

static void
push_segment (Rig *rig)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_segment (&segment)));
}

static void
start_stream (Rig *rig)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (ODM_CAPS);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_stream_start ("trips")));
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_caps (caps)));
  push_segment (rig);
}

Rig *
rig_new_harness (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autoptr (GError) error = NULL;
  GstElement *element = gst_parse_bin_from_description_full (
      line, strstr (line, " ! ") != NULL, NULL, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS, &error);
  g_assert_no_error (error);
  Rig *rig = new_rig (element);
  gst_element_set_bus (element, rig->bus = gst_bus_new ());
  rig->harness = gst_harness_new_with_element (element, name_if_has_pad (element, "sink"),
                                               name_if_has_pad (element, "src"));
  if (rig->harness->sinkpad)
    gst_pad_add_probe (rig->harness->sinkpad,
                       GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH
                           | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                       log_item, rig, NULL);
  if (rig->harness->srcpad)
    start_stream (rig);
  return rig;
}

Rig *
rig_new_pipeline (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch (line, &error);
  g_assert_no_error (error);
  gst_pipeline_set_auto_flush_bus (GST_PIPELINE (pipeline), FALSE);
  Rig *rig = new_rig (pipeline);
  rig->bus = gst_element_get_bus (pipeline);
  return rig;
}

void
rig_set_state (Rig *rig, GstState state)
{
  g_assert_cmpint (gst_element_set_state (rig->element, state), !=, GST_STATE_CHANGE_FAILURE);
}

void
rig_play_to_end (Rig *rig)
{
  /* An early error can make this fail; rig_free sees it on the bus. */
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  gst_message_unref (rig_wait_for_message (rig, GST_MESSAGE_EOS));
}

void
rig_restart (Rig *rig)
{
  rig_set_state (rig, GST_STATE_READY);
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (rig->harness));)
    gst_buffer_unref (buffer);
  g_string_truncate (rig->log, 0);
  rig_set_state (rig, GST_STATE_PLAYING);
  if (rig->harness->srcpad)
    start_stream (rig);
}

/* ---- The bus ---- */

static GstMessage *
pop_message (Rig *rig, GstClockTime timeout)
{
  GstMessage *message = gst_bus_timed_pop (rig->bus, timeout);
  g_autoptr (GError) error = NULL;
  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    g_string_append_printf (rig->errors, "%s\n", error->message);
  } else if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &error, NULL);
    g_string_append_printf (rig->warnings, "%s\n", error->message);
  }
  return message;
}

static void
empty_bus (Rig *rig)
{
  for (GstMessage *message; (message = pop_message (rig, 0));)
    gst_message_unref (message);
}

GstMessage *
rig_wait_for_message (Rig *rig, GstMessageType type)
{
  for (GstMessage *message; (message = pop_message (rig, PATIENCE_SECONDS * GST_SECOND));) {
    if (GST_MESSAGE_TYPE (message) == type)
      return message;
    gst_message_unref (message);
  }
  g_error ("no %s message came; the errors were '%s'", gst_message_type_get_name (type),
           rig->errors->str);
}

void
rig_claim_error (Rig *rig, const char *part)
{
  rig_set_state (rig, GST_STATE_NULL);
  empty_bus (rig);
  assert_contains (rig->errors->str, part);
  g_assert_cmpstr (strchr (rig->errors->str, '\n'), ==, "\n");
  g_string_truncate (rig->errors, 0);
}

void
rig_claim_refusal (Rig *rig, const char *part)
{
  g_assert_cmpint (gst_element_set_state (rig->element, GST_STATE_PAUSED), ==,
                   GST_STATE_CHANGE_FAILURE);
  rig_claim_error (rig, part);
}

const char *
rig_get_warnings (Rig *rig)
{
  empty_bus (rig);
  return rig->warnings->str;
}

void
rig_free (Rig *rig)
{
  rig_set_state (rig, GST_STATE_NULL);
  empty_bus (rig);
  g_assert_cmpstr (rig->errors->str, ==, "");
  /* Unlinking posts messages, which would keep the element and its bus alive. */
  gst_bus_set_flushing (rig->bus, TRUE);
  g_clear_pointer (&rig->harness, gst_harness_teardown);
  gst_object_unref (rig->element);
  gst_object_unref (rig->bus);
  odm_batch_free (rig->batch);
  g_free (rig->batch_bytes);
  g_string_free (rig->errors, TRUE);
  g_string_free (rig->warnings, TRUE);
  g_string_free (rig->log, TRUE);
  g_mutex_clear (&rig->lock);
  g_cond_clear (&rig->changed);
  g_free (rig);
}

/* ---- Upstream ---- */

GstBuffer *
buffer_new_from_block (GBytes *block)
{
  g_autoptr (GBytes) taken = block;
  return gst_buffer_new_wrapped_bytes (taken);
}

GstBuffer *
buffer_new_from_trips (const Trips *trips, gsize first, gsize count)
{
  GstBuffer *buffer = buffer_new_from_block (trips_to_block (trips, first, count));
  GST_BUFFER_OFFSET (buffer) = first;
  return buffer;
}

void
rig_push (Rig *rig, GstBuffer *buffer)
{
  g_assert_cmpint (gst_harness_push (rig->harness, buffer), ==, GST_FLOW_OK);
}

void
rig_push_eos (Rig *rig)
{
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_eos ()));
}

void
rig_flush (Rig *rig)
{
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  rig_end_flush (rig);
}

void
rig_end_flush (Rig *rig)
{
  rig_unblock (rig);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE)));
  push_segment (rig);
}

/* ---- Downstream ---- */

void
rig_set_downstream_flow (Rig *rig, GstFlowReturn flow)
{
  ODM_LOCK (&rig->lock);
  rig->downstream_flow = flow;
}

static GstPadProbeReturn
note_block (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data)
{
  Rig *rig = data;
  ODM_LOCK (&rig->lock);
  rig->is_blocked = TRUE;
  g_cond_broadcast (&rig->changed);
  return GST_PAD_PROBE_OK;
}

void
rig_push_and_block (Rig *rig, GstBuffer *buffer)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "src");
  rig->is_blocked = FALSE;
  rig->blocker = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER,
                                    note_block, rig, NULL);
  rig_push (rig, buffer);
  ODM_LOCK (&rig->lock);
  while (!rig->is_blocked)
    wait_for_change (rig, "a buffer to block");
}

void
rig_unblock (Rig *rig)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "src");
  if (rig->blocker)
    gst_pad_remove_probe (pad, rig->blocker);
  rig->blocker = 0;
}

const OdmBatch *
rig_pull_batch (Rig *rig)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->harness);
  g_assert_nonnull (buffer);
  odm_batch_free (rig->batch);
  g_free (rig->batch_bytes);
  gsize size;
  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &rig->batch_bytes, &size);
  g_autoptr (GError) error = NULL;
  rig->batch = odm_batch_new (&(OdmSpan){ rig->batch_bytes, size }, 1, &error);
  g_assert_no_error (error);
  return rig->batch;
}
