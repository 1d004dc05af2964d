/* Puts places in zones, by a tree of boxes: around polygons, and within each around its edges. */
#include "model/places.h"
#include "model/shapes/shapes.h"

#define EDGES_A_RUN 12
#define NO_SHAPE G_MAXUINT32

/* The margin is a usual zone's radius, or so many times a usual station's way to the next. The
 * least reaches the middle of a long bridge. */
#define STATION_SPACINGS 1.5
#define LEAST_MARGIN 750
#define MOST_MEASURED 101

/* The id of a place that is in no zone. */
#define NOWHERE ((gint64) 0x8e0f5d1c3b7a2946U)

/* Those inside it follow it. */
typedef struct {
  float west, south, east, north;
  guint32 n_inside;
  guint32 shape;           /* NO_SHAPE if it is around several polygons */
  guint32 first, n_points; /* of its run, if it has no boxes inside */
} Box;

/* ---- Building ---- */

typedef struct {
  Box box;
  guint first_run, n_runs; /* of a polygon */
} Item;

static void
widen (Box *box, const Box *other)
{
  box->west = MIN (box->west, other->west);
  box->south = MIN (box->south, other->south);
  box->east = MAX (box->east, other->east);
  box->north = MAX (box->north, other->north);
}

static int
compare_middles (gconstpointer one, gconstpointer other, gpointer is_by_lon)
{
  const Box *a = one, *b = other;
  float gap = is_by_lon ? (a->west + a->east) - (b->west + b->east)
                        : (a->south + a->north) - (b->south + b->north);
  return (gap > 0) - (gap < 0);
}

/* The items are polygons; or, without `runs`, the runs of one, which lie in order already. */
static void
grow (OdmBytes *boxes, Item *items, guint count, Item *runs)
{
  if (count == 1 && runs) {
    grow (boxes, runs + items->first_run, items->n_runs, NULL);
    return;
  }
  Box box = items->box;
  for (guint i = 1; i < count; i++)
    widen (&box, &items[i].box);
  box.shape = runs ? NO_SHAPE : box.shape;
  gsize at = boxes->size / sizeof box;
  odm_bytes_append (boxes, &box, sizeof box);
  if (count == 1)
    return;
  if (runs)
    g_qsort_with_data (items, (int) count, sizeof *items, compare_middles,
                       GINT_TO_POINTER (box.east - box.west > box.north - box.south));
  grow (boxes, items, count / 2, runs);
  grow (boxes, items + count / 2, count - count / 2, runs);
  ((Box *) boxes->data)[at].n_inside = (guint32) (boxes->size / sizeof box - at - 1);
}

static Box
box_run (const OdmShapes *shapes, guint32 shape, guint32 first, guint32 n_points)
{
  const OdmVertex *points = (const OdmVertex *) shapes->points.data + first;
  Box box = { INFINITY, INFINITY, -INFINITY, -INFINITY, 0, shape, first, n_points };
  for (const OdmVertex *at = points; at < points + n_points; at++)
    widen (&box, &(Box){ at->lon, at->lat, at->lon, .north = at->lat });
  return box;
}

static void
build_tree (OdmShapes *shapes)
{
  g_autoptr (GArray) polygons = g_array_new (FALSE, FALSE, sizeof (Item)),
                     runs = g_array_new (FALSE, FALSE, sizeof (Item));
  const OdmRing *ring = (const OdmRing *) shapes->rings.data;
  for (guint32 first = 0; first < shapes->points.size / sizeof (OdmVertex); ring++) {
    guint32 last = first + (guint32) ring->n_points - 1;
    for (guint32 at = first; at == first || at < last; at += EDGES_A_RUN) {
      Item run = { box_run (shapes, (guint32) ring->shape, at, MIN (last - at, EDGES_A_RUN) + 1),
                   runs->len, 0 };
      if (at == first && !ring->is_hole)
        g_array_append_val (polygons, run);
      Item *polygon = &g_array_index (polygons, Item, polygons->len - 1);
      widen (&polygon->box, &run.box);
      polygon->n_runs++;
      g_array_append_val (runs, run);
    }
    first = last + 1;
  }
  grow (&shapes->boxes, (Item *) polygons->data, polygons->len, (Item *) runs->data);
}

/* ---- Searching ---- */

typedef struct {
  const OdmShapes *shapes;
  double lat, lon;
  guint32 found, passed_over;
  double across, squares; /* a degree east, and the square of the way to `found`: degrees north */
} Search;

/* By whether a line from the place to the east crosses an odd number of its edges. */
static gboolean
holds (const Search *search, const Box *polygon)
{
  const OdmVertex *points = (const OdmVertex *) search->shapes->points.data;
  const double lat = search->lat, lon = search->lon;
  gboolean is_inside = FALSE;
  for (const Box *box = polygon; box <= polygon + polygon->n_inside; box++) {
    if (lat < box->south || lat >= box->north || lon > box->east) {
      box += box->n_inside;
      continue;
    }
    for (guint32 i = 1; box->n_inside == 0 && i < box->n_points; i++) {
      const OdmVertex *to = &points[box->first + i], *from = to - 1;
      if ((from->lat > lat) != (to->lat > lat))
        is_inside ^= lon < from->lon
                               + (lat - from->lat) / ((double) to->lat - from->lat)
                                     * ((double) to->lon - from->lon);
    }
  }
  return is_inside;
}

/* An airport may be drawn on top of its district. */
static gboolean
is_preferred (const Search *search, guint32 shape)
{
  const OdmShape *each = search->shapes->each;
  return search->found == NO_SHAPE || each[shape].radius < each[search->found].radius
         || (each[shape].radius == each[search->found].radius && shape < search->found);
}

static void
find_holder (Search *search)
{
  const Box *root = (const Box *) search->shapes->boxes.data;
  for (const Box *box = root; box <= root + root->n_inside; box++) {
    gboolean is_in_box = search->lat >= box->south && search->lat <= box->north
                         && search->lon >= box->west && search->lon <= box->east;
    if (is_in_box && box->shape == NO_SHAPE)
      continue;
    if (is_in_box && is_preferred (search, box->shape) && holds (search, box))
      search->found = box->shape;
    box += box->n_inside;
  }
}

static double
square_way_to_edge (const Search *search, const OdmVertex *from, const OdmVertex *to)
{
  double x = (from->lon - search->lon) * search->across, y = from->lat - search->lat,
         east = ((double) to->lon - from->lon) * search->across,
         north = (double) to->lat - from->lat,
         share = -(x * east + y * north) / (east * east + north * north + 1e-30);
  x += CLAMP (share, 0, 1) * east;
  y += CLAMP (share, 0, 1) * north;
  return x * x + y * y;
}

static void
find_nearest (Search *search)
{
  const OdmVertex *points = (const OdmVertex *) search->shapes->points.data;
  const Box *root = (const Box *) search->shapes->boxes.data;
  for (const Box *box = root; box <= root + root->n_inside; box++) {
    double x = (CLAMP (search->lon, box->west, box->east) - search->lon) * search->across,
           y = CLAMP (search->lat, box->south, box->north) - search->lat;
    if (x * x + y * y > search->squares
        || (box->shape != NO_SHAPE && box->shape == search->passed_over)) {
      box += box->n_inside;
      continue;
    }
    for (guint32 i = 0; box->n_inside == 0 && i < box->n_points; i++) {
      const OdmVertex *to = &points[box->first + i];
      double squares = square_way_to_edge (search, i > 0 ? to - 1 : to, to);
      if (squares < search->squares
          || (squares == search->squares && is_preferred (search, box->shape))) {
        search->squares = squares;
        search->found = box->shape;
      }
    }
  }
}

/* Also a turn of the globe away, for zones at the date line. */
static void
search_around (Search *search, void (*find) (Search *search))
{
  double lon = search->lon;
  find (search);
  search->lon += lon < 0 ? 360 : -360;
  find (search);
  search->lon = lon;
}

static void
search_within (Search *search, double metres)
{
  search->across = odm_angle_from_degrees (search->lat).cosine;
  search->squares = metres / ODM_METRES_A_DEGREE * (metres / ODM_METRES_A_DEGREE);
  search_around (search, find_nearest);
}

const OdmShape *
odm_shapes_find (const OdmShapes *shapes, double lat, double lon)
{
  Search search = { shapes, lat, lon, NO_SHAPE, .passed_over = NO_SHAPE };
  search_around (&search, find_holder);
  if (search.found == NO_SHAPE)
    search_within (&search, shapes->margin);
  return search.found == NO_SHAPE ? NULL : &shapes->each[search.found];
}

static double
measure_margin (const OdmShapes *shapes, guint32 number)
{
  const OdmShape *shape = &shapes->each[number];
  if (shape->radius > 0 || shapes->count == 1)
    return shape->radius;
  Search search = { shapes, shape->centre[0], shape->centre[1], NO_SHAPE, .passed_over = number };
  search_within (&search, INFINITY);
  return STATION_SPACINGS * ODM_METRES_A_DEGREE * sqrt (search.squares);
}

void
odm_shapes_index (OdmShapes *shapes)
{
  build_tree (shapes);
  float margins[MOST_MEASURED];
  gsize count = MIN (shapes->count, MOST_MEASURED);
  for (gsize i = 0; i < count; i++)
    margins[i] = (float) measure_margin (shapes, (guint32) (i * shapes->count / count));
  shapes->margin = fmaxf (odm_median (margins, count), LEAST_MARGIN);
}

void
odm_shapes_put_in_zones (const OdmShapes *shapes, OdmDeparture *departure)
{
  if (!departure->has_points)
    return;
  const double *from = departure->points[0], *to = departure->points[1];
  gboolean is_round = from[0] == to[0] && from[1] == to[1];
  const OdmShape *origin = odm_shapes_find (shapes, from[0], from[1]),
                 *destination = is_round ? origin : odm_shapes_find (shapes, to[0], to[1]);
  gboolean are_found = origin && destination;
  if (!are_found && departure->has_ids) {
    departure->has_points = FALSE;
    return;
  }
  departure->ids[0] = origin ? origin->key : NOWHERE;
  departure->ids[1] = destination ? destination->key : NOWHERE;
  departure->has_ids = TRUE;
  /* Tables give a zone's centre for both ends of a trip within it. */
  departure->has_points = !(is_round && are_found && !departure->is_direct);
}
