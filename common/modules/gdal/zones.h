/* The polygons and points of a file of zones. */
#pragma once

#include "io/geo-features.h"

gboolean odm_gdal_read_zones (const char *path, OdmGeoFeatures *features, GError **error);
