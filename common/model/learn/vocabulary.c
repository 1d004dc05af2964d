/* Gives rows to the keys that enough trips have, and sums their tallies. */
#include "model/learn/lesson.h"
#include "model/tile.h"

typedef struct {
  OdmLesson *lesson;
  OdmTable folds[ODM_TALLY_FOLDS];
} Count;

/* Keys wait until so many have been listed, and are fetched meanwhile. */
#define WAITING_KEYS 128

typedef struct {
  guint64 key;
  guint32 bag, shard;
} Waiting;

typedef struct {
  const OdmModel *model;
  OdmKeyMap *shards;
  gboolean has_tallies;
  guint8 are_sparse[ODM_MOST_UNITS / ODM_DIMS]; /* for each bag */
  OdmTile tile;
  OdmBytes keys, waiting;
} Counter;

/* Notes each key's bag. */
static gboolean
count_waiting (Counter *counter, GError **error)
{
  const Waiting *waiting = (const Waiting *) counter->waiting.data;
  for (gsize left = counter->waiting.size / sizeof *waiting; left > 0; left--, waiting++)
    if (!odm_census_count (&counter->shards[waiting->shard], waiting->key, waiting->bag, 1, error))
      return FALSE;
  counter->waiting.size = 0;
  return TRUE;
}

static void
make_wait (Counter *counter, const guint64 *keys, guint32 n_keys)
{
  const guint32 *starts = counter->tile.samples.starts;
  const OdmKeyMap *shards = counter->shards;
  Waiting *waiting = odm_bytes_extend (&counter->waiting, n_keys * sizeof *waiting);
  for (guint32 bag = 0, i = 0; i < n_keys; bag++) {
    gboolean is_sparse = counter->are_sparse[bag];
    for (guint32 end = starts[bag + 1]; i < end; i++) {
      guint32 shard = (guint32) odm_census_find_shard (keys[i], is_sparse);
      odm_key_map_prefetch (&shards[shard], keys[i]);
      waiting[i] = (Waiting){ keys[i], bag, shard };
    }
  }
}

/* `fold` is NULL for a part of a trip, which is in no tally. */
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
  double local_time = departure->depart + example->utc_offset;
  OdmPlacedTrip trip = odm_trip_start (departure, local_time);
  if (counter->has_tallies) {
    trip = odm_spec_place_trip (spec, departure, local_time, FALSE);
  } else { /* the keys of points need neither their sites nor the baseline */
    trip.guess = (OdmGuess){ 0 };
    odm_places_project_ends (&spec->grounds.places, departure, trip.ends);
  }
  odm_spec_encode (spec, ~ODM_KEYLESS_ENCODINGS, &trip, &sheet);
  if (counter->waiting.size >= WAITING_KEYS * sizeof (Waiting) && !count_waiting (counter, error))
    return FALSE;
  make_wait (counter, list.keys, sheet.n_terms);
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
count_examples (gsize first, gsize end, OdmKeyMap *shards, gpointer data, GError **error)
{
  Count *count = data;
  OdmLesson *lesson = count->lesson;
  const OdmModel *model = lesson->model;
  const OdmExample **each = lesson->examples.each;
  OdmTable *shared = &count->folds[odm_find_fold (first, lesson->examples.count)], fold = *shared;
  Counter counter = { model, shards,
                      .has_tallies =
                          model->facts.ends != ODM_ENDS_POINTS || model->spec.n_columns > 0 };
  for (guint32 bag = 0; bag < model->network.n_bags; bag++)
    counter.are_sparse[bag] = odm_spec_find_encoding (&model->spec, bag) == &odm_pair_encoding;
  gboolean is_well = TRUE, has_parts = FALSE;
  for (gsize i = end; is_well && i-- > first;) {
    const OdmDeparture *soon = &each[i - MIN (i, 2)]->departure;
    odm_prefetch_bytes (each[i - MIN (i, 6)], sizeof **each);
    odm_prefetch_bytes (soon->links, MIN (soon->n_links, 64) * sizeof *soon->links);
    OdmExample example = *each[i];
    odm_departure_narrow (&example.departure, model->facts.ends);
    is_well = count_example (&counter, &example, &fold, error);
    if (is_well && example.n_fixes > 0) {
      has_parts = TRUE;
      odm_example_cut_at_random (&example, &(guint64){ odm_mix_keys (i, 0) });
      is_well = count_example (&counter, &example, NULL, error);
    }
  }
  is_well = is_well && count_waiting (&counter, error);
  *shared = fold;
  if (has_parts)
    g_atomic_int_set (&lesson->has_parts, TRUE);
  odm_tile_clear (&counter.tile);
  odm_bytes_clear (&counter.keys);
  odm_bytes_clear (&counter.waiting);
  return is_well;
}

/* A row that few trips have would only learn their times by heart. */
static gboolean
deserves_row (const OdmKeySlot *key, gconstpointer count)
{
  const OdmSpec *spec = &((const Count *) count)->lesson->model->spec;
  return (float) key->count >= odm_spec_find_encoding (spec, key->number)->fewest;
}

static gboolean
give_rows (OdmLesson *lesson, const OdmCensus *census, GError **error)
{
  OdmModel *model = lesson->model;
  OdmKeyMap *rows = &model->vocabulary.rows.map;
  model->network.n_rows = (guint32) census->n_keys;
  if (!odm_key_map_reserve (rows, model->network.n_rows, error)
      || !(lesson->row_bags =
               odm_try_alloc (model->network.n_rows * sizeof *lesson->row_bags, error)))
    return FALSE;
  for (const OdmKeySlot *key = census->keys; key < census->keys + census->n_keys; key++) {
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
  gboolean is_well = odm_census_take (&census, lesson->examples.count, deserves_row, count_examples,
                                      &count, teacher, error);
  g_debug ("%zu keys get rows", census.n_keys);
  is_well =
      is_well && give_rows (lesson, &census, error)
      && odm_tallies_take_folds (&lesson->model->vocabulary.tallies, count.folds, teacher, error);
  for (int fold = 0; fold < ODM_TALLY_FOLDS; fold++)
    odm_table_clear (&count.folds[fold]);
  return is_well;
}
