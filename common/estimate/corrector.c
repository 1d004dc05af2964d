/* The city corrects the model, the areas of a trip's ends correct the city, and its categories
 * correct those. In each, a shorter half-life corrects the longer ones.
 *
 * A trip ends after the minute in which it departs. So trips that follow each other in one minute,
 * a moment, all read the same, and each series is read once for them. */
#include "estimate/corrector.h"

/* Series of their own. The keys of areas and categories are odd. */
enum {
  KEY_CITY = 2,
  KEY_WIDTH = 4,    /* the ln(width) that would have been right */
  KEY_TOTAL = 6,    /* what the means lacked, before the city's shift */
  KEY_REST = 8,     /* what the city and the areas left */
  KEY_COLUMNS = 10, /* and on, for each: how far its categories' effects came true */
};

/* So many trips move a belief half of the way, at each half-life. */
#define NEVER 1e30F
static const OdmByHalfLife city_prior = { 300, 300, 100, 40 }, area_prior = { 150, NEVER, 50, 30 },
                           category_prior = { 25, 40, 9, NEVER },
                           width_prior = { 200, NEVER, NEVER, 300 },
                           total_prior = { 80, NEVER, 300, 300 };

/* So many trips move nothing, and twice as many count in full. */
#define FEW_TRIPS 3

/* A time that is further from the corrected model's counts as this far: for a place, and for a
 * category. */
#define LARGEST_RESIDUAL 0.6F
#define LARGEST_OWN 0.45F

/* Over a half, since the way between two slow areas tends to be slow too. */
#define AREA_SHARE 0.6F

/* A mean that is three of its own spreads off is believed in spite of the prior. */
#define SURPRISE (3 * ODM_USUAL_WIDTH / 2.56F)

/* A column's effects are trusted this far at first, as firmly as this sum of their squares says.
 * Chance does not give an effect of the last size, so trust in that need not be earned. */
#define FIRST_TRUST 0.3F
#define TRUST_PRIOR 0.2F
#define PLAIN_EFFECT 0.15F

/* The share of trips to leave outside the interval, and the change of ln(width) for one of it. */
#define OUTSIDE 0.195F
#define WIDTH_STEP 2.6F
#define WIDEST 0.7F

#define NO_MOMENT G_MININT64

/* Up to so many trips of a moment take each step together, so that their waits overlap. */
#define RUN 64

/* Memory is checked whenever so many trips have been added, wherever batches end. */
#define TRIM_PERIOD 256

/* What the series of all trips say. Any of them may be NULL. */
typedef struct {
  gint64 minute;
  OdmSeries *city, *width, *total, *rest;
  OdmFaded of_city, of_rest;
  OdmCorrection correction;
  float log_width;
} Moment;

/* A trip's series for one column, which may be NULL, and what they said. */
typedef struct {
  OdmSeries *category, *column;
  float effect, trust;
} Own;

struct OdmCorrector {
  OdmEvidence *evidence;
  guint64 n_moments, n_added;
  Moment moment;

  /* For each trip of the run. */
  OdmSeries *areas[RUN][2];
  float place_shifts[RUN];
  Own own[ODM_MOST_INPUTS][RUN];
};

OdmCorrector *
odm_corrector_new (OdmEvidence *evidence)
{
  OdmCorrector *corrector = g_new0 (OdmCorrector, 1);
  corrector->evidence = evidence;
  corrector->moment.minute = NO_MOMENT;
  return corrector;
}

void
odm_corrector_free (OdmCorrector *corrector)
{
  odm_evidence_free (corrector->evidence);
  g_free (corrector);
}

const OdmEvidence *
odm_corrector_get_evidence (const OdmCorrector *corrector)
{
  return corrector->evidence;
}

/* ---- Beliefs ---- */

typedef gint32 Mask __attribute__ ((vector_size (16)));

static inline OdmByHalfLife
positive_part (OdmByHalfLife numbers)
{
  return (OdmByHalfLife) ((Mask) numbers & (numbers > 0));
}

/* 0 up to `from`, and 1 from twice that. */
static inline OdmByHalfLife
ramp (OdmByHalfLife numbers, float from)
{
  return 1 - positive_part (1 - positive_part (numbers * (1 / from) - 1));
}

static inline OdmByHalfLife
find_means (OdmFaded faded)
{
  return faded.sum / (faded.weight + 1e-6F);
}

/* Of some trips over all. The second has fewer only if it forgot them, or they had no company. */
static inline OdmByHalfLife
find_excesses (OdmFaded some, OdmFaded all)
{
  all.weight += positive_part (some.weight - all.weight);
  return find_means (some) - find_means (all);
}

static inline OdmByHalfLife
find_gains (OdmFaded faded, OdmByHalfLife prior)
{
  return faded.count / (faded.count + prior) * ramp (faded.count, FEW_TRIPS);
}

static inline float
follow (OdmByHalfLife means, OdmByHalfLife gains)
{
  float belief = 0;
  for (int life = 0; life < ODM_N_HALF_LIVES; life++)
    belief += gains[life] * (means[life] - belief);
  return belief;
}

/* The same, but quickly if the gap is more than chance or a few trips could give. A jam that
 * the hours have begun to follow is still measured from the level of the days. */
static inline float
follow_place (OdmFaded faded, OdmByHalfLife means, OdmByHalfLife prior)
{
  OdmByHalfLife gains = find_gains (faded, prior);
  float belief = 0, level = 0;
  for (int life = 0; life < ODM_N_HALF_LIVES; life++) {
    float gap = means[life] - belief, gain = gains[life], signal = gap * gap * faded.weight[life];
    if (signal > SURPRISE * SURPRISE) {
      float worth = MAX (fabsf (gap), fabsf (means[life] - level)) * faded.count[life]
                    / LARGEST_RESIDUAL,
            quick = (1 - SURPRISE * SURPRISE / signal) * CLAMP (worth - FEW_TRIPS, 0, 1);
      gain = MAX (gain, quick);
    }
    belief += gain * gap;
    level = life == ODM_DAYS ? belief : level;
  }
  return belief;
}

typedef float (*BeliefFunc) (const Moment *now, OdmFaded faded);

static inline float
believe_area (const Moment *now, OdmFaded area)
{
  return AREA_SHARE * follow_place (area, find_excesses (area, now->of_city), area_prior);
}

/* A category counts by how it differs from all trips, so one that all share says nothing. */
static inline float
believe_category (const Moment *now, OdmFaded faded)
{
  return follow (find_excesses (faded, now->of_rest), faded.count / (faded.count + category_prior))
         * ramp (faded.count, FEW_TRIPS)[ODM_DAYS];
}

/* A column counts as far as it has foretold what the columns before it left, so one that means
 * nothing, or repeats another, falls silent. */
static inline float
believe_column (G_GNUC_UNUSED const Moment *now, OdmFaded record)
{
  float earned =
      (record.sum[ODM_DAYS] + FIRST_TRUST * TRUST_PRIOR) / (record.weight[ODM_DAYS] + TRUST_PRIOR);
  return CLAMP (earned, 0, 1.5F);
}

/* ---- Correcting ---- */

typedef struct {
  OdmAdaptedTrip *trips;
  guint count, n_columns, n_evident;
  guint8 evident[RUN]; /* the trips that have a hash */
} Run;

static inline OdmSeries *
find_series (OdmEvidence *evidence, gboolean adds, guint64 key)
{
  OdmSeries *series = odm_evidence_find (evidence, key);
  return series || !adds || key == 0 ? series : odm_evidence_find_or_add (evidence, key);
}

static void
find_shared_series (OdmEvidence *evidence, Moment *now, const Run *run)
{
  gboolean adds = run->n_evident > 0;
  now->city = find_series (evidence, adds, KEY_CITY);
  now->width = find_series (evidence, adds, KEY_WIDTH);
  now->total = find_series (evidence, adds, KEY_TOTAL);
  now->rest = find_series (evidence, adds && run->n_columns > 0, KEY_REST);
}

static void
begin_moment (OdmCorrector *self, gint64 minute)
{
  Moment *now = &self->moment;
  self->n_moments++;
  now->minute = minute;
  now->of_city = odm_series_look (self->evidence, now->city, minute);
  now->of_rest = odm_series_look (self->evidence, now->rest, minute);
  OdmFaded width = odm_series_look (self->evidence, now->width, minute),
           total = odm_series_look (self->evidence, now->total, minute);
  /* The shift answers for the mean of the logs, or a sudden jam would count twice. */
  OdmByHalfLife lacks = find_means (total), logs = find_means (now->of_city);
  for (int life = 0; life < ODM_N_HALF_LIVES; life++)
    lacks[life] = (1 + lacks[life]) * odm_exp (-logs[life]) - 1;
  float shift = follow_place (now->of_city, find_means (now->of_city), city_prior),
        log_width = follow (find_means (width), find_gains (width, width_prior)),
        lack = follow (lacks, find_gains (total, total_prior));
  now->log_width = CLAMP (log_width, -WIDEST, WIDEST);
  now->correction = (OdmCorrection){ shift, odm_exp (now->log_width), CLAMP (lack, -0.5F, 1) };
}

/* The series may be NULL. */
static inline float
recall (const OdmCorrector *self, OdmSeries *series, BeliefFunc believe)
{
  if (series && series->moment == self->n_moments)
    return series->belief;
  float belief =
      believe (&self->moment, odm_series_look (self->evidence, series, self->moment.minute));
  if (series) {
    series->moment = self->n_moments;
    series->belief = belief;
  }
  return belief;
}

static void
read_places (OdmCorrector *self, const Run *run)
{
  for (guint i = 0; i < run->count; i++)
    for (guint side = 0; side < 2; side++)
      self->areas[i][side] =
          find_series (self->evidence, run->trips[i].hash != 0, run->trips[i].areas[side]);
  for (guint i = 0; i < run->count; i++) {
    OdmCorrection correction = self->moment.correction;
    for (guint side = 0; side < 2; side++) {
      OdmSeries *area = self->areas[i][side];
      gboolean is_unread = area && area->moment != self->n_moments;
      correction.shift += recall (self, area, believe_area);
      if (is_unread)
        area->company = odm_series_find_next (area, self->moment.minute + 1);
    }
    self->place_shifts[i] = correction.shift;
    run->trips[i].correction = correction;
  }
}

/* Categories may be many, and so are far from the processor. */
static void
find_categories (OdmCorrector *self, const Run *run, guint column)
{
  Own *own = self->own[column];
  for (guint i = 0; i < run->count; i++) {
    const OdmAdaptedTrip *trip = &run->trips[i];
    own[i].category = find_series (self->evidence, trip->hash != 0, trip->categories[column]);
    own[i].column =
        find_series (self->evidence, trip->hash && own[i].category, KEY_COLUMNS + 2 * column);
    odm_prefetch (own[i].category);
  }
  for (guint i = 0; i < run->count; i++)
    if (own[i].category && own[i].category->moment != self->n_moments)
      odm_series_prefetch (own[i].category);
}

static void
read_categories (OdmCorrector *self, const Run *run)
{
  for (guint column = 0; column < run->n_columns; column++)
    find_categories (self, run, column);
  for (guint i = 0; i < run->count; i++) {
    float shift = 0;
    for (guint column = 0; column < run->n_columns; column++) {
      Own *own = &self->own[column][i];
      if (!own->category)
        continue;
      own->effect = recall (self, own->category, believe_category);
      float earned = recall (self, own->column, believe_column),
            plain = (fabsf (own->effect) - fabsf (shift)) / PLAIN_EFFECT - 1;
      own->trust = MAX (earned, MIN (plain, 1));
      shift += own->trust * own->effect;
    }
    run->trips[i].correction.shift += shift;
  }
}

/* ---- Adding ---- */

/* The minutes that a series keeps for queries that come late, even when memory is short. */
enum {
  SHORT_PAST = 3,
  SOME_PAST = 64,
  LONG_PAST = 256
};

/* What each evident trip of a run tells. */
typedef struct {
  gint64 minutes[RUN];
  guint8 ages[RUN];
  float counts[RUN], shares[RUN], weights[RUN]; /* for the city */
  float rests[RUN];
  float width_sums[RUN], total_sums[RUN], total_weights[RUN];
  float city_sums[RUN], rest_sums[RUN];
} Lessons;

/* One vehicle's trips never overlap. So a trip counts among a place's trips only if another ended
 * there while it was under way. `company` is the first minute in which one did so for the moment.
 */
static inline float
count_and_join (gint64 *company, gint64 now, gint64 finish)
{
  float count = (float) (*company <= finish);
  *company = MIN (*company, finish > now + 1 ? finish : G_MAXINT64);
  return count;
}

static void
draw_lessons (const OdmCorrector *self, const Run *run, Lessons *lessons)
{
  const Moment *now = &self->moment;
  float shifts[RUN], factors[RUN], company = MIN (now->of_city.count[ODM_HOURS], 1);
  float city_factor = odm_exp (now->correction.shift);
  gint64 next = now->city ? odm_series_find_next (now->city, now->minute + 1) : G_MAXINT64;
  for (guint i = 0; i < run->n_evident; i++)
    shifts[i] = run->trips[run->evident[i]].correction.shift;
  for (guint i = 0; i < run->n_evident; i++)
    factors[i] = odm_exp (shifts[i] - now->correction.shift);
  for (guint i = 0; i < run->n_evident; i++) {
    const OdmAdaptedTrip *trip = &run->trips[run->evident[i]];
    float shift = shifts[i], width = now->correction.width;
    lessons->minutes[i] = trip->finish;
    /* A trip tells of the traffic around its middle. Its own eta would favour the fast ones. */
    lessons->ages[i] = (guint8) MIN (trip->mean / 120, 15);

    /* Slow trips overlap more often, so the means also take in the others while there is company.
     */
    float count = lessons->counts[i] = count_and_join (&next, now->minute, trip->finish),
          share = lessons->shares[i] = MAX (count, company),
          shared = lessons->weights[i] = share * trip->weight;

    /* Around the shift, or a great change would be clipped to a smaller one. */
    float residual =
        shift + odm_clamp (trip->residual - shift, -LARGEST_RESIDUAL, LARGEST_RESIDUAL);
    lessons->city_sums[i] = shared * residual;
    lessons->rests[i] = shift - self->place_shifts[run->evident[i]]
                        + odm_clamp (residual - shift, -LARGEST_OWN, LARGEST_OWN);
    lessons->rest_sums[i] = shared * lessons->rests[i];

    float miss = trip->miss - shift, mean = trip->mean * factors[i],
          is_outside =
              (float) ((miss < width * trip->reaches[0]) | (miss > width * trip->reaches[1]));
    lessons->width_sums[i] = share * (now->log_width + WIDTH_STEP * (is_outside - OUTSIDE));
    lessons->total_sums[i] = share * (MIN (trip->eta, 3 * city_factor * mean) - mean);
    lessons->total_weights[i] = share * mean;
  }
}

/* Trip by trip, since series are forgotten in the order in which they were added to. */
static void
add_to_own_series (OdmCorrector *self, const Run *run, const Lessons *lessons)
{
  OdmEvidence *evidence = self->evidence;
  gint64 now = self->moment.minute;
  for (guint i = 0; i < run->n_evident; i++) {
    guint place = run->evident[i];
    gint64 finish = lessons->minutes[i];
    guint8 age = lessons->ages[i];
    OdmSeries *const *areas = self->areas[place];
    for (guint side = 0; side < (areas[1] != areas[0] ? 2 : 1); side++)
      if (areas[side])
        odm_series_add (evidence, areas[side],
                        (OdmAddition){ now, finish, lessons->city_sums[i], lessons->weights[i],
                                       count_and_join (&areas[side]->company, now, finish),
                                       SOME_PAST, age });
    float weight = run->trips[place].weight, rest = lessons->rests[i], left = rest;
    for (guint column = 0; column < run->n_columns; column++) {
      const Own *own = &self->own[column][place];
      if (!own->category)
        continue;
      odm_series_add (evidence, own->category,
                      (OdmAddition){ now, finish, weight * rest, weight, 1, SHORT_PAST, age });
      odm_series_add (evidence, own->column,
                      (OdmAddition){ now, finish, weight * own->effect * left,
                                     weight * own->effect * own->effect, 1, SOME_PAST, age });
      left -= own->trust * own->effect;
    }
  }
}

static void
add_to_shared_series (OdmCorrector *self, const Run *run, const Lessons *lessons)
{
  const Moment *now = &self->moment;
  OdmAdditions many = { now->minute, run->n_evident, lessons->minutes, lessons->ages,
                        lessons->counts };
  odm_series_add_many (self->evidence, now->city, &many, lessons->city_sums, lessons->weights,
                       LONG_PAST);
  odm_series_add_many (self->evidence, now->width, &many, lessons->width_sums, lessons->shares,
                       SOME_PAST);
  odm_series_add_many (self->evidence, now->total, &many, lessons->total_sums,
                       lessons->total_weights, SOME_PAST);
  if (run->n_columns > 0)
    odm_series_add_many (self->evidence, now->rest, &many, lessons->rest_sums, lessons->weights,
                         SOME_PAST);
}

/* ---- Runs ---- */

/* A trip of next to no time may end within its own minute, and then so does the moment. */
static inline gboolean
ends_moment (const OdmAdaptedTrip *trip)
{
  return trip->hash && trip->finish <= trip->depart;
}

static void
cut_run (const OdmCorrector *self, Run *run, gsize n_left)
{
  guint count = 0, n_evident = 0, until_trim = TRIM_PERIOD - self->n_added % TRIM_PERIOD;
  const OdmAdaptedTrip *trips = run->trips;
  do {
    run->evident[n_evident] = (guint8) count;
    n_evident += trips[count++].hash != 0;
  } while (count < MIN (n_left, RUN) && trips[count].depart == trips->depart
           && n_evident < until_trim && !ends_moment (&trips[count - 1]));
  run->count = count;
  run->n_evident = n_evident;
}

static void
add_run (OdmCorrector *self, const Run *run)
{
  Lessons lessons;
  draw_lessons (self, run, &lessons);
  add_to_own_series (self, run, &lessons);
  add_to_shared_series (self, run, &lessons);
  self->n_added += run->n_evident;
  if ((self->n_added % TRIM_PERIOD == 0 && odm_evidence_trim (self->evidence))
      || ends_moment (&run->trips[run->count - 1]))
    self->moment.minute = NO_MOMENT;
}

void
odm_corrector_pass (OdmCorrector *self, OdmAdaptedTrip *trips, gsize count, guint n_columns)
{
  for (Run run = { trips, .n_columns = n_columns }; run.trips < trips + count;
       run.trips += run.count) {
    cut_run (self, &run, (gsize) (trips + count - run.trips));
    find_shared_series (self->evidence, &self->moment, &run);
    if (run.trips->depart != self->moment.minute)
      begin_moment (self, run.trips->depart);
    read_places (self, &run);
    if (n_columns > 0)
      read_categories (self, &run);
    if (run.n_evident > 0)
      add_run (self, &run);
  }
}
