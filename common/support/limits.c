#include "support/limits.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#define NO_LIMIT G_MAXUINT64

/* The number after a label in a file; 0 for a missing file or "max". */
static gint64
read_number (const char *folder, const char *name, const char *label)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autofree char *text = NULL;
  const char *found = g_file_get_contents (path, &text, NULL, NULL) ? strstr (text, label) : NULL;
  return found ? g_ascii_strtoll (found + strlen (label), NULL, 10) : 0;
}

/* Any group from ours up to the root may set a limit. `controller` is "" for cgroup v2. */
static guint64
find_least_in_cgroups (const char *controller, guint64 (*read_limit) (const char *folder))
{
  guint64 least = NO_LIMIT;
  g_autofree char *text = NULL;
  g_file_get_contents ("/proc/self/cgroup", &text, NULL, NULL);
  g_auto (GStrv) lines = g_strsplit (text ? text : "", "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto (GStrv) parts = g_strsplit (*line, ":", 3);
    if (g_strv_length (parts) < 3)
      continue;
    g_auto (GStrv) controllers = g_strsplit (parts[1], ",", -1);
    if (*controller ? !g_strv_contains ((const char *const *) controllers, controller)
                    : *parts[1] != 0)
      continue;
    for (char *end = strchr (parts[2], 0); end; end = strrchr (parts[2], '/')) {
      *end = '\0';
      g_autofree char *folder = g_build_filename ("/sys/fs/cgroup", controller, parts[2], NULL);
      guint64 limit = read_limit (folder);
      least = MIN (least, limit);
    }
  }
  return least;
}

static guint64
cores_in_quota (gint64 quota, gint64 period)
{
  return quota > 0 && period > 0 ? (guint64) ((quota + period - 1) / period) : NO_LIMIT;
}

static guint64
read_cores (const char *folder)
{
  return cores_in_quota (read_number (folder, "cpu.max", ""), read_number (folder, "cpu.max", " "));
}

static guint64
read_cores_v1 (const char *folder)
{
  return cores_in_quota (read_number (folder, "cpu.cfs_quota_us", ""),
                         read_number (folder, "cpu.cfs_period_us", ""));
}

guint64
odm_count_allowed_cores (void)
{
  cpu_set_t allowed;
  guint64 cores = sched_getaffinity (0, sizeof allowed, &allowed) == 0
                      ? (guint) CPU_COUNT (&allowed)
                      : g_get_num_processors ();
  guint64 v1 = find_least_in_cgroups ("cpu", read_cores_v1),
          v2 = find_least_in_cgroups ("", read_cores);
  return MIN (cores, MIN (v1, v2));
}

static guint64
room_under (gint64 limit, gint64 used)
{
  return limit > 0 ? (guint64) MAX (limit - used, 0) : NO_LIMIT;
}

/* Cached files are left out, as the kernel drops them to make room. */
static guint64
read_room (const char *folder)
{
  return room_under (read_number (folder, "memory.max", ""),
                     read_number (folder, "memory.stat", "anon ")
                         + read_number (folder, "memory.stat", "\nshmem "));
}

static guint64
read_room_v1 (const char *folder)
{
  return room_under (read_number (folder, "memory.limit_in_bytes", ""),
                     read_number (folder, "memory.stat", "total_rss "));
}

static guint64
read_room_in_rlimit (int resource, const char *label)
{
  struct rlimit limit;
  if (getrlimit (resource, &limit) != 0 || limit.rlim_cur > G_MAXINT64)
    return NO_LIMIT;
  return room_under ((gint64) limit.rlim_cur, read_number ("/proc/self", "status", label) * 1024);
}

guint64
odm_count_mappable_bytes (void)
{
  guint64 addresses = read_room_in_rlimit (RLIMIT_AS, "VmSize:"),
          data = read_room_in_rlimit (RLIMIT_DATA, "VmData:");
  return MIN (addresses, data);
}

guint64
odm_count_free_bytes (void)
{
  const guint64 rooms[] = {
    room_under (read_number ("/proc", "meminfo", "MemAvailable:") * 1024, 0),
    odm_count_mappable_bytes (),
    find_least_in_cgroups ("memory", read_room_v1),
    find_least_in_cgroups ("", read_room),
  };
  guint64 least = NO_LIMIT;
  for (gsize i = 0; i < G_N_ELEMENTS (rooms); i++)
    least = MIN (least, rooms[i]);
  return least;
}
