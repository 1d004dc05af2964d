#include "estimate/calibration.h"

#include <math.h>
#include <string.h>

#define ROUNDS 8

/* How many trips it takes to outweigh trusting the guess's own doubt. */
#define PULL 20.0

/* An error of more than so many times the expected one counts as that many. */
#define WORST_SURPRISE 6.0F

#define LEAST_DOUBT (-7.0F)
#define MOST_DOUBT 1.0F

/* Fewer outcomes have no tenth at either end, so the interval leans towards e^0.7 = 2 times. */
#define FEWEST_FOR_TENTHS 10
#define BLIND_REACH 0.7F

/* Not quite a tenth: later days stray further from the training than the held-back ones did. */
#define TAIL 0.095

/* Or rounding alone would put trips that always take the same time outside the interval. */
#define LEAST_REACH 0.001F

#define SHIFT_STEP 0.05F
#define MOST_SHIFT_STEPS 20

enum {
  TERM_ONE,
  TERM_DOUBT,
  TERM_STRANGENESS,
  TERM_LENGTH
};

static void
list_terms (const OdmCalibration *calibration, const OdmOpinion *opinion, float *terms)
{
  terms[TERM_ONE] = 1;
  terms[TERM_DOUBT] = CLAMP (opinion->guess.doubt, LEAST_DOUBT, MOST_DOUBT);
  terms[TERM_STRANGENESS] = opinion->strangeness;
  terms[TERM_LENGTH] = opinion->length;
  for (int i = 0; i < ODM_N_TERMS; i++)
    terms[i] -= calibration->centres[i];
}

static float
doubt_of (const OdmCalibration *calibration, const float *terms)
{
  float doubt = odm_weigh_terms (terms, calibration->weights);
  return CLAMP (doubt, LEAST_DOUBT, MOST_DOUBT);
}

static float
expect_error (const OdmCalibration *calibration, const OdmOpinion *opinion)
{
  float terms[ODM_N_TERMS];
  list_terms (calibration, opinion, terms);
  return expf (doubt_of (calibration, terms));
}

OdmPaces
odm_calibration_apply (const OdmCalibration *calibration, const OdmOpinion *opinion)
{
  float pace = opinion->guess.pace, error = expect_error (calibration, opinion);
  float estimate = pace + error * calibration->shift;
  float p10 = pace + error * calibration->low, p90 = pace + error * calibration->high;
  return (OdmPaces){ estimate, MIN (p10, estimate - LEAST_REACH),
                     MAX (p90, estimate + LEAST_REACH) };
}

double
odm_calibration_score (const OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count,
                       double worst)
{
  double sum = 0;
  for (const OdmOutcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
    double miss =
        odm_calibration_apply (calibration, &outcome->opinion).estimate - outcome->true_pace;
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
    list_terms (calibration, &outcomes[i].opinion, terms);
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
  static const double pull[ODM_N_TERMS] = { 1, PULL, PULL, PULL };
  /* The doubts of a handful of guesses are themselves a matter of chance. */
  const float prior[ODM_N_TERMS] = { calibration->centres[TERM_DOUBT],
                                     count < FEWEST_FOR_TENTHS ? 0 : 1 };
  memcpy (calibration->weights, prior, sizeof prior);
  for (int round = 0; round < ROUNDS; round++) {
    OdmSquares squares = { 0 };
    for (const OdmOutcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
      float terms[ODM_N_TERMS];
      list_terms (calibration, &outcome->opinion, terms);
      float doubt = doubt_of (calibration, terms);
      float surprise = fabsf (outcome->true_pace - outcome->opinion.guess.pace) / expf (doubt);
      odm_squares_add (&squares, terms, doubt + MIN (surprise, WORST_SURPRISE) - 1, 1);
    }
    odm_squares_solve (squares, prior, pull, calibration->weights);
  }
}

static void
fit_interval (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count, float *scratch)
{
  for (gsize i = 0; i < count; i++)
    scratch[i] = (outcomes[i].true_pace - outcomes[i].opinion.guess.pace)
                 / expect_error (calibration, &outcomes[i].opinion);
  odm_sort_floats (scratch, count);
  float sight = (float) MIN (count, FEWEST_FOR_TENTHS) / FEWEST_FOR_TENTHS;
  float blind = (1 - sight) * BLIND_REACH / expf (calibration->weights[TERM_ONE]);
  calibration->low = sight * odm_quantile (scratch, count, TAIL) - blind;
  calibration->high = sight * odm_quantile (scratch, count, 1 - TAIL) + blind;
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
  calibration->shift *= (float) ((double) count / ((double) count + PULL));
}

void
odm_calibration_fit (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count,
                     float *scratch)
{
  *calibration = (OdmCalibration){ .low = -BLIND_REACH, .high = BLIND_REACH };
  if (count == 0)
    return;
  centre_terms (calibration, outcomes, count);
  fit_errors (calibration, outcomes, count);
  fit_interval (calibration, outcomes, count, scratch);
  fit_shift (calibration, outcomes, count);
}
