#include "model/learn/lesson.h"

/* Each member is shown so many samples, but every trip at least once. More would mostly teach it
 * the trips by heart. Zones and links need more than points, and so do tracks, each being many
 * parts. */
#define FEWEST_BY_POINTS 1.5e6
#define FEWEST_BY_IDS 2.5e6
#define MOST_SAMPLES 5e6
#define ENOUGH_PASSES 4.6
#define PARTS_A_TRACK 4.6

/* A trial must learn nearly as much by heart as the model, or it would tell nothing of that. */
#define TRIAL_SHARE 0.7

/* A small history gets more than the usual passes, and a short course larger steps. */
#define USUAL_PASSES 16
#define SMALL_HISTORY 16000
#define SHORT_COURSE 220000

/* A long history takes more samples at each step, which gives every core and a GPU enough to do. */
#define FEWEST_TILES 2
#define MOST_TILES 64
#define EXAMPLES_A_TILE 250000

/* Small jobs can afford more members, and gain most from them. */
#define FEW_EXAMPLES 8000
#define MANY_EXAMPLES 50000

OdmHyperparameters
odm_lesson_choose_hyperparameters (const OdmLesson *lesson, gboolean is_trial,
                                   gboolean has_networks)
{
  gboolean has_routes = lesson->model->facts.ends == ODM_ENDS_LINKS;
  double count = (double) lesson->examples.count,
         passes = USUAL_PASSES * fmin (sqrt (fmax (SMALL_HISTORY / count, 1)), 2.5),
         fewest = lesson->model->facts.ends == ODM_ENDS_POINTS ? FEWEST_BY_POINTS : FEWEST_BY_IDS,
         samples = fmin (CLAMP (ENOUGH_PASSES * count, fewest, MOST_SAMPLES), passes * count)
                   * (lesson->has_parts ? PARTS_A_TRACK : 1);
  samples = fmax (is_trial ? fmin (samples, TRIAL_SHARE * fewest) : samples, count);
  guint n_members = count < FEW_EXAMPLES    ? 8
                    : count < MANY_EXAMPLES ? 4
                                            : 2,
        n_tiles = count < MANY_EXAMPLES
                      ? FEWEST_TILES
                      : (guint) CLAMP (count / EXAMPLES_A_TILE, 2 * FEWEST_TILES, MOST_TILES);
  /* Given long enough, the layers would come to trust links that know their few trips by heart. */
  float layers_end = has_routes ? 0.6F : 1;
  return (OdmHyperparameters){
    .n_members = !has_networks ? 1 : n_members / (is_trial ? 2 : 1),
    .n_tiles = n_tiles,
    .n_samples = !has_networks ? 0 : (guint64) samples,
    .rate = (n_tiles > FEWEST_TILES ? 0.003F : 0.0015F)
            * odm_clamp (SHORT_COURSE / (layers_end * (float) samples), 1, 2.2F),
    .decay = 0.05F,
    .spread = count < MANY_EXAMPLES ? 0.12F : 0.22F,
    .row_visits = has_routes ? 120 : 250,
    .warm_up = 0.03F,
    .layers_end = layers_end,
    .no_depart = 0.015F,
    .no_end = 0.04F,
    .new_zone = 0.1F,
    .no_value = 0.05F,
    .no_size = 0.03F,
    .only_ends = 0.12F,
    .new_links = 0.02F,
  };
}

/* ---- Planning ---- */

static guint64
find_common_divisor (guint64 one, guint64 other)
{
  return other == 0 ? one : find_common_divisor (other, one % other);
}

static guint64
find_stride (guint64 pass, gsize member, guint64 count)
{
  guint64 random = odm_mix_keys (pass, member);
  guint64 stride = (guint64) ((0.25 + 0.5 * odm_random (&random)) * (double) count);
  while (find_common_divisor (count, stride) != 1)
    stride++;
  return stride;
}

/* A busy row takes small steps, having many. A pass shrinks every row alike, so it is the rare ones
 * that are held near 0. */
static void
set_row_rules (const OdmCourse *course, const OdmLesson *lesson)
{
  const OdmKeyMap *rows = &course->model->vocabulary.rows.map;
  float passes = (float) course->hyper.n_samples / (float) course->examples.count
                 / (lesson->has_parts ? 2.0F : 1);
  for (gsize i = 0; i < rows->n_slots; i++) {
    const OdmKeySlot *row = &rows->slots[i];
    if (row->key == 0)
      continue;
    const OdmEncoding *encoding =
        odm_spec_find_encoding (&course->model->spec, lesson->row_bags[row->number]);
    float rate = encoding->rate / sqrtf (1 + row->uses * passes / course->hyper.row_visits);
    course->rules[row->number] =
        (OdmRowRule){ rate, odm_saturate (rate * encoding->shrinkage, row->uses) };
  }
}

#define PATH_FIRST 0.5F
#define PATH_LAST 0.15F

/* Rows start as zeros. Each bag has a straight path to the times through linear units, so that they
 * learn from the first step on. The rest of the last layer is zeros, so the outputs start as how
 * trips lie around the baseline. */
static void
start_layers (const OdmCourse *course, guint member)
{
  const OdmModel *model = course->model;
  const OdmNetwork *network = &model->network;
  OdmLayers layers = odm_layers_at (network, network->layers, member);
  guint64 random = member + 1;
  for (gsize input = 0; input < odm_network_count_inputs (network); input++)
    for (int unit = 1; unit < ODM_FIRST_UNITS; unit++)
      layers.first[input].at[unit] = course->hyper.spread * odm_random_noise (&random);
  for (int input = 0; input < ODM_FIRST_UNITS; input++)
    for (int unit = 1; unit < ODM_SECOND_UNITS; unit++)
      layers.upper->second[input][unit] = odm_random_noise (&random) / sqrtf (ODM_FIRST_UNITS);
  for (gsize bag = 0; bag < network->n_bags; bag++)
    layers.first[bag * ODM_DIMS].at[0] = PATH_FIRST;
  layers.upper->second[0][0] = 1;
  for (gsize time = 0; time < ODM_N_TIMES; time++)
    layers.upper->last[0][time] = PATH_LAST;
  memcpy (layers.upper->last_bias, model->calibration.plain, sizeof model->calibration.plain);
}

void
odm_course_start_network (const OdmCourse *course)
{
  const OdmNetwork *network = &course->model->network;
  memset (network->embeddings, 0, odm_network_count_embedded (network) * sizeof (float));
  memset (network->layers, 0,
          network->n_members * odm_network_count_weights (network) * sizeof (float));
  for (guint member = 0; member < network->n_members; member++)
    start_layers (course, member);
}

gboolean
odm_course_plan (OdmCourse *course, const OdmLesson *lesson, OdmHyperparameters hyper,
                 GError **error)
{
  OdmNetwork *network = &lesson->model->network;
  guint64 count = lesson->examples.count;
  *course = (OdmCourse){ lesson->model, hyper, lesson->examples, .n_steps = 0 };
  gsize step_samples = odm_course_count_step_samples (course);
  course->n_steps = (hyper.n_samples + step_samples - 1) / step_samples;
  course->n_passes = course->n_steps * step_samples / count + 1;
  course->strides = g_new (guint64, course->n_passes * hyper.n_members);
  for (guint64 i = 0; i < course->n_passes * hyper.n_members; i++)
    course->strides[i] = find_stride (i / hyper.n_members, i % hyper.n_members, count);
  lesson->model->facts.passes = (guint) ((hyper.n_samples + count / 2) / count);
  network->n_members = hyper.n_members;
  if (!(course->rules = odm_try_alloc (network->n_rows * sizeof *course->rules, error))
      || !(network->embeddings =
               odm_try_alloc (odm_network_count_embedded (network) * sizeof (float), error))
      || !(network->layers = odm_try_alloc (
               hyper.n_members * odm_network_count_weights (network) * sizeof (float), error)))
    return FALSE;
  set_row_rules (course, lesson);
  return TRUE;
}

void
odm_course_clear (OdmCourse *course)
{
  g_free (course->strides);
  odm_free (course->rules);
}

/* ---- Steps ---- */

/* The rates go up, and then straight down to nothing. */
OdmStep
odm_course_get_step (const OdmCourse *course, guint64 number)
{
  const OdmHyperparameters *hyper = &course->hyper;
  float done = (float) (((double) number + 0.5) / (double) course->n_steps),
        rising = done / hyper->warm_up;
  float rate = hyper->rate * odm_clamp (1 - done / hyper->layers_end, 0, rising);
  /* How far Adam's two moments have grown from 0. */
  float mean_fill = 1 - odm_exp ((float) (number + 1) * odm_log (ODM_MEAN_MEMORY)),
        square_fill = 1 - odm_exp ((float) (number + 1) * odm_log (ODM_SQUARE_MEMORY));
  return (OdmStep){ rate * sqrtf (square_fill) / mean_fill, 1 - rate * hyper->decay,
                    MIN (1 - done, rising) };
}

gboolean
odm_teacher_report (const OdmTeacher *teacher, const OdmCourse *course, guint64 n_steps,
                    GError **error)
{
  double done = (double) MIN (n_steps, course->n_steps) / (double) (course->n_steps + 1),
         share = teacher->first_share + done * (teacher->last_share - teacher->first_share);
  if (teacher->listener->progress)
    teacher->listener->progress ((guint64) (ODM_PROGRESS_TOTAL * share), ODM_PROGRESS_TOTAL,
                                 teacher->listener->data);
  return odm_cancel_check (teacher->cancel, error);
}
