/* Which columns of the zones' file are their ids and their names. */
#pragma once

#include "io/geo-features.h"
#include "odmatch.h"
#include "support/settings.h"

#define ODM_NO_ZONE_COLUMN G_MAXUINT

/* As a table's cell is read: 7, "7" and 7.0 are one id, and 5329.10 keeps its digits. */
OdmId odm_cell_to_zone (const char *cell);

/* Fails unless there are those that the settings name. */
gboolean odm_features_check_columns (const OdmGeoFeatures *features, const OdmSettings *settings,
                                     GError **error);

/* `used` has the id of each of the trips' zones, by its odm_id_key. Warns of those that the chosen
 * ids lack. There may be no names. */
gboolean odm_features_choose_columns (const OdmGeoFeatures *features, const OdmSettings *settings,
                                      GHashTable *used, guint *ids, guint *names, GError **error);
