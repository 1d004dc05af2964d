/* Time zones. A local time is the Unix time that a clock in UTC would have if it showed the same.
 */
#pragma once

#include "support/error.h"

#define ODM_LONGEST_ZONE_NAME 63

/* Any thread may use one, and it is never freed. NULL is UTC. */
typedef struct OdmZone OdmZone;

/* By its IANA name. An unset name is UTC. */
gboolean odm_zone_find (const char *name, const OdmZone **zone, GError **error);
const char *odm_zone_get_name (const OdmZone *zone);

double odm_zone_to_local (const OdmZone *zone, double time);

/* A time that comes twice is the first. One that is skipped goes by the clock before the change. */
double odm_zone_from_local (const OdmZone *zone, double local);

/* When the clock next shows the same, having been put back; or else the time itself. */
double odm_zone_find_repeat (const OdmZone *zone, double time);
