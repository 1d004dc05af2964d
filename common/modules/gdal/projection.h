/* From any coordinate system to WGS 84 longitude, latitude. All under ODM_GDAL_GUARD. */
#pragma once

#include <ogr_api.h>
#include <ogr_srs_api.h>

#include "guard.h"
#include "io/geo-library.h"

/* Leaves NULL where there is nothing to do: the layer is in those degrees, or names no system.
 * Free it with OCTDestroyCoordinateTransformation. */
gboolean odm_gdal_find_transformation (OGRLayerH layer, OGRCoordinateTransformationH *to_degrees,
                                       GError **error);

/* Appends it as ODM_GEOMETRY has it, or nothing if it is empty or lies outside its system. It may
 * change the shape. `to_degrees` may be NULL. */
void odm_gdal_add_shape (OdmBytes *shapes, OGRGeometryH shape,
                         OGRCoordinateTransformationH to_degrees);

typedef struct {
  GMutex lock;
  OGRCoordinateTransformationH to_degrees;
} OdmGdalProjection;

/* As in OdmGeoLibrary, with guards of their own. */
gpointer odm_gdal_new_projection (const char *system, GError **error);
void odm_gdal_free_projection (gpointer projection);
void odm_gdal_project (gpointer projection, const OdmSpan *cells, gsize n_cells, OdmBytes *shapes,
                       gint64 *ends);
