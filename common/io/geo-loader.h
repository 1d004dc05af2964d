/* The GDAL module. */
#pragma once

#include "io/geo-library.h"

/* Fails with how to get it. */
const OdmGeoLibrary *odm_geo_library_get (GError **error);
