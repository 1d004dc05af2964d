#include "trips/synthetic.h"

#include <math.h>

#include "read/rows.h"
#include "trips/cells.h"
#include "trips/schema.h"

enum {
  SIDE = 48,  /* crossings along each edge of the city */
  MARGIN = 4, /* trips start and end this far inside it */
  DIRECTIONS = 4
};

#define BLOCK_METRES 180.0
#define PLANNED_METRES_PER_SECOND 9.0
#define FIRST_DEPARTURE 1596240000.0 /* 2020-08-01 */
#define TRIPS_PER_SECOND 4.0
#define SOUTH 45.0
#define WEST 7.0
#define ZONE_SIDE 3 /* in blocks */

struct OdmGenerator {
  GRand *random;
  guint32 seed;
  OdmEndsKind ends;
  guint64 n_trips;
  OdmSchema *schema;
  OdmRows *rows;
  const OdmKey *keys[ODM_MOST_FIELDS];
};

typedef struct {
  int x, y;
} Crossing;

OdmGenerator *
odm_generator_new (guint32 seed, OdmEndsKind ends)
{
  OdmGenerator *generator = g_new0 (OdmGenerator, 1);
  generator->random = g_rand_new_with_seed (seed);
  generator->seed = seed;
  generator->ends = ends;
  OdmSchema *schema = generator->schema = odm_trip_schema_new (NULL, NULL, NULL);
  generator->rows = odm_rows_new (schema);
  for (guint i = schema->n_keys; i-- > 0;)
    generator->keys[schema->keys[i].field] = &schema->keys[i];
  return generator;
}

void
odm_generator_free (OdmGenerator *generator)
{
  odm_rows_free (generator->rows);
  odm_schema_free (generator->schema);
  g_rand_free (generator->random);
  g_free (generator);
}

/* The sum of two dice, so that the centre is busiest. */
static int
pick_street (guint16 dice)
{
  const int faces = SIDE / 2 - MARGIN;
  return MARGIN + (dice & 0xff) * faces / 256 + (dice >> 8) * faces / 256;
}

static Crossing
pick_crossing (GRand *random)
{
  guint32 dice = g_rand_int (random);
  return (Crossing){ pick_street ((guint16) dice), pick_street ((guint16) (dice >> 16)) };
}

/* East or west first, then north or south. A link is a crossing and the way out of it. */
static void
drive (Crossing at, Crossing to, OdmBytes *links)
{
  gsize n_links = (gsize) ABS (to.x - at.x) + (gsize) ABS (to.y - at.y);
  gint64 *link = odm_bytes_extend (links, n_links * sizeof *link);
  for (int step = to.x > at.x ? 1 : -1; at.x != to.x; at.x += step)
    *link++ = (at.y * SIDE + at.x) * DIRECTIONS + (step > 0 ? 0 : 1);
  for (int step = to.y > at.y ? 1 : -1; at.y != to.y; at.y += step)
    *link++ = (at.y * SIDE + at.x) * DIRECTIONS + (step > 0 ? 2 : 3);
}

static void
set_number (OdmGenerator *generator, OdmField field, double number)
{
  odm_records_set (&generator->rows->records, generator->keys[field],
                   &(OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = number });
}

static void
set_end (OdmGenerator *generator, Crossing at, guint side)
{
  OdmField lat = ODM_FIELD_ORIGIN_LAT + 2 * side;
  gint64 zone = at.y / ZONE_SIDE * (SIDE / ZONE_SIDE) + at.x / ZONE_SIDE;
  if (generator->ends == ODM_ENDS_ZONES) {
    odm_records_set (&generator->rows->records, generator->keys[ODM_FIELD_ORIGIN + side],
                     &(OdmValue){ .kind = ODM_VALUE_SIGNED, .integer = zone });
    return;
  }
  set_number (generator, lat, SOUTH + at.y * BLOCK_METRES / ODM_METRES_A_DEGREE);
  set_number (generator, lat + 1, WEST + at.x * BLOCK_METRES / ODM_METRES_A_DEGREE * G_SQRT2);
}

static void
invent_trip (OdmGenerator *generator)
{
  OdmRecords *records = &generator->rows->records;
  Crossing from = pick_crossing (generator->random), to = from;
  while (to.x == from.x && to.y == from.y)
    to = pick_crossing (generator->random);

  /* Each seed has ids of its own, so that a query is not taken for a history trip. */
  guint64 id = ((guint64) generator->seed << 32) + generator->n_trips;
  odm_record_begin (odm_records_current (records), NULL);
  odm_records_set (records, generator->keys[ODM_FIELD_ORDER_ID],
                   &(OdmValue){ .kind = ODM_VALUE_SIGNED, .integer = (gint64) id });
  if (generator->ends > ODM_ENDS_LINKS) {
    set_end (generator, from, 0);
    set_end (generator, to, 1);
  } else {
    OdmCells *route = odm_records_set (records, generator->keys[ODM_FIELD_LINK_ID],
                                       &(OdmValue){ .kind = ODM_VALUE_LIST });
    drive (from, to, &route->items->values);
  }
  double metres = BLOCK_METRES * (ABS (to.x - from.x) + ABS (to.y - from.y));
  double planned = metres / PLANNED_METRES_PER_SECOND;
  double traffic = 0.9 + 0.7 * g_rand_int (generator->random) / G_MAXUINT32;
  set_number (generator, ODM_FIELD_DIST, metres);
  set_number (generator, ODM_FIELD_SIMPLE_ETA, planned);
  set_number (generator, ODM_FIELD_ETA, round (planned * traffic));
  set_number (generator, ODM_FIELD_DEPART,
              FIRST_DEPARTURE + (double) generator->n_trips++ / TRIPS_PER_SECOND);
  odm_rows_add (generator->rows, 0, NULL);
}

GBytes *
odm_generator_next (OdmGenerator *generator, gsize n_trips)
{
  for (gsize i = 0; i < n_trips; i++)
    invent_trip (generator);
  return n_trips > 0 ? odm_rows_take (generator->rows).block : odm_trips_new_empty_block ();
}
