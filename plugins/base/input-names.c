#include "base/input-names.h"

#define STRUCTURE "odmatch-name"

gboolean
gst_odm_peer_wants_names (GstPad *srcpad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (STRUCTURE));
  return gst_pad_peer_query (srcpad, query);
}

gboolean
gst_odm_query_is_for_names (GstQuery *query)
{
  const GstStructure *fields = gst_query_get_structure (query);
  return fields && gst_structure_has_name (fields, STRUCTURE);
}

/* A file's name need not be UTF-8, as a string in a structure must. */
void
gst_odm_push_input_name (GstPad *srcpad, const char *name)
{
  g_autoptr (GBytes) bytes = g_bytes_new (name, strlen (name) + 1);
  GstStructure *fields = gst_structure_new (STRUCTURE, "name", G_TYPE_BYTES, bytes, NULL);
  gst_pad_push_event (srcpad, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, fields));
}

const char *
gst_odm_event_get_input_name (GstEvent *event)
{
  if (!gst_event_has_name (event, STRUCTURE))
    return NULL;
  const GValue *name = gst_structure_get_value (gst_event_get_structure (event), "name");
  return g_bytes_get_data (g_value_get_boxed (name), NULL);
}
