/* How an element with settings answers and asks the query of needs-query.h. */
#pragma once

#include "base/needs-query.h"
#include "read/reader.h"

/* Adds what the element's properties need, if the query is ours. */
void gst_odm_needs_answer (GstQuery *query, gpointer element, OdmNeedsFunc add);

/* A pad's query function that does so, and passes the query on. */
gboolean gst_odm_needs_handle_query (GstPad *pad, GstObject *parent, GstQuery *query);

/* The element's settings. Unless it has a timezone of its own, it gets that of the nearest element
 * that has one, upstream first. */
OdmSettings *gst_odm_copy_settings_with_timezone (gpointer element);

/* What the elements downstream need. */
OdmNeeds gst_odm_ask_needs (gpointer element);

/* Sets the options from the element's properties and from what downstream needs. They borrow the
 * schema, which is for fixes if downstream takes only those, and else for trips. */
OdmSchema *gst_odm_prepare_reading (GstPad *srcpad, OdmReadOptions *options, GError **error);

/* The pad template of an element that reads either, and the caps of what it is to read. */
void gst_odm_add_reader_template (gpointer element_class);
GstCaps *gst_odm_caps_new_for_peer (GstPad *srcpad);
