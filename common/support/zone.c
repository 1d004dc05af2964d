#include "support/zone.h"

#include <math.h>
#include <stdatomic.h>

#include "support/settings.h"
#include "support/threads.h"

#define DAY 86400
#define CALENDAR_CYCLE (146097LL * DAY) /* 400 years */
#define FURTHEST_TIME 1e12

/* GLib walks all of a zone's changes for each time, so days without one are remembered. */
#define REMEMBERED_DAYS 4096

struct OdmZone {
  GTimeZone *rules;
  /* A zone's file ends with a rule for the years after its dates. GLib takes a daylight offset of 0
   * in it, as in Ireland's winter, for a missing one. It uses this, and ends the winter so much
   * too early. */
  gint32 false_offset;
  _Atomic guint64
      days[REMEMBERED_DAYS]; /* a day's number with its top bit flipped, and its offset */
};

/* GLib also takes paths and POSIX rules, in which UTC+5 lies west of Greenwich. */
static gboolean
could_be_iana_name (const char *name)
{
  return strlen (name) <= ODM_LONGEST_ZONE_NAME && g_ascii_isalpha (*name) && !strchr (name, '.')
         && (strchr (name, '/') ? !strchr (name, ',') : !strpbrk (name, "0123456789"));
}

static int
find_interval (const OdmZone *zone, gint64 time)
{
  return g_time_zone_find_interval (zone->rules, G_TIME_TYPE_UNIVERSAL, time);
}

static gboolean
is_greenwich (const OdmZone *zone, gint64 time)
{
  const char *name = g_time_zone_get_abbreviation (zone->rules, find_interval (zone, time));
  return g_str_equal (name, "GMT") || g_str_equal (name, "+00");
}

gboolean
odm_zone_find (const char *name, const OdmZone **found, GError **error)
{
  static GMutex lock;
  static GHashTable *zones;
  *found = NULL;
  if (!odm_is_set (name))
    return TRUE;
  if (g_ascii_strcasecmp (name, "UTC") == 0 || g_str_equal (name, "Etc/UTC"))
    name = "UTC";
  ODM_LOCK (&lock);
  zones = zones ? zones : g_hash_table_new (g_str_hash, g_str_equal);
  if ((*found = g_hash_table_lookup (zones, name)))
    return TRUE;
  GTimeZone *rules = could_be_iana_name (name) ? g_time_zone_new_identifier (name) : NULL;
  if (!rules)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "there is no time zone '%s'; give an IANA name, as in %s, and have the "
                     "package tzdata installed",
                     name, ODM_ASSIGN ("timezone", "America/New_York"));
  OdmZone *zone = g_new0 (OdmZone, 1);
  zone->rules = rules;
  if (is_greenwich (zone, CALENDAR_CYCLE))
    zone->false_offset = g_time_zone_get_offset (rules, find_interval (zone, CALENDAR_CYCLE));
  g_hash_table_insert (zones, g_strdup (name), zone);
  *found = zone;
  return TRUE;
}

const char *
odm_zone_get_name (const OdmZone *zone)
{
  return zone ? g_time_zone_get_identifier (zone->rules) : "UTC";
}

static gint32
look_up_offset (const OdmZone *zone, gint64 time)
{
  /* Only the rule ends a winter early, and 400 years on, the file has no dates left. */
  gint64 ruled = CALENDAR_CYCLE + time % CALENDAR_CYCLE, early = zone->false_offset;
  if (early
      && (is_greenwich (zone, time)
          || (is_greenwich (zone, time - early) && is_greenwich (zone, ruled - early)
              && !is_greenwich (zone, ruled))))
    return 0;
  return g_time_zone_get_offset (zone->rules, find_interval (zone, time));
}

static double
get_offset (const OdmZone *zone, double time)
{
  if (!zone || !(fabs (time) < FURTHEST_TIME))
    return 0;
  gint64 second = (gint64) time - ((double) (gint64) time > time), /* floor() is a call */
      day = second / DAY - (second % DAY < 0);
  guint64 tag = (guint32) day ^ 1U << 31;
  _Atomic guint64 *place = &((OdmZone *) zone)->days[tag % REMEMBERED_DAYS];
  guint64 known = atomic_load_explicit (place, memory_order_relaxed);
  if (known >> 32 == tag)
    return (gint32) known;
  gint32 offset = look_up_offset (zone, day * DAY);
  if (offset != look_up_offset (zone, (day + 1) * DAY))
    return look_up_offset (zone, second);
  atomic_store_explicit (place, tag << 32 | (guint32) offset, memory_order_relaxed);
  return offset;
}

double
odm_zone_to_local (const OdmZone *zone, double time)
{
  return time + get_offset (zone, time);
}

double
odm_zone_from_local (const OdmZone *zone, double local)
{
  double before = get_offset (zone, local - DAY), after = get_offset (zone, local + DAY);
  gboolean has_changed = before != after && get_offset (zone, local - before) != before
                         && get_offset (zone, local - after) == after;
  return local - (has_changed ? after : before);
}

double
odm_zone_find_repeat (const OdmZone *zone, double time)
{
  double after = get_offset (zone, time + DAY), later = time + (get_offset (zone, time) - after);
  return later > time && get_offset (zone, later) == after ? later : time;
}

GArray *
odm_zone_list_changes (const OdmZone *zone, double first, double last)
{
  GArray *changes = g_array_new (FALSE, FALSE, sizeof (OdmZoneChange));
  OdmZoneChange change = { first, get_offset (zone, first) };
  g_array_append_val (changes, change);
  for (gint64 time = (gint64) floor (first); zone && (double) time < last;) {
    gint64 later = time + DAY;
    while (get_offset (zone, (double) later) != change.offset && later > time + 1) {
      gint64 middle = time + (later - time) / 2;
      *(get_offset (zone, (double) middle) == change.offset ? &time : &later) = middle;
    }
    time = later;
    if (get_offset (zone, (double) time) != change.offset) {
      change = (OdmZoneChange){ (double) time, get_offset (zone, (double) time) };
      g_array_append_val (changes, change);
    }
  }
  return changes;
}
