/* Reads departures from the columns of a batch. */
#pragma once

#include "model/values.h"
#include "support/zone.h"
#include "trips/ends.h"

/* A batch's columns. Any may be NULL, but not all ends. */
struct OdmDepartures {
  OdmEndColumns ends;
  const OdmColumn *departs, *dists, *simple_etas, *movings, *tracks, *lats;
  const OdmColumn *inputs[ODM_MOST_INPUTS];
  guint n_inputs;
};

/* `columns` are the user's own, as a model's facts have them. */
gboolean odm_departures_init (OdmDepartures *departures, const OdmBatch *batch,
                              const char *const *columns, GError **error);

/* For a model of that kind. Unless it is links, the ids are zones. Its values are in the slabs. */
void odm_departures_read (const OdmDepartures *departures, gsize first, gsize count,
                          OdmEndsKind kind, OdmSlabs *slabs, OdmDeparture *each);

static inline OdmDeparture
odm_departures_get (const OdmDepartures *departures, gsize row, OdmEndsKind kind, OdmSlabs *slabs)
{
  OdmDeparture departure;
  odm_departures_read (departures, row, 1, kind, slabs, &departure);
  return departure;
}

/* A row of a float64 column that may be NULL; NaN unless it is finite and above 0. */
double odm_positive_at (const OdmColumn *column, gsize row);

/* The same for a time, which must fall in the years 1 to 9999. */
double odm_time_at (const OdmColumn *column, gsize row);

/* From 0 to below 168, by the zone's clocks; NaN for NaN. */
float odm_hour_of_week (double time, const OdmZone *zone);
