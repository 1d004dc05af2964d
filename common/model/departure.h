/* What is known of a trip when it departs. A model sees a query through this alone, so the query's
 * own eta cannot reach its estimate. */
#pragma once

#include <stdbool.h>

#include "model/answer.h"
#include "support/settings.h"

#define ODM_HOUR 3600
#define ODM_DAY 86400

/* A cell of one of the user's own columns. */
typedef struct {
  guint64 key;        /* as a category; 0 if it is missing or a list */
  float number;       /* NaN for text, and if it is missing or a list */
  guint32 n_items;    /* of a list; else 0 */
  const float *items; /* NaN if missing; text is a whole number from ODM_FIRST_TEXT_ITEM on */
} OdmInputValue;

#define ODM_NO_VALUE ((OdmInputValue){ 0, NAN, 0, NULL })
#define ODM_FIRST_TEXT_ITEM 0x1p100F

ODM_SHARED gboolean
odm_is_fraction (float number)
{
  return fabsf (number) < 0x1p23F && number != (float) (gint32) number;
}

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
ODM_SHARED gboolean
odm_departure_has_ends (const OdmDeparture *departure, OdmEndsKind kind)
{
  return kind == ODM_ENDS_POINTS ? departure->has_points : departure->has_ids;
}

/* Of one that was read for zones: its id for a model of that kind, and all of it so. */
ODM_SHARED gint64
odm_departure_get_id (const OdmDeparture *departure, OdmEndsKind kind, guint side)
{
  return kind == ODM_ENDS_LINKS && departure->n_links > 0
             ? departure->links[side == 0 ? 0 : departure->n_links - 1]
             : departure->ids[side];
}

ODM_SHARED void
odm_departure_narrow (OdmDeparture *departure, OdmEndsKind kind)
{
  for (guint side = 0; side < 2; side++)
    departure->ids[side] = odm_departure_get_id (departure, kind, side);
  departure->has_ids |= kind == ODM_ENDS_LINKS && departure->n_links > 0;
  departure->n_links = kind == ODM_ENDS_LINKS ? departure->n_links : 0;
}

typedef struct OdmDepartures OdmDepartures;

/* Leaves what a matrix knows. */
ODM_SHARED void
odm_departure_hide_sizes (OdmDeparture *departure)
{
  departure->dist = departure->simple_eta = NAN;
  departure->n_links = 0;
}

/* Seconds since the last Monday began, in UTC. */
ODM_SHARED double
odm_second_of_week (double time)
{
  const double week = 7.0 * ODM_DAY, a_monday = 4.0 * ODM_DAY; /* 1970-01-05 */
  double since = floor (time) - a_monday;
  return since - week * floor (since / week);
}
