#include "estimate/model/optimiser.h"

#include <math.h>
#include <string.h>

#include "estimate/model/hour-embedding.h"
#include "support/memory.h"

#define EXAMPLES_A_STEP 32
#define NETWORK_RATE 0.01F

/* A token's rate falls once its visits pass RATE_DECAY_VISITS. */
#define TOKEN_RATE 2.0F
#define RATE_DECAY_VISITS 1000.0F

#define SHRINKAGE 0.12F

/* Within this error in the pace, the loss is round, so that its gradient is not only a sign. */
#define ROUNDING 0.12F

/* A trip that is predicted over e times too long pulls no harder. */
#define WORST_OVERSHOOT 1.0F

#define LOG_SCALE_WEIGHT 0.1F
#define LARGEST_ROUTE_GRADIENT 1.0F

/* One trip in so many has each kind of dropout, so that queries may lack fields and known links. */
#define DROPOUT_ODDS 128

/* How far a visit at a rate of 1 takes a token towards where it would come to rest. */
#define SETTLING_A_VISIT 0.04F

/* One cache line. */
typedef struct {
  _Alignas(ODM_ALIGNMENT) float embedding[ODM_WIDTH];
  float usage[ODM_N_USAGE_STATS];
  float rate;   /* 0 if it is unknown */
  float shrink; /* the share that it forgets at each visit */
  guint32 link;
} TokenState;

struct OdmOptimiser {
  const OdmTrainingSet *training;
  guint32 seed;
  guint shard;
  GRand *random;
  TokenState *tokens;
  OdmHourEmbedding hour_table;
  OdmNetwork network, warm_network;
  OdmNetwork gradients, first_moments, infinity_norms;
  guint32 *order; /* of the examples in this pass */
  gsize n_examples;
  guint64 n_done, n_wanted;
  float round_length;         /* the passes that the last round made, times its learning rate */
  float (*merged)[ODM_WIDTH]; /* the embeddings before the round; only the first of several shards
                                 has them */
  gboolean is_warm;
};

/* A trip as the network is shown it. */
typedef struct {
  const OdmExample *example;
  const guint32 *steps, *end; /* those that are not hidden */
  guint sizes;                /* the pattern of those that are not */
  float hour;
} View;

OdmOptimiser *
odm_optimiser_new (const OdmTrainingSet *training, guint32 seed, guint shard, GError **error)
{
  const OdmDataset *dataset = &training->fold.dataset;
  OdmOptimiser *optimiser = g_new0 (OdmOptimiser, 1);
  optimiser->training = training;
  optimiser->seed = seed;
  optimiser->shard = shard;
  optimiser->random = g_rand_new_with_seed (seed);
  if ((optimiser->tokens =
           odm_try_alloc_for_training (dataset->n_tokens * sizeof (TokenState), error))
      && (optimiser->order = odm_try_alloc_for_training (
              (dataset->n_examples / training->n_shards + 1) * sizeof (guint32), error))
      && (shard > 0 || training->n_shards == 1
          || (optimiser->merged = odm_try_alloc_for_training (
                  dataset->n_tokens * sizeof *optimiser->merged, error))))
    return optimiser;
  odm_optimiser_free (optimiser);
  return NULL;
}

void
odm_optimiser_free (OdmOptimiser *optimiser)
{
  g_rand_free (optimiser->random);
  odm_free (optimiser->tokens);
  odm_free (optimiser->order);
  odm_free (optimiser->merged);
  g_free (optimiser);
}

/* GLib's own ranges depend on an environment variable. */
static guint32
random_below (OdmOptimiser *optimiser, guint64 faces)
{
  return (guint32) (g_rand_int (optimiser->random) * faces >> 32);
}

/* ---- Starting and ending a run ---- */

static void
fill_uniformly (OdmOptimiser *optimiser, float *weights, gsize count, float reach)
{
  for (gsize i = 0; i < count; i++)
    weights[i] = reach * ((float) random_below (optimiser, 2001) / 1000 - 1);
}

static void
randomise_network (OdmOptimiser *optimiser)
{
  OdmNetwork *network = memset (&optimiser->network, 0, sizeof *network);
  for (int i = 0; i < ODM_N_INPUTS; i++)
    fill_uniformly (optimiser, network->first[i], ODM_N_FIRST, 0.3F);
  for (int i = 0; i < ODM_N_FIRST; i++)
    fill_uniformly (optimiser, network->second[i], ODM_N_SECOND, 0.3F);
  fill_uniformly (optimiser, network->pace + ODM_N_INPUTS, ODM_N_FIRST + ODM_N_SECOND, 0.1F);
  fill_uniformly (optimiser, network->log_scale + ODM_N_INPUTS, ODM_N_FIRST + ODM_N_SECOND, 0.1F);
  /* A direct path, so that tokens and hours learn from the first trip on. */
  network->pace[ODM_ROUTE_INPUTS] = network->pace[ODM_TIME_INPUTS] = 0.6F;
}

static float
round_to_lane (float number)
{
  return rintf (number * ODM_LANE_SCALE) / ODM_LANE_SCALE;
}

/* While learning, `own_uses` is 1: a trip must find its tokens as a new trip would. */
static void
set_usage (OdmOptimiser *optimiser, guint32 own_uses)
{
  const OdmDataset *dataset = &optimiser->training->fold.dataset;
  for (gsize i = 1; i < dataset->n_tokens; i++) {
    guint32 uses = optimiser->training->uses[i];
    float others = uses >= ODM_FEWEST_USES + own_uses ? (float) (uses - own_uses) : 0;
    float *usage = optimiser->tokens[i].usage;
    gboolean is_turn = dataset->tokens[i].is_turn;
    usage[is_turn ? ODM_TURN_USE : ODM_LINK_USE] = round_to_lane (logf (others + 1));
    usage[is_turn ? ODM_TURN_TRUST : ODM_LINK_TRUST] = round_to_lane (others / (others + 1));
  }
}

/* A busy token takes small steps, having many. A pass shrinks every token alike, so it is the rare
 * ones that are held near 0; more passes could learn more by heart, and shrink harder. */
static void
clear_tokens (OdmOptimiser *optimiser, OdmHyperparameters hyper)
{
  const OdmDataset *dataset = &optimiser->training->fold.dataset;
  float passes = (float) hyper.passes;
  float shrinkage = SHRINKAGE * passes * passes / hyper.embedding_rate;
  for (gsize i = 0; i < dataset->n_tokens; i++) {
    TokenState *token = &optimiser->tokens[i];
    *token = (TokenState){ .link = dataset->tokens[i].link };
    float uses = (float) optimiser->training->uses[i];
    if (uses < ODM_FEWEST_USES)
      continue;
    float rate = TOKEN_RATE / sqrtf (1 + uses * passes / RATE_DECAY_VISITS);
    token->rate = rate * hyper.embedding_rate;
    token->shrink = rate * shrinkage / (uses + rate * shrinkage);
  }
}

void
odm_optimiser_start (OdmOptimiser *optimiser, OdmHyperparameters hyper, const OdmOptimiser *warm)
{
  const OdmTrainingSet *training = optimiser->training;
  g_rand_set_seed (optimiser->random,
                   2 * (optimiser->seed + ODM_N_MEMBERS * optimiser->shard) + (warm ? 1 : 0));
  if (warm)
    optimiser->network = warm->warm_network;
  else
    randomise_network (optimiser);
  if (optimiser->merged)
    memset (optimiser->merged, 0, training->fold.dataset.n_tokens * sizeof *optimiser->merged);
  optimiser->gradients = optimiser->first_moments = optimiser->infinity_norms = (OdmNetwork){ 0 };
  optimiser->hour_table = (OdmHourEmbedding){ 0 };
  clear_tokens (optimiser, hyper);
  set_usage (optimiser, 1);
  optimiser->n_examples = 0;
  for (gsize i = optimiser->shard; i < odm_fold_count (&training->fold); i += training->n_shards)
    optimiser->order[optimiser->n_examples++] = (guint32) i;
  optimiser->n_done = 0;
  optimiser->n_wanted = (guint64) hyper.passes * optimiser->n_examples;
  optimiser->is_warm = warm != NULL;
}

static void
end_run (OdmOptimiser *optimiser)
{
  set_usage (optimiser, 0);
  if (!optimiser->is_warm)
    optimiser->warm_network = optimiser->network;
}

/* ---- Predicting ---- */

static inline void
add_pair (float *restrict sums, const float *one, const float *other, int count)
{
  for (int i = 0; i < count; i += 4)
    *(OdmQuad *) (sums + i) += *(const OdmQuad *) (one + i) + *(const OdmQuad *) (other + i);
}

static OdmRouteUsage
sum_tokens (const OdmOptimiser *optimiser, const View *view, float *inputs)
{
  const TokenState *tokens = optimiser->tokens;
  float embedding[ODM_WIDTH] = { 0 };
  OdmRouteUsage route_usage = { 0 };
  for (const guint32 *step = view->steps; step < view->end; step++) {
    const TokenState *turn = &tokens[*step], *link = &tokens[turn->link];
    add_pair (embedding, turn->embedding, link->embedding, ODM_WIDTH);
    add_pair (route_usage.usage, turn->usage, link->usage, ODM_N_USAGE_STATS);
  }
  const OdmExample *example = view->example;
  const guint32 *first = example->steps, *last = first + example->features.n_links;
  if (view->steps <= first && first < view->end)
    route_usage.origin_use = tokens[*first].usage[ODM_TURN_USE];
  if (view->steps <= last && last < view->end)
    route_usage.destination_use = tokens[*last].usage[ODM_TURN_USE];
  memset (inputs, 0, sizeof embedding);
  odm_add_scaled (inputs, odm_route_weight (&example->features), embedding, ODM_WIDTH);
  return route_usage;
}

static View
view_whole (const OdmExample *example)
{
  return (View){ example, example->steps, example->steps + example->features.n_links + 1,
                 ODM_ALL_SIZES, example->features.hour };
}

typedef struct {
  OdmUnits units;
  OdmBlend blend;
  OdmRouteUsage route_usage;
  OdmPrediction baseline, correction;
} Activations;

static void
forward (const OdmOptimiser *optimiser, const View *view, Activations *activations)
{
  const OdmBaseline *baseline = &optimiser->training->baseline;
  const OdmFeatures *features = &view->example->features;
  OdmBaselineOutput base = odm_baseline_predict (baseline, features, view->sizes);
  activations->route_usage = sum_tokens (optimiser, view, activations->units + ODM_ROUTE_INPUTS);
  activations->blend = odm_blend_hours (view->hour);
  odm_hour_embedding_read (&optimiser->hour_table, &activations->blend,
                           activations->units + ODM_TIME_INPUTS);
  odm_units_describe (activations->units, baseline, &base, features, &activations->route_usage);
  activations->baseline = base.prediction;
  activations->correction = odm_network_forward (&optimiser->network, activations->units);
}

OdmPrediction
odm_optimiser_correct (const OdmOptimiser *optimiser, const OdmExample *example, float *novelty)
{
  View view = view_whole (example);
  Activations activations;
  forward (optimiser, &view, &activations);
  *novelty = odm_novelty (&example->features, &activations.route_usage);
  return activations.correction;
}

/* ---- Learning ---- */

static View
view_with_dropout (OdmOptimiser *optimiser, const OdmExample *example)
{
  View view = view_whole (example);
  guint32 n_steps = example->features.n_links + 1;
  switch (random_below (optimiser, DROPOUT_ODDS)) {
    case 0:
      view.sizes = ODM_HAS_DIST;
      break;
    case 1:
      view.sizes = ODM_HAS_SIMPLE_ETA;
      break;
    case 2:
      view.sizes = 0;
      break;
    case 3:
      view.hour = NAN;
      break;
    case 4:
      view.sizes = 0;
      view.hour = NAN;
      break;
    case 5:
      view.end = view.steps;
      break;
    case 6:
      if (random_below (optimiser, 2))
        view.steps += random_below (optimiser, n_steps);
      else
        view.end -= random_below (optimiser, n_steps);
      break;
    default:
      break;
  }
  return view;
}

/* The pace learns the least percentage error, and more from trips that are more certain. The log
 * scale learns the likeliest scale of a Laplace distribution. */
static OdmPrediction
loss_gradient (const Activations *activations, float true_pace)
{
  float error = activations->baseline.pace + activations->correction.pace - true_pace;
  float log_scale = activations->baseline.log_scale + activations->correction.log_scale;
  float scaled_error = fabsf (error) * expf (-CLAMP (log_scale, -7, 3));
  float sign = error / sqrtf (error * error + ROUNDING * ROUNDING);
  float log_weight = -(CLAMP (activations->correction.log_scale, -2, 2) + 0.3F) / 2;
  return (OdmPrediction){ sign * expf (CLAMP (error, -20, WORST_OVERSHOOT) + log_weight),
                          LOG_SCALE_WEIGHT * (1 - MIN (scaled_error, 6)) };
}

static inline void
update_token (TokenState *token, const float *restrict step, float learning_rate)
{
  float keep = 1 - learning_rate * token->shrink, rate = token->rate;
  for (int i = 0; i < ODM_WIDTH; i += 4) {
    OdmQuad *embedding = (OdmQuad *) (token->embedding + i);
    *embedding = keep * *embedding - rate * *(const OdmQuad *) (step + i);
  }
}

static void
update_tokens (OdmOptimiser *optimiser, const View *view, const float *gradients,
               float learning_rate)
{
  float size = sqrtf (odm_sum_squares (gradients)), step[ODM_WIDTH] = { 0 };
  float damping = LARGEST_ROUTE_GRADIENT / MAX (size, LARGEST_ROUTE_GRADIENT);
  odm_add_scaled (step, learning_rate * damping * odm_route_weight (&view->example->features),
                  gradients, ODM_WIDTH);
  for (const guint32 *at = view->steps; at < view->end; at++) {
    TokenState *turn = &optimiser->tokens[*at];
    update_token (turn, step, learning_rate);
    update_token (&optimiser->tokens[turn->link], step, learning_rate);
  }
}

/* Adamax. The tiny gradient keeps an idle unit's numbers from becoming subnormal, which is slow. */
static void
update_network (OdmOptimiser *optimiser, float learning_rate)
{
  const float tiny = 1e-20F, least_peak = 1e-3F;
  float *restrict weights = (float *) &optimiser->network;
  float *restrict gradients = (float *) &optimiser->gradients;
  float *restrict means = (float *) &optimiser->first_moments;
  float *restrict peaks = (float *) &optimiser->infinity_norms;
  for (gsize i = 0; i < ODM_N_WEIGHTS; i++) {
    float size = fabsf (gradients[i]) + least_peak, fading = 0.99F * peaks[i];
    peaks[i] = MAX (size, fading);
    means[i] = 0.9F * means[i] + 0.1F * gradients[i];
    weights[i] -= learning_rate * NETWORK_RATE * means[i] / peaks[i];
    gradients[i] = tiny;
  }
}

static void
learn_from (OdmOptimiser *optimiser, const OdmExample *example)
{
  float learning_rate = (float) (1 - (double) optimiser->n_done / (double) optimiser->n_wanted);
  View view = view_with_dropout (optimiser, example);
  Activations activations;
  OdmUnits gradients;
  forward (optimiser, &view, &activations);
  odm_network_backward (&optimiser->network, activations.units,
                        loss_gradient (&activations, example->pace), &optimiser->gradients,
                        gradients);
  update_tokens (optimiser, &view, gradients + ODM_ROUTE_INPUTS, learning_rate);
  odm_hour_embedding_update (&optimiser->hour_table, &activations.blend,
                             gradients + ODM_TIME_INPUTS, learning_rate);
  if (++optimiser->n_done % EXAMPLES_A_STEP == 0)
    update_network (optimiser, learning_rate);
}

static void
shuffle (OdmOptimiser *optimiser, gsize count)
{
  for (gsize i = 1; i < count; i++) {
    guint32 other = random_below (optimiser, i + 1), moved = optimiser->order[i];
    optimiser->order[i] = optimiser->order[other];
    optimiser->order[other] = moved;
  }
}

/* An example leads to its steps, and those to their tokens: each is fetched a turn before the
 * next is needed. */
static void
fetch_ahead (const OdmOptimiser *optimiser, const guint32 *next)
{
  const OdmFold *fold = &optimiser->training->fold;
  const OdmExample *third = odm_fold_get (fold, next[2]);
  odm_prefetch (third);
  odm_prefetch (&third->pace);
  View second = view_whole (odm_fold_get (fold, next[1]));
  for (const guint32 *step = second.steps; step < second.end; step += ODM_ALIGNMENT / sizeof *step)
    odm_prefetch (step);
  odm_prefetch (second.end - 1);
  View first = view_whole (odm_fold_get (fold, next[0]));
  for (const guint32 *step = first.steps; step < first.end; step++)
    odm_prefetch (&optimiser->tokens[*step]);
}

double
odm_optimiser_advance (OdmOptimiser *optimiser, gsize n_steps)
{
  const OdmFold *fold = &optimiser->training->fold;
  gsize count = optimiser->n_examples;
  guint64 n_before = optimiser->n_done;
  for (gsize done = 0; done < n_steps && optimiser->n_done < optimiser->n_wanted;) {
    gsize at = optimiser->n_done % count;
    if (at == 0)
      shuffle (optimiser, count);
    if (at + 3 < count)
      fetch_ahead (optimiser, optimiser->order + at + 1);
    const OdmExample *example = odm_fold_get (fold, optimiser->order[at]);
    learn_from (optimiser, example);
    done += example->features.n_links + ODM_N_UNITS;
    if (optimiser->n_done == optimiser->n_wanted)
      end_run (optimiser);
  }
  optimiser->round_length = (float) ((double) (optimiser->n_done - n_before) / (double) count
                                     * (1 - (double) n_before / (double) optimiser->n_wanted));
  return (double) optimiser->n_done / (double) optimiser->n_wanted;
}

/* ---- Merging shards ---- */

static void
average (OdmOptimiser *const *shards, gsize offset, gsize size)
{
  guint n_shards = shards[0]->training->n_shards;
  for (gsize at = offset; at < offset + size; at += sizeof (float)) {
    float sum = 0;
    for (guint shard = 0; shard < n_shards; shard++)
      sum += G_STRUCT_MEMBER (float, shards[shard], at);
    for (guint shard = 0; shard < n_shards; shard++)
      G_STRUCT_MEMBER (float, shards[shard], at) = sum / (float) n_shards;
  }
}

/* The shards' changes to a rare token add up, as they would have on one thread. A busy token has
 * come to rest in each shard, so there they are averaged. */
static void
merge_token (OdmOptimiser *const *shards, gsize token)
{
  const OdmOptimiser *first = shards[0];
  guint n_shards = first->training->n_shards;
  float settling = SETTLING_A_VISIT * first->round_length * first->tokens[token].rate
                   * (float) first->training->uses[token];
  float weight = (1 + settling / (float) n_shards) / (1 + settling), *merged = first->merged[token],
        change[ODM_WIDTH] = { 0 };
  for (guint shard = 0; shard < n_shards; shard++)
    for (int i = 0; i < ODM_WIDTH; i++)
      change[i] += shards[shard]->tokens[token].embedding[i] - merged[i];
  odm_add_scaled (merged, weight, change, ODM_WIDTH);
  for (guint shard = 0; shard < n_shards; shard++)
    memcpy (shards[shard]->tokens[token].embedding, merged, sizeof change);
}

void
odm_optimisers_merge (OdmOptimiser *const *shards, gsize part, gsize n_parts)
{
  gsize n_tokens = shards[0]->training->fold.dataset.n_tokens;
  for (gsize token = n_tokens * part / n_parts; token < n_tokens * (part + 1) / n_parts; token++)
    merge_token (shards, token);
  if (part == 0) {
    average (shards, offsetof (OdmOptimiser, network), sizeof (OdmNetwork));
    average (shards, offsetof (OdmOptimiser, hour_table.embedding),
             sizeof shards[0]->hour_table.embedding);
  }
}

/* ---- Exporting ---- */

void
odm_optimiser_export (const OdmOptimiser *optimiser, OdmNetwork *network, OdmHours hours)
{
  *network = optimiser->network;
  odm_hour_embedding_export (&optimiser->hour_table, hours);
}

static gint16
to_lane (float number)
{
  return (gint16) lrintf (CLAMP (number * ODM_LANE_SCALE, G_MININT16, G_MAXINT16));
}

void
odm_optimiser_export_token (const OdmOptimiser *optimiser, guint32 token, guint member,
                            OdmEntry *entry)
{
  const TokenState *own = &optimiser->tokens[token], *link = &optimiser->tokens[own->link];
  for (int i = 0; i < ODM_WIDTH; i++)
    entry->embedding[member][i] = to_lane (own->embedding[i] + link->embedding[i]);
  for (int i = 0; i < ODM_N_USAGE_STATS; i++)
    entry->usage[i] = to_lane (own->usage[i] + link->usage[i]);
}
