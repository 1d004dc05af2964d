/* The polygons and points of a file of zones. */
#pragma once

#include "io/geo-library.h"

gboolean odm_gdal_read_zones (const char *path, OdmGeoFeatures *features, GError **error);
gboolean odm_gdal_add_rings (gpointer projection, OdmSpan shape, OdmGeoFeatures *features,
                             GError **error);
