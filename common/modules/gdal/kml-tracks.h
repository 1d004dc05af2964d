/* The fixes of KML's gx:Track, of which GDAL gives only the line. Under ODM_GDAL_GUARD. */
#pragma once

#include <gdal.h>

/* A layer in memory, with each fix's `time` and its placemark's `name`. NULL without a track. */
GDALDatasetH odm_gdal_read_kml_tracks (const char *path);
