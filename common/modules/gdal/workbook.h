/* An xlsx workbook's sheets -> CSV. The functions are as in OdmGeoLibrary.
 *
 * GDAL only unpacks it. Its own driver drops the clock of a cell like yyyy-mm-dd h:mm:ss and the
 * days of a duration, and is four years out for a workbook that counts from 1904. */
#pragma once

#include "io/geo-library.h"

gboolean odm_gdal_is_workbook (const char *path);
GPtrArray *odm_gdal_read_workbook (const char *path, GError **error);
