#include "run.h"

#include <unistd.h>

#include "console.h"
#include "interrupts.h"
#include "io/location.h"
#include "progress.h"
#include "support/error.h"

#define TICK (100 * GST_MSECOND)
#define INPUT_ENDED "odmatch-input-ended"

typedef struct {
  CliPipeline *pipeline;
  const CliRunOptions *options;
  CliProgress progress;
  gboolean is_loading, input_has_ended, has_finished;
  GstPad *source_pad;
  gulong eos_probe; /* 0 once EOS may pass */
} Run;

/* ---- Holding EOS back ---- */

/* Ctrl-C also stops whatever feeds a pipe to us, and that looks like the end of a whole input. So
 * EOS, at which files are published, waits here until the main thread has seen no interrupt. */
static GstPadProbeReturn
hold_eos (GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  if (GST_EVENT_TYPE (info->data) != GST_EVENT_EOS)
    return GST_PAD_PROBE_PASS;
  GstObject *source = GST_OBJECT_PARENT (pad);
  gst_element_post_message (
      GST_ELEMENT (source),
      gst_message_new_application (source, gst_structure_new_empty (INPUT_ENDED)));
  return GST_PAD_PROBE_OK;
}

static void
release_eos_if_due (Run *run)
{
  if (!run->eos_probe || !run->input_has_ended || run->is_loading)
    return;
  gst_pad_remove_probe (run->source_pad, run->eos_probe);
  run->eos_probe = 0;
}

/* ---- Progress ---- */

/* 0 if some of it is a pipe. */
static guint64
measure_history (GstElement *matcher)
{
  g_autofree char *location = NULL;
  g_object_get (matcher, "history", &location, NULL);
  g_autoptr (GPtrArray) inputs = location ? odm_location_expand (location, NULL) : NULL;
  guint64 size = 0;
  for (guint i = 0; inputs && i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    if (!input->is_regular)
      return 0;
    size += input->size;
  }
  return size;
}

static guint64
get_position (const Run *run)
{
  gint64 position;
  return gst_pad_query_position (run->source_pad, GST_FORMAT_BYTES, &position) && position > 0
             ? (guint64) position
             : 0;
}

static void
begin_reading (Run *run)
{
  gint64 size;
  gboolean has_size = gst_pad_query_duration (run->source_pad, GST_FORMAT_BYTES, &size) && size > 0;
  cli_progress_begin (&run->progress, run->options->reading, has_size ? (guint64) size : 0);
  run->progress.done = run->progress.head_start = get_position (run);
}

static gboolean
hear_progress (Run *run, GstMessage *message, GError **error)
{
  GstProgressType type;
  g_autofree char *text = NULL;
  int percent = 0;
  gst_message_parse_progress (message, &type, NULL, &text);
  gst_structure_get_int (gst_message_get_structure (message), "percent", &percent);
  gboolean is_history = GST_MESSAGE_SRC (message) == GST_OBJECT_CAST (run->pipeline->matcher);
  if (type == GST_PROGRESS_TYPE_START && is_history) {
    run->is_loading = TRUE;
    cli_progress_begin (&run->progress, "Loading history",
                        measure_history (run->pipeline->matcher));
  } else if (type == GST_PROGRESS_TYPE_START) {
    cli_progress_begin (&run->progress, g_intern_string (text), 100);
    run->progress.is_percent = TRUE;
  } else if (type == GST_PROGRESS_TYPE_COMPLETE && is_history) {
    run->is_loading = FALSE;
    begin_reading (run);
    return !run->options->check_history || run->options->check_history (run->options->data, error);
  } else if (type == GST_PROGRESS_TYPE_CONTINUE) {
    g_autofree char *remark = g_str_to_ascii (text, "C");
    g_strlcpy (run->progress.remark, remark, sizeof run->progress.remark);
    cli_progress_advance (&run->progress, run->progress.total * (guint64) percent / 100);
  }
  return TRUE;
}

static void
show_progress (Run *run)
{
  if (run->progress.activity == run->options->reading)
    cli_progress_advance (&run->progress, get_position (run));
  cli_progress_show (&run->progress);
}

static GstPadProbeReturn
yield_console (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info,
               G_GNUC_UNUSED gpointer data)
{
  cli_console_yield ();
  return GST_PAD_PROBE_REMOVE;
}

/* The rows reach the screen from us when they start, or from a pipe's reader at any time. */
static void
keep_progress_off_rows (const CliPipeline *pipeline)
{
  if (isatty (STDOUT_FILENO))
    gst_pad_add_probe (pipeline->last->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, yield_console,
                       NULL, NULL);
  else if (lseek (STDOUT_FILENO, 0, SEEK_CUR) < 0)
    cli_console_open (TRUE);
}

/* ---- Messages ---- */

gboolean
cli_take_error (GstMessage *message, GError **error)
{
  g_autoptr (GError) cause = NULL;
  gst_message_parse_error (message, &cause, NULL);
  if (g_error_matches (cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s", cause->message);
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static void
hear_warning (const Run *run, GstMessage *message)
{
  g_autoptr (GError) warning = NULL;
  gst_message_parse_warning (message, &warning, NULL);
  gboolean is_old = run->options->is_rereading
                    && GST_MESSAGE_SRC (message) == GST_OBJECT_CAST (run->pipeline->first);
  if (!is_old)
    cli_console_complain ("warning: %s", warning->message);
}

static gboolean
hear (Run *run, GstMessage *message, GError **error)
{
  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_ERROR:
      return cli_take_error (message, error);
    case GST_MESSAGE_WARNING:
      hear_warning (run, message);
      return TRUE;
    case GST_MESSAGE_PROGRESS:
      return hear_progress (run, message, error);
    case GST_MESSAGE_APPLICATION:
      run->input_has_ended = TRUE;
      return !run->options->check_input || run->options->check_input (run->options->data, error);
    default:
      run->has_finished = TRUE;
      return TRUE;
  }
}

static gboolean
follow (Run *run, GError **error)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (run->pipeline->bin);
  GstMessageType wanted = GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_PROGRESS
                          | GST_MESSAGE_APPLICATION | GST_MESSAGE_EOS;
  while (TRUE) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (bus, TICK, wanted);
    if (message && !hear (run, message, error))
      return FALSE;
    if (run->has_finished)
      return TRUE;
    if (!cli_interrupts_check (error))
      return FALSE;
    release_eos_if_due (run);
    show_progress (run);
  }
}

gboolean
cli_run (CliPipeline *pipeline, const CliRunOptions *options, GError **error)
{
  Run run = { pipeline, options, .source_pad = pipeline->first->srcpads->data };
  run.eos_probe = gst_pad_add_probe (run.source_pad,
                                     GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                                     hold_eos, NULL, NULL);
  if (pipeline->writes_to_stdout)
    keep_progress_off_rows (pipeline);
  cli_interrupts_hold ();
  /* An element that cannot start posts why. */
  gst_element_set_state (pipeline->bin, GST_STATE_PLAYING);
  begin_reading (&run);
  gboolean succeeded = follow (&run, error);
  cli_console_show_progress (NULL);
  gst_element_set_state (pipeline->bin, GST_STATE_NULL);
  cli_interrupts_release ();
  return succeeded;
}
