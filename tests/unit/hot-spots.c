/* Links with very many trips, shaped to take every path through a search. */
#include "devices.h"
#include "index/query.h"
#include "index/saved.h"
#include "matchers.h"
#include "scratch.h"

#define WINDOW 3
#define N_ROUNDS 6

/* Enough that each warp of a heavy query's block has summaries to use. */
#define N_SHUTTLES 50000
#define N_BUSES 4000
#define N_TAXIS 16000

/* Shuttles and buses keep to one route each, so their ranks make one run, in history order. Taxis
 * all end differently, so the links that they pass on the way have many short runs. */
enum {
  AIRPORT = 1,
  HOTEL,
  DEPOT,
  SCHOOL,
  CENTRE, /* where many taxis start, */
  SUBURB, /* some, */
  FARM,   /* and few */
  BRIDGE, /* what many taxis pass near their end, */
  TUNNEL, /* and few */
  ROAD,
  FIRST_HOME,
};

static const struct {
  gint64 origin, destination;
  gboolean probes_by_head, has_many_probes;
} pairs[] = {
  { AIRPORT, HOTEL, FALSE, FALSE }, { DEPOT, SCHOOL, FALSE, FALSE },
  { CENTRE, BRIDGE, FALSE, TRUE },  { SUBURB, BRIDGE, TRUE, TRUE },
  { FARM, BRIDGE, TRUE, FALSE },    { CENTRE, TUNNEL, FALSE, FALSE },
  { FARM, TUNNEL, TRUE, FALSE },    { AIRPORT, BRIDGE, FALSE, TRUE },
  { DEPOT, HOTEL, FALSE, FALSE },
};

static Trips *city;
static const char *city_path;

static void
add_taxi (GRand *rand)
{
  int start = g_rand_int_range (rand, 0, 100), end = g_rand_int_range (rand, 0, 100);
  gint64 origin = start < 1 ? FARM : start < 12 ? SUBURB : start < 20 ? AIRPORT : CENTRE;
  gint64 passed = end < 4 ? TUNNEL : end < 50 ? BRIDGE : ROAD;
  TRIPS_ADD (city, origin, ROAD, ROAD, passed, ROAD, FIRST_HOME + city->len);
}

static void
build_city (void)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  city = trips_new ();
  while (city->len < N_SHUTTLES)
    TRIPS_ADD (city, AIRPORT, ROAD, ROAD, ROAD, HOTEL);
  while (city->len < N_SHUTTLES + N_BUSES)
    TRIPS_ADD (city, DEPOT, ROAD, ROAD, ROAD, SCHOOL);
  while (city->len < N_SHUTTLES + N_BUSES + N_TAXIS)
    add_taxi (rand);
  city_path = trips_write (city);
}

/* Each pair is asked before, amid and after its trips, and with the ids of some of them. */
static Trips *
new_queries (void)
{
  static const gint64 moments[] = { -1000, 0,     300,   20000, 49999, 50300,
                                    52000, 53999, 60000, 69999, 71000, 900000 };
  Trips *queries = trips_new ();
  for (gsize moment = 0; moment < G_N_ELEMENTS (moments); moment++) {
    for (gsize i = 0; i < G_N_ELEMENTS (pairs); i++) {
      Trip *query = TRIPS_ADD (queries, pairs[i].origin, pairs[i].destination);
      query->id = moments[moment];
      query->depart = FIRST_DEPART + (double) moments[moment];
    }
  }
  return queries;
}

static OdmSettings
city_settings (const char *device, OdmNeighbours neighbours)
{
  OdmSettings settings = default_settings (device, city_path);
  settings.window = WINDOW;
  settings.neighbours = neighbours;
  return settings;
}

/* The CPU builds tables as searches pay for them, so the queries are asked again and again. Returns
 * the bytes that the matcher then holds. */
static gsize
assert_rounds (const OdmSettings *settings, const Trips *history, const Trips *queries,
               guint64 fewest_matches)
{
  g_autoptr (OdmMatcher) matcher = load_matcher (settings, NULL);
  for (int round = 0; round < (settings->table_memory == 0 ? 1 : N_ROUNDS); round++) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, 40);
    answer_batches (matcher, batches);
    if (round == 0 || round == N_ROUNDS - 1)
      g_assert_cmpuint (assert_batches (batches, settings, history, queries), >=, fewest_matches);
    odm_matcher_wait_until_idle (matcher);
  }
  return odm_matcher_get_stats (matcher).placement.bytes_held;
}

/* Returns the bytes of the tables. */
static gsize
assert_with_and_without_tables (OdmSettings settings, const Trips *history, const Trips *queries,
                                guint64 fewest_matches)
{
  gsize with = assert_rounds (&settings, history, queries, fewest_matches);
  settings.table_memory = 0;
  return with - assert_rounds (&settings, history, queries, fewest_matches);
}

/* More than the trips in their order, so there are entries too. */
#define ALL_TABLES ((gsize) city->len * 32)

static void
assert_city (const OdmSettings *settings)
{
  g_autoptr (Trips) queries = new_queries ();
  g_assert_cmpuint (assert_with_and_without_tables (*settings, city, queries, ODM_LIGHT_MATCHES), >,
                    ALL_TABLES);
}

/* Fails if a change to the index or its limits leaves the other tests on the easy paths. */
static void
test_city_has_every_shape (void)
{
  g_autoptr (GPtrArray) inputs = odm_location_expand (save_history (city_path, WINDOW), NULL);
  g_auto (OdmSaved) saved = { 0 };
  g_assert_true (odm_saved_read (inputs->pdata[0], FALSE, 1, &saved, NULL, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (pairs); i++) {
    OdmPair pair = { odm_lists_find (&saved.index->heads, pairs[i].origin),
                     odm_lists_find (&saved.index->tails, pairs[i].destination) };
    g_assert_cmpint (odm_pair_probes_by_head (pair), ==, pairs[i].probes_by_head);
    g_assert_cmpint (odm_pair_count_probes (pair) > ODM_LIGHT_PROBES, ==, pairs[i].has_many_probes);
  }
  G_STATIC_ASSERT (N_SHUTTLES > ODM_LIGHT_MATCHES && N_BUSES < ODM_LIGHT_MATCHES);
  G_STATIC_ASSERT (N_BUSES > 12 * ODM_SUMMARY_SPAN);
}

static void
test_all (const char *device)
{
  OdmSettings settings = city_settings (device, ODM_NEIGHBOURS_ALL);
  assert_city (&settings);
}

static void
test_others (const char *device)
{
  OdmSettings settings = city_settings (device, ODM_NEIGHBOURS_OTHERS);
  assert_city (&settings);
}

static void
test_past (const char *device)
{
  OdmSettings settings = city_settings (device, ODM_NEIGHBOURS_PAST);
  assert_city (&settings);
  settings.min_age = 600;
  settings.max_age = 15000;
  assert_city (&settings);
}

static void
test_lists (const char *device)
{
  for (OdmNeighbours neighbours = 0; neighbours <= ODM_NEIGHBOURS_PAST; neighbours++) {
    OdmSettings settings = city_settings (device, neighbours);
    settings.list_matches = 1 + 20 * (int) neighbours;
    assert_city (&settings);
  }
}

/* Tables are in the order of ids or of times, and a history need be in neither. */
static void
test_shuffled_town (const char *device)
{
  Town town = { .n_links = 8, .longest_route = 9 };
  g_autoptr (Trips) history = trips_new_random (5, 12000, town);
  g_autoptr (Trips) queries = trips_new_random (6, 200, town);
  g_autoptr (GRand) rand = g_rand_new_with_seed (7);
  for (guint i = 0; i < history->len + queries->len; i++) {
    Trip *trip = i < history->len ? trip_at (history, i) : trip_at (queries, i - history->len);
    trip->id_form = ODM_ID_SIGNED;
    trip->id = g_rand_int_range (rand, -500, 500);
    trip->depart = g_rand_int_range (rand, -3000, 3000);
    trip->eta = i % 2 ? g_rand_int_range (rand, 1, 90) : g_rand_double_range (rand, 1e-200, 1);
  }
  const char *path = trips_write (history);
  for (OdmNeighbours neighbours = 0; neighbours <= ODM_NEIGHBOURS_PAST; neighbours++) {
    OdmSettings settings = default_settings (device, path);
    settings.window = 4;
    settings.list_matches = 3;
    settings.neighbours = neighbours;
    settings.max_age = neighbours == ODM_NEIGHBOURS_PAST ? 2000 : -1;
    g_assert_cmpuint (assert_with_and_without_tables (settings, history, queries, 50000), >,
                      (gsize) history->len * 64);
  }
}

/* From too little for any table to enough for all. */
static void
test_tables_keep_to_their_budget (const char *device)
{
  g_autoptr (Trips) queries = new_queries ();
  OdmSettings settings = city_settings (device, ODM_NEIGHBOURS_PAST);
  settings.table_memory = 0;
  gsize bare = assert_rounds (&settings, city, queries, 1), tables = 0;
  for (settings.table_memory = 1; settings.table_memory < 40; settings.table_memory *= 3) {
    tables = assert_rounds (&settings, city, queries, 1) - bare;
    g_assert_cmpuint (tables, <=, (gsize) settings.table_memory << 20);
  }
  g_assert_cmpuint (tables, >, ALL_TABLES);
}

/* One query a second, so that both limits fall on each side of every summary's bounds, and of every
 * prefix sum. The longer history is heavy. */
static void
test_limits_meet_bounds (const char *device)
{
  static const guint sizes[] = { 12 * ODM_SUMMARY_SPAN, ODM_LIGHT_MATCHES + 1 };
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (Trips) history = trips_new ();
    g_autoptr (Trips) queries = trips_new ();
    while (history->len < sizes[i])
      TRIPS_ADD (history, AIRPORT, HOTEL)->eta = 10;
    for (guint second = 0; second < ODM_SUMMARY_SPAN + 40; second++) {
      TRIPS_ADD (queries, AIRPORT, HOTEL)->depart = FIRST_DEPART + second;
      TRIPS_ADD (queries, AIRPORT, HOTEL)->depart = FIRST_DEPART + second + sizes[i];
      TRIPS_ADD (queries, AIRPORT, HOTEL)->depart = FIRST_DEPART + second + 2 * sizes[i];
    }
    OdmSettings settings = default_settings (device, trips_write (history));
    settings.neighbours = ODM_NEIGHBOURS_PAST;
    settings.min_age = 7;
    settings.max_age = sizes[i] + 20;
    g_assert_cmpuint (assert_with_and_without_tables (settings, history, queries, sizes[i]), >, 0);
  }
}

/* Each pair has its own answer. */
static void
test_many_heavy_pairs (const char *device)
{
  enum {
    WIDE = 24
  };
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) queries = trips_new ();
  gint64 route[2 * WIDE];
  for (guint i = 0; i < G_N_ELEMENTS (route); i++)
    route[i] = i;
  while (history->len <= ODM_LIGHT_MATCHES)
    trips_add (history, route, G_N_ELEMENTS (route));
  for (gint64 pair = 0; pair < (gint64) WIDE * WIDE; pair++) {
    TRIPS_ADD (history, pair % WIDE, WIDE + pair / WIDE)->eta = 100 + (double) pair;
    TRIPS_ADD (queries, pair % WIDE, WIDE + pair / WIDE);
  }
  OdmSettings settings = default_settings (device, trips_write (history));
  settings.window = WIDE;
  settings.neighbours = ODM_NEIGHBOURS_ALL;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  for (int round = 0; round < 2; round++) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, 100);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, history, queries), ==,
                      (guint64) queries->len * (ODM_LIGHT_MATCHES + 2));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  build_city ();
  g_test_add_func ("/city-has-every-shape", test_city_has_every_shape);
  add_device_test ("all", test_all);
  add_device_test ("others", test_others);
  add_device_test ("past", test_past);
  add_device_test ("lists", test_lists);
  add_device_test ("shuffled-town", test_shuffled_town);
  add_device_test ("tables-keep-to-their-budget", test_tables_keep_to_their_budget);
  add_device_test ("limits-meet-bounds", test_limits_meet_bounds);
  add_device_test ("many-heavy-pairs", test_many_heavy_pairs);
  return g_test_run ();
}
