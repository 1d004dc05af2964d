/* Preloaded, this starts a program's main loop late, as a busy machine may. */
#include <dlfcn.h>
#include <glib.h>

void
g_main_loop_run (GMainLoop *loop)
{
  g_usleep (G_TIME_SPAN_SECOND / 4);
  ((__typeof__ (g_main_loop_run) *) dlsym (RTLD_NEXT, "g_main_loop_run")) (loop);
}
