#include "base/inputs.h"

#include "read/location.h"

#define INPUT_EVENT "odmatch-input"

static const char *const state_names[] = { "open", "whole", "failed" };

static char *
list_files (const GPtrArray *files)
{
  GString *list = g_string_new (NULL);
  for (guint i = 0; files && i < files->len; i++) {
    const OdmInput *input = files->pdata[i];
    g_string_append_printf (list, "%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT " ", input->id.device,
                            input->id.inode);
  }
  return g_string_free (list, FALSE);
}

/* Sticky events of one name replace each other, so each pad has its own. */
static const char *
get_event_name (GstPad *srcpad)
{
  if (!g_object_get_data (G_OBJECT (srcpad), INPUT_EVENT))
    g_object_set_data_full (G_OBJECT (srcpad), INPUT_EVENT,
                            g_strdup_printf (INPUT_EVENT "-%u", gst_util_seqnum_next ()), g_free);
  return g_object_get_data (G_OBJECT (srcpad), INPUT_EVENT);
}

/* Sticky, so that a branch which is linked late hears it too. */
void
gst_odm_push_input_state (GstPad *srcpad, GstOdmInputState state, const GPtrArray *files)
{
  g_autofree char *list = list_files (files);
  GstStructure *fields = gst_structure_new (get_event_name (srcpad), "state", G_TYPE_STRING,
                                            state_names[state], "files", G_TYPE_STRING, list, NULL);
  gst_pad_push_event (srcpad, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, fields));
}

static gboolean
check_files (const char *list, const OdmOutput *output, GError **error)
{
  for (char *rest; list && output; list = rest) {
    OdmFileId file = { .device = g_ascii_strtoull (list, &rest, 10) };
    if (*rest != ':')
      break;
    file.inode = g_ascii_strtoull (rest + 1, &rest, 10);
    if (!odm_output_check_not_input (output, file, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_odm_inputs_hear (GstOdmInputs *inputs, GstEvent *event, const OdmOutput *output, GError **error)
{
  const GstStructure *fields = GST_EVENT_TYPE (event) == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY
                                   ? gst_event_get_structure (event)
                                   : NULL;
  if (!fields || !g_str_has_prefix (gst_structure_get_name (fields), INPUT_EVENT "-"))
    return TRUE;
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
  return check_files (gst_structure_get_string (fields, "files"), output, error);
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
