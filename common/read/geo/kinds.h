/* Tells the files that only the GDAL module reads, without loading it. */
#pragma once

#include "io/location.h"
#include "read/dialect/values/text.h"

/* What a file is that starts so, like "GPX", or NULL. */
const char *odm_geo_detect (const guint8 *bytes, gsize size);
const char *odm_file_describe_geo (const OdmFile *file);

/* Whether GeoJSON's first feature has an id beside its properties, and none among them. */
gboolean odm_geo_has_feature_ids (OdmText start);
