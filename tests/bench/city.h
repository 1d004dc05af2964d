/* An invented city whose trips have the route lengths and the spread of end links of the GIS Cup
 * 2021 data. Travel times are invented too: use it for speed, never for accuracy. */
#pragma once

#include <glib.h>

enum {
  CITY_SIDE = 400,
  CITY_LONGEST_ROUTE = 4 * CITY_SIDE,
};

typedef struct {
  guint32 place; /* on the grid */
  guint32 id;
  double seconds;
} CityLink;

typedef struct {
  guint64 order_id, driver_id;
  guint day, second;
  double eta, simple_eta, dist;
  guint n_links;
  CityLink links[CITY_LONGEST_ROUTE];
} CityTrip;

typedef struct City City;

/* The city is the same every day. `skew` is the Zipf exponent of its places' popularity. */
City *city_new (guint day, double skew);
void city_free (City *city);

/* Trip `number` of the day's `n_trips`. Call it for each in turn. */
void city_make_trip (City *city, guint64 number, guint64 n_trips, CityTrip *trip);

double city_round (double value);
