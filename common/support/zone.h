/* Time zones. A local time is the Unix time that a clock in UTC would have if it showed the same.
 */
#pragma once

#include "support/error.h"
#include "support/shared.h"

G_BEGIN_DECLS

#define ODM_LONGEST_ZONE_NAME 63

/* The years 1 to 9999. */
#define ODM_FIRST_TIME (-62135596800.0)
#define ODM_LAST_TIME 253402300799.0

/* A larger Unix time has a finer unit: 10^11 seconds is the year 5138, and 10^11 milliseconds is
 * 1973. */
#define ODM_SECONDS_LIMIT 1e11

/* Numbers between these may be dates. */
#define ODM_FIRST_DIGIT_DATE 19900101
#define ODM_LAST_DIGIT_DATE 20991231

/* Whether a number is sure to be Unix seconds. A GPU leaves any other to the host's readers. */
ODM_SHARED gboolean
odm_is_plain_time (double number)
{
  return number > ODM_FIRST_TIME && number < ODM_SECONDS_LIMIT
         && (number <= ODM_FIRST_DIGIT_DATE - 1 || number >= ODM_LAST_DIGIT_DATE + 1);
}

/* The kinds of times, which make up a set. Only a zone lets the two be compared. */
enum {
  ODM_CLOCK_TIMES = 1, /* local times that no zone has placed */
  ODM_INSTANTS = 2,
  ODM_MIXED_TIMES = ODM_CLOCK_TIMES | ODM_INSTANTS
};

/* Any thread may use one, and it is never freed. NULL stands for none given, and counts as UTC. */
typedef struct OdmZone OdmZone;

/* By its IANA name. An unset name gives NULL. */
gboolean odm_zone_find (const char *name, const OdmZone **zone, GError **error);
const char *odm_zone_get_name (const OdmZone *zone);

/* For a setting or a file: empty for NULL. */
static inline const char *
odm_zone_get_given_name (const OdmZone *zone)
{
  return zone ? odm_zone_get_name (zone) : "";
}

double odm_zone_to_local (const OdmZone *zone, double time);

/* A time that comes twice is the first. One that is skipped goes by the clock before the change. */
double odm_zone_from_local (const OdmZone *zone, double local);

/* When the clock next shows the same, having been put back; or else the time itself. */
double odm_zone_find_repeat (const OdmZone *zone, double time);

/* From a time on, the local time is so many seconds later. */
typedef struct {
  double time, offset;
} OdmZoneChange;

/* An OdmZoneChange for the first time, and one for each change up to the last. It looks at each
 * day.
 */
GArray *odm_zone_list_changes (const OdmZone *zone, double first, double last);

G_END_DECLS
