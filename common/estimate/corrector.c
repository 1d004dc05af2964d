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
  KEY_TOTAL = 6,    /* what the means lacked */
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

#define MEMO_BITS 12
#define NO_MOMENT G_MININT64

/* What the series of all trips say. Any of them may be NULL. */
typedef struct {
  gint64 minute;
  guint64 number;
  guint n_columns;
  gboolean has_series;
  OdmSeries *city, *width, *total, *rest;
  OdmFaded of_city, of_rest;
  OdmCorrection correction;
  float log_width;
} Moment;

/* A key's series, which may be NULL, and what it said in the moment of that number. */
typedef struct {
  guint64 key, moment;
  OdmSeries *series;
  float belief;
} Memo;

struct OdmCorrector {
  OdmEvidence *evidence;
  Moment moment;
  Memo memos[1 << MEMO_BITS]; /* by a hash of the key; a clash only costs time */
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

/* ---- Correcting ---- */

/* The series of a trip's own, which may be NULL, and what they said. */
typedef struct {
  OdmSeries *areas[2];
  float place_shift;
  struct {
    OdmSeries *column, *category;
    float effect, trust;
  } columns[ODM_MOST_INPUTS];
} Reading;

static OdmSeries *
find_series (OdmEvidence *evidence, const OdmAdaptedTrip *trip, guint64 key)
{
  if (key == 0)
    return NULL;
  return trip->hash ? odm_evidence_find_or_add (evidence, key) : odm_evidence_find (evidence, key);
}

static void
begin_moment (OdmEvidence *evidence, Moment *now, const OdmAdaptedTrip *trip, guint n_columns)
{
  now->minute = trip->depart;
  now->number++;
  now->n_columns = n_columns;
  if (!now->has_series || (n_columns > 0 && !now->rest)) {
    now->city = find_series (evidence, trip, KEY_CITY);
    now->width = find_series (evidence, trip, KEY_WIDTH);
    now->total = find_series (evidence, trip, KEY_TOTAL);
    now->rest = find_series (evidence, trip, n_columns > 0 ? KEY_REST : 0);
    now->has_series = now->city && now->width && now->total && (now->rest || n_columns == 0);
  }
  now->of_city = odm_series_look (evidence, now->city, now->minute);
  now->of_rest = odm_series_look (evidence, now->rest, now->minute);
  OdmFaded width = odm_series_look (evidence, now->width, now->minute),
           total = odm_series_look (evidence, now->total, now->minute);
  float log_width = follow (find_means (width), find_gains (width, width_prior)),
        lack = follow (find_means (total), find_gains (total, total_prior));
  now->log_width = CLAMP (log_width, -WIDEST, WIDEST);
  now->correction =
      (OdmCorrection){ follow_place (now->of_city, find_means (now->of_city), city_prior),
                       odm_exp (now->log_width), CLAMP (lack, -0.5F, 1) };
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

static inline Memo *
get_memo (OdmCorrector *self, guint64 key)
{
  return &self->memos[key * 0x9e3779b97f4a7c15U >> (64 - MEMO_BITS)];
}

/* It is good until the next call. */
static inline const Memo *
recall (OdmCorrector *self, const OdmAdaptedTrip *trip, guint64 key, BeliefFunc believe)
{
  const Moment *now = &self->moment;
  Memo *memo = get_memo (self, key);
  if (G_UNLIKELY (memo->key != key || !memo->series))
    *memo = (Memo){ key, .series = find_series (self->evidence, trip, key) };
  if (memo->moment != now->number) {
    memo->moment = now->number;
    memo->belief = believe (now, odm_series_look (self->evidence, memo->series, now->minute));
  }
  return memo;
}

static inline float
read_categories (OdmCorrector *self, const OdmAdaptedTrip *trip, Reading *reading)
{
  float shift = 0;
  for (guint i = 0; i < self->moment.n_columns; i++) {
    __auto_type own = &reading->columns[i];
    const Memo *memo =
        trip->categories[i] ? recall (self, trip, trip->categories[i], believe_category) : NULL;
    if (!(own->category = memo ? memo->series : NULL))
      continue;
    own->effect = memo->belief;
    memo = recall (self, trip, KEY_COLUMNS + 2 * i, believe_column);
    own->column = memo->series;
    float plain = (fabsf (own->effect) - fabsf (shift)) / PLAIN_EFFECT - 1;
    own->trust = MAX (memo->belief, MIN (plain, 1));
    shift += own->trust * own->effect;
  }
  return shift;
}

static inline OdmCorrection
read_evidence (OdmCorrector *self, const OdmAdaptedTrip *trip, Reading *reading)
{
  OdmCorrection correction = self->moment.correction;
  for (guint side = 0; side < 2; side++) {
    const Memo *memo = recall (self, trip, trip->areas[side], believe_area);
    reading->areas[side] = memo->series;
    correction.shift += memo->belief;
  }
  reading->place_shift = correction.shift;
  correction.shift += read_categories (self, trip, reading);
  return correction;
}

/* ---- Adding ---- */

/* The minutes that a series keeps for queries that come late, even when memory is short. */
enum {
  SHORT_PAST = 3,
  SOME_PAST = 64,
  LONG_PAST = 256
};

__attribute__ ((always_inline)) static inline void
add (OdmEvidence *evidence, OdmSeries *series, guint32 least_past, OdmAddition addition, float sum,
     float weight, float count)
{
  addition.sum = sum;
  addition.weight = weight;
  addition.count = count;
  addition.least_past = least_past;
  if (series)
    odm_series_add (evidence, series, addition);
}

/* One vehicle's trips never overlap. So a trip counts among a place's trips only if another ended
 * there while it was under way. */
static inline float
count_for (const OdmSeries *series, const OdmAdaptedTrip *trip)
{
  return (float) (series && odm_series_find_next (series, trip->depart + 1) <= trip->finish);
}

static inline void
add_trip (OdmEvidence *evidence, const Moment *now, const OdmAdaptedTrip *trip,
          const Reading *reading)
{
  /* A trip tells of the traffic around its middle. Its own eta would favour the fast ones. */
  OdmAddition when = { trip->depart, trip->finish, .age = (guint8) MIN (trip->mean / 120, 15) };
  float shift = trip->correction.shift, width = trip->correction.width, weight = trip->weight;
  /* Around the shift, or a great change would be clipped to a smaller one. */
  float residual = shift + odm_clamp (trip->residual - shift, -LARGEST_RESIDUAL, LARGEST_RESIDUAL);
  /* Slow trips overlap more often, so the means also take in the others while there is company. */
  float count = count_for (now->city, trip), company = now->of_city.count[ODM_HOURS],
        share = MAX (count, MIN (company, 1)), shared = share * weight;
  add (evidence, now->city, LONG_PAST, when, shared * residual, shared, count);
  for (guint side = 0; side < (reading->areas[1] != reading->areas[0] ? 2 : 1); side++)
    add (evidence, reading->areas[side], SOME_PAST, when, shared * residual, shared,
         count_for (reading->areas[side], trip));

  float miss = trip->miss - shift, mean = trip->mean * odm_exp (shift),
        is_outside =
            (float) ((miss < width * trip->reaches[0]) | (miss > width * trip->reaches[1]));
  add (evidence, now->width, SOME_PAST, when,
       share * (now->log_width + WIDTH_STEP * (is_outside - OUTSIDE)), share, count);
  add (evidence, now->total, SOME_PAST, when, share * MIN (trip->eta - mean, 2 * mean),
       share * mean, count);
  if (now->n_columns == 0)
    return;

  float rest =
            shift - reading->place_shift + odm_clamp (residual - shift, -LARGEST_OWN, LARGEST_OWN),
        left = rest;
  add (evidence, now->rest, SOME_PAST, when, shared * rest, shared, count);
  for (guint i = 0; i < now->n_columns; i++) {
    __auto_type own = &reading->columns[i];
    if (!own->category)
      continue;
    add (evidence, own->category, SHORT_PAST, when, weight * rest, weight, 1);
    add (evidence, own->column, SOME_PAST, when, weight * own->effect * left,
         weight * own->effect * own->effect, 1);
    left -= own->trust * own->effect;
  }
}

static void
forget_series (OdmCorrector *self)
{
  self->moment = (Moment){ .minute = NO_MOMENT };
  memset (self->memos, 0, sizeof self->memos);
}

void
odm_corrector_pass (OdmCorrector *self, OdmAdaptedTrip *trips, gsize count, guint n_columns)
{
  Moment *now = &self->moment;
  Reading reading;
  for (OdmAdaptedTrip *trip = trips; trip < trips + count; trip++) {
    if (trip->depart != now->minute || n_columns != now->n_columns
        || (trip->hash && !now->has_series))
      begin_moment (self->evidence, now, trip, n_columns);
    trip->correction = read_evidence (self, trip, &reading);
    if (!trip->hash)
      continue;
    add_trip (self->evidence, now, trip, &reading);
    /* A trip of next to no time may end within its moment. */
    if (trip->finish <= trip->depart)
      now->minute = NO_MOMENT;
    if (odm_evidence_trim (self->evidence))
      forget_series (self);
  }
}
