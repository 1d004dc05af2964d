/* Errors and warnings from common/, as bus messages. */
#pragma once

#include <gst/gst.h>

#include "support/error.h"

void gst_odm_post_error (gpointer element, const GError *error);

/* Posts the error, and tells our sources upstream that they need not post another. Returns
 * GST_FLOW_ERROR. */
GstFlowReturn gst_odm_fail_stream (gpointer element, GstPad *sinkpad, const GError *error);

/* The event that gst_odm_fail_stream sends. */
void gst_odm_push_failure (GstPad *sinkpad);
gboolean gst_odm_event_is_failure (GstEvent *event);

/* A PROGRESS message. `code` names the job. */
void gst_odm_post_progress (gpointer element, GstProgressType type, const char *code,
                            const char *text, int percent);

/* An INFO message, whose text gst-launch-1.0 prints. */
void gst_odm_post_info (gpointer element, const char *title, const char *text);

void gst_odm_post_warning (const char *text, gpointer element);

/* Posts warnings from the element, which it does not keep alive. */
#define gst_odm_listener(element) ((OdmListener){ .warn = gst_odm_post_warning, .data = (element) })
#define gst_odm_warn(element, ...) odm_warn (&gst_odm_listener (element), __VA_ARGS__)
