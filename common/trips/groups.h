/* The setting `same`: trips are neighbours only within a group, such as one hour or one driver. */
#pragma once

#include "odmatch.h"
#include "support/zone.h"

/* The names in lower case and in order, so that equal settings are equal strings. */
char *odm_same_normalise (const char *same, GError **error);

/* Those that are not told by the clock. */
GStrv odm_same_list_columns (const char *same, GError **error);

/* Of a normalised setting. */
gboolean odm_same_uses_clock (const char *same);

/* A hash of each row's group, to be freed. It means nothing where the clock is needed and the row
 * has no depart. A missing value is a group like any other. */
guint64 *odm_groups_new (const OdmBatch *batch, const char *same, const OdmZone *zone,
                         GError **error);
