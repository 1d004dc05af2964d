#include "model/baseline.h"

/* A size or a `driven` that fewer trips have says too little about the rest. */
#define RAREST 0.02

/* So that a trip which ends where it began has a size: in metres, and in a layout's unit. */
#define LEAST_METRES 1.0F
#define LEAST_LENGTH 0.1F

/* Short trips are slower, so below its range a time falls less than its distance. */
#define SHORT_SLOPE 0.7F

/* A planner is not believed if it is e^3 = 20 times below what the route or the ends suggest, or
 * 250 times above, unless the history had such gaps. That catches minutes, kilometres and
 * milliseconds, and spares jams and rounds. */
#define LEAST_GAP 3.0F
#define LEAST_GAP_ABOVE 5.5F

/* Five times is enough where the plan's other size and the route agree against it. The ends alone
 * tell too little to overrule a long plan. */
#define OUTVOTED_GAP 1.6F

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

/* Nor is its time or distance believed so far beyond the history's: twice, if the other is far
 * from it, or else e^20 times. */
#define LONE_EXCESS 0.7F
#define FURTHEST_EXCESS 20.0F

static void
measure (const OdmPlaces *places, const OdmDeparture *departure, const OdmEnd ends[2],
         float sizes[ODM_N_SIZES])
{
  gboolean has_route = places->kind == ODM_ENDS_LINKS && departure->n_links > 0;
  gboolean has_dist = !isnan (departure->dist) && !departure->dist_is_driven;
  sizes[ODM_SIZE_SIMPLE_ETA] = isnan (departure->simple_eta)
                                   ? NAN
                                   : odm_log ((float) fmin (departure->simple_eta, G_MAXFLOAT));
  sizes[ODM_SIZE_DIST] = has_dist ? odm_log ((float) fmin (departure->dist, G_MAXFLOAT)) : NAN;
  sizes[ODM_SIZE_LINKS] = has_route ? odm_log ((float) departure->n_links) : NAN;
  sizes[ODM_SIZE_ENDS] = odm_log (
      odm_ends_measure (ends, ends + 1)
      + (places->kind == ODM_ENDS_POINTS ? LEAST_METRES / places->frame.reach : LEAST_LENGTH));
}

static float
find_excess (OdmSize size, float beyond)
{
  float slope = beyond < 0 && size != ODM_SIZE_SIMPLE_ETA ? SHORT_SLOPE : 1;
  return odm_clamp (slope * beyond, -FURTHEST_EXCESS, FURTHEST_EXCESS);
}

/* What the planner's sizes are held against; NaN if there is nothing. */
static float
get_witness (const OdmGuess *guess, const float *excesses)
{
  OdmSize size = isnan (guess->times[ODM_SIZE_LINKS]) ? ODM_SIZE_ENDS : ODM_SIZE_LINKS;
  /* Ends that lie close together may be those of a long round. */
  return guess->times[size] + (size == ODM_SIZE_ENDS && excesses[size] < 0 ? 0 : excesses[size]);
}

static float
find_gap (const OdmGuess *guess, const float *excesses, OdmSize size)
{
  return fabsf (guess->times[size] + excesses[size] - get_witness (guess, excesses));
}

static void
forget_slips (const OdmBaseline *baseline, OdmGuess *guess, const float *excesses)
{
  const float times[] = { guess->times[0] + excesses[0], guess->times[1] + excesses[1] };
  float witness = get_witness (guess, excesses), apart = fabsf (times[0] - times[1]);
  for (OdmSize size = ODM_SIZE_SIMPLE_ETA; size <= ODM_SIZE_DIST; size++) {
    float gap = times[size] - witness, excess = fabsf (excesses[size]);
    gboolean is_far = gap < -baseline->widest_gaps[size]
                      || gap > MAX (baseline->widest_gaps[size], LEAST_GAP_ABOVE);
    gboolean is_worse =
        isnan (witness) ? excess > fabsf (excesses[1 - size])
                        : excess > LONE_EXCESS && fabsf (gap) > fabsf (times[1 - size] - witness);
    gboolean is_outvoted = (gap < 0 || !isnan (guess->times[ODM_SIZE_LINKS]))
                           && fabsf (times[1 - size] - witness) < 1 && apart > OUTVOTED_GAP
                           && fabsf (gap) > baseline->known_gaps[size];
    if ((is_far && !(apart < 1)) || (is_worse && apart > LEAST_GAP) || is_outvoted
        || excess >= FURTHEST_EXCESS)
      guess->sizes[size] = guess->times[size] = NAN;
  }
}

/* Sets the sizes and the times. */
static OdmGuess
follow_curves (const OdmBaseline *baseline, const float *sizes, gboolean is_direct, float *excesses)
{
  OdmGuess guess;
  for (OdmSize size = 0; size < ODM_N_SIZES; size++) {
    guess.sizes[size] = guess.times[size] = NAN;
    excesses[size] = 0;
    if (isnan (sizes[size]) || !odm_baseline_uses (baseline, size))
      continue;
    guess.sizes[size] = odm_curve_clamp (&baseline->times[size], sizes[size]);
    if (size == ODM_SIZE_ENDS && is_direct)
      guess.sizes[size] = MAX (guess.sizes[size], baseline->errands);
    guess.times[size] = odm_curve_at (&baseline->times[size], guess.sizes[size]);
    excesses[size] = find_excess (size, sizes[size] - guess.sizes[size]);
  }
  return guess;
}

static float
guess_metres (const OdmBaseline *baseline, const OdmGuess *guess, const float *sizes)
{
  OdmSize size = isnan (guess->sizes[ODM_SIZE_DIST]) ? guess->best : ODM_SIZE_DIST;
  if (size == ODM_N_SIZES || baseline->metres[size].miss == 0)
    return baseline->usual_metres + guess->time - baseline->usual_time;
  float known = odm_curve_clamp (&baseline->metres[size], guess->sizes[size]);
  return odm_curve_at (&baseline->metres[size], known) + sizes[size] - known;
}

OdmGuess
odm_baseline_guess (const OdmBaseline *baseline, const OdmPlaces *places,
                    const OdmDeparture *departure, const OdmEnd ends[2])
{
  float sizes[ODM_N_SIZES], excesses[ODM_N_SIZES];
  measure (places, departure, ends, sizes);
  OdmGuess guess = follow_curves (baseline, sizes, departure->is_direct, excesses);
  forget_slips (baseline, &guess, excesses);
  guess.best = 0;
  while (guess.best < ODM_N_SIZES && isnan (guess.times[guess.best]))
    guess.best++;
  gboolean has_size = guess.best < ODM_N_SIZES;
  guess.excess = has_size ? excesses[guess.best] : 0;
  guess.time = has_size ? guess.times[guess.best] + guess.excess : baseline->usual_time;
  for (OdmSize size = ODM_SIZE_SIMPLE_ETA; size <= ODM_SIZE_DIST; size++)
    guess.oddness[size] = fmaxf (find_gap (&guess, excesses, size) - baseline->known_gaps[size], 0);
  guess.metres =
      odm_baseline_knows_metres (baseline) ? guess_metres (baseline, &guess, sizes) : NAN;
  return guess;
}

/* ---- Fitting ---- */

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
    OdmGuess guess = follow_curves (baseline, sample->rows[i], FALSE, excesses);
    sample->values[count] = find_gap (&guess, excesses, size);
    count += !isnan (sample->values[count]);
  }
  odm_sort_floats (sample->values, count);
  baseline->known_gaps[size] =
      count > 0 ? odm_quantile (sample->values, count, 1 - RAREST_GAP) : LEAST_GAP;
  baseline->widest_gaps[size] =
      count > 0 ? fmaxf (2 * odm_quantile (sample->values, count, 0.95), LEAST_GAP) : LEAST_GAP;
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
    measure (places, &example->departure, ends, sample.rows[i]);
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
