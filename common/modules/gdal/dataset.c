#include "dataset.h"

#include <cpl_string.h>

#include "archive.h"
#include "shapefile.h"

/* GDAL holds all of it, in many times its size. */
#define MOST_KML_MIB 64

static const char *const drivers[] = { "GeoJSON", "GPX", "GPKG", "ESRI Shapefile", "LIBKML", NULL };

static gboolean
check_kml_size (gint64 size, GError **error)
{
  return size <= (gint64) MOST_KML_MIB << 20
         || odm_fail (error, ODM_JOB_ERROR_TOO_LARGE,
                      "it has more than %d MiB of KML; split it, or save it as GeoPackage",
                      MOST_KML_MIB);
}

/* The sizes that an archive states may be false. A Shapefile's features are not held. */
static gboolean
check_archive (const char *path, GError **error)
{
  g_autoptr (GPtrArray) members = odm_gdal_list_members (path, "");
  gint64 room = (gint64) ODM_MOST_UNPACKED_MIB << 20, kml_size = 0;
  for (guint i = 0; i < members->len; i++) {
    const char *extension = CPLGetExtension (members->pdata[i]);
    gboolean is_kml = EQUAL (extension, "kml");
    gint64 before = room, endless = G_MAXINT64;
    gboolean is_held = !EQUAL (extension, "shp") && !EQUAL (extension, "dbf");
    if (!odm_gdal_unpack (members->pdata[i], is_held ? &room : &endless, NULL, NULL, error)
        || !check_kml_size (kml_size += is_kml ? before - room : 0, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
are_in_one_folder (const GPtrArray *members)
{
  g_autofree char *first = g_path_get_dirname (members->pdata[0]);
  for (guint i = 1; i < members->len; i++)
    if (!g_str_equal (CPLGetDirname (members->pdata[i]), first))
      return FALSE;
  return TRUE;
}

/* What GDAL is to open of an archive. */
static char *
find_content (const char *path, GError **error)
{
  static const char *const suffixes[] = { ".shp", ".kml", ".gpkg", ".geojson", ".gpx" };
  for (gsize i = 0; i < G_N_ELEMENTS (suffixes); i++) {
    g_autoptr (GPtrArray) members = odm_gdal_list_members (path, suffixes[i]);
    if (members->len == 0)
      continue;
    if (!check_archive (path, error))
      return NULL;
    if (members->len == 1)
      return g_strdup (members->pdata[0]);
    if (g_str_equal (suffixes[i], ".shp") && are_in_one_folder (members))
      return g_path_get_dirname (members->pdata[0]);
    if (g_str_equal (suffixes[i], ".kml") && EQUAL (CPLGetExtension (path), "kmz"))
      return odm_gdal_get_path (path);
    odm_fail (error, ODM_JOB_ERROR_FORMAT, "this zip archive holds %u %s files; unpack it",
              members->len, suffixes[i]);
    return NULL;
  }
  odm_fail (error, ODM_JOB_ERROR_FORMAT,
            "this is a zip archive that is truncated, or holds no Shapefile or other GIS file; "
            "unpack it");
  return NULL;
}

static gboolean
is_plain_kml (const char *local)
{
  return GDALIdentifyDriverEx (local, GDAL_OF_VECTOR,
                               (const char *const[]){ "LIBKML", "KML", NULL }, NULL)
         != NULL;
}

static char *
check_plain_file (const char *path, GError **error)
{
  g_autofree char *local = odm_gdal_get_path (path);
  VSIStatBufL status;
  if (is_plain_kml (local) && VSIStatL (local, &status) == 0
      && !check_kml_size (status.st_size, error))
    return NULL;
  return g_steal_pointer (&local);
}

GPtrArray *
odm_gdal_list_kml (const char *path, GError **error)
{
  g_autoptr (GPtrArray) documents = odm_gdal_list_members (path, ".kml"),
                        shapefiles = odm_gdal_list_members (path, ".shp");
  if (shapefiles->len > 0)
    g_ptr_array_set_size (documents, 0);
  if (odm_gdal_is_archive (path))
    return documents->len == 0 || check_archive (path, error) ? g_steal_pointer (&documents) : NULL;
  g_autofree char *local = check_plain_file (path, error);
  if (!local)
    return NULL;
  if (is_plain_kml (local))
    g_ptr_array_add (documents, g_steal_pointer (&local));
  return g_steal_pointer (&documents);
}

gboolean
odm_gdal_fail_indirect (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "it holds no features of its own, and links, views and virtual tables are not "
                   "followed; export the features themselves");
}

GDALDatasetH
odm_gdal_open (const char *path, gboolean flattens, GError **error)
{
  g_autofree char *content =
      odm_gdal_is_archive (path) ? find_content (path, error) : check_plain_file (path, error);
  if (!content || !odm_gdal_check_shapefiles (content, error))
    return NULL;
  const char *const open_options[] = {
    "@DATE_AS_STRING=YES", /* or GeoJSON's text would be rewritten */
    "@ADJUST_TYPE=YES",    /* or a Shapefile's longest integers would be floats */
    "@NESTED_ATTRIBUTE_SEPARATOR=.",
    flattens ? "@FLATTEN_NESTED_ATTRIBUTES=YES" : NULL,
    NULL,
  };
  GDALDatasetH dataset = GDALOpenEx (content, GDAL_OF_VECTOR, drivers, open_options, NULL);
  if (!odm_gdal_check (error))
    g_clear_pointer (&dataset, GDALClose);
  else if (!dataset)
    odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "this is not GeoJSON, GPX, KML, a GeoPackage named .gpkg or a Shapefile named .shp, or "
        "it is damaged; save it as one of those");
  return dataset;
}

gboolean
odm_gdal_has_driver (GDALDatasetH dataset, const char *driver)
{
  return g_str_equal (GDALGetDriverShortName (GDALGetDatasetDriver (dataset)), driver);
}

gboolean
odm_gdal_is_stored (GDALDatasetH dataset, OGRLayerH layer)
{
  if (!odm_gdal_has_driver (dataset, "GPKG"))
    return TRUE;
  OGRLayerH tables = GDALDatasetExecuteSQL (
      dataset, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", NULL, NULL);
  gboolean is_stored = FALSE;
  for (OGRFeatureH table; tables && (table = OGR_L_GetNextFeature (tables)); OGR_F_Destroy (table))
    is_stored |= EQUAL (OGR_F_GetFieldAsString (table, 0), OGR_L_GetName (layer));
  GDALDatasetReleaseResultSet (dataset, tables);
  return is_stored;
}
