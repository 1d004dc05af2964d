/* An element's properties: its rows in the table of settings (support/settings.h), and `stats`.
 *
 * GObject only prints a warning for a value out of range and carries on with the default. So
 * numbers take any value here, and the element refuses a wrong one when it starts. */
#pragma once

#include <gst/gst.h>

#include "support/settings.h"

/* `element` is an ODM_FOR_ flag. This sets the class's set_property and get_property. */
void gst_odm_install_settings (gpointer klass, guint element);

/* The read-only structure `stats`. The function is called from any thread. */
void gst_odm_install_stats (gpointer klass, const char *blurb,
                            GstStructure *(*new_stats) (gpointer element));

/* The values as they are now, with a listener that posts the element's warnings. */
OdmSettings *gst_odm_copy_settings (gpointer element);
