/* All that is fitted before the networks learn. */
#include "model/learn/lesson.h"
#include "model/trust.h"

/* A smaller category has no pace of its own. */
#define SMALLEST_CLASS 10

void
odm_lesson_clear (OdmLesson *lesson)
{
  odm_free ((gpointer) lesson->examples.each);
  odm_free (lesson->row_bags);
}

static float
guess_time (const OdmModel *model, const OdmExample *example)
{
  const OdmGrounds *grounds = &model->spec.grounds;
  if (grounds->places.kind != ODM_ENDS_POINTS)
    return odm_spec_place_trip (&model->spec, &example->departure, NAN, FALSE).guess.time;
  OdmEnd ends[2];
  odm_places_project_ends (&grounds->places, &example->departure, ends);
  return odm_baseline_guess (&grounds->baseline, &grounds->places, &example->departure, ends).time;
}

/* Sums for each category how far its trips lie from the baseline. */
static gboolean
sum_classes (const OdmModel *model, OdmExamples examples, OdmTable *classes, GError **error)
{
  for (gsize i = 0; *model->spec.columns && i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    float miss = odm_log (example->eta) - guess_time (model, example);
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

typedef struct {
  const OdmModel *model;
  const OdmTable *classes;
} Judge;

static gboolean
is_trusted (const OdmExample *example, G_GNUC_UNUSED gsize number, gconstpointer judge)
{
  const OdmModel *model = ((const Judge *) judge)->model;
  const OdmTable *classes = ((const Judge *) judge)->classes;
  float time = odm_log (example->eta), guess = guess_time (model, example);
  gboolean suits = !odm_time_is_distrusted (time, guess, model->spec.grounds.baseline.usual_time);
  for (guint column = 0; !suits && model->spec.columns[column]; column++) {
    OdmKeySlot slot =
        odm_table_find (classes, odm_mix_keys (example->departure.values[column].key, column));
    suits = slot.uses >= SMALLEST_CLASS
            && odm_time_suits_class (
                time, guess, guess + *odm_table_get_values (classes, slot.number) / slot.uses);
  }
  return suits;
}

gboolean
odm_model_pick_trusted (const OdmModel *model, OdmExamples examples, const OdmTeacher *teacher,
                        OdmExamples *trusted, GError **error)
{
  g_auto (OdmTable) classes = { .width = 1 };
  return sum_classes (model, examples, &classes, error)
         && odm_examples_pick (
             examples, model->spec.grounds.places.kind == ODM_ENDS_LINKS ? NULL : is_trusted,
             &(Judge){ model, &classes }, teacher, trusted, error);
}

static gboolean
is_likely (const OdmExample *example, G_GNUC_UNUSED gsize number, G_GNUC_UNUSED gconstpointer data)
{
  return odm_log (example->eta) >= ODM_SHORTEST_TRIP;
}

/* Meters that were started by mistake must not shape the baseline that they are told by. */
static gboolean
fit_grounds (OdmLesson *lesson, OdmExamples examples, const OdmTeacher *teacher, GError **error)
{
  OdmGrounds *grounds = &lesson->model->spec.grounds;
  OdmExamples likely;
  gsize n_sampled = odm_examples_count_sampled (examples), n_long = 0;
  for (gsize i = 0; i < n_sampled; i++)
    n_long += odm_log (odm_examples_get_sampled (examples, i)->eta) >= ODM_LONG_TRIP;
  gboolean takes_all = 2 * n_long <= n_sampled || grounds->places.kind == ODM_ENDS_LINKS;
  if (!odm_examples_pick (examples, takes_all ? NULL : is_likely, NULL, teacher, &likely, error))
    return FALSE;
  gboolean is_well = odm_places_fit (&grounds->places, likely, teacher, error);
  if (is_well)
    odm_baseline_fit (&grounds->baseline, &grounds->places, likely);
  is_well = is_well
            && odm_model_pick_trusted (lesson->model, examples, teacher, &lesson->examples, error);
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
    misses[i] = odm_log (example->eta) - guess_time (lesson->model, example);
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

gboolean
odm_lesson_prepare (OdmLesson *lesson, OdmModel *model, OdmExamples examples,
                    const OdmTeacher *teacher, GError **error)
{
  *lesson = (OdmLesson){ .model = model };
  if (!fit_grounds (lesson, examples, teacher, error))
    return FALSE;
  odm_spec_choose_inputs (&model->spec, lesson->examples);
  odm_spec_shape_network (&model->spec, &model->network);
  fit_plain_outputs (lesson);
  for (OdmCase each = 0; each < ODM_N_CASES; each++)
    model->calibration.widths[each] = 1;
  model->facts.n_trips = lesson->examples.count;
  model->facts.n_distrusted = examples.count - lesson->examples.count;
  odm_model_note_facts (model);
  g_debug ("the grounds and the inputs have been fitted");
  return odm_lesson_fit_vocabulary (lesson, teacher, error);
}
