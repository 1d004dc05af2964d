#include "dataset.h"

static const char *const drivers[] = { "GeoJSON", "GPX",  "GPKG", "ESRI Shapefile",
                                       "LIBKML",  "XLSX", NULL };

GDALDatasetH
odm_gdal_open (const char *path, GError **error)
{
  /* So that no name passes for a URL, a driver's prefix or one of GDAL's own file systems. */
  g_autofree char *local = g_strconcat (g_path_is_absolute (path) ? "/." : "./", path, NULL);
  g_autofree char *zipped = g_strdup_printf ("/vsizip/{%s}", local);
  GDALDatasetH dataset = GDALOpenEx (local, GDAL_OF_VECTOR, drivers, NULL, NULL);
  if (!dataset)
    dataset = GDALOpenEx (zipped, GDAL_OF_VECTOR, drivers, NULL, NULL);
  if (!odm_gdal_check (error))
    g_clear_pointer (&dataset, GDALClose);
  else if (!dataset)
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "this is not GeoJSON, GPX, GeoPackage, Shapefile, KML or xlsx; save it as one");
  return dataset;
}
