/* Cuts one vehicle's fixes, in order of time, into trips.
 *
 * A run of fixes ends at a gap, or where `occupied` changes. An occupied run is a trip. Where fixes
 * do not say, the trips are a run's parts between stops. A stop stays near its first fix, the
 * anchor. */
#pragma once

#include "odmatch.h"
#include "support/bytes.h"
#include "support/settings.h"

typedef struct OdmVehicle OdmVehicle;

typedef struct {
  OdmVehicle *vehicle;
  double time, lat, lon;
  double occupied; /* NaN if it does not say */
} OdmFix;

/* Its track, of longitudes and latitudes in turn, and its seconds since `depart` are borrowed. */
typedef struct {
  const OdmVehicle *vehicle;
  double depart, eta, dist;
  const double *track, *times;
  gsize n_points;
} OdmCutTrip;

typedef struct {
  const OdmSettings *settings;
  void (*take) (const OdmCutTrip *trip, gpointer data);
  gpointer data;
} OdmCutRule;

struct OdmVehicle {
  OdmId id; /* it owns the text */
  gboolean has_run, is_stopped;
  OdmFix last, anchor;

  /* A tracker that wakes may give a stale place. So the first fix after a silence gives way to two
   * in a row that are jumps from it, and not from each other. */
  gboolean last_is_first;
  OdmFix jumped; /* the latest since `last`; without a vehicle if there is none */

  /* The trip so far, and how far that was at the anchor. */
  OdmBytes track, times;
  double depart, dist, anchor_dist;
  gsize anchor_size;

  /* For the cutter. */
  guint64 n_waiting;
  double heard_at;
  GList by_silence, by_finish;
};

typedef enum {
  ODM_FIX_TAKEN,
  ODM_FIX_REPEATED,
  ODM_FIX_LATE,
  ODM_FIX_JUMPED,
  ODM_N_FIX_FATES
} OdmFixFate;

OdmVehicle *odm_vehicle_new (OdmId id);
void odm_vehicle_free (OdmVehicle *vehicle);

/* Gives back the memory of its last trip. */
void odm_vehicle_clear_trip (OdmVehicle *vehicle);

OdmFixFate odm_vehicle_add (const OdmFix *fix, const OdmCutRule *rule);
void odm_vehicle_end_run (OdmVehicle *vehicle, const OdmCutRule *rule);

/* The earliest time at which the trip under way may turn out to have finished; NaN without one. */
double odm_vehicle_get_earliest_finish (const OdmVehicle *vehicle);
