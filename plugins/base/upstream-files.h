/* The files that other people's sources read for one of our elements. */
#pragma once

#include <gst/gst.h>

/* OdmInputs, from every branch that leads to the pad. NULL if there are none. */
GPtrArray *gst_odm_list_upstream_files (GstPad *sinkpad);

/* Of the file that this stream comes from, or NULL. The id may be NULL. */
char *gst_odm_find_upstream_path (GstPad *sinkpad, const char *stream_id);

/* The share of the input that has come, or 0 if upstream cannot tell. */
double gst_odm_ask_progress (GstPad *sinkpad);
