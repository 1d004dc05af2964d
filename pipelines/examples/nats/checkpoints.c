#include "checkpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

static gboolean
fail_with_errno (const char *path, const char *problem, GError **error)
{
  int cause = errno;
  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause), "%s: %s: %s", path, problem,
               g_strerror (cause));
  return FALSE;
}

static char *
name_of (Place place)
{
  return g_strdup_printf ("%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT ".odmh", place.sequence,
                          place.n_rows);
}

static gboolean
parse_name (const char *name, Place *place)
{
  char *rest;
  place->sequence = g_ascii_strtoull (name, &rest, 10);
  place->n_rows = *rest ? g_ascii_strtoull (rest + 1, NULL, 10) : 0;
  g_autofree char *exact = name_of (*place);
  return g_str_equal (name, exact);
}

/* A crash can leave two, so this also runs for each that is found at the start. */
static void
keep_newer (Checkpoints *checkpoints, Place place)
{
  g_autofree char *name = name_of (place);
  g_autofree char *path = g_build_filename (checkpoints->folder, name, NULL);
  if (checkpoints->path && place.sequence < checkpoints->place.sequence) {
    unlink (path);
    return;
  }
  if (checkpoints->path && !g_str_equal (checkpoints->path, path))
    unlink (checkpoints->path);
  g_free (checkpoints->path);
  checkpoints->path = g_steal_pointer (&path);
  checkpoints->place = place;
}

static gboolean
lock_folder (Checkpoints *checkpoints, GError **error)
{
  const char *folder = checkpoints->folder;
  if (g_mkdir_with_parents (folder, 0777) != 0
      || (checkpoints->folder_fd = open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    return fail_with_errno (folder, "cannot be the folder for checkpoints", error);
  return flock (checkpoints->folder_fd, LOCK_EX | LOCK_NB) == 0
         || fail_with_errno (folder, "cannot be locked; is another service using it?", error);
}

/* A kill may leave the matcher's or GLib's temporary file. */
static void
remove_if_left_over (const Checkpoints *checkpoints, const char *name)
{
  if (g_pattern_match_simple (".odmatch-*.tmp", name) || g_str_has_prefix (name, ".time."))
    unlinkat (checkpoints->folder_fd, name, 0);
}

Checkpoints *
checkpoints_open (const char *folder, GError **error)
{
  g_autoptr (Checkpoints) checkpoints = g_new (Checkpoints, 1);
  *checkpoints = (Checkpoints){ .folder = g_strdup (folder),
                                .folder_fd = -1,
                                .draft_path = g_build_filename (folder, "draft.tmp", NULL),
                                .time_path = g_build_filename (folder, ".time", NULL) };
  g_autoptr (GDir) names = lock_folder (checkpoints, error) ? g_dir_open (folder, 0, error) : NULL;
  if (!names)
    return NULL;
  /* A rename that a crashed process made must last before the file that it replaced may go. */
  fsync (checkpoints->folder_fd);
  /* Its place in the log is unknown, and the matcher would not save over it. */
  unlink (checkpoints->draft_path);
  Place place;
  for (const char *name; (name = g_dir_read_name (names));)
    if (parse_name (name, &place))
      keep_newer (checkpoints, place);
    else
      remove_if_left_over (checkpoints, name);
  g_autofree char *digits = NULL;
  if (g_file_get_contents (checkpoints->time_path, &digits, NULL, NULL))
    checkpoints->time = g_ascii_strtoll (digits, NULL, 10);
  return g_steal_pointer (&checkpoints);
}

void
checkpoints_close (Checkpoints *checkpoints)
{
  if (checkpoints->folder_fd >= 0)
    close (checkpoints->folder_fd);
  g_free (checkpoints->folder);
  g_free (checkpoints->draft_path);
  g_free (checkpoints->time_path);
  g_free (checkpoints->path);
  g_free (checkpoints);
}

gboolean
checkpoints_commit (Checkpoints *checkpoints, Place place, gint64 time, GError **error)
{
  /* First, since after a crash a time that is too late does no harm. */
  g_autofree char *digits = g_strdup_printf ("%" G_GINT64_FORMAT "\n", time);
  if (!g_file_set_contents (checkpoints->time_path, digits, -1, error))
    return FALSE;
  checkpoints->time = time;
  g_autofree char *name = name_of (place);
  g_autofree char *path = g_build_filename (checkpoints->folder, name, NULL);
  if (rename (checkpoints->draft_path, path) != 0 || fsync (checkpoints->folder_fd) != 0)
    return fail_with_errno (path, "cannot be written", error);
  keep_newer (checkpoints, place);
  return TRUE;
}
