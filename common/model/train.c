#include "model/train.h"

#include "support/pool.h"

#define ENOUGH_HELD_BACK 1000

/* After so many batches it reports, and can be cancelled. */
#define BATCHES_A_ROUND 16

#define LONGEST_RENAMED 256 /* links */

#define PROGRESS_TOTAL 1000

/* All that is set by judgement, and is not an encoding's own. */
typedef struct {
  guint n_members, width;
  guint64 n_samples;
  float rate, decay; /* of the layers */
  float row_visits;  /* a row's rate falls once it gets more than these */
  float warm_up;     /* the share of the samples over which the rates rise */
  float layers_end;  /* the share after which only the rows learn */

  /* The shares of the samples that are shown without something, so that queries may lack it. */
  float no_depart, no_end, no_value, no_size, only_ends, new_links;
} Hyperparameters;

/* With fewer examples, a network would learn only their noise. */
#define FEWEST_FOR_NETWORKS 100

/* Passes are as many as this affords, but at least one. Tracks get more, each being many parts. */
#define AFFORDABLE_SAMPLES 2.5e6
#define PARTS_A_TRACK 4

/* A small history gets more than the usual passes, and a short course larger steps. */
#define USUAL_PASSES 16
#define SMALL_HISTORY 16000
#define SHORT_COURSE 220000

/* Small jobs can afford more members, and gain most from them. */
#define FEW_EXAMPLES 8000
#define MANY_EXAMPLES 50000

static Hyperparameters
choose_hyperparameters (const OdmLesson *lesson, gboolean is_trial, gboolean has_networks)
{
  double count = (double) lesson->examples.count,
         passes = USUAL_PASSES * fmin (sqrt (fmax (SMALL_HISTORY / count, 1)), 2.5),
         samples =
             fmin (AFFORDABLE_SAMPLES, passes * count) * (lesson->has_parts ? PARTS_A_TRACK : 1);
  /* A trial must learn nearly as much by heart as the model, or it would tell nothing of that. */
  samples = is_trial ? fmin (samples, 0.7 * AFFORDABLE_SAMPLES) : fmax (samples, count);
  guint n_members = count < FEW_EXAMPLES ? 8 : count < MANY_EXAMPLES ? 4 : 2;
  /* Given long enough, the layers would come to trust links that know their few trips by heart. */
  float layers_end = lesson->model->facts.ends == ODM_ENDS_LINKS ? 0.6F : 1;
  return (Hyperparameters){
    .n_members = !has_networks ? 1 : n_members / (is_trial ? 2 : 1),
    .width = 64,
    .n_samples = !has_networks ? 0 : (guint64) samples,
    .rate = 0.0015F * odm_clamp (SHORT_COURSE / (layers_end * (float) samples), 1, 2.2F),
    .decay = 0.05F,
    .row_visits = 250,
    .warm_up = 0.03F,
    .layers_end = layers_end,
    .no_depart = 0.015F,
    .no_end = 0.04F,
    .no_value = 0.05F,
    .no_size = 0.03F,
    .only_ends = 0.12F,
    .new_links = 0.02F,
  };
}

typedef struct {
  _Alignas(ODM_ALIGNMENT) OdmSheet sheet;
  OdmSamples samples;
} Batch;

/* Each member gets the examples in an order of its own, or they would all err alike. While they
 * learn one round's batches, other threads encode the next round's. */
typedef struct {
  const OdmLesson *lesson;
  Hyperparameters hyper;
  OdmLearningRule rule;
  OdmLearner *learners[ODM_MOST_MEMBERS];
  guint64 n_batches, round;
  Batch *batches; /* for each of two rounds, member and batch */
} Course;

/* ---- Samples ---- */

static guint64
find_common_divisor (guint64 one, guint64 other)
{
  return other == 0 ? one : find_common_divisor (other, one % other);
}

/* A pass takes the examples in strides, so that each batch has some of every age. */
static guint64
find_stride (guint64 pass, gsize member, guint64 count)
{
  guint64 random = odm_mix_keys (pass, member);
  guint64 stride = (guint64) ((0.25 + 0.5 * odm_random (&random)) * (double) count);
  while (find_common_divisor (count, stride) != 1)
    stride++;
  return stride;
}

static void
hide_some (const Course *course, OdmDeparture *departure, OdmInputValue *values, guint64 *random)
{
  const Hyperparameters *hyper = &course->hyper;
  const OdmSpec *spec = &course->lesson->model->spec;
  gboolean is_bare = odm_random (random) < hyper->no_value;
  for (guint i = 0; spec->columns[i]; i++)
    values[i] =
        is_bare || odm_random (random) < hyper->no_value ? ODM_NO_VALUE : departure->values[i];
  departure->values = values;
  if (odm_random (random) < hyper->no_depart)
    departure->depart = NAN;
  if (odm_random (random) < hyper->only_ends)
    odm_departure_hide_sizes (departure);

  /* One draw, so that sizes are hidden each alone, both together, and also the route alone. */
  float which = odm_random (random) / hyper->no_size;
  departure->dist = which < 0.7F ? NAN : departure->dist;
  departure->simple_eta = which > 0.3F && which < 1 ? NAN : departure->simple_eta;
  departure->n_links = which > 1 && which < 1.5F ? 0 : departure->n_links;
  for (guint side = 0; side < 2; side++)
    if (odm_random (random) < hyper->no_end)
      departure->ids[side] = (gint64) *random;
}

/* A history may know all of its own links, and would then not teach what unknown ones mean. */
static void
rename_some_links (OdmDeparture *departure, gint64 links[LONGEST_RENAMED], guint64 *random)
{
  float share = 1.5F * odm_random (random);
  for (guint32 i = 0; i < departure->n_links; i++)
    links[i] = odm_random (random) < share ? (gint64) *random : departure->links[i];
  departure->links = links;
}

static void
show_example (const Course *course, gsize number, guint64 random, OdmSheet *sheet)
{
  const OdmLesson *lesson = course->lesson;
  const OdmSpec *spec = &lesson->model->spec;
  OdmExample example = *lesson->examples.each[number];
  OdmInputValue values[ODM_MOST_INPUTS];
  odm_departure_narrow (&example.departure, spec->grounds.places.kind);
  odm_example_cut_at_random (&example, &random);
  hide_some (course, &example.departure, values, &random);
  gint64 links[LONGEST_RENAMED];
  if (example.departure.n_links <= LONGEST_RENAMED
      && odm_random (&random) < course->hyper.new_links)
    rename_some_links (&example.departure, links, &random);
  OdmTrip trip = odm_spec_place_trip (spec, spec->grounds.zone, &example.departure, TRUE);
  trip.random = &random;
  odm_spec_encode (spec, &trip, odm_lesson_get_fold (lesson, number), sheet);
  float metres = odm_log (example.driven) - trip.guess.metres;
  sheet->goals[sheet->count] =
      (OdmGoal){ odm_log (example.eta) - trip.guess.time, fabsf (metres) < 2 ? metres : NAN };
  odm_sheet_end_sample (sheet);
}

static void
encode_batch (const Course *course, gsize member, guint64 batch, OdmSheet *sheet)
{
  OdmExamples examples = course->lesson->examples;
  gsize numbers[ODM_BATCH];
  for (guint64 i = 0, sample = batch * ODM_BATCH, stride = 0; i < ODM_BATCH; i++, sample++) {
    if (i == 0 || sample % examples.count == 0)
      stride = find_stride (sample / examples.count, member, examples.count);
    numbers[i] = sample % examples.count * stride % examples.count;
    odm_prefetch ((gconstpointer) &examples.each[numbers[i]]);
  }
  for (gsize i = 0; i < ODM_BATCH; i++) {
    const OdmExample *soon = examples.each[numbers[MIN (i + 2, ODM_BATCH - 1)]];
    odm_prefetch_bytes (examples.each[numbers[MIN (i + 6, ODM_BATCH - 1)]], sizeof *soon);
    odm_prefetch_bytes (soon->departure.links, MIN (soon->departure.n_links, 64) * sizeof (gint64));
    odm_prefetch_bytes (soon->fixes, MIN (soon->n_fixes, 16) * sizeof *soon->fixes);
    odm_prefetch (soon->departure.values);
    show_example (course, numbers[i], odm_mix_keys (batch * ODM_BATCH + i, member), sheet);
  }
}

/* ---- Rounds ---- */

/* Up, and then straight down to nothing. */
static OdmPace
get_pace (const Course *course, guint64 batch)
{
  float done = (float) (((double) batch + 0.5) / (double) course->n_batches);
  float rising = done / course->hyper.warm_up;
  return (OdmPace){ odm_clamp (1 - done / course->hyper.layers_end, 0, rising),
                    MIN (1 - done, rising) };
}

static gsize
count_batches (const Course *course)
{
  return (gsize) course->hyper.n_members * BATCHES_A_ROUND;
}

/* Each task keeps to its own member or batch, so the number of threads changes nothing. */
static gboolean
work (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Course *course = data;
  guint64 round = course->round, first = round * BATCHES_A_ROUND;
  if (task >= course->hyper.n_members) {
    gsize i = task - course->hyper.n_members;
    Batch *batch = &course->batches[round % 2 * count_batches (course) + i];
    if (first + i % BATCHES_A_ROUND < course->n_batches) {
      encode_batch (course, i / BATCHES_A_ROUND, first + i % BATCHES_A_ROUND, &batch->sheet);
      batch->samples = odm_sheet_take_samples (&batch->sheet);
    }
    return TRUE;
  }
  const Batch *batch =
      &course->batches[(round + 1) % 2 * count_batches (course) + task * BATCHES_A_ROUND];
  for (guint64 number = first - BATCHES_A_ROUND;
       round > 0 && number < MIN (first, course->n_batches); number++)
    odm_learner_step (course->learners[task], &batch++->samples, get_pace (course, number));
  return TRUE;
}

/* A busy row takes small steps, having many. A pass shrinks every row alike, so it is the rare ones
 * that are held near 0. */
static OdmRowRule *
make_row_rules (const Course *course, GError **error)
{
  const OdmLesson *lesson = course->lesson;
  const OdmKeyMap *rows = &lesson->model->vocabulary.rows.map;
  OdmRowRule *rules = odm_try_alloc (((gsize) rows->count + 1) * sizeof *rules, error);
  float passes = (float) course->hyper.n_samples / (float) lesson->examples.count
                 / (lesson->has_parts ? 2.0F : 1);
  for (gsize i = 0; rules && i < rows->n_slots; i++) {
    const OdmKeySlot *row = &rows->slots[i];
    if (row->key == 0)
      continue;
    const OdmEncoding *encoding = odm_spec_find_encoding (
        &lesson->model->spec, ((const guint32 *) lesson->row_bags.data)[row->number]);
    float rate = encoding->rate / sqrtf (1 + row->uses * passes / course->hyper.row_visits);
    rules[row->number] = (OdmRowRule){ rate, odm_saturate (rate * encoding->shrinkage, row->uses) };
  }
  return rules;
}

typedef struct {
  OdmPool *pool;
  const OdmListener *listener;
  OdmCancel *cancel;
  double n_done, n_total; /* batches */
} Teacher;

static gboolean
run_course (Teacher *teacher, Course *course, GError **error)
{
  OdmNetwork *network = &course->lesson->model->network;
  for (guint member = 0; member < network->n_members; member++)
    if (!(course->learners[member] = odm_learner_new (network, member, &course->rule, error)))
      return FALSE;
  for (; course->round * BATCHES_A_ROUND < course->n_batches + BATCHES_A_ROUND; course->round++) {
    if (!odm_check_memory (0, error)
        || !odm_pool_run (teacher->pool, network->n_members + count_batches (course), work, course,
                          teacher->cancel, error))
      return FALSE;
    double done =
        teacher->n_done + (double) MIN (course->round * BATCHES_A_ROUND, course->n_batches);
    if (teacher->listener->progress)
      teacher->listener->progress ((guint64) (PROGRESS_TOTAL * done / (teacher->n_total + 1)),
                                   PROGRESS_TOTAL, teacher->listener->data);
  }
  teacher->n_done += (double) course->n_batches;
  gsize member_size = network->n_members * sizeof (float);
  if (!odm_bytes_try_extend (&network->layers, odm_network_count_weights (network) * member_size,
                             error)
      || !odm_bytes_try_extend (&network->embeddings,
                                (gsize) network->n_rows * ODM_DIMS * member_size, error))
    return FALSE;
  for (guint member = 0; member < network->n_members; member++)
    odm_learner_export (course->learners[member], network);
  return TRUE;
}

static gboolean
teach (Teacher *teacher, const OdmLesson *lesson, Hyperparameters hyper, GError **error)
{
  OdmModel *model = lesson->model;
  g_autofree float *dropouts = g_new (float, model->network.n_bags);
  Course course = { lesson,
                    hyper,
                    { hyper.rate, hyper.decay, .dropouts = dropouts },
                    .n_batches = (hyper.n_samples + ODM_BATCH - 1) / ODM_BATCH };
  model->network.n_members = hyper.n_members;
  model->network.width = hyper.width;
  model->facts.passes =
      (guint) ((hyper.n_samples + lesson->examples.count / 2) / lesson->examples.count);
  memcpy (course.rule.start, model->calibration.plain, sizeof course.rule.start);
  for (guint bag = 0; bag < model->network.n_bags; bag++)
    dropouts[bag] = odm_spec_find_encoding (&model->spec, bag)->dropout;
  course.batches = odm_alloc (2 * count_batches (&course) * sizeof (Batch));
  for (gsize i = 0; i < 2 * count_batches (&course); i++)
    course.batches[i].sheet = (OdmSheet){ &model->vocabulary, .network = &model->network };
  gboolean is_well =
      (course.rule.rows = make_row_rules (&course, error)) && run_course (teacher, &course, error);
  for (guint member = 0; member < hyper.n_members; member++)
    g_clear_pointer (&course.learners[member], odm_learner_free);
  for (gsize i = 0; i < 2 * count_batches (&course); i++)
    odm_sheet_clear (&course.batches[i].sheet);
  odm_free (course.batches);
  odm_free ((gpointer) course.rule.rows);
  odm_bytes_clear (&model->vocabulary.tallies.folds);
  return is_well;
}

/* ---- The model and its trial ---- */

enum {
  WHOLE,
  TRIAL, /* of the earlier trips, to be calibrated on the rest */
  N_FITS
};

typedef struct {
  OdmModel *models[N_FITS];
  OdmExamples examples[N_FITS];
  OdmLesson lessons[N_FITS];
  OdmCancel *cancel;
} Fits;

static gboolean
prepare (gsize fit, gpointer data, GError **error)
{
  Fits *fits = data;
  return odm_lesson_prepare (&fits->lessons[fit], fits->models[fit], fits->examples[fit],
                             fits->cancel, error);
}

static gboolean
calibrate (const Fits *fits, const OdmListener *listener, GError **error)
{
  OdmExamples all = fits->examples[WHOLE], trusted;
  gsize n_earlier = fits->examples[TRIAL].count;
  if (!odm_model_pick_trusted (fits->models[TRIAL],
                               (OdmExamples){ all.each + n_earlier, all.count - n_earlier },
                               &trusted, error))
    return FALSE;
  gboolean is_well = odm_model_calibrate (fits->models[WHOLE], fits->models[TRIAL], trusted,
                                          listener, fits->cancel, error);
  odm_free ((gpointer) trusted.each);
  return is_well;
}

gboolean
odm_model_train (OdmModel *model, OdmExamples examples, guint threads, const OdmListener *listener,
                 OdmCancel *cancel, GError **error)
{
  gsize n_held_back = MAX (examples.count / 10, MIN ((examples.count + 1) / 4, ENOUGH_HELD_BACK));
  gsize n_fits = n_held_back > 0 ? N_FITS : 1;
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-train", threads);
  g_autoptr (OdmModel) trial = odm_model_new ();
  trial->facts = model->facts;
  odm_spec_init (&trial->spec, model->spec.grounds.places.kind, model->spec.grounds.zone,
                 (const char *const *) model->spec.columns);
  Fits fits = { { model, trial },
                { examples, { examples.each, examples.count - n_held_back } },
                .cancel = cancel };
  Teacher teacher = { pool, listener, cancel, 0, 0 };
  Hyperparameters hypers[N_FITS];
  gboolean is_well = odm_pool_run (pool, n_fits, prepare, &fits, cancel, error);
  for (gsize fit = 0; is_well && fit < n_fits; fit++) {
    hypers[fit] =
        choose_hyperparameters (&fits.lessons[fit], fit == TRIAL,
                                fits.lessons[WHOLE].examples.count >= FEWEST_FOR_NETWORKS);
    teacher.n_total += (double) hypers[fit].n_samples / ODM_BATCH;
  }
  for (gsize fit = 0; is_well && fit < n_fits; fit++)
    is_well = teach (&teacher, &fits.lessons[fit], hypers[fit], error);
  is_well = is_well && (n_fits == 1 || calibrate (&fits, listener, error));
  if (is_well && listener->progress)
    listener->progress (PROGRESS_TOTAL, PROGRESS_TOTAL, listener->data);
  for (gsize fit = 0; fit < N_FITS; fit++)
    odm_lesson_clear (&fits.lessons[fit]);
  return is_well;
}
