/* Opens a user's file, and nothing that it points to. All under ODM_GDAL_GUARD. */
#pragma once

#include <gdal.h>

#include "guard.h"

/* The field in which GDAL numbers a fix's track, from 0. */
#define ODM_TRACK_NUMBER "track_fid"

/* A local GeoJSON, GPX, GeoPackage, Shapefile or KML file, or a zip that holds one. Close it
 * with GDALClose. `flattens` makes fields of the members of GeoJSON's maps. */
GDALDatasetH odm_gdal_open (const char *path, gboolean flattens, GError **error);

/* GDAL's paths of the documents of a KML or KMZ file; none for any other file. */
GPtrArray *odm_gdal_list_kml (const char *path, GError **error);

/* For a file that has nothing but what is not followed. */
gboolean odm_gdal_fail_indirect (GError **error);

/* Takes GDAL's short name of a driver. */
gboolean odm_gdal_has_driver (GDALDatasetH dataset, const char *driver);

/* FALSE for a view or a virtual table, which may point elsewhere or never end. Ask before any
 * other use of the layer. */
gboolean odm_gdal_is_stored (GDALDatasetH dataset, OGRLayerH layer);
