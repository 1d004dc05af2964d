#include "probes.h"

#include <gst/base/gstbasesink.h>

#include "base/buffers.h"
#include "base/needs-query.h"
#include "base/reports.h"
#include "trips/pick.h"

typedef struct {
  CliPickFunc pick;
  gpointer data;
} Picker;

static GBytes *
pick_rows (const Picker *picker, GstBuffer *buffer, GError **error)
{
  g_auto (GstOdmMapping) mapping;
  if (!gst_odm_mapping_open (&mapping, buffer, error))
    return NULL;
  g_autofree gboolean *is_wanted = g_new0 (gboolean, odm_batch_get_n_rows (mapping.batch));
  picker->pick (mapping.batch, is_wanted, picker->data);
  return odm_pick_rows (mapping.batch, is_wanted);
}

static GstPadProbeReturn
replace_buffer (GstPad *pad, GstPadProbeInfo *info, gpointer picker)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) block = pick_rows (picker, info->data, &error);
  if (!block) {
    gst_odm_post_error (GST_PAD_PARENT (pad), error);
    return GST_PAD_PROBE_DROP;
  }
  gst_buffer_unref (info->data);
  info->data = gst_buffer_new ();
  gst_odm_buffer_add_block (info->data, block);
  return GST_PAD_PROBE_OK;
}

void
cli_pipeline_pick_rows (CliPipeline *pipeline, CliPickFunc pick, gpointer data)
{
  Picker picker = { pick, data };
  gst_pad_add_probe (pipeline->last->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, replace_buffer,
                     g_memdup2 (&picker, sizeof picker), g_free);
}

/* ---- A sink that calls a function ---- */

G_DECLARE_FINAL_TYPE (CliCallbackSink, cli_callback_sink, CLI, CALLBACK_SINK, GstBaseSink)

struct _CliCallbackSink {
  GstBaseSink parent;
  CliTakeFunc take;
  gpointer data;
  OdmNeedsFunc add_needs; /* may be NULL */
  OdmSettings settings;   /* for that; borrows its strings */
};

G_DEFINE_TYPE (CliCallbackSink, cli_callback_sink, GST_TYPE_BASE_SINK)

static GstFlowReturn
render (GstBaseSink *base, GstBuffer *buffer)
{
  CliCallbackSink *self = CLI_CALLBACK_SINK (base);
  if (!self->take)
    return GST_FLOW_OK;
  g_autoptr (GError) error = NULL;
  g_auto (GstOdmMapping) mapping;
  if (gst_odm_mapping_open (&mapping, buffer, &error)
      && self->take (mapping.batch, self->data, &error))
    return GST_FLOW_OK;
  return gst_odm_fail_stream (self, GST_BASE_SINK_PAD (self), error);
}

static gboolean
handle_query (GstBaseSink *base, GstQuery *query)
{
  const CliCallbackSink *self = CLI_CALLBACK_SINK (base);
  OdmNeeds *needs = gst_odm_query_get_needs (query);
  if (needs && self->add_needs)
    self->add_needs (needs, &self->settings);
  return GST_BASE_SINK_CLASS (cli_callback_sink_parent_class)->query (base, query);
}

static void
cli_callback_sink_class_init (CliCallbackSinkClass *klass)
{
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  GST_BASE_SINK_CLASS (klass)->render = render;
  GST_BASE_SINK_CLASS (klass)->query = handle_query;
}

static void
cli_callback_sink_init (CliCallbackSink *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}

void
cli_pipeline_add_callback (CliPipeline *pipeline, CliTakeFunc take, gpointer data)
{
  CliCallbackSink *sink = g_object_new (cli_callback_sink_get_type (), NULL);
  sink->take = take;
  sink->data = data;
  cli_pipeline_add_element (pipeline, GST_ELEMENT (sink), "fakesink");
}

void
cli_pipeline_tell_needs (CliPipeline *pipeline, OdmNeedsFunc add, const OdmSettings *settings)
{
  CLI_CALLBACK_SINK (pipeline->last)->add_needs = add;
  CLI_CALLBACK_SINK (pipeline->last)->settings = *settings;
}
