#include "estimate/model/calibrate.h"

#include <math.h>
#include <string.h>

#define ROUNDS 8

/* How many trips it takes to outweigh trusting the prediction's own log scale. */
#define RIDGE 20.0

/* An error of more than so many times the expected one counts as that many. */
#define WORST_SCALED_ERROR 6.0F

#define LEAST_LOG_SCALE (-7.0F)
#define MOST_LOG_SCALE 1.0F

/* Fewer outcomes have no tenth at either end, so the interval leans towards e^0.7 = 2 times. */
#define FEWEST_FOR_TENTHS 10
#define DEFAULT_REACH 0.7F

/* Not quite a tenth: later days stray further from the training than the held-back ones did. */
#define TAIL 0.095

/* Or rounding alone would put trips that always take the same time outside the interval. */
#define LEAST_REACH 0.001F

#define FURTHEST_PACE 2.0

#define SHIFT_STEP 0.05F
#define MOST_SHIFT_STEPS 20

enum {
  TERM_ONE,
  TERM_LOG_SCALE,
  TERM_NOVELTY,
  TERM_LENGTH
};

static void
list_terms (const OdmCalibration *calibration, const OdmRawEstimate *raw, float *terms)
{
  terms[TERM_ONE] = 1;
  terms[TERM_LOG_SCALE] = CLAMP (raw->prediction.log_scale, LEAST_LOG_SCALE, MOST_LOG_SCALE);
  terms[TERM_NOVELTY] = raw->novelty;
  terms[TERM_LENGTH] = raw->length;
  for (int i = 0; i < ODM_N_TERMS; i++)
    terms[i] -= calibration->centres[i];
}

static float
log_scale_of (const OdmCalibration *calibration, const float *terms)
{
  float log_scale = odm_weigh_terms (terms, calibration->weights);
  return CLAMP (log_scale, LEAST_LOG_SCALE, MOST_LOG_SCALE);
}

static float
expect_error (const OdmCalibration *calibration, const OdmRawEstimate *raw)
{
  float terms[ODM_N_TERMS];
  list_terms (calibration, raw, terms);
  return expf (log_scale_of (calibration, terms));
}

OdmPaces
odm_calibration_apply (const OdmCalibration *calibration, const OdmRawEstimate *raw)
{
  float pace = raw->prediction.pace, error = expect_error (calibration, raw);
  float estimate = pace + error * calibration->shift;
  float p10 = pace + error * calibration->low, p90 = pace + error * calibration->high;
  return (OdmPaces){ estimate, MIN (p10, estimate - LEAST_REACH), MAX (p90, estimate + LEAST_REACH),
                     pace, error };
}

double
odm_calibration_score (const OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count,
                       double worst)
{
  double sum = 0;
  for (const OdmOutcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
    double miss = odm_calibration_apply (calibration, &outcome->raw).estimate - outcome->true_pace;
    double percent = 100 * fabs (exp (miss) - 1);
    sum += MIN (percent, worst);
  }
  return sum / (double) count;
}

static void
centre_terms (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count)
{
  double sums[ODM_N_TERMS] = { 0 };
  for (gsize i = 0; i < count; i++) {
    float terms[ODM_N_TERMS];
    list_terms (calibration, &outcomes[i].raw, terms);
    for (int term = 0; term < ODM_N_TERMS; term++)
      sums[term] += terms[term];
  }
  for (int term = TERM_ONE + 1; term < ODM_N_TERMS; term++)
    calibration->centres[term] = (float) (sums[term] / (double) count);
}

/* Fisher scoring for the scale of a Laplace distribution. */
static void
fit_errors (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count)
{
  static const double ridge[ODM_N_TERMS] = { 1, RIDGE, RIDGE, RIDGE };
  /* The log scales of a handful of predictions are themselves a matter of chance. */
  const float prior[ODM_N_TERMS] = { calibration->centres[TERM_LOG_SCALE],
                                     count < FEWEST_FOR_TENTHS ? 0 : 1 };
  memcpy (calibration->weights, prior, sizeof prior);
  for (int round = 0; round < ROUNDS; round++) {
    OdmSquares squares = { 0 };
    for (const OdmOutcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
      float terms[ODM_N_TERMS];
      list_terms (calibration, &outcome->raw, terms);
      float log_scale = log_scale_of (calibration, terms);
      float scaled_error =
          fabsf (outcome->true_pace - outcome->raw.prediction.pace) / expf (log_scale);
      odm_squares_add (&squares, terms, log_scale + MIN (scaled_error, WORST_SCALED_ERROR) - 1, 1);
    }
    odm_squares_solve (squares, prior, ridge, calibration->weights);
  }
}

static void
fit_interval (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count, float *scratch)
{
  for (gsize i = 0; i < count; i++)
    scratch[i] = (outcomes[i].true_pace - outcomes[i].raw.prediction.pace)
                 / expect_error (calibration, &outcomes[i].raw);
  odm_sort_floats (scratch, count);
  float evidence = (float) MIN (count, FEWEST_FOR_TENTHS) / FEWEST_FOR_TENTHS;
  float default_reach = (1 - evidence) * DEFAULT_REACH / expf (calibration->weights[TERM_ONE]);
  calibration->low = evidence * odm_quantile (scratch, count, TAIL) - default_reach;
  calibration->high = evidence * odm_quantile (scratch, count, 1 - TAIL) + default_reach;
}

/* Walks downhill from no shift. A few trips would shift it by chance, so they count for less. */
static void
fit_shift (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count)
{
  double best = odm_calibration_score (calibration, outcomes, count, ODM_WORST_PERCENT);
  for (int way = -1; way <= 1; way += 2) {
    OdmCalibration tried = *calibration;
    for (int step = 0; step < MOST_SHIFT_STEPS; step++) {
      tried.shift += (float) way * SHIFT_STEP;
      double score = odm_calibration_score (&tried, outcomes, count, ODM_WORST_PERCENT);
      if (!(score < best))
        break;
      best = score;
      *calibration = tried;
    }
  }
  calibration->shift *= (float) ((double) count / ((double) count + RIDGE));
}

void
odm_calibration_fit (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count,
                     float *scratch)
{
  *calibration = (OdmCalibration){ .low = -DEFAULT_REACH, .high = DEFAULT_REACH };
  if (count == 0)
    return;
  centre_terms (calibration, outcomes, count);
  fit_errors (calibration, outcomes, count);
  fit_interval (calibration, outcomes, count, scratch);
  fit_shift (calibration, outcomes, count);
}

/* Newton's method makes the means add up to the true times, of which no absurd one counts. */
OdmCentres
odm_calibration_fit_centres (const OdmCalibration *calibration, const OdmOutcome *outcomes,
                             gsize count, float *scratch)
{
  if (count == 0)
    return (OdmCentres){ 0 };
  for (gsize i = 0; i < count; i++)
    scratch[i] = (outcomes[i].true_pace - outcomes[i].raw.prediction.pace)
                 / expect_error (calibration, &outcomes[i].raw);
  odm_sort_floats (scratch, count);
  OdmCentres centres = { .middle = odm_quantile (scratch, count, 0.5) };
  for (int round = 0; round < ROUNDS; round++) {
    double surplus = 0, slope = 1e-9;
    for (const OdmOutcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
      double pace = outcome->raw.prediction.pace, error = expect_error (calibration, &outcome->raw);
      if (fabs (outcome->true_pace - pace) > FURTHEST_PACE)
        continue;
      double mean = exp (pace + error * centres.mean + outcome->raw.length);
      surplus += mean - exp ((double) outcome->true_pace + outcome->raw.length);
      slope += error * mean;
    }
    centres.mean -= isfinite (surplus / slope) ? (float) CLAMP (surplus / slope, -1, 1) : 0;
  }
  return centres;
}
