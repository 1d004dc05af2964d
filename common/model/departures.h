/* What is known of a trip when it departs. A model sees a query through this alone, so the query's
 * own eta cannot reach its estimate. */
#pragma once

#include <stdbool.h>

#include "model/values.h"
#include "support/zone.h"
#include "trips/ends.h"

/* A missing number is NaN. */
typedef struct {
  const gint64 *links;
  const OdmInputValue *values; /* one for each of the user's columns */
  double depart, dist, simple_eta;
  double points[2][2]; /* the latitude and the longitude of each end */
  gint64 ids[2];       /* the keys of zones, or the first and the last link */
  guint32 n_links;     /* 0: it has no route */
  bool has_ids : 1, has_points : 1;
  bool dist_is_driven : 1; /* and so an outcome */
  bool is_moving : 1;      /* the origin is where a vehicle under way is now */
  bool is_passing : 1;     /* it drives on at the destination, as in a part of a track */
  bool is_direct : 1;      /* it is surely no errand, as in a matrix */
} OdmDeparture;

/* For a model of that kind, as odm_departures_get gives it. */
static inline gboolean
odm_departure_has_ends (const OdmDeparture *departure, OdmEndsKind kind)
{
  return kind == ODM_ENDS_POINTS ? departure->has_points : departure->has_ids;
}

/* Of one that was read for zones: its id for a model of that kind, and all of it so. */
static inline gint64
odm_departure_get_id (const OdmDeparture *departure, OdmEndsKind kind, guint side)
{
  return kind == ODM_ENDS_LINKS && departure->n_links > 0
             ? departure->links[side == 0 ? 0 : departure->n_links - 1]
             : departure->ids[side];
}

static inline void
odm_departure_narrow (OdmDeparture *departure, OdmEndsKind kind)
{
  for (guint side = 0; side < 2; side++)
    departure->ids[side] = odm_departure_get_id (departure, kind, side);
  departure->has_ids |= kind == ODM_ENDS_LINKS && departure->n_links > 0;
  departure->n_links = kind == ODM_ENDS_LINKS ? departure->n_links : 0;
}

/* A batch's columns. Any may be NULL, but not all ends. */
typedef struct {
  OdmEndColumns ends;
  const OdmColumn *departs, *dists, *simple_etas, *movings, *tracks, *lats;
  const OdmColumn *inputs[ODM_MOST_INPUTS];
  guint n_inputs;
} OdmDepartures;

/* `columns` are the user's own, as a model's facts have them. */
gboolean odm_departures_init (OdmDepartures *departures, const OdmBatch *batch,
                              const char *const *columns, GError **error);

/* For a model of that kind. Unless it is links, the ids are zones. Its values are in the slabs. */
OdmDeparture odm_departures_get (const OdmDepartures *departures, gsize row, OdmEndsKind kind,
                                 OdmSlabs *slabs);

/* A row of a float64 column that may be NULL; NaN unless it is finite and above 0. */
double odm_positive_at (const OdmColumn *column, gsize row);

/* The same for a time, which must fall in the years 1 to 9999. */
double odm_time_at (const OdmColumn *column, gsize row);

/* Seconds since the last Monday began, in UTC. */
double odm_second_of_week (double time);

/* From 0 to below 168, by the zone's clocks; NaN for NaN. */
float odm_hour_of_week (double time, const OdmZone *zone);

#define ODM_HOUR 3600
#define ODM_DAY 86400
