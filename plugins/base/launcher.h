/* gst-launch-1.0 misses an error that comes before its main loop runs. If a sink has yet to
 * preroll, not even EOS then ends it. In any other program, these do nothing. */
#pragma once

/* When the plugin is loaded. */
void gst_odm_launcher_watch (void);

/* Before an error is posted, from any thread. */
void gst_odm_launcher_wait (void);
