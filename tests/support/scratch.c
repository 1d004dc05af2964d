#include "scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define MOST_OPEN_FOLDERS 8

static char *root;

static int
remove_entry (const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
              G_GNUC_UNUSED struct FTW *walk)
{
  return remove (path);
}

static void
remove_root (void)
{
  nftw (root, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *
scratch_path (const char *name)
{
  if (!root) {
    root = g_dir_make_tmp ("odmatch-test-XXXXXX", NULL);
    g_assert_nonnull (root);
    g_assert_cmpint (atexit (remove_root), ==, 0);
  }
  g_autofree char *folder = g_build_filename (root, "XXXXXX", NULL);
  g_assert_nonnull (g_mkdtemp (folder));
  g_autofree char *path = g_build_filename (folder, name, NULL);
  return g_intern_string (path);
}

const char *
scratch_file (const char *name, gconstpointer bytes, gssize size)
{
  const char *path = scratch_path (name);
  write_file (path, bytes, size < 0 ? strlen (bytes) : (gsize) size);
  return path;
}

const char *
scratch_pipe (void)
{
  const char *path = scratch_path ("pipe");
  g_assert_no_errno (mkfifo (path, 0600));
  return path;
}

GBytes *
read_file (const char *path)
{
  g_autoptr (GError) error = NULL;
  char *bytes;
  gsize size;
  g_file_get_contents (path, &bytes, &size, &error);
  g_assert_no_error (error);
  return g_bytes_new_take (bytes, size);
}

void
write_file (const char *path, gconstpointer bytes, gsize size)
{
  g_autoptr (GError) error = NULL;
  /* Some file systems wait for the disk when a file is emptied and written again. */
  (void) remove (path);
  g_file_set_contents_full (path, bytes, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, &error);
  g_assert_no_error (error);
}

guint
count_files_beside (const char *path)
{
  g_autofree char *name = g_path_get_dirname (path);
  g_autoptr (GDir) folder = g_dir_open (name, 0, NULL);
  guint count = 0;
  while (g_dir_read_name (folder))
    count++;
  return count;
}
