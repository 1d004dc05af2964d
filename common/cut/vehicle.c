#include "cut/vehicle.h"

#include "read/records.h"
#include "trips/cells.h"

#define POINT_SIZE (2 * sizeof (double))

OdmVehicle *
odm_vehicle_new (OdmId id)
{
  OdmVehicle *vehicle = g_malloc0 (sizeof *vehicle + id.text_size);
  vehicle->id = id;
  if (id.text_size > 0)
    memcpy (vehicle + 1, id.text, id.text_size);
  vehicle->id.text = (const char *) (vehicle + 1);
  return vehicle;
}

void
odm_vehicle_clear_trip (OdmVehicle *vehicle)
{
  odm_bytes_clear (&vehicle->track);
  odm_bytes_clear (&vehicle->times);
}

void
odm_vehicle_free (OdmVehicle *vehicle)
{
  odm_vehicle_clear_trip (vehicle);
  g_free (vehicle);
}

static double
measure (const OdmFix *from, const OdmFix *to)
{
  double east = (to->lon - from->lon) * odm_cos_degrees ((from->lat + to->lat) / 2);
  return ODM_METRES_A_DEGREE * hypot (east, to->lat - from->lat);
}

static void
add_point (OdmVehicle *vehicle, double metres)
{
  odm_bytes_append (&vehicle->track, (double[]){ vehicle->last.lon, vehicle->last.lat },
                    POINT_SIZE);
  odm_bytes_append (&vehicle->times, &(double){ vehicle->last.time - vehicle->depart },
                    sizeof (double));
  vehicle->dist += metres;
}

/* At the last fix. */
static void
begin_trip (OdmVehicle *vehicle)
{
  vehicle->track.size = vehicle->times.size = 0;
  vehicle->dist = 0;
  vehicle->depart = vehicle->last.time;
  add_point (vehicle, 0);
}

static void
end_trip (const OdmVehicle *vehicle, double finish, double dist, gsize size, const OdmCutRule *rule)
{
  OdmCutTrip trip = { vehicle,
                      vehicle->depart,
                      finish - vehicle->depart,
                      dist,
                      (const double *) vehicle->track.data,
                      (const double *) vehicle->times.data,
                      size / POINT_SIZE };
  if (trip.eta >= rule->settings->min_time)
    rule->take (&trip, rule->data);
}

static void
set_anchor (OdmVehicle *vehicle)
{
  vehicle->anchor = vehicle->last;
  vehicle->anchor_dist = vehicle->dist;
  vehicle->anchor_size = vehicle->track.size;
  vehicle->is_stopped = FALSE;
}

/* The next trip starts at the stop's last fix, so a parked vehicle holds only that. */
static void
watch_for_stop (OdmVehicle *vehicle, const OdmCutRule *rule)
{
  if (!vehicle->is_stopped
      && vehicle->last.time - vehicle->anchor.time >= rule->settings->stop_time) {
    end_trip (vehicle, vehicle->anchor.time, vehicle->anchor_dist, vehicle->anchor_size, rule);
    vehicle->is_stopped = TRUE;
  }
  if (vehicle->is_stopped)
    begin_trip (vehicle);
}

void
odm_vehicle_end_run (OdmVehicle *vehicle, const OdmCutRule *rule)
{
  if (vehicle->has_run && vehicle->last.occupied != 0)
    end_trip (vehicle, vehicle->last.time, vehicle->dist, vehicle->track.size, rule);
  vehicle->has_run = FALSE;
}

static gboolean
agree (double one, double other)
{
  return one == other || (isnan (one) && isnan (other));
}

static gboolean
confirms_jump (const OdmFix *fix, const OdmCutRule *rule)
{
  const OdmFix *jumped = &fix->vehicle->jumped;
  return jumped->vehicle && fix->time > jumped->time
         && measure (jumped, fix) <= rule->settings->max_speed * (fix->time - jumped->time);
}

static void
take (const OdmFix *fix, gboolean follows, double metres, const OdmCutRule *rule)
{
  OdmVehicle *vehicle = fix->vehicle;
  vehicle->last_is_first = !follows;
  vehicle->jumped.vehicle = NULL;
  /* A longer track could not be read again. */
  follows = follows && agree (fix->occupied, vehicle->last.occupied)
            && vehicle->track.size < ODM_LONGEST_LIST * POINT_SIZE;
  if (!follows)
    odm_vehicle_end_run (vehicle, rule);
  vehicle->last = *fix;
  vehicle->has_run = TRUE;
  if (!follows)
    begin_trip (vehicle);
  else if (fix->occupied != 0)
    add_point (vehicle, metres);
  if (isnan (fix->occupied)) {
    if (!follows || measure (&vehicle->anchor, fix) > rule->settings->stop_radius)
      set_anchor (vehicle);
    watch_for_stop (vehicle, rule);
  }
}

OdmFixFate
odm_vehicle_add (const OdmFix *fix, const OdmCutRule *rule)
{
  OdmVehicle *vehicle = fix->vehicle;
  double seconds = vehicle->has_run ? fix->time - vehicle->last.time : INFINITY, metres = 0;
  if (seconds <= 0)
    return seconds == 0 ? ODM_FIX_REPEATED : ODM_FIX_LATE;
  gboolean follows = seconds <= rule->settings->max_gap;
  if (follows && (metres = measure (&vehicle->last, fix)) > rule->settings->max_speed * seconds) {
    OdmFix jumped = vehicle->jumped;
    if (!vehicle->last_is_first || !confirms_jump (fix, rule)) {
      vehicle->jumped = *fix;
      return ODM_FIX_JUMPED;
    }
    /* The stale fix is now the one that was counted as a jump. */
    vehicle->has_run = FALSE;
    take (&jumped, FALSE, 0, rule);
    metres = measure (&jumped, fix);
  }
  take (fix, follows, metres, rule);
  return ODM_FIX_TAKEN;
}

double
odm_vehicle_get_earliest_finish (const OdmVehicle *vehicle)
{
  if (!isnan (vehicle->last.occupied))
    return vehicle->last.occupied != 0 ? vehicle->last.time : NAN;
  return vehicle->is_stopped ? NAN : vehicle->anchor.time;
}
