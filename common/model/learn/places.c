/* Finds the cells, zones or links in which trips started or ended. */
#include "model/learn/lesson.h"

/* The layout of a long history goes by about so many trips, and so many more for each site. */
#define ENOUGH_FOR_LAYOUT 500000
#define FEWEST_A_SITE 4

typedef struct {
  OdmPlaces *places;
  OdmExamples examples;
  OdmCensus census; /* of sites; the note is a trip's number times two, plus the end's */
  gsize step;
} Survey;

static guint64
find_site (const OdmPlaces *places, const OdmExample *example, guint side, gint32 cell[2])
{
  if (places->kind != ODM_ENDS_POINTS)
    return odm_id_key (odm_departure_get_id (&example->departure, places->kind, side));
  odm_places_find_cell (places, example->departure.points[side], cell);
  return odm_area_key (cell, 0, 0, 0);
}

static gboolean
count_sites (gsize first, gsize end, OdmKeyMap *shards, gpointer data, GError **error)
{
  const Survey *survey = data;
  const OdmExample **each = survey->examples.each;
  gint32 cell[2];
  for (gsize i = 2 * first; i < 2 * end; i++) {
    odm_prefetch_bytes (each[MIN (i / 2 + 8, end - 1)], sizeof (OdmDeparture));
    guint64 key = find_site (survey->places, each[i / 2], i % 2, cell);
    if (!odm_census_count (shards, key, (guint32) i, 1, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- Points ---- */

/* Round trips say nothing of how far trips go. */
static void
fit_frame (OdmPlaces *places, OdmExamples examples, float *values)
{
  gsize count = odm_examples_count_sampled (examples), n_apart = 0;
  double centre[2];
  for (guint axis = 0; axis < 2; axis++) {
    for (gsize i = 0; i < count; i++)
      values[i] = (float) odm_examples_get_sampled (examples, i)->departure.points[0][axis];
    odm_sort_floats (values, count);
    centre[axis] = values[count / 2];
  }
  odm_places_set_centre (places, centre);
  for (gsize i = 0; i < count; i++) {
    const OdmDeparture *departure = &odm_examples_get_sampled (examples, i)->departure;
    OdmEnd ends[2];
    odm_places_project_ends (places, departure, ends);
    values[n_apart] = odm_ends_measure (ends, ends + 1);
    n_apart += values[n_apart] > 0;
  }
  places->frame.reach = fmaxf (odm_median (values, n_apart), ODM_LEAST_USUAL_METRES);
}

static gboolean
add_cell (const Survey *survey, const OdmKeySlot *counted, GError **error)
{
  OdmPlaces *places = survey->places;
  gint32 cell[2] = { 0, 0 };
  OdmKeySlot *site = odm_table_add (
      &places->sites,
      find_site (places, survey->examples.each[counted->number / 2], counted->number % 2, cell),
      error);
  if (!site)
    return FALSE;
  site->uses = (float) counted->count;
  for (guint axis = 0; axis < 2; axis++)
    odm_table_get_values (&places->sites, site->number)[axis] = (float) cell[axis];
  for (int level = 1; level <= ODM_AREA_LEVELS; level++)
    for (int around = 0; around < 9; around++)
      if (!odm_table_add (&places->areas,
                          odm_area_key (cell, 2 * level, around % 3 - 1, around / 3 - 1), error))
        return FALSE;
  return TRUE;
}

static gboolean
add_cells (const Survey *survey, GError **error)
{
  gboolean is_well = odm_key_map_reserve (&survey->places->sites.map, survey->census.n_keys, error);
  for (gsize i = 0; is_well && i < survey->census.n_keys; i++)
    is_well = add_cell (survey, &survey->census.keys[i], error);
  return is_well;
}

/* ---- Zones and links ---- */

static gboolean
shapes_layout (const OdmExample *example, gsize number, gconstpointer data)
{
  const Survey *survey = data;
  gboolean counts = number % survey->step == 0;
  gint32 cell[2];
  for (guint side = 0; !counts && side < 2; side++) {
    OdmKeySlot site = odm_key_map_look_up (survey->census.shards,
                                           find_site (survey->places, example, side, cell));
    counts = site.number / 2 == number
             || (odm_mix_keys (number, side) >> 1) % site.count < FEWEST_A_SITE;
  }
  return counts;
}

static gboolean
lay_out (Survey *survey, const OdmTeacher *teacher, GError **error)
{
  OdmExamples some;
  survey->step = survey->examples.count / ENOUGH_FOR_LAYOUT;
  if (survey->step <= 1)
    return odm_places_lay_out (survey->places, survey->examples, teacher->cancel, error);
  gboolean is_well =
      odm_examples_pick (survey->examples, shapes_layout, survey, teacher, &some, error)
      && odm_places_lay_out (survey->places, some, teacher->cancel, error);
  odm_free ((gpointer) some.each);
  for (gsize i = 0; is_well && i < survey->census.n_keys; i++) {
    OdmKeySlot *site = odm_key_map_probe (&survey->places->sites.map, survey->census.keys[i].key);
    site->uses = MAX (site->uses, (float) survey->census.keys[i].count);
  }
  return is_well;
}

gboolean
odm_places_fit (OdmPlaces *places, OdmExamples examples, const OdmTeacher *teacher, GError **error)
{
  gsize count = odm_examples_count_sampled (examples);
  g_autofree float *values = g_new (float, count);
  if (places->kind == ODM_ENDS_POINTS) {
    fit_frame (places, examples, values);
  } else if (!places->shapes) {
    for (gsize i = 0; i < count; i++)
      values[i] = odm_examples_get_sampled (examples, i)->eta;
    places->frame.reach = odm_median (values, count);
  }
  Survey survey = { .places = places, .examples = examples };
  gboolean is_well =
      odm_census_take (&survey.census, examples.count, NULL, count_sites, &survey, teacher, error)
      && (places->kind == ODM_ENDS_POINTS ? add_cells (&survey, error)
          : places->shapes ? odm_places_follow_shapes (places, examples, &survey.census, error)
                           : lay_out (&survey, teacher, error));
  odm_census_clear (&survey.census);
  return is_well;
}
