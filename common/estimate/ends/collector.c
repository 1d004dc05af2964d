#include "estimate/ends/collector.h"

#include <stdlib.h>

#include "model/trust.h"

/* More would only take longer, so they are thinned out evenly. */
#define MOST_TRIPS 3000000
#define MOST_ROUTES 400000

/* No sum of such times can overflow. */
#define FURTHEST_LOG_ETA 12.0

void
odm_collector_clear (OdmCollector *collector)
{
  odm_bytes_clear (&collector->held);
  odm_bytes_clear (&collector->chosen);
  g_clear_pointer (&collector->names, g_hash_table_unref);
}

static void
note_name (OdmCollector *collector, guint64 key, const OdmId *id)
{
  if (!collector->names)
    collector->names = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
  g_autofree char *name = NULL;
  if (id->form != ODM_ID_STRING && g_hash_table_contains (collector->names, &key))
    return;
  name = id->form == ODM_ID_STRING     ? g_utf8_make_valid (id->text, (gssize) id->text_size)
         : id->form == ODM_ID_UNSIGNED ? g_strdup_printf ("%" G_GUINT64_FORMAT, (guint64) id->key)
                                       : g_strdup_printf ("%" G_GINT64_FORMAT, id->key);
  if (!g_hash_table_contains (collector->names, &key))
    g_hash_table_insert (collector->names, g_memdup2 (&key, sizeof key), g_steal_pointer (&name));
}

static float
bound_log (double log_eta)
{
  return (float) CLAMP (log_eta, -FURTHEST_LOG_ETA, FURTHEST_LOG_ETA);
}

gboolean
odm_collector_add (OdmCollector *collector, const OdmDeparture *departure, double eta,
                   const OdmZone *zone, GError **error)
{
  OdmEndsTrip trip = { .depart = departure->depart,
                       .log_eta = bound_log (log (eta)),
                       .hour = odm_hour_of_week (departure->depart, zone),
                       .guesses = { (float) log (departure->dist),
                                    (float) log (departure->simple_eta) } };
  for (guint side = 0; side < 2; side++) {
    trip.ends[side] = odm_given_end_of (departure, side);
    if (departure->has_ids)
      note_name (collector, trip.ends[side].key, &departure->ids[side]);
  }
  double numbers[] = { eta, fmax (departure->dist, 0), fmax (departure->simple_eta, 0) };
  trip.tie_break = isnan (trip.depart)
                       ? collector->held.size
                       : XXH3_64bits_withSeed (trip.ends, sizeof trip.ends,
                                               XXH3_64bits (numbers, sizeof numbers));
  collector->counts[ODM_ENDS_ZONES] += departure->has_ids ? 1 : 0;
  collector->counts[ODM_ENDS_POINTS] += departure->has_points ? 1 : 0;
  return odm_try_append (&collector->held, &trip, sizeof trip, error);
}

/* ---- The dataset ---- */

static int
compare_ages (const void *one, const void *other)
{
  const OdmEndsTrip *a = one, *b = other;
  return odm_compare_ages (a->depart, a->tie_break, b->depart, b->tie_break);
}

static gboolean
is_picked (gsize number, gsize count, gsize most)
{
  return count <= most || (number + 1) * most / count > number * most / count;
}

static gboolean
choose_held (OdmCollector *collector, OdmEndsKind kind, GError **error)
{
  OdmEndsTrip *held = (OdmEndsTrip *) collector->held.data;
  gsize count = collector->held.size / sizeof *held, number = 0;
  qsort (held, count, sizeof *held, compare_ages);
  for (const OdmEndsTrip *trip = held; trip < held + count; trip++) {
    gboolean has_kind = kind == ODM_ENDS_POINTS ? !isnan (trip->ends->lat) : trip->ends->key != 0;
    if (has_kind && is_picked (number++, collector->counts[kind], MOST_TRIPS)
        && !odm_try_append (&collector->chosen, trip, sizeof *trip, error))
      return FALSE;
  }
  return TRUE;
}

/* A route's dist is not known from its ends, so there are no guesses. */
static gboolean
choose_routes (OdmCollector *collector, const OdmDataset *routes, GError **error)
{
  for (gsize number = 0; number < routes->n_examples; number++) {
    if (!is_picked (number, routes->n_examples, MOST_ROUTES))
      continue;
    const OdmExample *route = &routes->examples[number];
    OdmEndsTrip trip = { .route = route,
                         .depart = route->depart,
                         .hour = route->features.hour,
                         .guesses = { NAN, NAN },
                         .log_eta = bound_log ((double) route->pace
                                               + route->features.sizes[ODM_SIZE_LINKS]) };
    trip.ends[0].key = odm_example_get_link_key (route, routes->tokens, 0);
    trip.ends[1].key =
        odm_example_get_link_key (route, routes->tokens, route->features.n_links - 1);
    if (!odm_try_append (&collector->chosen, &trip, sizeof trip, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_collector_make_dataset (OdmCollector *collector, OdmEndsKind kind, const OdmDataset *routes,
                            OdmEndsDataset *dataset, guint64 *n_distrusted, GError **error)
{
  collector->chosen.size = 0;
  if (!(routes ? choose_routes (collector, routes, error) : choose_held (collector, kind, error)))
    return FALSE;
  OdmEndsTrip *trips = (OdmEndsTrip *) collector->chosen.data;
  gsize count = collector->chosen.size / sizeof *trips, n_usual = 0, n_kept = 0;
  for (gsize i = 0; i < count; i++)
    n_usual += trips[i].log_eta >= ODM_LONG_TRIP;
  for (gsize i = 0; i < count; i++)
    if (2 * n_usual <= count || trips[i].log_eta >= ODM_SHORTEST_TRIP)
      trips[n_kept++] = trips[i];
  *dataset = (OdmEndsDataset){ kind, trips, n_kept, routes ? routes->tokens : NULL };
  *n_distrusted = count - n_kept;
  return TRUE;
}

void
odm_collector_name_sites (const OdmCollector *collector, OdmEndsModel *model)
{
  OdmSite *sites = (OdmSite *) model->arrays[ODM_SITES].items.data;
  for (gsize i = 0; model->kind == ODM_ENDS_ZONES && i < model->arrays[ODM_SITES].map.count; i++) {
    const char *name = g_hash_table_lookup (collector->names, &sites[i].key);
    sites[i].name_at = (guint32) model->names.size;
    odm_bytes_append (&model->names, name, strlen (name) + 1);
  }
}
