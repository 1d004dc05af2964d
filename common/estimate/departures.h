/* What is known of a trip when it departs. A model sees a query through this alone, so the query's
 * own eta cannot reach its estimate. */
#pragma once

#include "batch/batch.h"

/* A missing number is NaN. */
typedef struct {
  const gint64 *links;
  gsize n_links; /* 0: it has no route */
  double depart, dist, simple_eta;
} OdmDeparture;

/* A batch's columns. All but the routes may be NULL. */
typedef struct {
  const OdmColumn *routes, *departs, *dists, *simple_etas;
} OdmDepartures;

gboolean odm_departures_init (OdmDepartures *departures, const OdmBatch *batch, GError **error);
OdmDeparture odm_departures_get (const OdmDepartures *departures, gsize row);

/* A row of a float64 column that may be NULL; NaN unless it is finite and above 0. */
double odm_positive_at (const OdmColumn *column, gsize row);

/* The same for a time, which must fall in the years 1 to 9999. */
double odm_time_at (const OdmColumn *column, gsize row);

/* Seconds since the last Monday began, in UTC. */
double odm_second_of_week (double time);

#define ODM_HOUR 3600
#define ODM_DAY 86400
#define ODM_FIRST_TIME (-62135596800.0)
#define ODM_LAST_TIME 253402300799.0
