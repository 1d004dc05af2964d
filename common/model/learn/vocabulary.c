/* Gives rows to the keys that enough trips have, and sums their tallies. */
#include "model/learn/lesson.h"
#include "model/tile.h"

typedef struct {
  OdmLesson *lesson;
  OdmTable folds[ODM_TALLY_FOLDS];
} Count;

typedef struct {
  const OdmModel *model;
  OdmKeyMap *counts;
  OdmTile tile;
  OdmBytes keys;
} Counter;

/* Notes each key's bag. `fold` is NULL for a part of a trip, which is in no tally. */
static ODM_HOT gboolean
count_example (Counter *counter, const OdmExample *example, OdmTable *fold, GError **error)
{
  const OdmSpec *spec = &counter->model->spec;
  const OdmDeparture *departure = &example->departure;
  OdmKeyList list;
  list.keys = odm_bytes_reserve (&counter->keys, odm_spec_bound_terms (spec, departure->n_links)
                                                     * sizeof *list.keys);
  list.n_tallied = 0;
  OdmSheet sheet = odm_tile_start_sample (&counter->tile, counter->model, 0);
  sheet.list = &list;
  OdmPlacedTrip trip =
      odm_spec_place_trip (spec, departure, departure->depart + example->utc_offset, FALSE);
  odm_spec_encode (spec, FALSE, &trip, &sheet);
  for (guint32 i = 0; i < sheet.n_terms; i++)
    odm_key_map_prefetch (counter->counts, list.keys[i]);
  const guint32 *starts = counter->tile.samples.starts;
  for (guint32 bag = 0, i = 0; bag < counter->model->network.n_bags; bag++)
    for (; i < starts[bag + 1]; i++)
      if (!odm_census_count (counter->counts, list.keys[i], bag, 1, error))
        return FALSE;
  float by_ends = trip.guess.times[ODM_SIZE_ENDS];
  for (guint i = 0; fold && i < list.n_tallied; i++) {
    float time = odm_log (example->eta);
    if (!odm_fold_add (fold, list.tallied[i], time - odm_trip_get_baseline (&trip),
                       isnan (by_ends) ? 0 : time - by_ends, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
count_examples (gsize first, gsize end, OdmKeyMap *counts, gpointer data, GError **error)
{
  Count *count = data;
  OdmLesson *lesson = count->lesson;
  OdmTable *shared = &count->folds[odm_find_fold (first, lesson->examples.count)], fold = *shared;
  Counter counter = { .model = lesson->model, .counts = counts };
  gboolean is_well = TRUE, has_parts = FALSE;
  for (gsize i = end; is_well && i-- > first;) {
    OdmExample example = *lesson->examples.each[i];
    odm_departure_narrow (&example.departure, lesson->model->facts.ends);
    is_well = count_example (&counter, &example, &fold, error);
    if (is_well && example.n_fixes > 0) {
      has_parts = TRUE;
      odm_example_cut_at_random (&example, &(guint64){ odm_mix_keys (i, 0) });
      is_well = count_example (&counter, &example, NULL, error);
    }
  }
  *shared = fold;
  if (has_parts)
    g_atomic_int_set (&lesson->has_parts, TRUE);
  odm_tile_clear (&counter.tile);
  odm_bytes_clear (&counter.keys);
  return is_well;
}

/* A row that few trips have would only learn their times by heart. */
static gboolean
deserves_row (const OdmModel *model, const OdmKeySlot *key)
{
  return (float) key->count >= odm_spec_find_encoding (&model->spec, key->number)->fewest;
}

static gboolean
give_rows (OdmLesson *lesson, const OdmCensus *census, GError **error)
{
  OdmModel *model = lesson->model;
  OdmKeyMap *rows = &model->vocabulary.rows.map;
  for (gsize i = 0; i < census->n_keys; i++)
    model->network.n_rows += deserves_row (model, &census->keys[i]) ? 1 : 0;
  if (!odm_key_map_reserve (rows, model->network.n_rows, error)
      || !(lesson->row_bags =
               odm_try_alloc (model->network.n_rows * sizeof *lesson->row_bags, error)))
    return FALSE;
  for (const OdmKeySlot *key = census->keys; key < census->keys + census->n_keys; key++) {
    if (!deserves_row (model, key))
      continue;
    guint32 bag = lesson->row_bags[odm_key_map_add (rows, key->key, NULL)] = key->number;
    odm_key_map_probe (rows, key->key)->uses = (float) key->count;
    if (odm_spec_find_encoding (&model->spec, bag) == &odm_route_encoding)
      ++*(odm_spec_find_encoding (&model->spec, bag - 1) == &odm_route_encoding
              ? &model->facts.n_turns
              : &model->facts.n_links);
  }
  return TRUE;
}

gboolean
odm_lesson_fit_vocabulary (OdmLesson *lesson, const OdmTeacher *teacher, GError **error)
{
  Count count = { .lesson = lesson };
  g_auto (OdmCensus) census = { 0 };
  for (int fold = 0; fold < ODM_TALLY_FOLDS; fold++)
    count.folds[fold].width = ODM_TALLY_FLOATS;
  gboolean is_well =
      odm_census_take (&census, lesson->examples.count, count_examples, &count, teacher, error);
  g_debug ("%zu keys were counted", census.n_keys);
  is_well = is_well && give_rows (lesson, &census, error)
            && odm_tallies_take_folds (&lesson->model->vocabulary.tallies, count.folds, error);
  for (int fold = 0; fold < ODM_TALLY_FOLDS; fold++)
    odm_table_clear (&count.folds[fold]);
  return is_well;
}
