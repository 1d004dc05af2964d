#include "archive.h"

#include <cpl_string.h>
#include <cpl_vsi.h>

#define CHUNK_SIZE 65536

/* So that no name passes for a URL, a driver's prefix or one of GDAL's own file systems. It is
 * absolute, since GDAL remembers archives by their paths. */
char *
odm_gdal_get_path (const char *path)
{
  g_autofree char *here = g_path_is_absolute (path) ? g_strdup ("") : g_get_current_dir ();
  return g_build_filename ("/.", here, path, NULL);
}

char *
odm_gdal_get_root (const char *path)
{
  g_autofree char *local = odm_gdal_get_path (path);
  return g_strdup_printf ("/vsizip/{%s}", local);
}

gboolean
odm_gdal_is_archive (const char *path)
{
  char magic[4] = "";
  FILE *file = fopen (path, "rbe");
  gboolean is_read = file && fread (magic, sizeof magic, 1, file) == 1;
  if (file)
    fclose (file);
  return is_read && memcmp (magic, "PK\x03\x04", sizeof magic) == 0;
}

GPtrArray *
odm_gdal_list_members (const char *path, const char *suffix)
{
  GPtrArray *members = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *root = odm_gdal_get_root (path);
  char **names = odm_gdal_is_archive (path) ? VSIReadDirRecursive (root) : NULL;
  for (char **name = names; name && *name; name++) {
    g_autofree char *lower = g_ascii_strdown (*name, -1);
    if (g_str_has_suffix (lower, suffix) && !g_str_has_suffix (lower, "/")
        && !g_str_has_prefix (lower, "__macosx/"))
      g_ptr_array_add (members, g_strconcat (root, "/", *name, NULL));
  }
  CSLDestroy (names);
  return members;
}

gboolean
odm_gdal_fail_too_large (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_TOO_LARGE,
                   "it unpacks to more than %d MiB; split it, or save it as CSV or GeoPackage",
                   ODM_MOST_UNPACKED_MIB);
}

gboolean
odm_gdal_unpack (const char *member, gint64 *room, OdmChunkFunc take, gpointer data, GError **error)
{
  VSILFILE *file = VSIFOpenL (member, "rb");
  if (!file)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "its part %s cannot be read; if it is damaged or has a password, save it again",
        strrchr (member, '/') + 1);
  g_autofree char *chunk = g_malloc (CHUNK_SIZE);
  gboolean is_sound = TRUE;
  for (gsize size; is_sound && (size = VSIFReadL (chunk, 1, CHUNK_SIZE, file)) > 0;)
    is_sound = (*room -= (gint64) size) < 0 ? odm_gdal_fail_too_large (error)
                                            : !take || take (chunk, size, data, error);
  VSIFCloseL (file);
  return is_sound && odm_gdal_check (error);
}
