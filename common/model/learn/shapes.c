/* Places zones by their shapes. The first sites are those of the shapes, in their order. */
#include "model/shapes/shapes.h"
#include "model/learn/lesson.h"

/* An unused zone that is so many usual trips from the nearest used one is doubted by half. */
#define HALF_DOUBT 8
#define LEAST_DOUBT 0.01F

/* It is measured against no more used ones than about these. */
#define MOST_NEIGHBOURS 4096

/* Of a zone without a shape, in usual trips. */
#define LEAST_RADIUS 0.5F

static float *
get_values (const OdmPlaces *places, gsize number)
{
  return odm_table_get_values (&places->sites, (guint32) number);
}

static float
square_gap (const float *one, const float *other)
{
  float squares = 0;
  for (guint axis = 0; axis < 3; axis++)
    squares += (one[axis] - other[axis]) * (one[axis] - other[axis]);
  return squares;
}

static void
place_shapes (OdmPlaces *places)
{
  for (guint i = 0; i < places->shapes->count; i++) {
    const OdmShape *shape = &places->shapes->each[i];
    odm_places_project (places, shape->centre, get_values (places, i));
    get_values (places, i)[ODM_SITE_RADIUS] = (float) shape->radius / places->frame.reach;
  }
}

/* Around the zone that has the most trips. */
static void
fit_frame (OdmPlaces *places, OdmExamples examples, const OdmKeySlot *sites)
{
  const OdmShapes *shapes = places->shapes;
  guint busiest = 0;
  for (guint i = 0; i < shapes->count; i++)
    busiest = sites[i].uses > sites[busiest].uses ? i : busiest;
  odm_places_set_centre (places, shapes->each[busiest].centre);
  place_shapes (places);
  gsize count = odm_examples_count_sampled (examples), n_apart = 0;
  g_autofree float *metres = g_new (float, count);
  for (gsize i = 0; i < count; i++) {
    const OdmDeparture *departure = &odm_examples_get_sampled (examples, i)->departure;
    const OdmEnd ends[] = { odm_places_locate (places, departure, 0, 0),
                            odm_places_locate (places, departure, 1, 0) };
    metres[n_apart] = odm_ends_measure (ends, ends + 1);
    n_apart += metres[n_apart] > 0 && odm_shapes_get (shapes, departure->ids[0])
               && odm_shapes_get (shapes, departure->ids[1]);
  }
  places->frame.reach = fmaxf (odm_median (metres, n_apart), ODM_LEAST_USUAL_METRES);
  place_shapes (places);
}

typedef struct {
  double count, axes[3], squares, log_etas;
} Partners;

static float
find_usual_eta (OdmExamples examples)
{
  gsize count = odm_examples_count_sampled (examples);
  g_autofree float *etas = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    etas[i] = odm_examples_get_sampled (examples, i)->eta;
  return odm_median (etas, count);
}

/* A zone without a shape lies amid those that its trips go to and come from. It is as wide as
 * they spread, and as far aside as their times suggest. */
static void
place_shapeless (OdmPlaces *places, OdmExamples examples)
{
  guint n_shapes = places->shapes->count, n_others = places->sites.map.count - n_shapes;
  g_autofree Partners *each = g_new0 (Partners, n_others);
  float usual_eta = find_usual_eta (examples);
  for (gsize i = 0; n_others > 0 && i < 2 * examples.count; i++) {
    const gint64 *ids = examples.each[i / 2]->departure.ids;
    guint32 own = odm_key_map_find (&places->sites.map, odm_id_key (ids[i % 2])),
            other = own < n_shapes
                        ? ODM_NO_NUMBER
                        : odm_key_map_find (&places->sites.map, odm_id_key (ids[1 - i % 2]));
    if (other >= n_shapes)
      continue;
    Partners *partners = &each[own - n_shapes];
    partners->count++;
    partners->log_etas += odm_log (examples.each[i / 2]->eta / usual_eta);
    for (guint axis = 0; axis < 3; axis++)
      partners->axes[axis] += get_values (places, other)[axis];
    partners->squares += square_gap (get_values (places, other), (const float[3]){ 0 });
  }
  for (guint i = 0; i < n_others; i++) {
    float *values = get_values (places, n_shapes + i);
    double count = MAX (each[i].count, 1);
    for (guint axis = 0; axis < 3; axis++)
      values[axis] = (float) (each[i].axes[axis] / count);
    float spread = (float) (each[i].squares / count) - square_gap (values, (const float[3]){ 0 });
    float way = odm_exp (odm_clamp ((float) (each[i].log_etas / count), -4, 4));
    values[ODM_SITE_RADIUS] = sqrtf (MAX (spread, LEAST_RADIUS * LEAST_RADIUS));
    values[ODM_SITE_ASIDE + i % (ODM_N_AXES - ODM_SITE_ASIDE)] =
        sqrtf (odm_positive_part (way * way - 2 * spread));
  }
}

static void
doubt_unused (OdmPlaces *places, const OdmKeySlot *sites)
{
  g_autoptr (GPtrArray) used = g_ptr_array_new ();
  for (guint i = 0; i < places->shapes->count; i++)
    if (sites[i].uses > 0)
      g_ptr_array_add (used, get_values (places, i));
  for (guint i = 0; i < places->shapes->count; i++) {
    if (sites[i].uses > 0)
      continue;
    float *values = get_values (places, i), least = 1e12F;
    for (guint j = 0; j < used->len; j += used->len / MOST_NEIGHBOURS + 1)
      least = fminf (least, square_gap (values, used->pdata[j]));
    values[ODM_SITE_DOUBT] = fmaxf (odm_saturate (sqrtf (least), HALF_DOUBT), LEAST_DOUBT);
  }
}

gboolean
odm_places_follow_shapes (OdmPlaces *places, OdmExamples examples, const OdmCensus *census,
                          GError **error)
{
  for (guint i = 0; i < places->shapes->count; i++)
    if (!odm_table_add (&places->sites, odm_id_key (places->shapes->each[i].key), error))
      return FALSE;
  for (gsize i = 0; i < census->n_keys; i++) {
    OdmKeySlot *site = odm_table_add (&places->sites, census->keys[i].key, error);
    if (!site)
      return FALSE;
    site->uses = (float) census->keys[i].count;
  }
  OdmKeySlot *sites = odm_table_list (&places->sites, error);
  if (!sites)
    return FALSE;
  fit_frame (places, examples, sites);
  place_shapeless (places, examples);
  doubt_unused (places, sites);
  odm_free (sites);
  return TRUE;
}
