#include "service.h"

#include <gst/app/app.h>

#include "ledger.h"

#define PIPELINE                                                                                   \
  "appsrc name=trips ! tripparse name=parser framed=true "                                         \
  "! odmatchgpu name=matcher learn=true unique=true %s ! etareduce "                               \
  "! tripenc name=encoder format=jsonl ! appsink name=answers sync=false async=false"

#define PAUSE (2 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  Broker *broker;
  Checkpoints *checkpoints;
  Ledger *ledger;
  guint64 first_row; /* in the whole stream */
  GstElement *pipeline;
  const int *must_stop; /* atomic */
} Service;

/* The pipeline keeps it alive. */
static GstElement *
find (Service *service, const char *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (service->pipeline), name);
  gst_object_unref (element);
  return element;
}

/* ---- In the pipeline's threads ---- */

static GstBusSyncReply
hear (G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer ledger)
{
  g_autoptr (GError) error = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    ledger_fail (ledger, g_steal_pointer (&error));
  } else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &error, NULL);
    g_printerr ("warning: %s\n", error->message);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

/* appsrc asks only once, so this returns without messages only when no more will be fetched. */
static void
fetch (GstAppSrc *source, G_GNUC_UNUSED guint size, gpointer data)
{
  Service *service = data;
  g_autoptr (GstBufferList) messages = gst_buffer_list_new ();
  GQueue receipts = G_QUEUE_INIT;
  while (receipts.length == 0) {
    GError *error = NULL;
    guint room = ledger_get_room (service->ledger);
    if (g_atomic_int_get (service->must_stop) || !ledger_check (service->ledger, NULL)) {
      ledger_finish (service->ledger);
      return;
    }
    if (room == 0)
      g_usleep (PAUSE);
    else if (!broker_fetch (service->broker, room, messages, &receipts, &error))
      ledger_fail (service->ledger, error);
  }
  ledger_note_fetched (service->ledger, &receipts);
  gst_app_src_push_buffer_list (source, g_steal_pointer (&messages));
}

/* A message may hold any number of trips, so only tripparse knows which rows are whose. */
static GstPadProbeReturn
note_batch (GstPad *pad, GstPadProbeInfo *info, gpointer ledger)
{
  gint64 n_messages;
  if (gst_pad_query_position (pad, GST_FORMAT_BUFFERS, &n_messages))
    ledger_note_parsed (ledger, (guint64) n_messages, GST_BUFFER_OFFSET_END (info->data));
  return GST_PAD_PROBE_OK;
}

static GstFlowReturn
publish (GstAppSink *sink, gpointer data)
{
  Service *service = data;
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);
  GstBuffer *buffer = sample ? gst_sample_get_buffer (sample) : NULL;
  GstMapInfo lines;
  GError *error = NULL;
  if (!buffer || !gst_buffer_map (buffer, &lines, GST_MAP_READ))
    return buffer ? GST_FLOW_ERROR : GST_FLOW_FLUSHING;
  gboolean is_stored = broker_publish (service->broker, (const char *) lines.data, lines.size,
                                       service->first_row + GST_BUFFER_OFFSET (buffer), &error);
  gst_buffer_unmap (buffer, &lines);
  if (is_stored)
    ledger_note_published (service->ledger, GST_BUFFER_OFFSET_END (buffer));
  else
    ledger_fail (service->ledger, error);
  return is_stored ? GST_FLOW_OK : GST_FLOW_ERROR;
}

/* ---- In the main thread ---- */

/* In this order, a crash anywhere loses no answer, and replays only what the history lacks. */
static gboolean
make_checkpoint (Service *service, GError **error)
{
  gint64 n_rows = -1;
  g_signal_emit_by_name (find (service, "matcher"), "save", &n_rows);
  if (n_rows < 0) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE,
                 "no checkpoint could be saved in %s", service->checkpoints->folder);
    return FALSE;
  }
  g_autoptr (Receipt) receipt = ledger_wait_for_receipt (service->ledger, (guint64) n_rows);
  if (!receipt)
    return TRUE;
  Place place = { receipt->sequence, service->first_row + (guint64) n_rows };
  if (!checkpoints_commit (service->checkpoints, place, receipt->time, error)
      || !broker_acknowledge (service->broker, receipt, error))
    return FALSE;
  ledger_close_messages (service->ledger);
  return TRUE;
}

/* The matcher reads only history files; the messages are the parser's. */
static void
share_fields (GstElement *matcher, GstElement *parser)
{
  g_autofree char *fields = NULL, *history = NULL;
  g_object_get (matcher, "fields", &fields, "history", &history, NULL);
  g_object_set (parser, "fields", fields, NULL);
  if (!history)
    g_object_set (matcher, "fields", NULL, NULL);
}

static gboolean
build_pipeline (Service *service, const Settings *settings, GError **error)
{
  g_autoptr (GString) properties = g_string_new (NULL);
  for (char *const *property = settings->properties; *property; property++) {
    g_auto (GStrv) sides = g_strsplit (*property, "=", 2);
    g_autoptr (GString) value = g_string_new (sides[1]);
    g_string_replace (value, "\\", "\\\\", 0);
    g_string_replace (value, "\"", "\\\"", 0);
    g_string_append_printf (properties, " %s=\"%s\"", sides[0], value->str);
  }
  g_autofree char *line = g_strdup_printf (PIPELINE, properties->str);
  if (!(service->pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error)))
    return FALSE;
  GstElement *matcher = find (service, "matcher");
  g_object_set (matcher, "save-history", service->checkpoints->draft_path, NULL);
  /* The history that the user named is part of every checkpoint. */
  if (service->checkpoints->path)
    g_object_set (matcher, "history", service->checkpoints->path, NULL);
  share_fields (matcher, find (service, "parser"));
  g_object_set (find (service, "encoder"), "columns", settings->columns, NULL);
  g_autoptr (GstPad) rows = gst_element_get_static_pad (find (service, "parser"), "src");
  gst_pad_add_probe (rows, GST_PAD_PROBE_TYPE_BUFFER, note_batch, service->ledger, NULL);
  g_autoptr (GstBus) bus = gst_element_get_bus (service->pipeline);
  gst_bus_set_sync_handler (bus, hear, service->ledger, NULL);
  gst_app_src_set_callbacks (GST_APP_SRC (find (service, "trips")),
                             &(GstAppSrcCallbacks){ .need_data = fetch }, service, NULL);
  gst_app_sink_set_callbacks (GST_APP_SINK (find (service, "answers")),
                              &(GstAppSinkCallbacks){ .new_sample = publish }, service, NULL);
  return TRUE;
}

gboolean
service_run (const Settings *settings, Broker *broker, Checkpoints *checkpoints,
             const int *must_stop, GError **error)
{
  g_autoptr (Ledger) ledger = ledger_new ((guint) settings->broker.most_unacknowledged,
                                          (GTimeSpan) (settings->save_seconds * G_USEC_PER_SEC));
  Service service = { broker, checkpoints, ledger, checkpoints->place.n_rows, NULL, must_stop };
  if (!build_pipeline (&service, settings, error))
    return FALSE;
  /* A failure to start is on the bus. */
  gst_element_set_state (service.pipeline, GST_STATE_PLAYING);
  while (ledger_wait_until_due (ledger)) {
    GError *failure = NULL;
    if (!make_checkpoint (&service, &failure))
      ledger_fail (ledger, failure);
  }
  /* Without an EOS, odmatchgpu does not save once more. */
  gst_element_set_state (service.pipeline, GST_STATE_NULL);
  gst_object_unref (service.pipeline);
  return ledger_check (ledger, error);
}
