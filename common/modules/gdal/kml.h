/* KML's placemarks as one layer, in their order. Under ODM_GDAL_GUARD.
 *
 * GDAL's driver gives no times for a gx:Track, and drops the values that no Schema declares, as the
 * times that ogr2ogr writes. So GDAL only parses the XML and the shapes. */
#pragma once

#include <gdal.h>

#include "io/geo-library.h"

/* `documents` are GDAL's paths. The result is in memory. */
GDALDatasetH odm_gdal_read_kml (const GPtrArray *documents, OdmGeoUse use, GError **error);
