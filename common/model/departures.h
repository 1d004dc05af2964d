/* What is known of a trip when it departs. A model sees a query through this alone, so the query's
 * own eta cannot reach its estimate. */
#pragma once

#include "model/values.h"
#include "support/zone.h"
#include "trips/ends.h"

/* A missing number is NaN. */
typedef struct {
  const gint64 *links;
  gsize n_links; /* 0: it has no route */
  double depart, dist, simple_eta;
  gboolean has_ids, has_points;
  gboolean is_moving;          /* the origin is where a vehicle under way is now */
  gboolean dist_is_driven;     /* and so an outcome */
  const OdmInputValue *values; /* one for each of the user's columns */
  OdmId ids[2];                /* zones, or the first and the last link */
  double points[2][2];         /* the latitude and the longitude of each end */
} OdmDeparture;

/* A batch's columns. Any may be NULL, but not all ends. */
typedef struct {
  OdmEndColumns ends;
  const OdmColumn *departs, *dists, *simple_etas, *movings, *drivens, *tracks, *lats;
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
