/* A custom query by which the elements of one pipeline agree on how trips are read. So `timezone`
 * need be set on only one of them, and a source reads the ends and the columns that a matcher goes
 * by. */
#pragma once

#include <gst/gst.h>

#include "read/reader.h"

/* Adds an element's part, if the query is ours. Pass it on afterwards, as any other. */
void gst_odm_needs_answer (GstQuery *query, const OdmSettings *settings);
void gst_odm_needs_answer_from_properties (GstQuery *query, gpointer element);

/* A pad's query function that does both, with its element's properties. */
gboolean gst_odm_needs_handle_query (GstPad *pad, GstObject *parent, GstQuery *query);

/* The element's settings. Unless it has a timezone of its own, it gets that of the nearest element
 * that has one, upstream first. */
OdmSettings *gst_odm_copy_settings_with_timezone (gpointer element);

/* The kind of the nearest model downstream, or ODM_ENDS_AUTO. */
OdmEndsKind gst_odm_find_model_ends (gpointer element);

/* Sets the options from the element's properties and from what downstream needs. They borrow the
 * schema, which is for fixes if downstream takes only those, and else for trips. */
OdmSchema *gst_odm_prepare_reading (GstPad *srcpad, OdmReadOptions *options, GError **error);

/* The pad template of an element that reads either, and the caps of what it is to read. */
void gst_odm_add_reader_template (gpointer element_class);
GstCaps *gst_odm_caps_new_for_peer (GstPad *srcpad);
