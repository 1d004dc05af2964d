/* From the features of the file that `zones` names to shapes: which columns are their ids and their
 * names, and which of them make one zone. */
#pragma once

#include "io/geo-features.h"
#include "model/shapes/shapes.h"

/* Through the GDAL module, into empty ones. */
gboolean odm_features_read (const char *path, OdmGeoFeatures *features, GError **error);

/* Fails unless there are shapes, and the columns that the settings name. */
gboolean odm_features_check (const OdmGeoFeatures *features, const OdmSettings *settings,
                             GError **error);

/* `used` has the id of each of the trips' zones, by its odm_id_key. Warns of those without a shape.
 */
OdmShapes *odm_features_to_shapes (const OdmGeoFeatures *features, const OdmSettings *settings,
                                   GHashTable *used, GError **error);
