/* Links with very many trips, shaped to take every path through a search. */
#include "devices.h"
#include "index/cache.h"
#include "index/saved.h"
#include "matchers.h"
#include "scratch.h"

#define WINDOW 3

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

static void
assert_city (const OdmSettings *settings)
{
  g_autoptr (Trips) queries = new_queries ();
  g_assert_cmpuint (assert_matcher_agrees (settings, city, queries, 40), >, ODM_LIGHT_MATCHES);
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
  OdmSettings settings = city_settings (device, ODM_NEIGHBOURS_PAST);
  settings.list_matches = 5;
  assert_city (&settings);
}

/* One query a second, so that both limits fall on each side of every summary's bounds. The longer
 * history is heavy, so the same goes for the bounds in the cache. */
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
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 300), >, sizes[i]);
  }
}

/* Some of these heavy pairs want the same slot of the cache, and each has its own answer. */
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
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  for (int round = 0; round < 2; round++) {
    g_autoptr (GPtrArray) batches = cut_into_batches (queries, 100);
    answer_batches (matcher, batches);
    g_assert_cmpuint (assert_batches (batches, &settings, history, queries), ==,
                      (guint64) queries->len * (ODM_LIGHT_MATCHES + 2));
  }
}

static OdmPair
numbered_pair (gsize number)
{
  return (OdmPair){ .heads.begin = number % 1000, .runs.begin = number / 1000 };
}

static void
test_full_cache_keeps_pairs_apart (void)
{
  g_autofree OdmCacheSlot *cache = g_malloc0 (ODM_CACHE_SIZE);
  const gsize n_pairs = (gsize) 2 * ODM_CACHE_SLOTS;
  gsize n_filled = 0, n_found = 0;
  gboolean is_claimed;
  for (gsize number = 0; number < n_pairs; number++) {
    OdmCacheSlot *slot = odm_cache_find (cache, numbered_pair (number), &is_claimed);
    g_assert_cmpint (is_claimed, ==, slot != NULL);
    if (!slot)
      continue;
    g_assert_null (odm_cache_find (cache, numbered_pair (number), &is_claimed));
    odm_slot_fill (slot, numbered_pair (number), &(OdmSummary){ .count = number });
    n_filled++;
  }
  for (gsize number = 0; number < n_pairs; number++) {
    const OdmCacheSlot *slot = odm_cache_find (cache, numbered_pair (number), &is_claimed);
    g_assert_false (is_claimed);
    g_assert_true (!slot || slot->summary.count == number);
    n_found += slot ? 1 : 0;
  }
  g_assert_cmpuint (n_found, ==, n_filled);
  g_assert_cmpuint (n_found, >, ODM_CACHE_SLOTS / 2);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  build_city ();
  g_test_add_func ("/city-has-every-shape", test_city_has_every_shape);
  g_test_add_func ("/full-cache-keeps-pairs-apart", test_full_cache_keeps_pairs_apart);
  add_device_test ("all", test_all);
  add_device_test ("others", test_others);
  add_device_test ("past", test_past);
  add_device_test ("lists", test_lists);
  add_device_test ("limits-meet-bounds", test_limits_meet_bounds);
  add_device_test ("many-heavy-pairs", test_many_heavy_pairs);
  return g_test_run ();
}
