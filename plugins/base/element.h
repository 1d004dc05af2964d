/* What every element has, whatever its base class: a description, a debug category, and a start
 * that may fail. */
#pragma once

#include <gst/gst.h>

/* Also makes the debug category odmatch-NAME. */
gboolean gst_odm_register_element (GstPlugin *plugin, const char *name, GType type);

/* For class_init. From then on, the elements log their states, events and buffers. */
void gst_odm_describe_class (gpointer klass, const char *title, const char *classification,
                             const char *description);

/* From the template of that name. */
GstPad *gst_odm_add_pad (GstElement *element, const char *name);

GstDebugCategory *gst_odm_get_category (gpointer element);

/* The first is for what is rare. The second is for each buffer, and before and after each wait, so
 * that the last line of each thread tells what it waits for. */
#define GST_ODM_DEBUG(element, ...)                                                                \
  GST_CAT_DEBUG_OBJECT (gst_odm_get_category (element), element, __VA_ARGS__)
#define GST_ODM_LOG(element, ...)                                                                  \
  GST_CAT_LOG_OBJECT (gst_odm_get_category (element), element, __VA_ARGS__)

/* Chains up, after `open` on the way to PAUSED, whose error it posts. `close` follows on the way
 * back, and after a failure to start, and then the element's files are unregistered. */
GstStateChangeReturn gst_odm_change_state (GstElement *element, GstStateChange transition,
                                           GstElementClass *parent_class,
                                           gboolean (*open) (gpointer element, GError **error),
                                           void (*close) (gpointer element));
