#include "waiting.h"

#include <stdlib.h>
#include <unistd.h>

/* Each other thread's id and how often it has left a processor, or NULL if one is not blocked. */
static char *
list_blocked_threads (void)
{
  g_autoptr (GDir) threads = g_dir_open ("/proc/self/task", 0, NULL);
  g_autoptr (GString) list = g_string_new (NULL);
  g_assert_nonnull (threads);
  for (const char *id; (id = g_dir_read_name (threads));) {
    g_autofree char *path = g_strdup_printf ("/proc/self/task/%s/status", id), *status = NULL;
    if (strtol (id, NULL, 10) == gettid ())
      continue;
    if (!g_file_get_contents (path, &status, NULL, NULL) || !strstr (status, "\nState:\tS"))
      return NULL;
    const char *switches = strstr (status, "\nvoluntary_ctxt_switches");
    g_assert_nonnull (switches);
    g_string_append_printf (list, "%s%.*s\n", id, (int) strcspn (switches + 1, "\n") + 1, switches);
  }
  return g_string_free (g_steal_pointer (&list), FALSE);
}

/* One pass could miss a thread that another wakes meanwhile. Two equal passes cannot. */
static gboolean
all_threads_are_blocked (void)
{
  g_autofree char *first = list_blocked_threads ();
  g_autofree char *second = list_blocked_threads ();
  return first && g_strcmp0 (first, second) == 0;
}

void
wait_until_idle (void)
{
  wait_until (all_threads_are_blocked ());
}
