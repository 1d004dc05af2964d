#include "base/inputs.h"

#define INPUT_EVENT "odmatch-input"

static const char *const state_names[] = { "open", "whole", "failed" };

/* Sticky events of one name replace each other, so each pad has its own. */
static const char *
get_event_name (GstPad *srcpad)
{
  if (!g_object_get_data (G_OBJECT (srcpad), INPUT_EVENT))
    g_object_set_data_full (G_OBJECT (srcpad), INPUT_EVENT,
                            g_strdup_printf (INPUT_EVENT "-%u", gst_util_seqnum_next ()), g_free);
  return g_object_get_data (G_OBJECT (srcpad), INPUT_EVENT);
}

/* The sticky one reaches a branch that is linked late. The other gets through a funnel, which holds
 * sticky events back until their pad's next buffer. It comes first, as gdppay holds back all that
 * follows a sticky one. */
void
gst_odm_push_input_state (GstPad *srcpad, GstOdmInputState state)
{
  static const GstEventType types[] = { GST_EVENT_CUSTOM_DOWNSTREAM,
                                        GST_EVENT_CUSTOM_DOWNSTREAM_STICKY };
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++) {
    GstStructure *fields = gst_structure_new (get_event_name (srcpad), "state", G_TYPE_STRING,
                                              state_names[state], NULL);
    gst_pad_push_event (srcpad, gst_event_new_custom (types[i], fields));
  }
}

void
gst_odm_inputs_hear (GstOdmInputs *inputs, GstEvent *event)
{
  const GstStructure *fields = gst_event_get_structure (event);
  if (!fields || !g_str_has_prefix (gst_structure_get_name (fields), INPUT_EVENT "-"))
    return;
  if (!inputs->unfinished)
    inputs->unfinished = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const char *name = gst_structure_get_name (fields),
             *state = gst_structure_get_string (fields, "state");
  if (g_strcmp0 (state, state_names[GST_ODM_INPUT_WHOLE]) == 0)
    g_hash_table_remove (inputs->unfinished, name);
  else
    g_hash_table_insert (
        inputs->unfinished, g_strdup (name),
        GINT_TO_POINTER (g_strcmp0 (state, state_names[GST_ODM_INPUT_FAILED]) == 0));
}

static gboolean
has_failed (G_GNUC_UNUSED gpointer name, gpointer failed, G_GNUC_UNUSED gpointer data)
{
  return failed != NULL;
}

GstOdmInputState
gst_odm_inputs_get_state (const GstOdmInputs *inputs)
{
  if (!inputs->unfinished || g_hash_table_size (inputs->unfinished) == 0)
    return GST_ODM_INPUT_WHOLE;
  return g_hash_table_find (inputs->unfinished, has_failed, NULL) ? GST_ODM_INPUT_FAILED
                                                                  : GST_ODM_INPUT_OPEN;
}

void
gst_odm_inputs_clear (GstOdmInputs *inputs)
{
  g_clear_pointer (&inputs->unfinished, g_hash_table_unref);
}

void
gst_odm_report_flow_at_end (gpointer element, GstPad *srcpad, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK && flow != GST_FLOW_EOS)
    gst_odm_push_input_state (srcpad, GST_ODM_INPUT_FAILED);
  if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (element, flow);
}
