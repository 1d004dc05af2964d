/* A Shapefile is several files, which are easily parted. Under ODM_GDAL_GUARD. */
#pragma once

#include "guard.h"

/* Fails if GDAL's path is a Shapefile, or a folder with one, that lacks a part or has a truncated
 * table. GDAL crashes on such a table, and passes over a missing one. */
gboolean odm_gdal_check_shapefiles (const char *path, GError **error);
