/* GeoPackage output, through the GDAL module. SQLite fills a file without a name beside the output,
 * which is then copied. The first rows settle the columns' types. */
#pragma once

#include "io/output.h"
#include "write/encoder.h"

typedef struct OdmGeoPackage OdmGeoPackage;

OdmGeoPackage *odm_geo_package_new (const char *location, GError **error);
void odm_geo_package_free (OdmGeoPackage *package);

gboolean odm_geo_package_add (OdmGeoPackage *package, const OdmTable *table, gsize n_rows,
                              GError **error);

gboolean odm_geo_package_finish (OdmGeoPackage *package, OdmOutput *output, GError **error);
