#include "estimate/ends/prepare.h"

#include "estimate/ends/layout.h"
#include "estimate/model/statistics.h"
#include "model/trust.h"
#include "trips/cells.h"

#define MOST_SAMPLED 20000
#define ROUNDS 8
#define OUTLIER 0.3F
#define LARGEST_RESIDUAL 1.5F
#define LEAST_REACH_KM 0.05F

/* A guess that fewer trips have says too little. One that lies so many times further from the usual
 * than most do is in another unit, or wrong. */
#define RAREST_GUESS 0.02
#define GUESS_RANGES 2.0F

/* Of all trips; an even share would be a 48th. */
#define RAREST_HALF_HOUR 0.001

#define FEWEST_TOKEN_USES 4

void
odm_ends_training_clear (OdmEndsTraining *training)
{
  g_clear_pointer (&training->model, odm_ends_model_free);
  g_clear_pointer (&training->examples, odm_free);
  odm_bytes_clear (&training->token_uses);
}

/* ---- Samples ---- */

typedef struct {
  float values[MOST_SAMPLED];
  gsize count;
} Sample;

static gsize
get_stride (gsize count)
{
  return count / MOST_SAMPLED + 1;
}

/* Of at least one value. Empties the sample. */
static float
take_median (Sample *sample)
{
  odm_sort_floats (sample->values, sample->count);
  float median = odm_quantile (sample->values, sample->count, 0.5);
  sample->count = 0;
  return median;
}

#define FOR_SAMPLED(item, items, count)                                                            \
  for (gsize at = 0; at < (count) && ((item) = &(items)[at], TRUE); at += get_stride (count))

/* ---- Sites ---- */

static gboolean
add_cells (OdmEndsModel *model, const OdmEndsDataset *dataset, GError **error)
{
  for (const OdmEndsTrip *trip = dataset->trips; trip < dataset->trips + dataset->n_trips; trip++) {
    for (const OdmGivenEnd *end = trip->ends; end < trip->ends + 2; end++) {
      OdmSite *site = odm_ends_find_or_add (model, ODM_SITES, odm_end_get_key (model, end), error);
      if (!site)
        return FALSE;
      if (site->uses++ == 0) {
        site->axes[0] = (float) end->lat;
        site->axes[1] = (float) end->lon;
      }
    }
  }
  return TRUE;
}

static gboolean
add_sites (OdmEndsModel *model, const OdmEndsDataset *dataset, Sample *sample, OdmCancel *cancel,
           GError **error)
{
  OdmEndsWeights *weights = &model->weights;
  const OdmEndsTrip *trip;
  FOR_SAMPLED (trip, dataset->trips, dataset->n_trips)
  sample->values[sample->count++] = trip->log_eta;
  weights->unknown = take_median (sample);
  weights->reach = expf (weights->unknown);
  if (model->kind != ODM_ENDS_POINTS)
    return odm_lay_out_sites (model, dataset, cancel, error);
  for (guint axis = 0; axis < 2; axis++) {
    FOR_SAMPLED (trip, dataset->trips, dataset->n_trips)
    sample->values[sample->count++] = (float) (axis == 0 ? trip->ends[0].lat : trip->ends[0].lon);
    weights->centre[axis] = take_median (sample);
  }
  FOR_SAMPLED (trip, dataset->trips, dataset->n_trips)
  {
    double north = trip->ends[1].lat - trip->ends[0].lat,
           east = (trip->ends[1].lon - trip->ends[0].lon) * odm_cos_degrees (weights->centre[0]);
    sample->values[sample->count++] =
        (float) (sqrt (north * north + east * east) * ODM_METRES_A_DEGREE / 1000);
  }
  weights->reach = fmaxf (take_median (sample), LEAST_REACH_KM);
  return add_cells (model, dataset, error);
}

/* ---- The baseline ---- */

static float
get_baseline (const OdmEndsModel *model, const OdmEndsExample *example)
{
  return odm_ends_get_baseline (&model->weights,
                                odm_ends_measure (example->ends, example->ends + 1));
}

/* A Huber regression on the length. */
static void
fit_baseline (OdmEndsTraining *training)
{
  static const double ridge[ODM_N_TERMS] = { 1e-3, 0.5, 1, 1 };
  OdmEndsWeights *weights = &training->model->weights;
  const float prior[ODM_N_TERMS] = { weights->intercept = weights->unknown, weights->slope = 0.7F };
  const OdmEndsExample *example;
  for (int round = 0; round < ROUNDS; round++) {
    OdmSquares squares = { 0 };
    FOR_SAMPLED (example, training->examples, training->n_examples)
    {
      float length = odm_ends_measure (example->ends, example->ends + 1),
            log_eta = example->trip->log_eta;
      float miss = fabsf (log_eta - odm_ends_get_baseline (weights, length));
      if (!isnan (length))
        odm_squares_add (&squares, (const float[ODM_N_TERMS]){ 1, length }, log_eta,
                         OUTLIER / MAX (miss, OUTLIER));
    }
    float fitted[ODM_N_TERMS];
    odm_squares_solve (squares, prior, ridge, fitted);
    weights->intercept = fitted[0];
    weights->slope = fitted[1];
  }
}

static void
drop_implausible (OdmEndsTraining *training)
{
  gsize n_kept = 0;
  for (gsize i = 0; i < training->n_examples; i++)
    if (odm_time_is_plausible (training->examples[i].trip->log_eta,
                               get_baseline (training->model, &training->examples[i])))
      training->examples[n_kept++] = training->examples[i];
  training->n_examples = MAX (n_kept, 1);
}

static void
measure_guess (OdmEndsTraining *training, guint guess, Sample *sample)
{
  OdmEndsWeights *weights = &training->model->weights;
  const OdmEndsExample *example;
  FOR_SAMPLED (example, training->examples, training->n_examples)
  if (!isnan (example->trip->guesses[guess]))
    sample->values[sample->count++] =
        example->trip->guesses[guess] - get_baseline (training->model, example);
  gsize count = sample->count;
  if (count > 0
      && (double) (count * get_stride (training->n_examples))
             >= RAREST_GUESS * (double) training->n_examples) {
    weights->guess_centres[guess] = take_median (sample);
    float span =
        odm_quantile (sample->values, count, 0.99) - odm_quantile (sample->values, count, 0.01);
    weights->guess_ranges[guess] = CLAMP (GUESS_RANGES * span / 2, 0.5F, 3);
  }
  sample->count = 0;
}

/* ---- Counts ---- */

static void
find_known_hours (OdmEndsTraining *training)
{
  gsize counts[ODM_HALF_HOURS] = { 0 }, n_timed = 0;
  for (gsize i = 0; i < training->n_examples; i++) {
    float hour = training->examples[i].trip->hour;
    if (!isnan (hour)) {
      counts[(int) (2 * hour) % ODM_HALF_HOURS]++;
      n_timed++;
    }
  }
  for (guint i = 0; i < ODM_HALF_HOURS; i++)
    training->model->weights.known_half_hours[i] =
        (double) counts[i] > RAREST_HALF_HOUR * (double) n_timed ? 1 : 0;
}

static gboolean
add_to_pairs (OdmEndsModel *model, OdmEndsExample *example, GError **error)
{
  const OdmEnd *from = example->ends, *to = from + 1;
  float residual = example->trip->log_eta - get_baseline (model, example);
  odm_pair_find_neighbours (model, from, to, &example->neighbours);
  for (guint level = 0; from->is_placed && to->is_placed && level < odm_count_pair_levels (model);
       level++) {
    OdmPairStats *pair =
        odm_ends_find_or_add (model, ODM_PAIRS, odm_pair_key (from, to, level), error);
    if (!pair)
      return FALSE;
    pair->count++;
    pair->sum += CLAMP (residual, -LARGEST_RESIDUAL, LARGEST_RESIDUAL);
  }
  return TRUE;
}

/* Each trip gets the sums of those before it in a random order. Given those of all others, a
 * network would learn each pair's total, and work out the trip's own time from the difference. */
static gboolean
sum_pairs (OdmEndsTraining *training, GError **error)
{
  guint32 *order = odm_try_alloc_for_training (training->n_examples * sizeof *order, error);
  if (!order)
    return FALSE;
  for (guint32 i = 0; i < training->n_examples; i++)
    order[i] = i;
  odm_shuffle (&(guint64){ 0 }, order, training->n_examples);
  gboolean is_summed = TRUE;
  for (gsize i = 0; is_summed && i < training->n_examples; i++)
    is_summed = add_to_pairs (training->model, &training->examples[order[i]], error);
  odm_free (order);
  return is_summed;
}

typedef struct {
  guint64 key;
  float uses;
} Candidate;

static gboolean
count_keys (OdmKeyMap *map, OdmBytes *candidates, const OdmTokenKeys *keys, GError **error)
{
  for (guint i = 0; i < keys->count; i++)
    odm_key_map_prefetch (map, keys->keys[i]);
  for (guint i = 0; i < keys->count; i++) {
    gsize number = odm_key_map_add (map, keys->keys[i], error);
    if (number == ODM_NO_NUMBER
        || ((!candidates->data || number * sizeof (Candidate) == candidates->size)
            && !odm_try_append (candidates, &(Candidate){ keys->keys[i], 0 }, sizeof (Candidate),
                                error)))
      return FALSE;
    ((Candidate *) candidates->data)[number].uses += keys->shares[i];
  }
  return TRUE;
}

/* A token that few trips have would only learn their times by heart. */
static gboolean
add_tokens (OdmEndsTraining *training, GError **error)
{
  OdmEndsModel *model = training->model;
  g_auto (OdmKeyMap) map = { 0 };
  g_auto (OdmBytes) candidates = { 0 };
  for (const OdmEndsExample *example = training->examples;
       example < training->examples + training->n_examples; example++) {
    for (guint part = 0; part <= ODM_PAIR_PART; part++) {
      OdmTokenKeys keys;
      if (part == ODM_PAIR_PART)
        odm_pair_list_tokens (model, example->ends, example->ends + 1, &keys);
      else
        odm_end_list_tokens (model, &example->ends[part], part, &keys);
      if (!count_keys (&map, &candidates, &keys, error))
        return FALSE;
    }
  }
  for (gsize i = 0; i < candidates.size / sizeof (Candidate); i++) {
    const Candidate *candidate = (const Candidate *) candidates.data + i;
    if (candidate->uses >= FEWEST_TOKEN_USES
        && !(odm_ends_find_or_add (model, ODM_TOKENS, candidate->key, error)
             && odm_try_append (&training->token_uses, &candidate->uses, sizeof (float), error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_ends_prepare (OdmEndsTraining *training, const OdmEndsDataset *dataset, OdmCancel *cancel,
                  GError **error)
{
  OdmEndsModel *model = training->model = odm_ends_model_new (dataset->kind);
  g_autofree Sample *sample = g_new0 (Sample, 1);
  model->weights.widths[0] = model->weights.widths[1] = 1;
  if (!add_sites (model, dataset, sample, cancel, error)
      || !(training->examples =
               odm_try_alloc_for_training (dataset->n_trips * sizeof (OdmEndsExample), error)))
    return FALSE;
  for (const OdmEndsTrip *trip = dataset->trips; trip < dataset->trips + dataset->n_trips; trip++)
    training->examples[training->n_examples++] =
        (OdmEndsExample){ trip, .ends = { odm_end_locate (model, trip->ends, 1),
                                          odm_end_locate (model, trip->ends + 1, 1) } };
  fit_baseline (training);
  drop_implausible (training);
  for (guint guess = 0; guess < ODM_N_GUESSES; guess++)
    measure_guess (training, guess, sample);
  find_known_hours (training);
  return sum_pairs (training, error) && odm_cancel_check (cancel, error)
         && add_tokens (training, error);
}
