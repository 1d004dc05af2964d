/* From any coordinate system to WGS 84 longitude, latitude. All under ODM_GDAL_GUARD. */
#pragma once

#include <ogr_api.h>
#include <ogr_srs_api.h>

#include "guard.h"

/* Leaves NULL where there is nothing to do: the layer is in those degrees, or names no system.
 * Free it with OCTDestroyCoordinateTransformation. */
gboolean odm_gdal_find_transformation (OGRLayerH layer, OGRCoordinateTransformationH *to_degrees,
                                       GError **error);
