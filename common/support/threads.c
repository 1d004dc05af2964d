#include "support/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* The number that starts a file; 0 for a missing file or "max". */
static gint64
read_number (const char *folder, const char *name, gint64 *next_number)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, NULL))
    return 0;
  char *rest;
  gint64 number = g_ascii_strtoll (text, &rest, 10);
  if (next_number)
    *next_number = g_ascii_strtoll (rest, NULL, 10);
  return number;
}

static guint
cores_in_quota (gint64 quota, gint64 period)
{
  if (quota <= 0 || period <= 0)
    return ODM_MOST_THREADS;
  return (guint) MIN ((quota + period - 1) / period, ODM_MOST_THREADS);
}

static guint
cgroup_v1_cores (void)
{
  const char *folder = "/sys/fs/cgroup/cpu";
  return cores_in_quota (read_number (folder, "cpu.cfs_quota_us", NULL),
                         read_number (folder, "cpu.cfs_period_us", NULL));
}

/* Any group from ours up to the root may set the limit. */
static guint
cgroup_v2_cores (void)
{
  guint cores = ODM_MOST_THREADS;
  g_autofree char *groups = NULL;
  char *ours = g_file_get_contents ("/proc/self/cgroup", &groups, NULL, NULL)
                   ? strstr (groups, "0::/")
                   : NULL;
  if (!ours)
    return cores;
  ours += strlen ("0::");
  for (char *end = ours + strcspn (ours, "\n"); end; end = strrchr (ours, '/')) {
    *end = '\0';
    g_autofree char *folder = g_strconcat ("/sys/fs/cgroup", ours, NULL);
    gint64 period = 0, quota = read_number (folder, "cpu.max", &period);
    cores = MIN (cores, cores_in_quota (quota, period));
  }
  return cores;
}

guint
odm_thread_count (guint asked)
{
  if (asked > 0)
    return asked;
  cpu_set_t allowed;
  guint cores = sched_getaffinity (0, sizeof allowed, &allowed) == 0 ? (guint) CPU_COUNT (&allowed)
                                                                     : g_get_num_processors ();
  guint v1 = cgroup_v1_cores (), v2 = cgroup_v2_cores ();
  return MIN (cores, MIN (v1, v2));
}

typedef struct {
  OdmTaskFunc run;
  gpointer data;
  GCancellable *cancellable;
  gsize n_tasks;
  atomic_size_t next_task;
  GError *_Atomic first_error;
} Tasks;

static gpointer
work (gpointer data)
{
  Tasks *tasks = data;
  for (gsize task; (task = tasks->next_task++) < tasks->n_tasks && !tasks->first_error;) {
    GError *error = NULL, *none = NULL;
    gboolean done = !g_cancellable_set_error_if_cancelled (tasks->cancellable, &error)
                    && tasks->run (task, tasks->data, &error);
    if (!done && !atomic_compare_exchange_strong (&tasks->first_error, &none, error))
      g_error_free (error);
  }
  return NULL;
}

gboolean
odm_run_tasks (guint threads, gsize n_tasks, OdmTaskFunc run, gpointer data,
               GCancellable *cancellable, GError **error)
{
  Tasks tasks = { .run = run, .data = data, .cancellable = cancellable, .n_tasks = n_tasks };
  g_autoptr (GPtrArray) helpers = g_ptr_array_new ();
  for (gsize i = 1; i < MIN (threads, n_tasks); i++) {
    /* With fewer threads than asked for, the work still gets done. */
    GThread *helper = g_thread_try_new ("odm-task", work, &tasks, NULL);
    if (helper)
      g_ptr_array_add (helpers, helper);
  }
  work (&tasks);
  for (guint i = 0; i < helpers->len; i++)
    g_thread_join (helpers->pdata[i]);
  if (!tasks.first_error)
    return TRUE;
  g_propagate_error (error, tasks.first_error);
  return FALSE;
}
