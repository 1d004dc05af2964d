/* All that is fitted before the networks learn. */
#include "model/train.h"
#include "model/trust.h"

#define EXAMPLES_A_CHECK 4096

/* A smaller category has no pace of its own. */
#define SMALLEST_CLASS 10

/* The chance that a part begins after its trip did, and that it ends before. */
#define CUT_ODDS 0.4F

void
odm_lesson_clear (OdmLesson *lesson)
{
  odm_free ((gpointer) lesson->examples.each);
  odm_bytes_clear (&lesson->row_bags);
}

static guint32
skip_some (guint32 most, guint64 *random)
{
  float share = odm_random (random);
  gboolean skips = odm_random (random) < CUT_ODDS;
  return skips ? MIN (1 + (guint32) (share * sqrtf (share) * (float) most), most) : 0;
}

void
odm_example_cut_at_random (OdmExample *example, guint64 *random)
{
  if (example->n_fixes == 0)
    return;
  guint32 first = skip_some (example->n_fixes - 2, random);
  odm_example_cut (example, first,
                   example->n_fixes - 1 - skip_some (example->n_fixes - 2 - first, random));
}

/* ---- The grounds ---- */

static gboolean
start_list (OdmExamples *list, gsize most, GError **error)
{
  *list = (OdmExamples){ odm_try_alloc ((most + 1) * sizeof (gconstpointer), error), 0 };
  return list->each != NULL;
}

static OdmTrip
place (const OdmModel *model, OdmExample *example, gboolean is_learnt)
{
  odm_departure_narrow (&example->departure, model->spec.grounds.places.kind);
  return odm_spec_place_trip (&model->spec, model->spec.grounds.zone, &example->departure,
                              is_learnt);
}

static float
guess_time (const OdmModel *model, OdmExample example)
{
  return place (model, &example, FALSE).guess.time;
}

/* Sums for each category how far its trips lie from the baseline. */
static gboolean
sum_classes (const OdmModel *model, OdmExamples examples, OdmTable *classes, GError **error)
{
  for (gsize i = 0; *model->spec.columns && i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    float miss = odm_log (example->eta) - guess_time (model, *example);
    for (guint column = 0; model->spec.columns[column]; column++) {
      OdmKeySlot *slot = odm_table_add (
          classes, odm_mix_keys (example->departure.values[column].key, column), error);
      if (!slot)
        return FALSE;
      slot->uses++;
      *odm_table_get_values (classes, slot->number) += miss;
    }
  }
  return TRUE;
}

static gboolean
is_trusted (const OdmModel *model, const OdmExample *example, const OdmTable *classes)
{
  float time = odm_log (example->eta), guess = guess_time (model, *example);
  gboolean suits = !odm_time_is_distrusted (time, guess, model->spec.grounds.baseline.usual_time);
  for (guint column = 0; !suits && model->spec.columns[column]; column++) {
    const OdmKeySlot *slot =
        odm_table_find (classes, odm_mix_keys (example->departure.values[column].key, column));
    suits = slot->uses >= SMALLEST_CLASS
            && odm_time_suits_class (
                time, guess, guess + *odm_table_get_values (classes, slot->number) / slot->uses);
  }
  return suits;
}

gboolean
odm_model_pick_trusted (const OdmModel *model, OdmExamples examples, OdmExamples *trusted,
                        GError **error)
{
  g_auto (OdmTable) classes = { .width = 1 };
  if (!sum_classes (model, examples, &classes, error)
      || !start_list (trusted, examples.count, error))
    return FALSE;
  for (gsize i = 0; i < examples.count; i++)
    if (model->spec.grounds.places.kind == ODM_ENDS_LINKS
        || is_trusted (model, examples.each[i], &classes))
      trusted->each[trusted->count++] = examples.each[i];
  return TRUE;
}

/* Meters that were started by mistake must not shape the baseline that they are told by. */
static gboolean
fit_grounds (OdmLesson *lesson, OdmExamples examples, OdmCancel *cancel, GError **error)
{
  OdmGrounds *grounds = &lesson->model->spec.grounds;
  OdmExamples likely;
  gsize n_long = 0;
  if (!start_list (&likely, examples.count, error))
    return FALSE;
  for (gsize i = 0; i < examples.count; i++)
    n_long += odm_log (examples.each[i]->eta) >= ODM_LONG_TRIP;
  for (gsize i = 0; i < examples.count; i++)
    if (2 * n_long <= examples.count || odm_log (examples.each[i]->eta) >= ODM_SHORTEST_TRIP
        || grounds->places.kind == ODM_ENDS_LINKS)
      likely.each[likely.count++] = examples.each[i];
  gboolean is_well = odm_places_fit (&grounds->places, likely, cancel, error);
  if (is_well)
    odm_baseline_fit (&grounds->baseline, &grounds->places, likely);
  is_well = is_well && odm_model_pick_trusted (lesson->model, examples, &lesson->examples, error);
  if (is_well && lesson->examples.count == 0)
    lesson->examples.each[lesson->examples.count++] = *likely.each;
  if (is_well)
    odm_baseline_fit (&grounds->baseline, &grounds->places, lesson->examples);
  odm_free ((gpointer) likely.each);
  return is_well;
}

/* Before they have learnt anything, the networks give these. */
static void
fit_plain_outputs (const OdmLesson *lesson)
{
  static const float shares_below[ODM_N_TIMES] = { 0.4F, 0.1F, 0.5F, 0.9F };
  gsize count = odm_examples_count_sampled (lesson->examples);
  g_autofree float *misses = g_new (float, count);
  float *plain = lesson->model->calibration.plain, sum = 0;
  for (gsize i = 0; i < count; i++) {
    const OdmExample *example = odm_examples_get_sampled (lesson->examples, i);
    misses[i] = odm_log (example->eta) - guess_time (lesson->model, *example);
    sum += odm_exp (MIN (misses[i], 2));
  }
  odm_sort_floats (misses, count);
  for (OdmTime time = 0; time < ODM_TIME_MEAN; time++)
    plain[time] = odm_quantile (misses, count, shares_below[time]);
  plain[ODM_TIME_MEAN] = odm_log (sum / (float) count);
  /* A handful of trips have no tenth at either end. */
  plain[ODM_TIME_P10] -= 1 / (float) count;
  plain[ODM_TIME_P90] += 1 / (float) count;
}

/* ---- The vocabulary ---- */

/* Counts its keys, each of which gets its bag for a value, and adds it to its tallies unless
 * the fold is -1. */
static gboolean
count_example (const OdmLesson *lesson, OdmExample example, int fold, OdmSheet *sheet,
               OdmTable *keys, GError **error)
{
  OdmModel *model = lesson->model;
  OdmTrip trip = place (model, &example, FALSE);
  odm_spec_encode (&model->spec, &trip, -1, sheet);
  const OdmKeyedTerm *terms = (const OdmKeyedTerm *) sheet->keyed.data;
  for (gsize i = 0; i < sheet->keyed.size / sizeof *terms; i++)
    odm_key_map_prefetch (&keys->map, terms[i].key);
  for (gsize i = 0; i < sheet->keyed.size / sizeof *terms; i++) {
    OdmKeySlot *slot = odm_table_add (keys, terms[i].key, error);
    if (!slot)
      return FALSE;
    if (slot->uses++ == 0)
      *odm_table_get_values (keys, slot->number) = (float) terms[i].bag;
  }
  float time = odm_log (example.eta), by_ends = trip.guess.times[ODM_SIZE_ENDS];
  for (gsize i = 0; fold >= 0 && i < sheet->tallied.size / sizeof (guint64); i++)
    if (!odm_tallies_add (&model->vocabulary.tallies, ((const guint64 *) sheet->tallied.data)[i],
                          fold, time - trip.guess.time, isnan (by_ends) ? 0 : time - by_ends,
                          error))
      return FALSE;
  return TRUE;
}

/* A row that few trips have would only learn their times by heart. */
static gboolean
give_rows (OdmLesson *lesson, const OdmTable *keys, GError **error)
{
  OdmModel *model = lesson->model;
  OdmKeySlot *all = odm_table_list (keys, error), *row = all;
  for (guint32 i = 0; row && i < keys->map.count; i++) {
    guint32 bag = (guint32) *odm_table_get_values (keys, i), *noted;
    const OdmEncoding *encoding = odm_spec_find_encoding (&model->spec, bag);
    if (all[i].uses < encoding->fewest)
      continue;
    noted = odm_bytes_try_extend (&lesson->row_bags, sizeof bag, error);
    if (!(row = noted ? odm_table_add (&model->vocabulary.rows, all[i].key, error) : NULL))
      break;
    row->uses = all[i].uses;
    *noted = bag;
    if (encoding == &odm_route_encoding)
      ++*(odm_spec_find_encoding (&model->spec, bag - 1) == encoding ? &model->facts.n_turns
                                                                     : &model->facts.n_links);
  }
  odm_free (all);
  model->network.n_rows = model->vocabulary.rows.map.count;
  return row != NULL;
}

/* The newest first, since the tallies have room for only so many keys. */
static gboolean
fit_vocabulary (OdmLesson *lesson, OdmCancel *cancel, GError **error)
{
  g_auto (OdmTable) keys = { .width = 1 };
  g_auto (OdmSheet) sheet = { &lesson->model->vocabulary, .network = &lesson->model->network };
  guint64 random = 0;
  for (gsize i = lesson->examples.count; i-- > 0;) {
    OdmExample example = *lesson->examples.each[i];
    if (!count_example (lesson, example, odm_lesson_get_fold (lesson, i), &sheet, &keys, error)
        || (i % EXAMPLES_A_CHECK == 0 && !odm_cancel_check (cancel, error)))
      return FALSE;
    lesson->has_parts |= example.n_fixes > 0;
    odm_example_cut_at_random (&example, &random);
    if (example.n_fixes > 0 && !count_example (lesson, example, -1, &sheet, &keys, error))
      return FALSE;
  }
  return give_rows (lesson, &keys, error);
}

gboolean
odm_lesson_prepare (OdmLesson *lesson, OdmModel *model, OdmExamples examples, OdmCancel *cancel,
                    GError **error)
{
  *lesson = (OdmLesson){ .model = model };
  if (!fit_grounds (lesson, examples, cancel, error))
    return FALSE;
  odm_spec_choose_inputs (&model->spec, lesson->examples);
  odm_spec_shape_network (&model->spec, &model->network);
  fit_plain_outputs (lesson);
  for (OdmCase each = 0; each < ODM_N_CASES; each++)
    model->calibration.widths[each] = 1;
  model->facts.n_trips = lesson->examples.count;
  model->facts.n_distrusted = examples.count - lesson->examples.count;
  odm_model_note_facts (model);
  return fit_vocabulary (lesson, cancel, error);
}
