/* A grid of 640,000 directed links with shuffled ids, and an arterial on every eighth street. */
#include "city.h"

#include <math.h>

enum {
  N_LINKS = CITY_SIDE * CITY_SIDE * 4,
  N_PLACES = 60000,
  N_CENTRES = 12,
  N_GUIDES = 65536,
  ARTERIAL_SPACING = 8,
};

typedef struct {
  int x, y;
} Point;

struct City {
  guint64 random;
  guint day;
  guint32 link_ids[N_LINKS];
  float link_seconds[N_LINKS], link_delays[N_LINKS];
  Point places[N_PLACES];
  double popularity_so_far[N_PLACES];
  int first_place_from[N_GUIDES + 1]; /* by share of all popularity; only for speed */
  double chance_of_span[2 * CITY_SIDE];
};

/* SplitMix64, so that the trips are the same with any library. */
static guint64
next_random (City *city)
{
  guint64 bits = city->random += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

static double
next_uniform (City *city)
{
  return (double) (next_random (city) >> 11) / 0x1p53;
}

static double
next_normal (City *city)
{
  double radius = sqrt (-2 * log (1 - next_uniform (city)));
  return radius * cos (2 * G_PI * next_uniform (city));
}

double
city_round (double value)
{
  return round (value * 1e4) / 1e4;
}

static void
lay_links (City *city)
{
  for (guint32 i = 0; i < N_LINKS; i++) {
    guint32 other = (guint32) (next_random (city) % (i + 1));
    city->link_ids[i] = city->link_ids[other];
    city->link_ids[other] = i;
    city->link_seconds[i] = (float) (6 * exp (0.7 * next_normal (city)));
    city->link_delays[i] = (float) exp (0.3 * next_normal (city));
  }
}

static int
scatter (City *city, int centre)
{
  int street = centre + (int) (35 * next_normal (city));
  return CLAMP (street, 1, CITY_SIDE - 2);
}

static void
lay_places (City *city, double skew)
{
  Point centres[N_CENTRES];
  for (int i = 0; i < N_CENTRES; i++) {
    centres[i].x = 60 + (int) (next_random (city) % 280);
    centres[i].y = 60 + (int) (next_random (city) % 280);
  }
  double total = 0;
  for (int i = 0; i < N_PLACES; i++) {
    Point centre = centres[next_random (city) % N_CENTRES];
    city->places[i].x = scatter (city, centre.x);
    city->places[i].y = scatter (city, centre.y);
    city->popularity_so_far[i] = total += pow (i + 5, -skew);
  }
}

static void
fill_tables (City *city)
{
  double total = city->popularity_so_far[N_PLACES - 1];
  for (int guide = 0, place = 0; guide <= N_GUIDES; guide++) {
    while (city->popularity_so_far[place] < (double) guide / N_GUIDES * total)
      place++;
    city->first_place_from[guide] = place;
  }
  for (int span = 0; span < 2 * CITY_SIDE; span++)
    city->chance_of_span[span] = exp (-span / 55.0);
}

City *
city_new (guint day, double skew)
{
  City *city = g_new0 (City, 1);
  city->random = 2021;
  lay_links (city);
  lay_places (city, skew);
  fill_tables (city);
  city->day = day;
  city->random = 0x5eed0000U + day;
  city->random = next_random (city);
  return city;
}

void
city_free (City *city)
{
  g_free (city);
}

static Point
pick_place (City *city)
{
  double share = next_uniform (city), target = share * city->popularity_so_far[N_PLACES - 1];
  int place = city->first_place_from[(int) (share * N_GUIDES)];
  while (city->popularity_so_far[place] < target)
    place++;
  return city->places[place];
}

/* Near destinations are likelier. */
static Point
pick_destination (City *city, Point from)
{
  for (;;) {
    Point to = pick_place (city);
    int span = ABS (to.x - from.x) + ABS (to.y - from.y);
    if (span >= 4 && next_uniform (city) <= city->chance_of_span[span])
      return to;
  }
}

/* Moves one coordinate of `at` to `goal`. */
static void
drive (const City *city, Point *at, int *coordinate, int goal, CityTrip *trip)
{
  int step = goal > *coordinate ? 1 : -1;
  int heading = (coordinate == &at->x ? 0 : 2) + (step > 0 ? 0 : 1);
  for (; *coordinate != goal; *coordinate += step) {
    guint32 place = (guint32) ((at->y * CITY_SIDE + at->x) * 4 + heading);
    trip->links[trip->n_links++] =
        (CityLink){ place, city->link_ids[place], city->link_seconds[place] };
  }
}

static int
nearest_arterial (int street)
{
  return MIN ((street + ARTERIAL_SPACING / 2) / ARTERIAL_SPACING * ARTERIAL_SPACING,
              CITY_SIDE - ARTERIAL_SPACING);
}

static void
plan_route (City *city, CityTrip *trip)
{
  Point at = pick_place (city), to = pick_destination (city, at);
  gboolean y_first = (next_random (city) & 1) != 0;
  int *first = y_first ? &at.y : &at.x, *second = y_first ? &at.x : &at.y;
  int first_goal = y_first ? to.y : to.x, second_goal = y_first ? to.x : to.y;
  trip->n_links = 0;
  drive (city, &at, first, nearest_arterial (*first), trip);
  drive (city, &at, second, nearest_arterial (second_goal), trip);
  drive (city, &at, first, first_goal, trip);
  drive (city, &at, second, second_goal, trip);
}

static double
rush_factor (guint second)
{
  double slice = floor (second / 300.0);
  return 1 + 0.15 * exp (-pow ((slice - 102) / 14, 2)) + 0.2 * exp (-pow ((slice - 219) / 16, 2));
}

void
city_make_trip (City *city, guint64 number, guint64 n_trips, CityTrip *trip)
{
  plan_route (city, trip);
  double planned = 0, driven = 0;
  for (guint i = 0; i < trip->n_links; i++) {
    guint32 place = trip->links[i].place;
    planned += city->link_seconds[place];
    driven += city->link_seconds[place] * city->link_delays[place];
  }
  trip->order_id = (guint64) city->day * 100000000 + number;
  trip->day = city->day;
  trip->second = (guint) (number * 86400 / n_trips);
  trip->eta =
      fmax (11, round (driven * rush_factor (trip->second) * exp (0.15 * next_normal (city))));
  trip->driver_id = next_random (city) % 80000;
  trip->dist = city_round (planned * 7.3);
  trip->simple_eta = fmax (2, round (planned));
}
