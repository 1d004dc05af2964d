#include "trips.h"

#include <msgpack.h>

#include "batch/column-builder.h"
#include "scratch.h"

#define LONGEST_ROUTE 128

static void
clear_trip (gpointer trip)
{
  g_free (((Trip *) trip)->links);
}

Trips *
trips_new (void)
{
  Trips *trips = g_array_new (FALSE, FALSE, sizeof (Trip));
  g_array_set_clear_func (trips, clear_trip);
  return trips;
}

Trip *
trips_add (Trips *trips, const gint64 *links, guint n_links)
{
  Trip trip = { .links = g_memdup2 (links, n_links * sizeof *links),
                .n_links = n_links,
                .eta = 2 + trips->len * 37 % 89,
                .depart = FIRST_DEPART + trips->len,
                .id_form = ODM_ID_SIGNED,
                .id = trips->len };
  g_array_append_val (trips, trip);
  return trip_at (trips, trips->len - 1);
}

/* ---- Random trips ---- */

static guint
below (GRand *rand, guint limit)
{
  return (guint) g_rand_int_range (rand, 0, (gint32) limit);
}

/* The first few differ only where a narrower type would lose it, or look like padding. */
static gint64
random_id (GRand *rand, guint n_ids)
{
  static const gint64 awkward[] = {
    0, 1, -1, 0x100000000, 0x100000001, G_MAXINT64, G_MAXINT64 - 1, G_MININT64, G_MAXUINT32
  };
  guint number = below (rand, n_ids);
  return number < G_N_ELEMENTS (awkward) ? awkward[number] : number;
}

static void
open_gap (GRand *rand, Trip *trip)
{
  switch (below (rand, 24)) {
    case 0:
      trip->n_links = 0;
      break;
    case 1:
      trip->eta = NAN;
      break;
    case 2:
      trip->depart = NAN;
      break;
    case 3:
      trip->id_form = ODM_ID_ROW_NUMBER;
      break;
    default:
      break;
  }
}

static void
add_random_trip (Trips *trips, GRand *rand, Town town)
{
  gint64 links[LONGEST_ROUTE];
  guint n_links = 1 + below (rand, town.longest_route);
  for (guint i = 0; i < n_links; i++)
    links[i] = random_id (rand, town.n_links);
  Trip *trip = trips_add (trips, links, n_links);
  trip->eta = below (rand, 4) == 0 ? g_rand_double_range (rand, 0.01, 3) : 1 + below (rand, 40);
  trip->depart = FIRST_DEPART + below (rand, 120);
  trip->id = random_id (rand, 60);
  if (below (rand, 4) == 0)
    trip->id_form = trip->id < 0 ? ODM_ID_UNSIGNED : ODM_ID_STRING;
  if (town.has_gaps)
    open_gap (rand, trip);
}

static void
add_duplicate (Trips *trips, Trip original)
{
  Trip *trip = trips_add (trips, original.links, original.n_links);
  original.links = trip->links;
  *trip = original;
}

Trips *
trips_new_random (guint32 seed, guint n_trips, Town town)
{
  g_assert_cmpuint (town.longest_route, <=, LONGEST_ROUTE);
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  Trips *trips = trips_new ();
  while (trips->len < n_trips) {
    if (trips->len > 0 && below (rand, 16) == 0)
      add_duplicate (trips, *trip_at (trips, below (rand, trips->len)));
    else
      add_random_trip (trips, rand, town);
  }
  return trips;
}

/* ---- As a file ---- */

static void
pack_text (msgpack_packer *packer, const char *text)
{
  msgpack_pack_str_with_body (packer, text, strlen (text));
}

static void
pack_number (msgpack_packer *packer, const char *key, double number)
{
  pack_text (packer, key);
  if (isnan (number))
    msgpack_pack_nil (packer);
  else
    msgpack_pack_double (packer, number);
}

static void
pack_id (msgpack_packer *packer, const Trip *trip)
{
  pack_text (packer, "order_id");
  if (trip->id_form == ODM_ID_STRING) {
    g_autofree char *text = g_strdup_printf ("%" G_GINT64_FORMAT, trip->id);
    pack_text (packer, text);
  } else if (trip->id_form == ODM_ID_UNSIGNED) {
    msgpack_pack_uint64 (packer, (guint64) trip->id);
  } else {
    msgpack_pack_int64 (packer, trip->id);
  }
}

static void
pack_trip (msgpack_packer *packer, const Trip *trip)
{
  gboolean has_id = trip->id_form != ODM_ID_ROW_NUMBER;
  msgpack_pack_map (packer, has_id ? 4 : 3);
  if (has_id)
    pack_id (packer, trip);
  pack_text (packer, "link_id");
  msgpack_pack_array (packer, trip->n_links);
  for (guint i = 0; i < trip->n_links; i++)
    msgpack_pack_int64 (packer, trip->links[i]);
  pack_number (packer, "eta", trip->eta);
  pack_number (packer, "depart", trip->depart);
}

GBytes *
trips_to_msgpack (const Trips *trips, gsize first, gsize count)
{
  msgpack_sbuffer bytes;
  msgpack_packer packer;
  msgpack_sbuffer_init (&bytes);
  msgpack_packer_init (&packer, &bytes, msgpack_sbuffer_write);
  msgpack_pack_array (&packer, count);
  for (gsize number = first; number < first + count; number++)
    pack_trip (&packer, trip_at (trips, number));
  return g_bytes_new_with_free_func (bytes.data, bytes.size, free, bytes.data);
}

const char *
trips_write_part (const Trips *trips, gsize first, gsize count)
{
  g_autoptr (GBytes) bytes = trips_to_msgpack (trips, first, count);
  return scratch_file ("trips.msgpack", g_bytes_get_data (bytes, NULL),
                       (gssize) g_bytes_get_size (bytes));
}

const char *
trips_write (const Trips *trips)
{
  return trips_write_part (trips, 0, trips->len);
}

/* ---- As a batch ---- */

/* Readers and other elements show a gap differently, so even and odd rows do too. */
static void
add_id (OdmColumnBuilder *ids, const Trip *trip, gsize number)
{
  g_autofree char *text =
      trip->id_form == ODM_ID_STRING ? g_strdup_printf ("%" G_GINT64_FORMAT, trip->id) : NULL;
  if (trip->id_form == ODM_ID_ROW_NUMBER && number % 2 == 0)
    odm_column_builder_add_missing (ids);
  else
    odm_column_builder_add_id (ids,
                               &(OdmId){ trip->id_form, trip->id, text, text ? strlen (text) : 0 });
}

static void
add_link (OdmColumnBuilder *column, const Trip *trip, guint place)
{
  if (trip->n_links > 0)
    odm_column_builder_add_int64 (column, trip->links[place]);
  else
    odm_column_builder_add_missing (column);
}

GBytes *
trips_to_block (const Trips *trips, gsize first, gsize count)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *ids = odm_column_builder_add_child (table, "order_id", ODM_TYPE_ID);
  OdmColumnBuilder *origins = odm_column_builder_add_child (table, "origin", ODM_TYPE_INT64);
  OdmColumnBuilder *ends = odm_column_builder_add_child (table, "destination", ODM_TYPE_INT64);
  OdmColumnBuilder *departs = odm_column_builder_add_child (table, "depart", ODM_TYPE_FLOAT64);
  OdmColumnBuilder *guesses = odm_column_builder_add_child (table, "simple_eta", ODM_TYPE_FLOAT64);
  OdmColumnBuilder *etas = odm_column_builder_add_child (table, "eta", ODM_TYPE_FLOAT64);
  OdmColumnBuilder *routes = odm_column_builder_add_child (table, "link_id", ODM_TYPE_LIST);
  OdmColumnBuilder *links = odm_column_builder_add_child (routes, "item", ODM_TYPE_INT64);
  for (gsize number = first; number < first + count; number++) {
    const Trip *trip = trip_at (trips, number);
    add_id (ids, trip, number);
    add_link (origins, trip, 0);
    add_link (ends, trip, trip->n_links - 1);
    (number % 2 == 0 ? odm_column_builder_add_number
                     : odm_column_builder_add_float64) (departs, trip->depart);
    odm_column_builder_add_number (guesses, trip->eta);
    odm_column_builder_add_number (etas, trip->eta);
    for (guint i = 0; i < trip->n_links; i++)
      odm_column_builder_add_int64 (links, trip->links[i]);
    odm_column_builder_end_row (routes);
  }
  return odm_column_builder_to_block (table, count);
}
