#include "estimate/model/baseline.h"

#include <math.h>
#include <string.h>

#define MOST_SAMPLED 20000
#define ROUNDS 8

/* A size that fewer trips have says too little about the rest. */
#define RAREST_SIZE 0.02

/* A size over e^5 = 150 times from the usual is a fault, or in another unit. */
#define FURTHEST_SIZE 5.0F

/* So is one that lies e^2.5 = 12 times further beyond its range than the other size does. If the
 * other is in range, no stray dist is believed, and a simple_eta as far as traffic could explain.
 */
#define FURTHEST_EXCESS 2.5F
#define WORST_JAM 0.7F

#define SMALLEST_SPREAD 0.1F

/* A size's range reaches one spread past all but this share of the trips at each end. */
#define RANGE_TAIL 0.001

/* An error in the pace beyond this pulls no harder, so absurd times do no harm. */
#define OUTLIER 0.3F

/* What the log scale is before any trip, and the least that it can be. */
#define USUAL_ERROR 0.25
#define SMALLEST_ERROR 0.02

typedef struct {
  const OdmExample **examples;
  gsize count;
  float *scratch; /* a number an example */
} Sample;

static float
in_range (const OdmBaseline *baseline, guint size, float term)
{
  return CLAMP (term, baseline->lows[size], baseline->highs[size]);
}

/* How far a size lies beyond the range; infinite if the trip has none that can be used. */
static float
measure_excess (const OdmBaseline *baseline, const OdmFeatures *features, guint size)
{
  float term = features->sizes[size] - baseline->centres[size];
  return baseline->scales[size] != 0 && fabsf (term) <= FURTHEST_SIZE
             ? fabsf (term - in_range (baseline, size, term))
             : INFINITY;
}

static gboolean
is_credible (float excess, float other_excess, float most_beside_usual)
{
  if (other_excess == 0)
    return excess <= most_beside_usual;
  return excess <= FURTHEST_EXCESS + (isinf (other_excess) ? 0 : other_excess);
}

guint
odm_baseline_find_credible (const OdmBaseline *baseline, const OdmFeatures *features)
{
  float dist = measure_excess (baseline, features, ODM_SIZE_DIST);
  float simple_eta = measure_excess (baseline, features, ODM_SIZE_SIMPLE_ETA);
  return (is_credible (dist, simple_eta, 0) ? ODM_HAS_DIST : 0)
         | (is_credible (simple_eta, dist, WORST_JAM) ? ODM_HAS_SIMPLE_ETA : 0);
}

/* Nothing was learnt beyond a size's range. There the time follows simple_eta, or else dist, in
 * proportion, and is less certain. */
OdmBaselineOutput
odm_baseline_predict (const OdmBaseline *baseline, const OdmFeatures *features, guint allowed)
{
  float links = features->sizes[ODM_SIZE_LINKS] - baseline->centres[ODM_SIZE_LINKS], excess = 0;
  OdmBaselineOutput base = { .terms = { in_range (baseline, ODM_SIZE_LINKS, links), 0, 0, 1 } };
  allowed &= odm_baseline_find_credible (baseline, features);
  for (guint size = ODM_SIZE_DIST, bit = ODM_HAS_DIST; size < ODM_N_SIZES; size++, bit *= 2) {
    float term = features->sizes[size] - baseline->centres[size];
    if (allowed & bit) {
      base.pattern |= bit;
      base.terms[size] = in_range (baseline, size, term);
      excess = term - base.terms[size];
    }
  }
  float pace = odm_weigh_terms (base.terms, baseline->weights[base.pattern]);
  base.prediction =
      (OdmPrediction){ pace + excess, baseline->log_scales[base.pattern] + fabsf (excess) };
  return base;
}

static gboolean
is_common (const Sample *sample, gsize count)
{
  return count > 0 && (double) count >= RAREST_SIZE * (double) sample->count;
}

static void
measure_size (OdmBaseline *baseline, const Sample *sample, guint size)
{
  gsize count = 0;
  for (gsize i = 0; i < sample->count; i++)
    if (!isnan (sample->examples[i]->features.sizes[size]))
      sample->scratch[count++] = sample->examples[i]->features.sizes[size];
  if (!is_common (sample, count))
    return;
  odm_sort_floats (sample->scratch, count);
  /* A normal distribution has these two quantiles one deviation from its mean. */
  float spread =
      (odm_quantile (sample->scratch, count, 0.84) - odm_quantile (sample->scratch, count, 0.16))
      / 2;
  baseline->centres[size] = odm_quantile (sample->scratch, count, 0.5);
  baseline->scales[size] = 1 / MAX (spread, SMALLEST_SPREAD);
  float lowest = odm_quantile (sample->scratch, count, RANGE_TAIL) - baseline->centres[size];
  float highest = odm_quantile (sample->scratch, count, 1 - RANGE_TAIL) - baseline->centres[size];
  baseline->lows[size] = MAX (lowest - spread, -FURTHEST_SIZE);
  baseline->highs[size] = MIN (highest + spread, FURTHEST_SIZE);
}

/* Puts the errors of the examples that have the pattern into the scratch, and counts them. */
static gsize
list_errors (const OdmBaseline *baseline, const Sample *sample, guint pattern)
{
  gsize count = 0;
  for (gsize i = 0; i < sample->count; i++) {
    OdmBaselineOutput base =
        odm_baseline_predict (baseline, &sample->examples[i]->features, pattern);
    if (base.pattern == pattern)
      sample->scratch[count++] = sample->examples[i]->pace - base.prediction.pace;
  }
  return count;
}

/* One round of a Huber regression. */
static void
refit (OdmBaseline *baseline, const Sample *sample, guint pattern, const float *prior)
{
  static const double ridge[ODM_N_TERMS] = { 0.5, 0.5, 0.5, 1e-3 };
  OdmSquares squares = { 0 };
  for (gsize i = 0; i < sample->count; i++) {
    const OdmExample *example = sample->examples[i];
    OdmBaselineOutput base = odm_baseline_predict (baseline, &example->features, pattern);
    float error = example->pace - base.prediction.pace;
    float fitted = odm_weigh_terms (base.terms, baseline->weights[pattern]);
    if (base.pattern == pattern)
      odm_squares_add (&squares, base.terms, fitted + error,
                       OUTLIER / MAX (fabsf (error), OUTLIER));
  }
  odm_squares_solve (squares, prior, ridge, baseline->weights[pattern]);
}

static float
measure_log_scale (const OdmBaseline *baseline, const Sample *sample, guint pattern)
{
  gsize count = list_errors (baseline, sample, pattern);
  double sum = USUAL_ERROR;
  for (gsize i = 0; i < count; i++)
    sum += MIN (fabsf (sample->scratch[i]), 1);
  return (float) log (MAX (sum / (double) (count + 1), SMALLEST_ERROR));
}

/* Starts from a time in proportion to simple_eta, or else to dist, or else to the links. */
static void
fit_pattern (OdmBaseline *baseline, const Sample *sample, guint pattern)
{
  float *weights = baseline->weights[pattern], prior[ODM_N_TERMS];
  weights[ODM_SIZE_SIMPLE_ETA] = pattern & ODM_HAS_SIMPLE_ETA ? 1 : 0;
  weights[ODM_SIZE_DIST] = pattern == ODM_HAS_DIST ? 1 : 0;
  gsize count = list_errors (baseline, sample, pattern);
  if (!is_common (sample, count)) {
    guint fewer = pattern & (pattern - 1);
    memcpy (weights, baseline->weights[fewer], sizeof prior);
    baseline->log_scales[pattern] = baseline->log_scales[fewer];
    return;
  }
  odm_sort_floats (sample->scratch, count);
  weights[ODM_N_SIZES] = odm_quantile (sample->scratch, count, 0.5);
  memcpy (prior, weights, sizeof prior);
  for (int round = 0; round < ROUNDS; round++)
    refit (baseline, sample, pattern, prior);
  baseline->log_scales[pattern] = measure_log_scale (baseline, sample, pattern);
}

void
odm_baseline_fit (OdmBaseline *baseline, const OdmFold *fold)
{
  gsize n_examples = odm_fold_count (fold), count = MIN (n_examples, MOST_SAMPLED);
  g_autofree const OdmExample **examples = g_new (const OdmExample *, count);
  g_autofree float *scratch = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    examples[i] = odm_fold_get (fold, i * n_examples / count);
  Sample sample = { examples, count, scratch };

  *baseline = (OdmBaseline){ 0 };
  for (guint size = 0; size < ODM_N_SIZES; size++)
    measure_size (baseline, &sample, size);
  for (guint pattern = 0; pattern < ODM_N_PATTERNS; pattern++)
    fit_pattern (baseline, &sample, pattern);
}
