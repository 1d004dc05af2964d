/* The network for whole routes. A route of n links has n + 1 steps: onto its first link, from each
 * link to the next, and off its last. */
#include "model/released/parts.h"

#define STEPS_AT_A_TIME 128

enum {
  LINKS,
  DIST,       /* also its bit in a pattern */
  SIMPLE_ETA, /* likewise */
  ONE
};

/* The lanes after the embeddings: ln(trips + 1) and trips / (trips + 1). */
enum {
  LINK_USE = N_MEMBERS * ROUTE_WIDTH,
  LINK_TRUST,
  TURN_USE,
  TURN_TRUST,
  N_LANES
};

static inline guint64
key_of_turn (const gint64 *links, gsize n_links, gsize step)
{
  if (step == 0)
    return XXH3_64bits_withSeed (links, sizeof *links, 1) | 1;
  if (step == n_links)
    return XXH3_64bits_withSeed (links + step - 1, sizeof *links, 2) | 1;
  return XXH3_64bits (links + step - 1, 2 * sizeof *links) | 1;
}

/* For an unknown turn, its link stands in. `end_uses` are of the first step and the last. */
static void
sum_steps (const Table *table, const gint64 *links, gsize n_links, float sums[N_LANES],
           float end_uses[2])
{
  static const Step unknown;
  for (gsize first = 0; first <= n_links; first += STEPS_AT_A_TIME) {
    gsize count = MIN (STEPS_AT_A_TIME, n_links + 1 - first);
    guint64 keys[STEPS_AT_A_TIME];
    const Step *found[STEPS_AT_A_TIME];
    gint32 lanes[N_LANES] = { 0 };
    for (gsize i = 0; i < count; i++)
      odm_key_map_prefetch (&table->map, keys[i] = key_of_turn (links, n_links, first + i));
    for (gsize i = 0; i < count; i++) {
      guint32 number = odm_key_map_find (&table->map, keys[i]);
      if (number == ODM_NO_NUMBER && first + i < n_links)
        number = odm_key_map_find (&table->map, key_of_id (links + first + i));
      found[i] = number == ODM_NO_NUMBER ? &unknown : (const Step *) table->items + number;
      odm_prefetch (found[i]->lanes);
      odm_prefetch (found[i]->lanes + TURN_TRUST);
    }
    for (gsize i = 0; i < count; i++)
      for (int lane = 0; lane < N_LANES; lane++)
        lanes[lane] += found[i]->lanes[lane];
    for (int lane = 0; lane < N_LANES; lane++)
      sums[lane] += (float) lanes[lane] / 1024;
    if (first == 0)
      end_uses[0] = (float) found[0]->lanes[TURN_USE] / 1024;
    end_uses[1] = (float) found[count - 1]->lanes[TURN_USE] / 1024;
  }
}

/* Links that the route has been on shortly before. */
static float
count_revisits (const gint64 *links, gsize n_links)
{
  guint32 last_of_kind[256] = { 0 }, count = 0;
  for (guint32 i = 1; i < n_links; i++) {
    guint32 *last = &last_of_kind[(guint64) links[i] * 0x9e3779b97f4a7c15U >> 56];
    count += links[*last] == links[i];
    *last = i;
  }
  return (float) count;
}

static inline float
dot (const float *one, const float *other, int count)
{
  float sums[4] = { 0 };
  for (int i = 0; i < count; i += 4)
    for (int lane = 0; lane < 4; lane++)
      sums[lane] += one[i + lane] * other[i + lane];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

typedef struct {
  guint pattern;
  float terms[4]; /* each size within its range, less its centre, or 0 if it is not believed */
  float pace, log_error, novelty;
} Prediction;

/* A dist or a simple_eta is believed unless it strays from its range much further than the other.
 * Beyond the range, the time follows it in proportion. */
static Prediction
start_from_baseline (const RouteWeights *weights, const float sizes[3])
{
  Prediction base = { .terms[ONE] = 1 };
  float excesses[3], strays[3], excess = 0;
  for (guint size = LINKS; size < ONE; size++) {
    float term = sizes[size] - weights->centres[size];
    base.terms[size] = CLAMP (term, weights->lows[size], weights->highs[size]);
    excesses[size] = term - base.terms[size];
    strays[size] =
        weights->scales[size] != 0 && fabsf (term) <= 5 ? fabsf (excesses[size]) : INFINITY;
  }
  for (guint size = DIST; size < ONE; size++) {
    float other = strays[DIST + SIMPLE_ETA - size], beside_usual = size == DIST ? 0 : 0.7F;
    if (strays[size] <= (other == 0 ? beside_usual : 2.5F + (isinf (other) ? 0 : other))) {
      base.pattern |= size;
      excess = excesses[size];
    } else {
      base.terms[size] = 0;
    }
  }
  base.pace = dot (base.terms, weights->weights[base.pattern], 4) + excess;
  base.log_error = weights->log_errors[base.pattern] + fabsf (excess);
  return base;
}

static void
correct (const OdmReleasedModel *model, const OdmDeparture *departure, float hour,
         Prediction *prediction, OdmModelFit *fit)
{
  const float *terms = prediction->terms, *scales = model->routes.scales;
  guint pattern = prediction->pattern;
  float sums[N_LANES] = { 0 }, end_uses[2] = { 0 }, n_links = (float) departure->n_links,
        n_revisits = count_revisits (departure->links, departure->n_links);
  sum_steps (&model->steps, departure->links, departure->n_links, sums, end_uses);
  fit->n_with_known_link += sums[LINK_USE] > 0;
  prediction->novelty = sqrtf (CLAMP (1 - sums[TURN_TRUST] / (n_links + 1), 0, 1));
  const float inputs[16] = {
    1,
    terms[LINKS] * scales[LINKS],
    terms[DIST] * scales[DIST],
    terms[SIMPLE_ETA] * scales[SIMPLE_ETA],
    pattern == (DIST | SIMPLE_ETA) ? 3 * (terms[SIMPLE_ETA] - terms[DIST]) : 0,
    2 * (terms[LINKS] + prediction->pace - model->routes.weights[pattern][ONE]),
    pattern & DIST ? 0 : 1,
    pattern & SIMPLE_ETA ? 0 : 1,
    sums[LINK_USE] / n_links / 2 - 2.5F,
    sums[TURN_USE] / (n_links + 1) / 2 - 2,
    3 * sqrtf (CLAMP (1 - sums[LINK_TRUST] / n_links, 0, 1)),
    3 * prediction->novelty,
    0.3F * end_uses[0] - 1,
    0.3F * end_uses[1] - 1,
    3 * sqrtf (n_revisits / n_links),
    logf (n_revisits + 1),
  };
  int before = isnan (hour) ? WEEK_HOURS : (int) hour;
  float past = isnan (hour) ? 0 : hour - (float) before,
        route_share = 1.6F * sqrtf (sqrtf (MIN (n_links, 400))) / (n_links + 1);
  for (gsize member = 0; member < N_MEMBERS; member++) {
    const struct RouteNetwork *network = &model->routes.members[member];
    float units[80] = { 0 };
    for (int i = 0; i < 16; i++)
      units[i] = CLAMP (inputs[i], -5, 5);
    add_scaled (units + 16, route_share, sums + member * ROUTE_WIDTH, ROUTE_WIDTH);
    add_scaled (units + 24, 1 - past, network->hours[before], ROUTE_WIDTH);
    add_scaled (units + 24, past, network->hours[(before + 1) % WEEK_HOURS], ROUTE_WIDTH);
    run_layer (units, 32, network->first, NULL, 0, units + 32, 32);
    run_layer (units + 32, 32, network->second, network->second_bias, 0, units + 64, 16);
    float pace = dot (units, network->pace, 80) / 4;
    prediction->pace += CLAMP (pace, -LARGEST_CORRECTION, LARGEST_CORRECTION) / N_MEMBERS;
    prediction->log_error += dot (units, network->log_error, 80) / 4 / N_MEMBERS;
  }
}

/* Where routes are long, two links that it has never seen in a row are a trip's two ends. */
static gboolean
is_route (const OdmReleasedModel *model, const OdmDeparture *departure)
{
  return model->facts.ends == ODM_ENDS_LINKS && departure->n_links > 0
         && (!model->facts.answers_two_ends || departure->n_links != 2 || model->facts.n_turns == 0
             || model->routes.centres[LINKS] < logf (8)
             || odm_key_map_find (&model->steps.map, key_of_turn (departure->links, 2, 1))
                    != ODM_NO_NUMBER);
}

gboolean
odm_released_answer_route (const OdmReleasedModel *model, const OdmDeparture *departure, float hour,
                           OdmLogTimes *answer, OdmModelFit *fit)
{
  if (!is_route (model, departure))
    return FALSE;
  const RouteWeights *weights = &model->routes;
  double length = log ((double) departure->n_links);
  const float sizes[] = { (float) length, (float) (log (departure->dist) - length),
                          (float) (log (departure->simple_eta) - length) };
  float oddness = (sizes[LINKS] - weights->centres[LINKS]) * MIN (weights->scales[LINKS], 2);
  Prediction own = start_from_baseline (weights, sizes);
  answer->baseline = own.pace + length;
  if (model->facts.passes > 0)
    correct (model, departure, hour, &own, fit);
  float terms[] = { 1, CLAMP (own.log_error, -7, 1), own.novelty, own.terms[LINKS] };
  add_scaled (terms, -1, weights->error_centres, 4);
  double log_error = dot (terms, weights->error_weights, 4), error = exp (CLAMP (log_error, -7, 1)),
         centre = own.pace + length, estimate = centre + error * weights->estimate,
         p10 = MIN (centre + error * weights->p10, estimate - LEAST_REACH),
         p90 = MAX (centre + error * weights->p90, estimate + LEAST_REACH);
  answer->times[ODM_TIME_ESTIMATE] = estimate;
  answer->times[ODM_TIME_P10] = p10;
  answer->times[ODM_TIME_P50] = CLAMP (centre + error * model->rest.p50, p10, p90);
  answer->times[ODM_TIME_P90] = p90;
  answer->times[ODM_TIME_MEAN] = centre + error * model->rest.mean;
  fit->n_routes++;
  fit->n_shorter += oddness < -2;
  fit->n_longer += oddness > 2;
  fit->n_with_dist += (own.pattern & DIST) != 0;
  fit->n_with_simple_eta += (own.pattern & SIMPLE_ETA) != 0;
  return TRUE;
}
