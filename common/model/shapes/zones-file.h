/* The file that `zones` names. It is read before the trips, so that a bad one fails at once, and
 * becomes shapes after them, since their zones tell which column has the ids. */
#pragma once

#include "io/geo-features.h"
#include "model/shapes/shapes.h"

/* The features start as zeros, and stay so without `zones`. Clear them even after a failure. */
gboolean odm_zones_file_read (const OdmSettings *settings, OdmGeoFeatures *features,
                              GError **error);

/* `used` is as columns.h has it. */
OdmShapes *odm_zones_file_to_shapes (const OdmGeoFeatures *features, const OdmSettings *settings,
                                     GHashTable *used, GError **error);
