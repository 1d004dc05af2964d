#include "support/threads.h"

#include <sched.h>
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

gboolean
odm_wait_until (GCond *condition, GMutex *lock, gint64 deadline)
{
  if (deadline != ODM_NO_DEADLINE)
    return g_cond_wait_until (condition, lock, deadline);
  g_cond_wait (condition, lock);
  return TRUE;
}
