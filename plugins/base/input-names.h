/* For a sink that writes a file for each input. The source asks whether there is one downstream. If
 * so, it sends each input's name before that input's rows, of which there is at least one buffer.
 */
#pragma once

#include <gst/gst.h>

gboolean gst_odm_peer_wants_names (GstPad *srcpad);
gboolean gst_odm_query_is_for_names (GstQuery *query);

void gst_odm_push_input_name (GstPad *srcpad, const char *name);

/* NULL for any other event. */
const char *gst_odm_event_get_input_name (GstEvent *event);
