#include "model/shapes/shapes.h"

#include "model/places.h"

OdmShapes *
odm_shapes_new (void)
{
  return g_atomic_rc_box_new0 (OdmShapes);
}

OdmShapes *
odm_shapes_ref (OdmShapes *shapes)
{
  return g_atomic_rc_box_acquire (shapes);
}

static void
clear (gpointer data)
{
  OdmShapes *shapes = data;
  odm_bytes_clear (&shapes->keys);
  odm_bytes_clear (&shapes->ids);
  odm_bytes_clear (&shapes->names);
  odm_bytes_clear (&shapes->rings);
  odm_bytes_clear (&shapes->points);
  odm_bytes_clear (&shapes->boxes);
  odm_key_map_clear (&shapes->numbers);
  g_free (shapes->each);
}

void
odm_shapes_unref (OdmShapes *shapes)
{
  g_atomic_rc_box_release_full (shapes, clear);
}

const OdmShape *
odm_shapes_get (const OdmShapes *shapes, gint64 key)
{
  guint32 number = odm_key_map_find (&shapes->numbers, odm_id_key (key));
  return number == ODM_NO_NUMBER ? NULL : &shapes->each[number];
}

/* ---- Centres ---- */

/* Sums over an area or over points, in metres east and north of a shape's first point. */
typedef struct {
  double weight, east, north, squares;
} Moments;

static void
add_moments (Moments *sums, double factor, Moments more)
{
  sums->weight += factor * more.weight;
  sums->east += factor * more.east;
  sums->north += factor * more.north;
  sums->squares += factor * more.squares;
}

/* Each edge makes a triangle with the first point. A shape without an area goes by its points. */
static void
find_centre (OdmShape *shape)
{
  const OdmVertex first = *shape->points, *point = shape->points;
  double across = ODM_METRES_A_DEGREE * MAX (odm_angle_from_degrees (first.lat).cosine, 1e-3);
  Moments area = { 0 }, points = { 0 };
  for (const OdmRing *ring = shape->rings; ring < shape->rings + shape->n_rings; ring++) {
    Moments own = { 0 };
    double u = 0, v = 0;
    for (gsize i = 0; i < ring->n_points; i++, point++) {
      double x = odm_wrap_degrees ((double) point->lon - first.lon) * across,
             y = ((double) point->lat - first.lat) * ODM_METRES_A_DEGREE;
      add_moments (&points, 1, (Moments){ 1, x, y, x * x + y * y });
      add_moments (&own, u * y - v * x,
                   (Moments){ 1, (u + x) / 3, (v + y) / 3,
                              (u * u + u * x + x * x + v * v + v * y + y * y) / 6 });
      u = x;
      v = y;
    }
    add_moments (&area, (own.weight < 0) == (ring->is_hole != 0) ? 1 : -1, own);
  }
  Moments sums = area.weight > 1 ? area : points;
  double east = sums.east / sums.weight, north = sums.north / sums.weight;
  shape->centre[0] = CLAMP (first.lat + north / ODM_METRES_A_DEGREE, -90, 90);
  shape->centre[1] = remainder (first.lon + east / across, 360);
  shape->radius = sqrt (MAX (sums.squares / sums.weight - east * east - north * north, 0));
}

/* ---- Checks ---- */

/* The next string, or NULL. */
static const char *
take_string (const OdmBytes *text, gsize *at)
{
  if (*at >= text->size)
    return NULL;
  const char *string = (const char *) text->data + *at;
  *at += strlen (string) + 1;
  return g_utf8_validate (string, -1, NULL) ? string : NULL;
}

static gboolean
take_names (OdmShapes *shapes)
{
  gsize ids_at = 0, names_at = 0;
  for (guint i = 0; i < shapes->count; i++) {
    OdmShape *shape = &shapes->each[i];
    if (!(shape->id = take_string (&shapes->ids, &ids_at)) || !*shape->id
        || !(shape->name = take_string (&shapes->names, &names_at)))
      return FALSE;
    shape->key = ((const gint64 *) shapes->keys.data)[i];
    if (odm_key_map_add (&shapes->numbers, odm_id_key (shape->key), NULL) != i)
      return FALSE;
  }
  return ids_at == shapes->ids.size && names_at == shapes->names.size;
}

static gboolean
is_ring (const OdmVertex *points, gsize count)
{
  for (gsize i = 0; i < count; i++)
    if (!odm_is_latitude (points[i].lat) || !odm_is_longitude (points[i].lon / 2))
      return FALSE;
  return points->lon == points[count - 1].lon && points->lat == points[count - 1].lat;
}

/* They go by their shapes, and each shape has some. */
static gboolean
take_rings (OdmShapes *shapes, const OdmRing *rings, gsize n_rings)
{
  const OdmVertex *points = (const OdmVertex *) shapes->points.data;
  gsize n_left = shapes->points.size / sizeof *points;
  shapes->each = g_new0 (OdmShape, rings[n_rings - 1].shape + 1);
  for (const OdmRing *ring = rings; ring < rings + n_rings; ring++) {
    if (ring->shape == shapes->count && ring->shape <= rings[n_rings - 1].shape && !ring->is_hole)
      shapes->each[shapes->count++] = (OdmShape){ .rings = ring, .points = points };
    if (shapes->count == 0 || ring->shape != shapes->count - 1 || ring->n_points == 0
        || ring->n_points > n_left || !is_ring (points, ring->n_points))
      return FALSE;
    shapes->each[ring->shape].n_rings++;
    points += ring->n_points;
    n_left -= ring->n_points;
  }
  return n_left == 0;
}

gboolean
odm_shapes_finish (OdmShapes *shapes)
{
  const OdmRing *rings = (const OdmRing *) shapes->rings.data;
  gsize n_rings = shapes->rings.size / sizeof *rings;
  if (n_rings == 0 || shapes->rings.size % sizeof *rings != 0 || rings[n_rings - 1].shape >= n_rings
      || shapes->points.size > G_MAXUINT32 || !take_rings (shapes, rings, n_rings)
      || shapes->keys.size != shapes->count * sizeof (gint64) || !take_names (shapes))
    return FALSE;
  for (guint i = 0; i < shapes->count; i++)
    find_centre (&shapes->each[i]);
  odm_shapes_index (shapes);
  return TRUE;
}
