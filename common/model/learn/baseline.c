#include "model/baseline.h"

/* A size or a `driven` that fewer trips have says too little about the rest. */
#define RAREST 0.02

/* A gap that fewer trips had is one that the networks know nothing of. */
#define RAREST_GAP 0.002

/* A slower trip's `driven` is not in metres. */
#define SLOWEST_DRIVE (-2.3F) /* a tenth of a metre a second */

/* Errands show as the slow trips among the nearest taking this much longer than those further
 * apart. They are looked for up to this size. */
#define SLOW_SHARE 0.8
#define ERRAND_BUMP 0.1F
#define FURTHEST_ERRAND (-1.4F)
#define NO_ERRANDS (-100.0F)

enum {
  TIME = ODM_N_SIZES,
  METRES,
  N_FIGURES
};

typedef struct {
  float (*rows)[N_FIGURES];
  gsize count;
  OdmCurvePoint *points;
  float *values;
} Sample;

static gboolean
is_common (const Sample *sample, gsize count)
{
  return count > 0 && (double) count >= RAREST * (double) sample->count;
}

static OdmCurve
fit_curve (const Sample *sample, guint x, guint y, double share)
{
  gsize count = 0;
  for (gsize i = 0; i < sample->count; i++)
    if (!isnan (sample->rows[i][x] + sample->rows[i][y]))
      sample->points[count++] = (OdmCurvePoint){ sample->rows[i][x], sample->rows[i][y] };
  return odm_curve_fit (sample->points, is_common (sample, count) ? count : 0, share);
}

static float
find_usual (const Sample *sample, guint figure)
{
  gsize count = 0;
  for (gsize i = 0; i < sample->count; i++)
    if (!isnan (sample->rows[i][figure]))
      sample->values[count++] = sample->rows[i][figure];
  return odm_median (sample->values, is_common (sample, count) ? count : 0);
}

static void
fit_gaps (OdmBaseline *baseline, const Sample *sample, OdmSize size)
{
  gsize count = 0;
  for (gsize i = 0; i < sample->count; i++) {
    float excesses[ODM_N_SIZES];
    OdmGuess guess = odm_baseline_follow_curves (baseline, sample->rows[i], FALSE, excesses);
    sample->values[count] = odm_guess_find_gap (&guess, excesses, size);
    count += !isnan (sample->values[count]);
  }
  odm_sort_floats (sample->values, count);
  baseline->known_gaps[size] =
      count > 0 ? odm_quantile (sample->values, count, 1 - RAREST_GAP) : ODM_LEAST_GAP;
  baseline->widest_gaps[size] =
      count > 0 ? fmaxf (2 * odm_quantile (sample->values, count, 0.95), ODM_LEAST_GAP)
                : ODM_LEAST_GAP;
}

static float
find_errands (const Sample *sample)
{
  OdmCurve slow = fit_curve (sample, ODM_SIZE_ENDS, TIME, SLOW_SHARE);
  guint lowest = 0;
  for (guint knot = 1; knot < ODM_CURVE_KNOTS && slow.xs[knot - 1] < FURTHEST_ERRAND; knot++)
    lowest = slow.ys[knot] < slow.ys[lowest] ? knot : lowest;
  return slow.ys[0] > slow.ys[lowest] + ERRAND_BUMP ? MIN (slow.xs[lowest], FURTHEST_ERRAND)
                                                    : NO_ERRANDS;
}

void
odm_baseline_fit (OdmBaseline *baseline, const OdmPlaces *places, OdmExamples examples)
{
  gsize count = odm_examples_count_sampled (examples);
  g_autofree float *figures = g_new (float, count *(N_FIGURES + 1));
  g_autofree OdmCurvePoint *points = g_new (OdmCurvePoint, count);
  Sample sample = { (float (*)[N_FIGURES]) figures, count, points, figures + count * N_FIGURES };
  for (gsize i = 0; i < count; i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    const OdmEnd ends[] = { odm_places_locate (places, &example->departure, 0, 0),
                            odm_places_locate (places, &example->departure, 1, 0) };
    odm_measure_sizes (places, &example->departure, ends, sample.rows[i]);
    sample.rows[i][TIME] = odm_log (example->eta);
    sample.rows[i][METRES] = odm_log (example->driven);
  }
  *baseline = (OdmBaseline){ .usual_time = find_usual (&sample, TIME),
                             .usual_metres = find_usual (&sample, METRES),
                             .errands = places->kind == ODM_ENDS_POINTS ? find_errands (&sample)
                                                                        : NO_ERRANDS };
  for (OdmSize size = 0; size < ODM_N_SIZES; size++) {
    baseline->times[size] = fit_curve (&sample, size, TIME, 0.5);
    baseline->metres[size] = fit_curve (&sample, size, METRES, 0.5);
  }
  for (OdmSize size = ODM_SIZE_SIMPLE_ETA; size <= ODM_SIZE_DIST; size++)
    fit_gaps (baseline, &sample, size);
  if (baseline->usual_metres - baseline->usual_time < SLOWEST_DRIVE)
    baseline->usual_metres = 0;
}
