/* Writes a GeoPackage. The functions are as in OdmGeoLibrary. */
#pragma once

#include "io/geo-library.h"

gpointer odm_gdal_new_package (const char *path, const char *const *names,
                               const OdmGeoFieldType *types, int *fd, GError **error);
gboolean odm_gdal_add_features (gpointer package, gsize n_rows, OdmGeoFeatureFunc get,
                                gpointer data, GError **error);
gboolean odm_gdal_close_package (gpointer package, GError **error);
