#include "cut/cutter.h"

#include "batch/batch.h"
#include "cut/reorder.h"
#include "cut/stream-clock.h"
#include "cut/trip-queue.h"
#include "trips/cells.h"
#include "trips/fixes.h"
#include "trips/time-kinds.h"

/* Held fixes are cut until a block has so many trips. */
#define BLOCK_TRIPS 4096

struct OdmCutter {
  OdmSettings *settings;
  OdmCutRule rule;
  OdmReorder *reorder; /* NULL with reorder=0 */
  OdmTripQueue *trips;
  OdmStreamClock clock;
  GHashTable *vehicles; /* by key: those with a run, or with fixes that wait */
  GQueue by_silence;    /* those with a run, the longest silent first */
  GQueue by_finish;     /* those on a trip, by its earliest finish */
  guint time_kinds;
  gboolean has_ended, is_whole, has_reported;
  guint64 n_fixes, n_trips, n_bad, n_by_fate[ODM_N_FIX_FATES];
  guint64 n_after_silence, n_late_reported;
};

OdmCutter *
odm_cutter_new (const OdmSettings *settings, GError **error)
{
  if (!odm_settings_check (settings, ODM_FOR_TRIPCUT, error))
    return NULL;
  OdmCutter *cutter = g_new0 (OdmCutter, 1);
  cutter->settings = odm_settings_copy (settings);
  cutter->trips = odm_trip_queue_new ();
  cutter->rule = (OdmCutRule){ cutter->settings, odm_trip_queue_add, cutter->trips };
  if (settings->reorder != 0)
    cutter->reorder = odm_reorder_new (settings->reorder, (guint) settings->threads);
  cutter->clock = ODM_NEW_STREAM_CLOCK;
  cutter->vehicles =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, (GDestroyNotify) odm_vehicle_free);
  return cutter;
}

void
odm_cutter_free (OdmCutter *cutter)
{
  g_clear_pointer (&cutter->reorder, odm_reorder_free);
  odm_trip_queue_free (cutter->trips);
  g_hash_table_unref (cutter->vehicles);
  odm_settings_free (cutter->settings);
  g_free (cutter);
}

/* ---- Fixes in order of time ---- */

static void
leave (GQueue *queue, GList *link)
{
  if (g_steal_pointer (&link->data))
    g_queue_unlink (queue, link);
}

static void
move_to_tail (GQueue *queue, GList *link, OdmVehicle *vehicle)
{
  leave (queue, link);
  link->data = vehicle;
  g_queue_push_tail_link (queue, link);
}

static void
hear (OdmCutter *cutter, OdmVehicle *vehicle)
{
  vehicle->heard_at = cutter->clock.now;
  move_to_tail (&cutter->by_silence, &vehicle->by_silence, vehicle);
}

static void
end_runs_before (OdmCutter *cutter, double now)
{
  for (OdmVehicle *vehicle; (vehicle = g_queue_peek_head (&cutter->by_silence))
                            && now - vehicle->heard_at > cutter->settings->max_gap;) {
    odm_vehicle_end_run (vehicle, &cutter->rule);
    leave (&cutter->by_silence, &vehicle->by_silence);
    leave (&cutter->by_finish, &vehicle->by_finish);
    if (vehicle->n_waiting == 0)
      g_hash_table_remove (cutter->vehicles, &vehicle->id.key);
    else
      odm_vehicle_clear_trip (vehicle);
  }
}

static void
advance_clock (OdmCutter *cutter, const OdmFix *fix)
{
  if (odm_stream_clock_advance (&cutter->clock, fix->time, fix->vehicle->id.key)) {
    OdmVehicle *leaper = g_hash_table_lookup (cutter->vehicles, &cutter->clock.leaper);
    if (leaper && leaper->has_run)
      hear (cutter, leaper);
  }
  end_runs_before (cutter, cutter->clock.now);
}

static void
cut (OdmCutter *cutter, const OdmFix *fix)
{
  OdmVehicle *vehicle = fix->vehicle;
  advance_clock (cutter, fix);
  vehicle->n_waiting--;
  cutter->n_after_silence += !vehicle->has_run && fix->time < cutter->clock.now ? 1 : 0;
  double finish_before = odm_vehicle_get_earliest_finish (vehicle);
  OdmFixFate fate = odm_vehicle_add (fix, &cutter->rule);
  cutter->n_by_fate[fate]++;
  if (fate == ODM_FIX_TAKEN) {
    double finish = odm_vehicle_get_earliest_finish (vehicle);
    hear (cutter, vehicle);
    if (isnan (finish))
      leave (&cutter->by_finish, &vehicle->by_finish);
    else if (finish == fix->time || finish != finish_before)
      move_to_tail (&cutter->by_finish, &vehicle->by_finish, vehicle);
  }
  const OdmVehicle *first = g_queue_peek_head (&cutter->by_finish);
  odm_trip_queue_release (cutter->trips,
                          first ? odm_vehicle_get_earliest_finish (first) : INFINITY);
}

/* ---- Reports ---- */

/* At the first, and whenever they have grown tenfold, as a stream may never end. */
static void
warn_of_late_fixes (OdmCutter *cutter)
{
  guint64 n_dropped = cutter->n_by_fate[ODM_FIX_LATE], n_late = n_dropped + cutter->n_after_silence;
  if (n_late <= (cutter->has_ended ? 1 : 10) * cutter->n_late_reported)
    return;
  cutter->n_late_reported = n_late;
  odm_warn (&cutter->settings->listener,
            "fixes are out of order: %s were dropped as older than their vehicle's last, and %s "
            "came too late to "
            "continue a trip; set %s to the seconds that a fix may be late, or to -1 for a file",
            ODM_COUNT (n_dropped), ODM_COUNT (cutter->n_after_silence), ODM_NAME ("reorder"));
}

static void
warn_of_dropped_fixes (const OdmCutter *cutter)
{
  guint64 n_repeated = cutter->n_by_fate[ODM_FIX_REPEATED],
          n_jumped = cutter->n_by_fate[ODM_FIX_JUMPED];
  if (n_repeated + n_jumped > 0)
    odm_warn (&cutter->settings->listener,
              "%s of %s fixes were dropped: %s repeated a time, and %s jumped faster than %s",
              ODM_COUNT (n_repeated + n_jumped), ODM_COUNT (cutter->n_fixes),
              ODM_COUNT (n_repeated), ODM_COUNT (n_jumped), ODM_NAME ("max-speed"));
  if (cutter->is_whole && cutter->n_fixes > 0 && cutter->n_trips == 0)
    odm_warn (&cutter->settings->listener,
              "the fixes make no trip; if they are further apart than %s, raise it",
              ODM_NAME ("max-gap"));
}

OdmCutStats
odm_cutter_get_stats (const OdmCutter *cutter)
{
  const guint64 *counts = cutter->n_by_fate;
  return (OdmCutStats){
    cutter->n_fixes,       cutter->n_trips,          g_hash_table_size (cutter->vehicles),
    cutter->n_bad,         counts[ODM_FIX_REPEATED], counts[ODM_FIX_LATE],
    counts[ODM_FIX_JUMPED]
  };
}

/* ---- Batches ---- */

static gboolean
find_columns (const OdmBatch *batch, const OdmColumn *columns[ODM_N_FIX_FIELDS], GError **error)
{
  for (OdmFixField field = 0; field < ODM_FIX_OCCUPIED; field++)
    if (!(columns[field] = odm_batch_require_column (
              batch, odm_fix_type.fields[field].names[0],
              field == ODM_FIX_VEHICLE ? ODM_TYPE_ID : ODM_TYPE_FLOAT64, error)))
      return FALSE;
  return odm_batch_find_optional (batch, "occupied", ODM_TYPE_FLOAT64, &columns[ODM_FIX_OCCUPIED],
                                  error);
}

static OdmVehicle *
get_vehicle (OdmCutter *cutter, OdmId id)
{
  OdmVehicle *vehicle = g_hash_table_lookup (cutter->vehicles, &id.key);
  if (!vehicle) {
    vehicle = odm_vehicle_new (id);
    g_hash_table_insert (cutter->vehicles, &vehicle->id.key, vehicle);
  }
  return vehicle;
}

gboolean
odm_cutter_add (OdmCutter *cutter, const OdmBatch *batch, GError **error)
{
  const OdmColumn *columns[ODM_N_FIX_FIELDS];
  if (!find_columns (batch, columns, error)
      || !odm_time_kinds_check (
          "the fixes", cutter->time_kinds |= odm_column_get_time_kinds (columns[ODM_FIX_TIME]),
          error))
    return FALSE;
  for (gsize row = 0, n_rows = odm_batch_get_n_rows (batch); row < n_rows; row++) {
    OdmFix fix = { NULL, odm_column_get_number (columns[ODM_FIX_TIME], row),
                   odm_column_get_number (columns[ODM_FIX_LAT], row),
                   odm_column_get_number (columns[ODM_FIX_LON], row),
                   columns[ODM_FIX_OCCUPIED]
                       ? odm_column_get_number (columns[ODM_FIX_OCCUPIED], row)
                       : NAN };
    cutter->n_fixes++;
    if (!odm_has_value (columns[ODM_FIX_VEHICLE], row) || !isfinite (fix.time)
        || !odm_is_place (fix.lat, fix.lon)) {
      cutter->n_bad++;
      continue;
    }
    fix.vehicle = get_vehicle (cutter, odm_get_id (columns[ODM_FIX_VEHICLE], row));
    fix.vehicle->n_waiting++;
    if (!cutter->reorder)
      cut (cutter, &fix);
    else if (!odm_reorder_add (cutter->reorder, &fix, error))
      return FALSE;
    while (cutter->reorder && odm_reorder_take (cutter->reorder, &fix))
      cut (cutter, &fix);
  }
  warn_of_late_fixes (cutter);
  return TRUE;
}

gboolean
odm_cutter_end (OdmCutter *cutter, gboolean is_whole, GError **error)
{
  cutter->has_ended = TRUE;
  cutter->is_whole = is_whole;
  return !is_whole || !cutter->reorder || odm_reorder_end (cutter->reorder, error);
}

/* Returns whether all is cut. */
static gboolean
cut_the_rest (OdmCutter *cutter)
{
  for (OdmFix fix; cutter->reorder && odm_reorder_take (cutter->reorder, &fix);) {
    cut (cutter, &fix);
    if (odm_trip_queue_count_rows (cutter->trips) >= BLOCK_TRIPS)
      return FALSE;
  }
  if (cutter->is_whole)
    end_runs_before (cutter, INFINITY);
  odm_trip_queue_release (cutter->trips, INFINITY);
  return TRUE;
}

GBytes *
odm_cutter_take (OdmCutter *cutter)
{
  gboolean is_last = cutter->has_ended && !cutter->has_reported && cut_the_rest (cutter);
  gsize n_trips = odm_trip_queue_count_rows (cutter->trips);
  cutter->n_trips += n_trips;
  if (is_last) {
    cutter->has_reported = TRUE;
    warn_of_late_fixes (cutter);
    warn_of_dropped_fixes (cutter);
  }
  return n_trips > 0 || (is_last && cutter->n_trips == 0)
             ? odm_trip_queue_take (cutter->trips, cutter->time_kinds)
             : NULL;
}
