#include "estimate/ends/learner.h"

#include <string.h>

#include "estimate/model/network.h"
#include "estimate/model/statistics.h"

#define NETWORK_RATE 0.005F
#define EMBEDDING_RATE 0.6F
#define TIME_RATE 0.3F

/* A row's rate falls once its squared gradients pass this. */
#define INITIAL_ACCUMULATOR 2.0F

/* Each pass pulls a token towards 0 this hard, which only the rare ones feel. */
#define SHRINKAGE 22.0F

/* Within these errors the losses are round, so that their gradients are not only signs. */
#define ROUNDING 0.1F
#define QUANTILE_ROUNDING 0.03F

/* How much the other outputs count beside the estimate. */
#define SIDE_WEIGHT 0.3F

/* The newest trips count three times this more than the oldest. */
#define RECENCY 0.2F

/* A trip that is predicted over e^1.5 times too long pulls no harder. */
#define WORST_OVERSHOOT 1.5F

/* One trip in so many is shown without its hour, and without an end. */
#define DROPOUT_ODDS 64

#define MOST_SAMPLED 4096

/* A token or a time row. */
typedef struct {
  OdmEmbedding embedding;
  float accumulator, shrink;
} Row;

#define ROW_STEP (sizeof (Row) / sizeof (float))

struct OdmLearner {
  const OdmEndsTraining *training;
  guint member;
  guint64 random, n_done, n_wanted;
  guint32 *order;
  Row *tokens, times[ODM_N_TIME_ROWS];
  OdmPerceptron network, gradients;
  OdmMoments moments;

  /* Of the rows at hand. */
  OdmLayers units, unit_gradients;
  OdmMix mixes[ODM_MLP_ROWS][ODM_N_PARTS];
  float targets[ODM_MLP_ROWS], weights[ODM_MLP_ROWS];
};

static const float shares_below[ODM_N_TIMES] = { [ODM_TIME_ESTIMATE] = 0.4F,
                                                 [ODM_TIME_P10] = 0.1F,
                                                 [ODM_TIME_P50] = 0.5F,
                                                 [ODM_TIME_P90] = 0.9F,
                                                 [ODM_TIME_MEAN] = 0.55F };

/* ---- Starting and ending ---- */

static void
fill_uniformly (OdmLearner *learner, float *weights, gsize count, float reach)
{
  for (gsize i = 0; i < count; i++)
    weights[i] = reach * odm_random_signed (&learner->random);
}

/* Before it has learnt anything, it gives the baseline with the spread of the trips around that. */
static void
start_network (OdmLearner *learner)
{
  const OdmEndsTraining *training = learner->training;
  OdmPerceptron *network = &learner->network;
  fill_uniformly (learner, (float *) network->first, sizeof network->first / sizeof (float), 0.2F);
  fill_uniformly (learner, (float *) network->second, sizeof network->second / sizeof (float),
                  0.2F);
  float residuals[MOST_SAMPLED];
  gsize count = MIN (training->n_examples, MOST_SAMPLED);
  for (gsize i = 0; i < count; i++) {
    const OdmEndsExample *example = &training->examples[i * training->n_examples / count];
    residuals[i] = example->trip->log_eta
                   - odm_ends_get_baseline (&training->model->weights,
                                            odm_ends_measure (example->ends, example->ends + 1));
  }
  odm_sort_floats (residuals, count);
  for (guint time = 0; time < ODM_N_TIMES; time++)
    network->output_bias[time] = odm_quantile (residuals, count, shares_below[time]);
  /* A handful of trips have no tenth at either end. */
  network->output_bias[ODM_TIME_P10] -= 1 / (float) count;
  network->output_bias[ODM_TIME_P90] += 1 / (float) count;
}

static gsize
count_tokens (const OdmLearner *learner)
{
  return learner->training->model->arrays[ODM_TOKENS].map.count;
}

OdmLearner *
odm_learner_new (const OdmEndsTraining *training, guint member, guint64 n_visits, GError **error)
{
  OdmLearner *learner = g_new0 (OdmLearner, 1);
  learner->training = training;
  learner->random = (learner->member = member) + 1;
  learner->n_wanted = odm_round_up (n_visits, ODM_MLP_ROWS);
  if (!(learner->tokens = odm_try_alloc_for_training (count_tokens (learner) * sizeof (Row), error))
      || !(learner->order =
               odm_try_alloc_for_training (training->n_examples * sizeof (guint32), error))) {
    odm_learner_free (learner);
    return NULL;
  }
  for (gsize i = 0; i < count_tokens (learner); i++)
    learner->tokens[i] =
        (Row){ .shrink = SHRINKAGE / ((const float *) training->token_uses.data)[i] };
  for (guint32 i = 0; i < training->n_examples; i++)
    learner->order[i] = i;
  start_network (learner);
  return learner;
}

void
odm_learner_free (OdmLearner *learner)
{
  odm_free (learner->tokens);
  odm_free (learner->order);
  g_free (learner);
}

static void
export_member (const OdmLearner *learner)
{
  OdmEndsModel *model = learner->training->model;
  OdmEndsToken *tokens = (OdmEndsToken *) model->arrays[ODM_TOKENS].items.data;
  model->weights.members[learner->member].network = learner->network;
  for (gsize i = 0; i < ODM_N_TIME_ROWS; i++)
    memcpy (model->weights.members[learner->member].times[i], learner->times[i].embedding,
            sizeof (OdmEmbedding));
  for (gsize i = 0; i < count_tokens (learner); i++)
    memcpy (tokens[i].embeddings[learner->member], learner->tokens[i].embedding,
            sizeof (OdmEmbedding));
}

/* ---- A step ---- */

static Row *
get_rows (OdmLearner *learner, guint part)
{
  return part == ODM_TIME_PART ? learner->times : learner->tokens;
}

/* Half of the trips are shown without their guesses, since a matrix has none. */
static void
show_example (OdmLearner *learner, const OdmEndsExample *example, gsize row)
{
  static const OdmEnd unknown = { .cells = { 1 } };
  const OdmEndsModel *model = learner->training->model;
  const OdmEndsTrip *trip = example->trip;
  guint32 dropout = odm_random_below (&learner->random, DROPOUT_ODDS),
          guesses = odm_random_below (&learner->random, 16);
  gboolean has_ids = model->kind != ODM_ENDS_POINTS;
  OdmEndsQuery query = { has_ids && dropout == 0 ? &unknown : example->ends,
                         has_ids && dropout == 1 ? &unknown : example->ends + 1,
                         { guesses > 8 ? trip->guesses[0] : NAN,
                           guesses >= 8 && guesses != 9 ? trip->guesses[1] : NAN },
                         &example->neighbours };
  OdmMix *mixes = learner->mixes[row];
  OdmTokenKeys keys;
  for (guint side = 0; side < 2; side++) {
    odm_end_list_tokens (model, side == 0 ? query.from : query.to, side, &keys);
    odm_mix_find (model, &keys, &mixes[side]);
  }
  odm_pair_list_tokens (model, query.from, query.to, &keys);
  odm_mix_find (model, &keys, &mixes[ODM_PAIR_PART]);
  odm_mix_hours (model, dropout == 2 ? NAN : trip->hour, &mixes[ODM_TIME_PART]);
  for (guint part = 0; part < ODM_TIME_PART; part++)
    for (guint i = 0; i < mixes[part].count; i++)
      odm_prefetch_bytes (&learner->tokens[mixes[part].rows[i]], sizeof (OdmEmbedding));
  guint guesses_used;
  learner->targets[row] =
      trip->log_eta - odm_ends_describe (model, &query, learner->units.inputs[row], &guesses_used);
  float recency =
      (float) (example - learner->training->examples) / (float) learner->training->n_examples;
  learner->weights[row] = 1 + RECENCY * (recency * recency * 3 - 1);
}

static const OdmEndsExample *
get_example (const OdmLearner *learner, gsize at)
{
  return &learner->training->examples[learner->order[MIN (at, learner->training->n_examples - 1)]];
}

static void
show_examples (OdmLearner *learner)
{
  gsize count = learner->training->n_examples;
  for (gsize row = 0; row < ODM_MLP_ROWS; row++) {
    gsize at = learner->n_done++ % count;
    if (at == 0)
      odm_shuffle (&learner->random, learner->order, count);
    odm_prefetch_bytes (get_example (learner, at + 2), sizeof (OdmEndsExample));
    odm_prefetch (&get_example (learner, at + 1)->trip->log_eta);
    show_example (learner, get_example (learner, at), row);
  }
  for (gsize row = 0; row < ODM_MLP_ROWS; row++)
    for (guint part = 0; part < ODM_N_PARTS; part++)
      odm_mix_sum (&learner->mixes[row][part], get_rows (learner, part)->embedding, ROW_STEP,
                   learner->units.inputs[row] + (gsize) part * ODM_ENDS_WIDTH);
}

static inline float
round_sign (float error, float rounding)
{
  return error / sqrtf (error * error + rounding * rounding);
}

/* The estimate learns the least percentage error, the quantiles their pinball loss, and the mean
 * the deviance of a gamma distribution. */
static void
find_loss_gradients (const float *outputs, float target, float weight, float *gradients)
{
  float error = outputs[ODM_TIME_ESTIMATE] - target;
  gradients[ODM_TIME_ESTIMATE] =
      weight * round_sign (error, ROUNDING) * expf (CLAMP (error, -10, WORST_OVERSHOOT));
  for (guint time = ODM_TIME_P10; time <= ODM_TIME_P90; time++)
    gradients[time] =
        weight * SIDE_WEIGHT
        * (1 + round_sign (outputs[time] - target, QUANTILE_ROUNDING) - 2 * shares_below[time]);
  gradients[ODM_TIME_MEAN] =
      weight * SIDE_WEIGHT * (1 - expf (CLAMP (target - outputs[ODM_TIME_MEAN], -10, 2)));
}

/* Adagrad, with one accumulator for each row. */
static void
update_rows (Row *rows, const OdmMix *mix, const float *gradients, float learning_rate)
{
  float squares = odm_sum_squares (gradients) + odm_sum_squares (gradients + ODM_WIDTH);
  for (guint i = 0; i < mix->count; i++) {
    Row *row = &rows[mix->rows[i]];
    float share = mix->shares[i];
    row->accumulator += share * share * squares;
    float rate = share * learning_rate / sqrtf (row->accumulator + INITIAL_ACCUMULATOR),
          keep = 1 - rate * row->shrink;
    for (guint lane = 0; lane < ODM_ENDS_WIDTH; lane += 4) {
      OdmQuad *embedding = (OdmQuad *) (row->embedding + lane);
      *embedding = keep * *embedding - rate * *(const OdmQuad *) (gradients + lane);
    }
  }
}

G_STATIC_ASSERT (ODM_ENDS_WIDTH == 2 * ODM_WIDTH);

static void
take_step (OdmLearner *learner)
{
  float learning_rate = (float) (1 - (double) learner->n_done / (double) learner->n_wanted);
  show_examples (learner);
  odm_perceptron_forward (&learner->network, &learner->units, ODM_MLP_ROWS);
  for (gsize row = 0; row < ODM_MLP_ROWS; row++)
    find_loss_gradients (learner->units.outputs[row], learner->targets[row], learner->weights[row],
                         learner->unit_gradients.outputs[row]);
  odm_perceptron_backward (&learner->network, &learner->units, &learner->unit_gradients,
                           (gsize) ODM_N_PARTS * ODM_ENDS_WIDTH, &learner->gradients);
  odm_perceptron_update (&learner->network, &learner->gradients, &learner->moments,
                         learning_rate * NETWORK_RATE);
  for (gsize row = 0; row < ODM_MLP_ROWS; row++)
    for (guint part = 0; part < ODM_N_PARTS; part++)
      update_rows (get_rows (learner, part), &learner->mixes[row][part],
                   learner->unit_gradients.inputs[row] + (gsize) part * ODM_ENDS_WIDTH,
                   learning_rate * (part == ODM_TIME_PART ? TIME_RATE : EMBEDDING_RATE));
}

double
odm_learner_advance (OdmLearner *learner, gsize n_visits)
{
  for (guint64 end = MIN (learner->n_done + n_visits, learner->n_wanted); learner->n_done < end;)
    take_step (learner);
  if (learner->n_done < learner->n_wanted)
    return (double) learner->n_done / (double) learner->n_wanted;
  export_member (learner);
  return 1;
}
