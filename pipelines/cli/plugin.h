/* The plugin that was built or installed with this program. */
#pragma once

#include <glib.h>

/* Starts GStreamer with that plugin alone. */
gboolean cli_plugin_load (GError **error);

/* The rest need it loaded. */
const char *cli_plugin_get_path (void);

/* The folder to tell gst-launch-1.0 of, or NULL if it looks there anyway. */
char *cli_plugin_get_unlisted_folder (void);
