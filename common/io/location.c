#include "io/location.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "support/error.h"

#define MOST_FOLDER_DEPTH 32

/* A volume of its own has this folder, which only root may read. */
#define LOST_AND_FOUND "lost+found"

static void
input_free (gpointer data)
{
  OdmInput *input = data;
  g_free (input->path);
  g_free (input->name);
  g_free (input);
}

static void
add_input (GPtrArray *inputs, const char *path, const struct stat *status)
{
  OdmInput *input = g_new0 (OdmInput, 1);
  input->path = g_strdup (path);
  input->name = path ? g_filename_display_name (path) : g_strdup ("standard input");
  /* Standard input is a stream even if it is a file, for it may have been read in part. */
  input->is_regular = path && S_ISREG (status->st_mode);
  input->size = input->is_regular ? (guint64) status->st_size : 0;
  input->id = (OdmFileId){ status->st_dev, status->st_ino };
  g_ptr_array_add (inputs, input);
}

static gboolean
fail_to_open (const char *path, int cause, GError **error)
{
  g_autofree char *name = g_filename_display_name (path);
  return odm_fail (error, cause == ENOENT ? ODM_JOB_ERROR_NOT_FOUND : ODM_JOB_ERROR_READ,
                   "%s: cannot be opened: %s; check the path", name, g_strerror (cause));
}

static int
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

/* The files that go with a Shapefile, or with a GeoPackage that is open, are read through it. */
static gboolean
is_sidecar (const char *path)
{
  static const char *const suffixes[] = { ".shx", ".dbf", ".prj", ".cpg", ".qix",    ".sbn",
                                          ".sbx", ".qmd", ".qml", ".qpj", ".shp.xml" };
  g_autofree char *lower = g_ascii_strdown (path, -1);
  for (gsize i = 0; i < G_N_ELEMENTS (suffixes); i++) {
    if (!g_str_has_suffix (lower, suffixes[i]))
      continue;
    int stem = (int) (strlen (path) - strlen (suffixes[i]));
    g_autofree char *small = g_strdup_printf ("%.*s.shp", stem, path),
                    *large = g_strdup_printf ("%.*s.SHP", stem, path);
    return g_file_test (small, G_FILE_TEST_EXISTS) || g_file_test (large, G_FILE_TEST_EXISTS);
  }
  return g_str_has_suffix (lower, ".gpkg-wal") || g_str_has_suffix (lower, ".gpkg-shm");
}

static gboolean add_path (GPtrArray *inputs, const char *path, guint depth, GError **error);

static gboolean
add_sorted (GPtrArray *inputs, GPtrArray *paths, guint depth, GError **error)
{
  g_ptr_array_sort (paths, compare_paths);
  for (guint i = 0; i < paths->len; i++)
    if (!add_path (inputs, paths->pdata[i], depth, error))
      return FALSE;
  return TRUE;
}

static gboolean
add_folder (GPtrArray *inputs, const char *path, guint depth, GError **error)
{
  if (depth > MOST_FOLDER_DEPTH)
    return fail_to_open (path, ELOOP, error);
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);
  if (!folder)
    return fail_to_open (path, errno, error);
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  for (const char *name; (name = g_dir_read_name (folder));)
    if (name[0] != '.' && name[0] != '_' && !g_str_has_suffix (name, ".tmp")
        && !g_str_equal (name, LOST_AND_FOUND))
      g_ptr_array_add (paths, g_build_filename (path, name, NULL));
  return add_sorted (inputs, paths, depth + 1, error);
}

static gboolean
add_path (GPtrArray *inputs, const char *path, guint depth, GError **error)
{
  struct stat status;
  if (stat (path, &status) != 0)
    return fail_to_open (path, errno, error);
  if (S_ISDIR (status.st_mode))
    return add_folder (inputs, path, depth, error);
  add_input (inputs, path, &status);
  return TRUE;
}

/* The files that a pattern may match in a folder that cannot be searched must not go missing in
 * silence. glob() passes over those, so the pattern is matched a level at a time. */
static gboolean
match_glob (const char *pattern, GPtrArray *paths, GError **error)
{
  g_autofree char *parent = g_path_get_dirname (pattern);
  g_autoptr (GPtrArray) folders = g_ptr_array_new_with_free_func (g_free);
  if (!strpbrk (parent, "*?["))
    g_ptr_array_add (folders, g_strdup (parent));
  else if (!match_glob (parent, folders, error))
    return FALSE;
  int needed =
      X_OK | (strpbrk (pattern + (strchr (pattern, '/') ? strlen (parent) : 0), "*?[") ? R_OK : 0);
  for (guint i = 0; i < folders->len; i++)
    if (g_file_test (folders->pdata[i], G_FILE_TEST_IS_DIR)
        && eaccess (folders->pdata[i], needed) != 0)
      return fail_to_open (folders->pdata[i], errno, error);
  glob_t found = { 0 };
  if (glob (pattern, GLOB_NOSORT | GLOB_TILDE_CHECK, NULL, &found) == 0)
    for (gsize i = 0; i < found.gl_pathc; i++)
      if (!strstr (found.gl_pathv[i], LOST_AND_FOUND) || strstr (pattern, LOST_AND_FOUND))
        g_ptr_array_add (paths, g_strdup (found.gl_pathv[i]));
  globfree (&found);
  return TRUE;
}

static gboolean
add_glob (GPtrArray *inputs, const char *pattern, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  if (!match_glob (pattern, paths, error))
    return FALSE;
  if (paths->len == 0 && !strpbrk (pattern, "*?["))
    return add_path (inputs, pattern, 0, error);
  return add_sorted (inputs, paths, 0, error);
}

/* Finds the first outermost {...}, and adds the places of its braces and its commas. */
static gboolean
find_braces (const char *pattern, GPtrArray *marks)
{
  guint depth = 0;
  for (const char *at = pattern; *at; at++) {
    if ((*at == '{' && depth++ == 0) || (*at == ',' && depth == 1))
      g_ptr_array_add (marks, (gpointer) at);
    if (*at == '}' && depth > 0 && --depth == 0) {
      g_ptr_array_add (marks, (gpointer) at);
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean add_pattern (GPtrArray *inputs, const char *pattern, GError **error);

/* GLOB_BRACE would pass over an alternative that matches nothing, and so lose a day in silence. */
static gboolean
add_alternatives (GPtrArray *inputs, const char *pattern, const GPtrArray *marks, GError **error)
{
  const char *const *mark = (const char *const *) marks->pdata;
  for (guint i = 0; i + 1 < marks->len; i++) {
    g_autofree char *one =
        g_strdup_printf ("%.*s%.*s%s", (int) (mark[0] - pattern), pattern,
                         (int) (mark[i + 1] - mark[i] - 1), mark[i] + 1, mark[marks->len - 1] + 1);
    if (!add_pattern (inputs, one, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_pattern (GPtrArray *inputs, const char *pattern, GError **error)
{
  g_autoptr (GPtrArray) marks = g_ptr_array_new ();
  guint n_before = inputs->len;
  gboolean added;
  if (g_file_test (pattern, G_FILE_TEST_EXISTS))
    added = add_path (inputs, pattern, 0, error);
  else if (find_braces (pattern, marks))
    added = add_alternatives (inputs, pattern, marks, error);
  else
    added = add_glob (inputs, pattern, error);
  if (!added || inputs->len > n_before)
    return added;
  g_autofree char *name = g_filename_display_name (pattern);
  return odm_fail (error, ODM_JOB_ERROR_NOT_FOUND, "%s: matches no files; check the path", name);
}

GPtrArray *
odm_location_expand (const char *location, GError **error)
{
  g_autoptr (GPtrArray) inputs = g_ptr_array_new_with_free_func (input_free);
  if (strcmp (location, "-") == 0) {
    struct stat status = { 0 };
    fstat (STDIN_FILENO, &status);
    add_input (inputs, NULL, &status);
  } else if (!add_pattern (inputs, location, error)) {
    return NULL;
  }
  /* One that is named alone gets its error. */
  for (guint i = inputs->len; i-- > 0 && inputs->len > 1;)
    if (is_sidecar (((const OdmInput *) inputs->pdata[i])->path))
      g_ptr_array_remove_index (inputs, i);
  return g_steal_pointer (&inputs);
}

/* a/day.csv.gz is day. A stem that would mean another folder, or standard output, stays whole. */
static char *
get_stem (const char *path)
{
  g_autofree char *stem = g_path_get_basename (path);
  if (g_str_has_suffix (stem, ".gz") || g_str_has_suffix (stem, ".zst"))
    *strrchr (stem, '.') = '\0';
  char *extension = strrchr (stem, '.');
  if (extension && extension > stem)
    *extension = '\0';
  gboolean is_special = stem[strspn (stem, ".")] == '\0' || g_str_equal (stem, "-");
  return is_special ? g_path_get_basename (path) : g_steal_pointer (&stem);
}

GStrv
odm_inputs_list_stems (const GPtrArray *inputs, GError **error)
{
  g_auto (GStrv) stems = g_new0 (char *, inputs->len + 1);
  g_autoptr (GHashTable) owners = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    if (!input->path) {
      odm_fail (error, ODM_JOB_ERROR_SETTINGS, "standard input has no name for {name}; name files");
      return NULL;
    }
    const char *owner = g_hash_table_lookup (owners, stems[i] = get_stem (input->path));
    if (owner) {
      odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                "%s and %s have the same {name}, so one's output would replace the other's; rename "
                "one, or run them apart",
                owner, input->name);
      return NULL;
    }
    g_hash_table_insert (owners, stems[i], input->name);
  }
  return g_steal_pointer (&stems);
}

int
odm_input_open (const OdmInput *input, GError **error)
{
  int fd = input->path ? open (input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                       : fcntl (STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (fd < 0)
    fail_to_open (input->name, errno, error);
  return fd;
}

gboolean
odm_read_at (int fd, gpointer buffer, gsize size, guint64 offset, GError **error)
{
  for (gsize done = 0; done < size;) {
    gssize got = pread (fd, (guint8 *) buffer + done, size - done, (off_t) (offset + done));
    if (got == 0)
      return odm_fail (error, ODM_JOB_ERROR_READ,
                       "the file shrank while it was read; run again once it is complete");
    if (got < 0 && errno != EINTR)
      return odm_fail (error, ODM_JOB_ERROR_READ, "cannot be read: %s", g_strerror (errno));
    done += (gsize) MAX (got, 0);
  }
  return TRUE;
}

gboolean
odm_file_has_magic (int fd, const char magic[ODM_MAGIC_SIZE])
{
  char start[ODM_MAGIC_SIZE];
  return odm_read_at (fd, start, sizeof start, 0, NULL) && memcmp (start, magic, sizeof start) == 0;
}

gboolean
odm_input_has_magic (const OdmInput *input, const char magic[ODM_MAGIC_SIZE])
{
  g_autoptr (OdmFile) file = input->is_regular ? odm_file_open (input, NULL) : NULL;
  return file && odm_file_has_magic (file->fd, magic);
}

OdmFile *
odm_file_open (const OdmInput *input, GError **error)
{
  OdmFile file = { .input = input, .fd = odm_input_open (input, error) };
  if (file.fd < 0)
    return NULL;
  if (input->is_regular)
    fstat (file.fd, &file.status);
  return g_atomic_rc_box_dup (sizeof file, &file);
}

static void
close_file (gpointer file)
{
  close (((OdmFile *) file)->fd);
}

void
odm_file_unref (OdmFile *file)
{
  g_atomic_rc_box_release_full (file, close_file);
}

gboolean
odm_file_is_unchanged (const OdmFile *file, GError **error)
{
  struct stat now;
  if (!file->input->is_regular || fstat (file->fd, &now) != 0
      || odm_file_has_version (&now, odm_file_version_of (&file->status)))
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_READ,
                   "%s: the file changed while it was read; run again once it is complete",
                   file->input->name);
}
