/* Opens a user's file, and nothing that it points to. All under ODM_GDAL_GUARD. */
#pragma once

#include <gdal.h>

#include "guard.h"

/* A local GeoJSON, GPX, GeoPackage, Shapefile, KML or xlsx file, or a zip that holds Shapefiles or
 * KML. Close it with GDALClose. */
GDALDatasetH odm_gdal_open (const char *path, GError **error);
