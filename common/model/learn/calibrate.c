/* Sets each case's interval by trips that a trial of the model has not seen. */
#include "model/learn/lesson.h"
#include "model/tile.h"

#define COVERAGE 0.8

/* So many held-back trips count as much as what was believed before. */
#define PRIOR_TRIPS 20

/* Few held-back trips are of new pairs, so what is believed of their width counts for more. */
#define NEW_PAIR_WIDTH 1.2F
#define PRIOR_NEW_PAIRS 500

/* Whatever the held-back trips say, not knowing an end is worse than knowing it. */
#define LEAST_EXTRAPOLATED 1.1F

/* Drift is measured over three hours, and at least so many trips. More than an ordinary day's is a
 * storm or a season, which should not set the widths. */
#define FEWEST_FOR_DRIFT 30
#define ORDINARY_DRIFT 0.1F

/* Users are told if a third of the last week's trips were so far from the weeks before. */
#define SHARP_CHANGE 0.2F

typedef struct {
  float miss, below, above; /* from p50 to the true time, to p10 and to p90 */
} Outcome;

typedef enum {
  FIRST_LOOK, /* for the days' drifts */
  AS_IT_IS,
  BY_ENDS,
  UNDER_WAY,
  TO_NOWHERE,
  N_WAYS
} Way;

typedef struct {
  const OdmModel *trial;
  OdmTile tile;
  guint64 random;
  double percents;
  OdmBytes outcomes[ODM_N_CASES];
  float *misses, *storms; /* for each sampled trip: as it is, and what of that was its day's */
} Exam;

/* Returns whether the trip can be asked that way. */
static gboolean
change (Exam *exam, Way way, OdmExample *example)
{
  OdmDeparture *departure = &example->departure;
  OdmEndsKind kind = exam->trial->facts.ends;
  odm_departure_narrow (departure, kind);
  if (way == BY_ENDS) {
    odm_departure_hide_sizes (departure);
    return kind == ODM_ENDS_LINKS || exam->trial->facts.uses_dist
           || exam->trial->facts.uses_simple_eta;
  }
  if (way == UNDER_WAY && example->n_fixes > 2)
    odm_example_cut (example, 1 + odm_random_below (&exam->random, example->n_fixes - 2),
                     example->n_fixes - 1);
  if (way == TO_NOWHERE) {
    departure->ids[odm_random_below (&exam->random, 2)] = (gint64) exam->random;
    return kind == ODM_ENDS_ZONES && exam->random >> 62 == 0;
  }
  return way <= AS_IT_IS || departure->is_moving;
}

static void
ask (Exam *exam, Way way, OdmExamples held_back, gsize first)
{
  OdmDeparture departures[ODM_TILE] = { 0 };
  OdmLogTimes answers[ODM_TILE];
  OdmCase cases[ODM_TILE];
  float etas[ODM_TILE];
  gsize numbers[ODM_TILE], count = 0;
  for (gsize i = first; i < MIN (first + ODM_TILE, odm_examples_count_sampled (held_back)); i++) {
    OdmExample example = *odm_examples_get_sampled (held_back, i);
    gboolean is_asked = change (exam, way, &example);
    departures[count] = example.departure;
    etas[count] = example.eta;
    numbers[count] = i;
    count += is_asked ? 1 : 0;
  }
  odm_model_answer (exam->trial, departures, count, &exam->tile, answers, cases,
                    &(OdmModelFit){ 0 });
  for (gsize i = 0; i < count; i++) {
    const double *logs = answers[i].times, time = odm_log (etas[i]), middle = logs[ODM_TIME_P50];
    Outcome outcome = { (float) (time - middle) - exam->storms[numbers[i]],
                        (float) (middle - logs[ODM_TIME_P10]),
                        (float) (logs[ODM_TIME_P90] - middle) };
    if (way == FIRST_LOOK) {
      exam->percents += 100 * fabsf (odm_exp ((float) (logs[ODM_TIME_ESTIMATE] - time)) - 1);
      exam->misses[numbers[i]] = outcome.miss;
    } else {
      odm_bytes_append (&exam->outcomes[cases[i]], &outcome, sizeof outcome);
    }
  }
}

static float
believe (float found, gsize count, float prior)
{
  return ((float) count * found + PRIOR_TRIPS * prior) / (float) (count + PRIOR_TRIPS);
}

/* Returns what the outcomes are all off by, and sets the width that they ask around that. */
static float
fit_case (const OdmBytes *bytes, float prior_drift, float *width)
{
  const Outcome *outcomes = (const Outcome *) bytes->data;
  gsize count = bytes->size / sizeof *outcomes;
  if (count == 0)
    return prior_drift;
  g_autofree float *values = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    values[i] = outcomes[i].miss;
  float drift = believe (odm_median (values, count), count, prior_drift);
  for (gsize i = 0; i < count; i++) {
    float miss = outcomes[i].miss - drift;
    values[i] = miss < 0 ? -miss / outcomes[i].below : miss / outcomes[i].above;
  }
  odm_sort_floats (values, count);
  *width = believe (odm_clamp (odm_quantile (values, count, COVERAGE), 0.5F, 4), count, *width);
  return drift;
}

static double
get_age (OdmExamples examples, gsize sampled)
{
  return (examples.each[examples.count - 1]->departure.depart
          - odm_examples_get_sampled (examples, sampled)->departure.depart)
         / ODM_DAY;
}

/* Returns whether the last week saw a sharp change. */
static gboolean
find_storms (Exam *exam, OdmExamples held_back)
{
  gsize count = odm_examples_count_sampled (held_back), n_before = 0, n_last = 0, n_changed = 0;
  float sum_before = 0;
  for (gsize first = 0, end = 0; first < count; first = end) {
    double age = get_age (held_back, first);
    while (end < count
           && (end < first + FEWEST_FOR_DRIFT || get_age (held_back, end) > age - 1.0 / 8))
      end++;
    gsize size = end - first;
    float drift = size < FEWEST_FOR_DRIFT && first > 0 ? exam->misses[first - 1]
                                                       : odm_median (exam->misses + first, size);
    for (gsize i = first; i < end; i++) {
      exam->misses[i] = drift;
      exam->storms[i] =
          size < count ? drift - odm_clamp (drift, -ORDINARY_DRIFT, ORDINARY_DRIFT) : 0;
    }
    if (age > 7 && age < 21) {
      sum_before += drift * (float) size;
      n_before += size;
    } else if (age <= 7 && size < count) {
      n_last += size;
      n_changed += fabsf (drift - sum_before / (float) MAX (n_before, 1)) > SHARP_CHANGE ? size : 0;
    }
  }
  return 3 * n_changed > n_last;
}

/* What the usual trips are off by is the drift of those days, which later ones will not share. */
gboolean
odm_trial_judge (const OdmModel *trial, OdmExamples held_back, OdmVerdict *verdict,
                 OdmCancel *cancel, GError **error)
{
  *verdict = (OdmVerdict){ .widths[ODM_CASE_USUAL] = 1, .n_trips = held_back.count };
  Exam exam = { .trial = trial };
  gsize count = odm_examples_count_sampled (held_back);
  g_autofree float *figures = g_new0 (float, 2 * count);
  exam.misses = figures;
  exam.storms = figures + count;
  for (Way way = 0; way < N_WAYS; way++) {
    for (gsize first = 0; first < count && odm_cancel_check (cancel, NULL); first += ODM_TILE)
      ask (&exam, way, held_back, first);
    if (way == FIRST_LOOK)
      verdict->has_sharp_change = find_storms (&exam, held_back);
  }
  float *shifts = verdict->shifts, *widths = verdict->widths;
  float drift = fit_case (&exam.outcomes[ODM_CASE_USUAL], 0, widths);
  for (OdmCase other = ODM_CASE_USUAL + 1; other < ODM_N_CASES; other++) {
    widths[other] = *widths;
    shifts[other] = fit_case (&exam.outcomes[other], drift, &widths[other]) - drift;
  }
  float trust = odm_saturate ((float) exam.outcomes[ODM_CASE_NEW_PAIR].size / sizeof (Outcome),
                              PRIOR_NEW_PAIRS);
  widths[ODM_CASE_NEW_PAIR] =
      trust * widths[ODM_CASE_NEW_PAIR] + (1 - trust) * NEW_PAIR_WIDTH * *widths;
  shifts[ODM_CASE_EXTRAPOLATED] = 0;
  widths[ODM_CASE_EXTRAPOLATED] = MAX (widths[ODM_CASE_EXTRAPOLATED], LEAST_EXTRAPOLATED * *widths);
  for (OdmCase each = 0; each < ODM_N_CASES; each++) {
    g_debug ("case %d: %zu held-back trips ask for a shift of %.3f and a width of %.3f", each,
             exam.outcomes[each].size / sizeof (Outcome), shifts[each], widths[each]);
    odm_bytes_clear (&exam.outcomes[each]);
  }
  odm_tile_clear (&exam.tile);
  verdict->mape = count > 0 ? exam.percents / (double) count : NAN;
  return odm_cancel_check (cancel, error);
}

void
odm_model_calibrate (OdmModel *model, const OdmVerdict *verdict, const OdmListener *listener)
{
  memcpy (model->calibration.shifts, verdict->shifts, sizeof verdict->shifts);
  memcpy (model->calibration.widths, verdict->widths, sizeof verdict->widths);
  model->facts.n_held_back = verdict->n_trips;
  model->facts.held_back_mape = verdict->mape;
  if (verdict->has_sharp_change && odm_spec_find_input (&model->spec, &odm_date_encoding))
    odm_warn (listener, "travel times changed sharply in the history's last week, whose level "
                        "the model takes for the future's; if that was a passing event, such as "
                        "a storm, train without those days");
}
