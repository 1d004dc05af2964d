/* The zones' shapes from GeoParquet or Arrow, for which GDAL often has no driver. */
#pragma once

#include "io/geo-library.h"

/* As the library's read_zones, for a file of that kind and size. */
gboolean odm_geo_read_table_zones (const char *path, OdmTableKind kind, guint64 size,
                                   OdmGeoFeatures *features, GError **error);
