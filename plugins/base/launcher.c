#include "base/launcher.h"

#include <glib.h>

/* The loop never runs if some other element fails to start. */
#define LONGEST_WAIT (2 * G_TIME_SPAN_SECOND)

/* The thread that will run the loop, until it does. */
static GThread *_Atomic awaited;

static gboolean
note_loop (G_GNUC_UNUSED gpointer data)
{
  awaited = NULL;
  return G_SOURCE_REMOVE;
}

void
gst_odm_launcher_watch (void)
{
  if (g_strcmp0 (g_get_prgname (), "gst-launch-1.0") != 0)
    return;
  awaited = g_thread_self ();
  g_idle_add_full (G_PRIORITY_HIGH, note_loop, NULL, NULL);
}

void
gst_odm_launcher_wait (void)
{
  gint64 deadline = g_get_monotonic_time () + LONGEST_WAIT;
  while (awaited && awaited != g_thread_self () && g_get_monotonic_time () < deadline)
    g_usleep (G_TIME_SPAN_MILLISECOND);
}
