#include "shapefile.h"

#include <cpl_string.h>
#include <cpl_vsi.h>

#define INDEX_HEADER_SIZE 100
#define INDEX_ENTRY_SIZE 8

/* How a .dbf file starts, in little-endian numbers. */
typedef struct {
  guint8 version, date[3];
  guint32 n_records;
  guint16 header_size, record_size;
} TableHeader;

static gboolean
is_table_whole (const char *path, gint64 n_shapes)
{
  VSILFILE *file = VSIFOpenL (path, "rb");
  if (!file)
    return FALSE;
  TableHeader header = { 0 };
  gboolean is_whole = VSIFReadL (&header, sizeof header, 1, file) == 1;
  gint64 n_records = GUINT32_FROM_LE (header.n_records),
         size = GUINT16_FROM_LE (header.header_size)
                + n_records * GUINT16_FROM_LE (header.record_size);
  is_whole = is_whole && n_records >= n_shapes && size > 0
             && VSIFSeekL (file, (vsi_l_offset) size - 1, SEEK_SET) == 0
             && VSIFReadL (&(char){ 0 }, 1, 1, file) == 1;
  VSIFCloseL (file);
  return is_whole;
}

static gboolean
check_table (const char *path, gint64 n_shapes, GError **error)
{
  g_autofree char *name = g_filename_display_basename (path);
  return is_table_whole (path, n_shapes)
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "%s is truncated or damaged; copy the Shapefile again", name);
}

static char *
find_part (const char *path, const char *extension, VSIStatBufL *status, GError **error)
{
  g_autofree char *upper = g_ascii_strup (extension, -1),
                  *name = g_filename_display_basename (path);
  if (VSIStatL (CPLResetExtension (path, extension), status) == 0)
    return g_strdup (CPLResetExtension (path, extension));
  if (VSIStatL (CPLResetExtension (path, upper), status) == 0)
    return g_strdup (CPLResetExtension (path, upper));
  odm_fail (error, ODM_JOB_ERROR_NOT_FOUND,
            "%s's .%s file is missing; copy a Shapefile with its .shx, .dbf and .prj files", name,
            extension);
  return NULL;
}

/* GDAL opens a Shapefile by any of three names, and also a table by itself. */
static gboolean
check_file (const char *path, GError **error)
{
  if (EQUAL (CPLGetExtension (path), "dbf"))
    return check_table (path, 0, error);
  if (!EQUAL (CPLGetExtension (path), "shp") && !EQUAL (CPLGetExtension (path), "shx"))
    return TRUE;
  VSIStatBufL of_index, of_table;
  g_autofree char *index = find_part (path, "shx", &of_index, error),
                  *table = index ? find_part (path, "dbf", &of_table, error) : NULL;
  return table
         && check_table (table, (of_index.st_size - INDEX_HEADER_SIZE) / INDEX_ENTRY_SIZE, error);
}

gboolean
odm_gdal_check_shapefiles (const char *path, GError **error)
{
  VSIStatBufL status;
  if (VSIStatL (path, &status) != 0 || !VSI_ISDIR (status.st_mode))
    return check_file (path, error);
  char **names = VSIReadDir (path);
  gboolean is_sound = TRUE;
  for (char **name = names; is_sound && name && *name; name++) {
    g_autofree char *member = g_strconcat (path, "/", *name, NULL);
    /* macOS keeps a file's attributes under its name, after "._". */
    is_sound = g_str_has_prefix (*name, "._") || check_file (member, error);
  }
  CSLDestroy (names);
  return is_sound;
}
