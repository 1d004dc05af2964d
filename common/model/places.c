#include "model/places.h"

#define EARTH_RADIUS (ODM_METRES_A_DEGREE * 180 / G_PI)
#define LEAST_REACH 50

/* Cells to a unit. */
#define SITES_A_REACH 8

/* Each level of areas is four times as wide as the last, and the first as wide as four cells. A
 * point is near trips if one ended in the first level's area or next to it. */
#define AREA_LEVELS 3

/* The level whose areas traffic is followed by is as wide as two to this many cells. */
#define TRAFFIC_BITS 3

void
odm_places_init (OdmPlaces *places, OdmEndsKind kind)
{
  *places = (OdmPlaces){ kind, .sites.width = kind == ODM_ENDS_POINTS ? 2 : ODM_N_AXES };
}

void
odm_places_clear (OdmPlaces *places)
{
  odm_table_clear (&places->sites);
  odm_table_clear (&places->areas);
  odm_bytes_clear (&places->names);
}

/* ---- Points ---- */

/* The degrees north and east that a cell spans. */
static void
get_span (const OdmPlaces *places, double span[2])
{
  span[0] = places->frame.reach / ((double) SITES_A_REACH * ODM_METRES_A_DEGREE);
  span[1] = span[0] / odm_clamp (places->frame.lat_cosine, 0.01F, 1);
}

static void
find_cell (const OdmPlaces *places, const double point[2], gint32 cell[2])
{
  double span[2];
  get_span (places, span);
  cell[0] = odm_floor ((float) (odm_wrap_degrees (point[1] - places->frame.lon) / span[1]));
  cell[1] = odm_floor ((float) (point[0] / span[0]));
}

static guint64
get_area_key (const gint32 cell[2], int bits, gint32 east, gint32 north)
{
  return odm_cell_key ((guint64) bits, (cell[0] >> bits) + east, (cell[1] >> bits) + north);
}

static void
project (const OdmPlaces *places, const double point[2], float *axes)
{
  OdmAngle lat = odm_angle_from_degrees (point[0]),
           east = odm_angle_from_degrees (odm_wrap_degrees (point[1] - places->frame.lon));
  double sine = places->frame.lat_sine, cosine = places->frame.lat_cosine,
         radius = EARTH_RADIUS / places->frame.reach, out = lat.cosine * east.cosine;
  axes[0] = (float) (radius * lat.cosine * east.sine);
  axes[1] = (float) (radius * (cosine * lat.sine - sine * out));
  axes[2] = (float) (radius * (sine * lat.sine + cosine * out - 1));
}

/* Stereographic. */
void
odm_places_flatten (const OdmPlaces *places, const OdmEnd *end, float flat[2])
{
  float height = end->axes[2] * places->frame.reach * (float) (1 / EARTH_RADIUS);
  for (guint axis = 0; axis < 2; axis++)
    flat[axis] = end->axes[axis] * (2 / odm_clamp (2 + height, 1e-3F, 2));
}

/* The arc over a chord, by halving its angle until a short series holds. */
float
odm_places_get_metres (const OdmPlaces *places, float distance)
{
  double sine = fmin ((double) distance * places->frame.reach / (2 * EARTH_RADIUS), 1);
  for (int halving = 0; halving < 2; halving++)
    sine /= sqrt (2 + 2 * sqrt (1 - sine * sine));
  return (float) (8 * EARTH_RADIUS * sine * (1 + sine * sine * (1.0 / 6 + sine * sine * 0.083)));
}

static gboolean
add_cell (OdmPlaces *places, const double point[2], GError **error)
{
  gint32 cell[2];
  find_cell (places, point, cell);
  OdmKeySlot *site = odm_table_add (&places->sites, get_area_key (cell, 0, 0, 0), error);
  if (!site || site->uses++ > 0)
    return site != NULL;
  for (guint axis = 0; axis < 2; axis++)
    odm_table_get_values (&places->sites, site->number)[axis] = (float) cell[axis];
  for (int level = 1; level <= AREA_LEVELS; level++)
    for (int around = 0; around < 9; around++)
      if (!odm_table_add (&places->areas,
                          get_area_key (cell, 2 * level, around % 3 - 1, around / 3 - 1), error))
        return FALSE;
  return TRUE;
}

/* Round trips say nothing of how far trips go. */
static gboolean
fit_points (OdmPlaces *places, OdmExamples examples, float *values, GError **error)
{
  gsize count = odm_examples_count_sampled (examples), n_apart = 0;
  float centre[2];
  for (guint axis = 0; axis < 2; axis++) {
    for (gsize i = 0; i < count; i++)
      values[i] = (float) odm_examples_get_sampled (examples, i)->departure.points[0][axis];
    odm_sort_floats (values, count);
    centre[axis] = values[count / 2];
  }
  OdmAngle lat = odm_angle_from_degrees (centre[0]);
  places->frame.reach = 1;
  places->frame.lon = centre[1];
  places->frame.lat_sine = (float) lat.sine;
  places->frame.lat_cosine = (float) lat.cosine;
  for (gsize i = 0; i < count; i++) {
    const OdmDeparture *departure = &odm_examples_get_sampled (examples, i)->departure;
    OdmEnd ends[2] = { { .is_placed = TRUE }, { .is_placed = TRUE } };
    for (guint side = 0; side < 2; side++)
      project (places, departure->points[side], ends[side].axes);
    values[n_apart] = odm_ends_measure (ends, ends + 1);
    n_apart += values[n_apart] > 0;
  }
  places->frame.reach = fmaxf (odm_median (values, n_apart), LEAST_REACH);
  for (gsize i = 0; i < 2 * examples.count; i++)
    if (!add_cell (places, examples.each[i / 2]->departure.points[i % 2], error))
      return FALSE;
  return TRUE;
}

/* ---- Either ---- */

gboolean
odm_places_fit (OdmPlaces *places, OdmExamples examples, OdmCancel *cancel, GError **error)
{
  gsize count = odm_examples_count_sampled (examples);
  g_autofree float *values = g_new (float, count);
  if (places->kind == ODM_ENDS_POINTS)
    return fit_points (places, examples, values, error);
  for (gsize i = 0; i < count; i++)
    values[i] = odm_examples_get_sampled (examples, i)->eta;
  places->frame.reach = odm_median (values, count);
  return odm_places_lay_out (places, examples, cancel, error);
}

OdmEnd
odm_places_locate (const OdmPlaces *places, const OdmDeparture *departure, guint side,
                   float own_uses)
{
  OdmEnd end = { .key = odm_id_key (odm_departure_get_id (departure, places->kind, side)),
                 .is_placed = places->kind == ODM_ENDS_POINTS };
  gint32 cell[2];
  if (end.is_placed) {
    project (places, departure->points[side], end.axes);
    find_cell (places, departure->points[side], cell);
    end.key = get_area_key (cell, 0, 0, 0);
  }
  const OdmKeySlot *site = odm_table_find (&places->sites, end.key);
  end.uses = site->uses > own_uses ? site->uses - own_uses : 0;
  if (end.is_placed) {
    for (int level = 1;
         site->key == 0 && level <= AREA_LEVELS
         && odm_table_find (&places->areas, get_area_key (cell, 2 * level, 0, 0))->key == 0;
         level++)
      end.doubt = (float) level / AREA_LEVELS;
  } else if ((end.is_placed = end.uses > 0)) {
    memcpy (end.axes, odm_table_get_values (&places->sites, site->number), sizeof end.axes);
  }
  return end;
}

float
odm_ends_measure (const OdmEnd *from, const OdmEnd *to)
{
  float squares = 0;
  for (guint axis = 0; axis < ODM_N_AXES; axis++)
    squares += (to->axes[axis] - from->axes[axis]) * (to->axes[axis] - from->axes[axis]);
  return from->is_placed && to->is_placed ? sqrtf (squares) : NAN;
}

guint64
odm_places_find_area (const OdmPlaces *places, const OdmDeparture *departure, guint side)
{
  gint32 cell[2];
  if (places->kind == ODM_ENDS_POINTS) {
    find_cell (places, departure->points[side], cell);
    return get_area_key (cell, TRAFFIC_BITS, 0, 0);
  }
  if (places->kind == ODM_ENDS_ZONES)
    return odm_id_key (departure->ids[side]);
  /* A link is too small an area, so it is the corner of the layout. */
  OdmEnd end = odm_places_locate (places, departure, side, 0);
  guint64 corner = 0;
  for (guint axis = 0; end.is_placed && axis < ODM_N_AXES; axis++)
    corner |= 1U | (guint) (end.axes[axis] > 0) << (axis + 1);
  return corner;
}

void
odm_places_list (const OdmPlaces *places, GArray *busy, double span[2])
{
  const OdmTable *sites = &places->sites;
  if (places->kind == ODM_ENDS_LINKS)
    return;
  g_array_set_size (busy, sites->map.count);
  OdmBusyPlace *each = (OdmBusyPlace *) busy->data;
  const char *name = places->kind == ODM_ENDS_ZONES ? (const char *) places->names.data : NULL;
  if (places->kind == ODM_ENDS_POINTS)
    get_span (places, span);
  for (guint32 i = 0; i < sites->map.count; i++) {
    const float *cell = odm_table_get_values (sites, i);
    each[i] = (OdmBusyPlace){ name, NAN, NAN, 0 };
    if (places->kind == ODM_ENDS_ZONES) {
      name += strlen (name) + 1;
    } else {
      each[i].lat = fmax (fmin ((cell[1] + 0.5) * span[0], 90), -90);
      each[i].lon = remainder (places->frame.lon + (cell[0] + 0.5) * span[1], 360);
    }
  }
  for (const OdmKeySlot *slot = sites->map.slots; slot < sites->map.slots + sites->map.n_slots;
       slot++)
    if (slot->key != 0)
      each[slot->number].trips = (guint32) odm_clamp (slot->uses, 0, 4e9F);
}
