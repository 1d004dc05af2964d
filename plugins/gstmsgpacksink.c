/**
 * SECTION:element-msgpacksink
 *
 * Writes one row for each trip. The file appears only when it is complete.
 *
 * |[
 * gst-launch-1.0 triptestsrc trips=1000 ! msgpacksink location=times.msgpack columns=order_id,eta
 * ]|
 */
#include <gst/base/gstbasesink.h>

#include "base/input-names.h"
#include "elements.h"
#include "write/finisher.h"

#define NAME_MARK "{name}"

G_DECLARE_FINAL_TYPE (GstMsgpackSink, gst_msgpack_sink, GST, MSGPACK_SINK, GstBaseSink)

struct _GstMsgpackSink {
  GstBaseSink parent;

  /* A write holds the preroll lock, which the change to PLAYING needs, so only while playing may
   * one wait for a pipe. At all other times `unlocked` stays cancelled. */
  int is_playing; /* atomic */
  OdmCancel *unlocked;

  OdmSettings *settings;
  int wants_names;   /* atomic */
  OdmWriter *writer; /* NULL once it has failed or finished, and before an input has been named */
  OdmFinisher *finisher; /* of the named files before that one */
  _Atomic gboolean has_failed;
  GstOdmInputs inputs;
};

G_DEFINE_TYPE (GstMsgpackSink, gst_msgpack_sink, GST_TYPE_BASE_SINK)

/* ---- Streaming ---- */

/* On any thread. */
static void
report (gpointer element, const GError *error)
{
  GstMsgpackSink *self = element;
  gst_odm_fail_stream (self, GST_BASE_SINK_PAD (self), error);
  self->has_failed = TRUE;
}

/* The fault of an earlier file comes first. */
static GstFlowReturn
fail (GstMsgpackSink *self, const GError *error)
{
  g_clear_pointer (&self->writer, odm_writer_free);
  odm_finisher_wait (self->finisher);
  if (!self->has_failed)
    report (self, error);
  return GST_FLOW_ERROR;
}

static void
wait_for_named_files (GstMsgpackSink *self)
{
  GST_ODM_LOG (self, "waiting for the files before the last");
  odm_finisher_wait (self->finisher);
  if (self->has_failed)
    g_clear_pointer (&self->writer, odm_writer_free);
}

static void
log_write (GstMsgpackSink *self)
{
  GST_ODM_LOG (self, "waiting for %s to take rows",
               odm_output_get_name (odm_writer_get_output (self->writer)));
}

/* A write that was interrupted goes on after a pause, but not after a flush or a stop. */
static GstFlowReturn
complete_write (GstMsgpackSink *self, GError **error)
{
  while (g_error_matches (*error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED)) {
    GST_ODM_LOG (self, "waiting to play before writing on");
    GstFlowReturn flow = gst_base_sink_wait_preroll (GST_BASE_SINK (self));
    if (flow != GST_FLOW_OK)
      return flow;
    g_clear_error (error);
    log_write (self);
    odm_writer_flush (self->writer, self->unlocked, error);
  }
  GST_ODM_LOG (self, "the write has ended");
  return *error ? fail (self, *error) : GST_FLOW_OK;
}

static GstFlowReturn
render (GstBaseSink *base, GstBuffer *buffer)
{
  GstMsgpackSink *self = GST_MSGPACK_SINK (base);
  if (self->has_failed)
    return GST_FLOW_ERROR;
  g_autoptr (GError) error = NULL;
  if (!self->writer && self->wants_names) {
    odm_fail (&error, ODM_JOB_ERROR_SETTINGS,
              "location has " NAME_MARK ", but these rows come from no file; read them with "
              "msgpacksrc, or name one output");
    return fail (self, error);
  }
  if (!self->writer) {
    odm_fail (
        &error, ODM_JOB_ERROR_WRITE,
        "rows came after the output was finished; set the sink to READY before another stream");
    return fail (self, error);
  }
  log_write (self);
  g_autoptr (GPtrArray) blocks = gst_odm_buffer_get_blocks (buffer, &error);
  if (blocks)
    odm_writer_add (self->writer, blocks, self->unlocked, &error);
  return complete_write (self, &error);
}

static void
finish (GstMsgpackSink *self, GstOdmInputState state)
{
  const OdmOutput *output = odm_writer_get_output (self->writer);
  g_autoptr (GError) error = NULL;
  log_write (self);
  if (state == GST_ODM_INPUT_WHOLE && !odm_writer_finish (self->writer, self->unlocked, &error)
      && complete_write (self, &error) != GST_FLOW_OK)
    return;
  if (state == GST_ODM_INPUT_OPEN && !odm_output_is_visible (output)) {
    gst_odm_warn (
        self,
        "%s: not written, because the input stopped before its end; set atomic=false to keep "
        "the rows so far",
        odm_output_get_name (output));
  }
  g_clear_pointer (&self->writer, odm_writer_free);
}

static gboolean
open_file (GstMsgpackSink *self, const OdmSettings *settings, GError **error)
{
  return (self->writer = odm_writer_new (settings, error))
         && gst_odm_register_files (self, NULL, odm_writer_get_output (self->writer), error);
}

/* The input before this one has been read to its end. */
static void
begin_named_file (GstMsgpackSink *self, const char *name)
{
  g_autoptr (GError) error = NULL;
  if (self->writer && odm_output_is_visible (odm_writer_get_output (self->writer)))
    wait_for_named_files (self);
  else if (self->writer)
    odm_finisher_add (self->finisher, g_steal_pointer (&self->writer));
  if (self->writer)
    finish (self, GST_ODM_INPUT_WHOLE);
  if (self->has_failed || self->writer)
    return;
  g_auto (GStrv) parts = g_strsplit (self->settings->location, NAME_MARK, -1);
  g_autofree char *path = g_strjoinv (name, parts), *folder = g_path_get_dirname (path);
  g_mkdir_with_parents (folder, 0777); /* a failure shows when the file is opened */
  OdmSettings settings = *self->settings;
  settings.location = path;
  if (!open_file (self, &settings, &error))
    fail (self, error);
}

static gboolean
answer_query (GstBaseSink *base, GstQuery *query)
{
  gst_odm_needs_answer (query, base, odm_needs_add_writing);
  if (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN && GST_MSGPACK_SINK (base)->finisher)
    wait_for_named_files (GST_MSGPACK_SINK (base));
  return gst_odm_query_is_for_names (query)
             ? g_atomic_int_get (&GST_MSGPACK_SINK (base)->wants_names)
             : GST_BASE_SINK_CLASS (gst_msgpack_sink_parent_class)->query (base, query);
}

static gboolean
handle_event (GstBaseSink *base, GstEvent *event)
{
  GstMsgpackSink *self = GST_MSGPACK_SINK (base);
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    wait_for_named_files (self);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && self->writer)
    finish (self, gst_odm_inputs_get_state (&self->inputs));
  const char *name = self->wants_names ? gst_odm_event_get_input_name (event) : NULL;
  if (name)
    begin_named_file (self, name);
  /* Even after a failure: gst-launch-1.0 can miss an early error, and then waits for EOS. */
  return GST_BASE_SINK_CLASS (gst_msgpack_sink_parent_class)->event (base, event);
}

/* ---- Starting and stopping ---- */

static gboolean
open_writer (gpointer element, GError **error)
{
  GstMsgpackSink *self = element;
  const OdmSettings *settings = self->settings = gst_odm_copy_settings (self);
  self->finisher = odm_finisher_new ((guint) settings->threads, report, self);
  g_atomic_int_set (&self->wants_names,
                    settings->location && strstr (settings->location, NAME_MARK));
  if (!self->wants_names)
    return open_file (self, settings, error);
  g_autoptr (OdmEncoding) trial = odm_encoding_new (settings, FALSE, error);
  return trial != NULL;
}

static void
close_writer (gpointer element)
{
  GstMsgpackSink *self = element;
  g_clear_pointer (&self->writer, odm_writer_free);
  g_clear_pointer (&self->finisher, odm_finisher_free);
  g_clear_pointer (&self->settings, odm_settings_free);
  gst_odm_inputs_clear (&self->inputs);
  self->has_failed = FALSE;
}

static void
allow_waiting (GstMsgpackSink *self)
{
  GST_BASE_SINK_PREROLL_LOCK (self);
  g_atomic_int_set (&self->is_playing, TRUE);
  odm_cancel_reset (self->unlocked);
  GST_BASE_SINK_PREROLL_SIGNAL (self);
  GST_BASE_SINK_PREROLL_UNLOCK (self);
}

/* GstBaseSink's start runs only on leaving NULL, so READY would not begin a new file, and it
 * follows a failure with a second error. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstMsgpackSink *self = GST_MSGPACK_SINK (element);
  if (GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_PAUSED) {
    g_atomic_int_set (&self->is_playing, FALSE);
    odm_cancel_request (self->unlocked);
  }
  GstStateChangeReturn result = gst_odm_change_state (
      element, transition, gst_msgpack_sink_parent_class, open_writer, close_writer);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING && result != GST_STATE_CHANGE_FAILURE)
    allow_waiting (self);
  return result;
}

static gboolean
unlock (GstBaseSink *base)
{
  odm_cancel_request (GST_MSGPACK_SINK (base)->unlocked);
  return TRUE;
}

static gboolean
unlock_stop (GstBaseSink *base)
{
  GstMsgpackSink *self = GST_MSGPACK_SINK (base);
  if (g_atomic_int_get (&self->is_playing))
    odm_cancel_reset (self->unlocked);
  else
    odm_cancel_request (self->unlocked);
  return TRUE;
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  odm_cancel_free (GST_MSGPACK_SINK (object)->unlocked);
  G_OBJECT_CLASS (gst_msgpack_sink_parent_class)->finalize (object);
}

static void
gst_msgpack_sink_class_init (GstMsgpackSinkClass *klass)
{
  gst_odm_describe_class (
      klass, "Trip file sink", "Sink/File",
      "Writes rows as MessagePack, CSV, JSON Lines, Parquet, Arrow, GeoJSON or GeoPackage");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_MSGPACKSINK);

  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GstBaseSinkClass *base_class = GST_BASE_SINK_CLASS (klass);
  base_class->render = render;
  base_class->event = handle_event;
  base_class->query = answer_query;
  base_class->unlock = unlock;
  base_class->unlock_stop = unlock_stop;
}

static void
gst_msgpack_sink_init (GstMsgpackSink *self)
{
  self->unlocked = odm_cancel_new ();
  /* The defaults would wait on a clock, stall a tee without queues, and pin the last buffer. */
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}
