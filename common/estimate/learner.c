#include "estimate/learner.h"

#include <math.h>
#include <string.h>

#include "estimate/clock.h"
#include "support/memory.h"

#define EXAMPLES_A_STEP 32
#define NETWORK_RATE 0.01F

/* A place's rate falls once its visits pass the patience. */
#define PLACE_RATE 2.0F
#define PLACE_PATIENCE 1000.0F

#define SHRINKAGE 0.12F

/* Within this error in the pace, the loss is round, so that its slope is not only a sign. */
#define ROUNDING 0.12F

/* A trip that is guessed over e times too long pulls no harder. */
#define WORST_OVERSHOOT 1.0F

#define DOUBT_WEIGHT 0.1F
#define LARGEST_ROUTE_SLOPE 1.0F

/* One trip in so many has each kind of gap, so that queries may lack fields and known links. */
#define HIDING_ODDS 128

/* One cache line. */
typedef struct {
  _Alignas(ODM_ALIGNMENT) float learnt[ODM_WIDTH];
  float marks[ODM_N_MARKS];
  float rate;   /* 0 if it is unknown */
  float shrink; /* the share that it forgets at each visit */
  guint32 link;
} Place;

struct OdmLearner {
  const OdmCourse *course;
  guint32 seed;
  GRand *dice;
  Place *places;
  OdmClock clock;
  OdmNetwork network, warm_network;
  OdmNetwork slopes, mean_slopes, peak_slopes;
  guint32 *order; /* of the examples in this pass */
  guint64 n_done, n_wanted;
  gboolean is_warm;
};

/* A trip as the network is shown it. */
typedef struct {
  const OdmExample *example;
  const guint32 *steps, *end; /* those that are not hidden */
  guint sizes;                /* the pattern of those that are not */
  float hour;
} View;

OdmLearner *
odm_learner_new (const OdmCourse *course, guint32 seed, GError **error)
{
  const OdmLesson *lesson = &course->split.lesson;
  OdmLearner *learner = g_new0 (OdmLearner, 1);
  learner->course = course;
  learner->seed = seed;
  learner->dice = g_rand_new_with_seed (seed);
  if ((learner->places = odm_try_alloc_for_training (lesson->n_places * sizeof (Place), error))
      && (learner->order =
              odm_try_alloc_for_training (lesson->n_examples * sizeof (guint32), error)))
    return learner;
  odm_learner_free (learner);
  return NULL;
}

void
odm_learner_free (OdmLearner *learner)
{
  g_rand_free (learner->dice);
  odm_free (learner->places);
  odm_free (learner->order);
  g_free (learner);
}

/* GLib's own ranges depend on an environment variable. */
static guint32
roll (OdmLearner *learner, guint64 faces)
{
  return (guint32) (g_rand_int (learner->dice) * faces >> 32);
}

/* ---- Starting and ending a run ---- */

static void
scatter (OdmLearner *learner, float *weights, gsize count, float reach)
{
  for (gsize i = 0; i < count; i++)
    weights[i] = reach * ((float) roll (learner, 2001) / 1000 - 1);
}

static void
randomise_network (OdmLearner *learner)
{
  OdmNetwork *network = memset (&learner->network, 0, sizeof *network);
  for (int i = 0; i < ODM_N_INPUTS; i++)
    scatter (learner, network->first[i], ODM_N_FIRST, 0.3F);
  for (int i = 0; i < ODM_N_FIRST; i++)
    scatter (learner, network->second[i], ODM_N_SECOND, 0.3F);
  scatter (learner, network->pace + ODM_N_INPUTS, ODM_N_FIRST + ODM_N_SECOND, 0.1F);
  scatter (learner, network->doubt + ODM_N_INPUTS, ODM_N_FIRST + ODM_N_SECOND, 0.1F);
  /* A direct path, so that places and hours learn from the first trip on. */
  network->pace[ODM_ROUTE_INPUTS] = network->pace[ODM_TIME_INPUTS] = 0.6F;
}

static float
round_to_lane (float number)
{
  return rintf (number * ODM_LANE_SCALE) / ODM_LANE_SCALE;
}

/* While learning, `own_uses` is 1: a trip must find its places as a new trip would. */
static void
mark_places (OdmLearner *learner, guint32 own_uses)
{
  const OdmLesson *lesson = &learner->course->split.lesson;
  for (gsize i = 1; i < lesson->n_places; i++) {
    guint32 uses = learner->course->uses[i];
    float others = uses >= ODM_FEWEST_USES + own_uses ? (float) (uses - own_uses) : 0;
    float *marks = learner->places[i].marks;
    gboolean is_turn = lesson->places[i].is_turn;
    marks[is_turn ? ODM_TURN_USE : ODM_LINK_USE] = round_to_lane (logf (others + 1));
    marks[is_turn ? ODM_TURN_TRUST : ODM_LINK_TRUST] = round_to_lane (others / (others + 1));
  }
}

/* A busy place takes small steps, having many. A pass shrinks every place alike, so it is the rare
 * ones that are held near 0; more passes could learn more by heart, and shrink harder. */
static void
clear_places (OdmLearner *learner, OdmRecipe recipe)
{
  const OdmLesson *lesson = &learner->course->split.lesson;
  float passes = (float) recipe.passes;
  float shrinkage = SHRINKAGE * passes * passes / recipe.boldness;
  for (gsize i = 0; i < lesson->n_places; i++) {
    Place *place = &learner->places[i];
    *place = (Place){ .link = lesson->places[i].link };
    float uses = (float) learner->course->uses[i];
    if (uses < ODM_FEWEST_USES)
      continue;
    float rate = PLACE_RATE / sqrtf (1 + uses * passes / PLACE_PATIENCE);
    place->rate = rate * recipe.boldness;
    place->shrink = rate * shrinkage / (uses + rate * shrinkage);
  }
}

void
odm_learner_start (OdmLearner *learner, OdmRecipe recipe, gboolean is_warm)
{
  gsize n_examples = odm_split_count (&learner->course->split);
  g_rand_set_seed (learner->dice, 2 * learner->seed + (is_warm ? 1 : 0));
  if (is_warm)
    learner->network = learner->warm_network;
  else
    randomise_network (learner);
  learner->slopes = learner->mean_slopes = learner->peak_slopes = (OdmNetwork){ 0 };
  learner->clock = (OdmClock){ 0 };
  clear_places (learner, recipe);
  mark_places (learner, 1);
  for (gsize i = 0; i < n_examples; i++)
    learner->order[i] = (guint32) i;
  learner->n_done = 0;
  learner->n_wanted = (guint64) recipe.passes * n_examples;
  learner->is_warm = is_warm;
}

static void
end_run (OdmLearner *learner)
{
  mark_places (learner, 0);
  if (!learner->is_warm)
    learner->warm_network = learner->network;
}

/* ---- Guessing ---- */

static inline void
add_pair (float *restrict sums, const float *one, const float *other, int count)
{
  for (int i = 0; i < count; i += 4)
    *(OdmQuad *) (sums + i) += *(const OdmQuad *) (one + i) + *(const OdmQuad *) (other + i);
}

static OdmFamiliarity
sum_places (const OdmLearner *learner, const View *view, float *inputs)
{
  const Place *places = learner->places;
  float learnt[ODM_WIDTH] = { 0 };
  OdmFamiliarity familiarity = { 0 };
  for (const guint32 *step = view->steps; step < view->end; step++) {
    const Place *turn = &places[*step], *link = &places[turn->link];
    add_pair (learnt, turn->learnt, link->learnt, ODM_WIDTH);
    add_pair (familiarity.marks, turn->marks, link->marks, ODM_N_MARKS);
  }
  const OdmExample *example = view->example;
  const guint32 *first = example->steps, *last = first + example->traits.n_links;
  if (view->steps <= first && first < view->end)
    familiarity.origin_use = places[*first].marks[ODM_TURN_USE];
  if (view->steps <= last && last < view->end)
    familiarity.destination_use = places[*last].marks[ODM_TURN_USE];
  memset (inputs, 0, sizeof learnt);
  odm_add_scaled (inputs, odm_route_weight (&example->traits), learnt, ODM_WIDTH);
  return familiarity;
}

static View
view_whole (const OdmExample *example)
{
  return (View){ example, example->steps, example->steps + example->traits.n_links + 1,
                 ODM_ALL_SIZES, example->traits.hour };
}

typedef struct {
  OdmUnits units;
  OdmBlend blend;
  OdmFamiliarity familiarity;
  OdmGuess baseline, correction;
} Thought;

static void
think (const OdmLearner *learner, const View *view, Thought *thought)
{
  const OdmBaseline *baseline = &learner->course->baseline;
  const OdmTraits *traits = &view->example->traits;
  OdmOutline outline = odm_baseline_outline (baseline, traits, view->sizes);
  thought->familiarity = sum_places (learner, view, thought->units + ODM_ROUTE_INPUTS);
  thought->blend = odm_blend_hours (view->hour);
  odm_clock_read (&learner->clock, &thought->blend, thought->units + ODM_TIME_INPUTS);
  odm_units_describe (thought->units, baseline, &outline, traits, &thought->familiarity);
  thought->baseline = outline.guess;
  thought->correction = odm_network_run (&learner->network, thought->units);
}

OdmGuess
odm_learner_correct (const OdmLearner *learner, const OdmExample *example, float *strangeness)
{
  View view = view_whole (example);
  Thought thought;
  think (learner, &view, &thought);
  *strangeness = odm_strangeness (&example->traits, &thought.familiarity);
  return thought.correction;
}

/* ---- Learning ---- */

static View
view_with_gaps (OdmLearner *learner, const OdmExample *example)
{
  View view = view_whole (example);
  guint32 n_steps = example->traits.n_links + 1;
  switch (roll (learner, HIDING_ODDS)) {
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
      if (roll (learner, 2))
        view.steps += roll (learner, n_steps);
      else
        view.end -= roll (learner, n_steps);
      break;
    default:
      break;
  }
  return view;
}

/* The pace learns the least percentage error, and more from trips that are less in doubt. The doubt
 * learns the likeliest scale of a Laplace distribution. */
static OdmGuess
slope_of_loss (const Thought *thought, float true_pace)
{
  float error = thought->baseline.pace + thought->correction.pace - true_pace;
  float doubt = thought->baseline.doubt + thought->correction.doubt;
  float surprise = fabsf (error) * expf (-CLAMP (doubt, -7, 3));
  float sign = error / sqrtf (error * error + ROUNDING * ROUNDING);
  float log_weight = -(CLAMP (thought->correction.doubt, -2, 2) + 0.3F) / 2;
  return (OdmGuess){ sign * expf (CLAMP (error, -20, WORST_OVERSHOOT) + log_weight),
                     DOUBT_WEIGHT * (1 - MIN (surprise, 6)) };
}

static inline void
move_place (Place *place, const float *restrict step, float eagerness)
{
  float keep = 1 - eagerness * place->shrink, rate = place->rate;
  for (int i = 0; i < ODM_WIDTH; i += 4) {
    OdmQuad *learnt = (OdmQuad *) (place->learnt + i);
    *learnt = keep * *learnt - rate * *(const OdmQuad *) (step + i);
  }
}

static void
move_places (OdmLearner *learner, const View *view, const float *slopes, float eagerness)
{
  float size = sqrtf (odm_sum_squares (slopes)), step[ODM_WIDTH] = { 0 };
  float damping = LARGEST_ROUTE_SLOPE / MAX (size, LARGEST_ROUTE_SLOPE);
  odm_add_scaled (step, eagerness * damping * odm_route_weight (&view->example->traits), slopes,
                  ODM_WIDTH);
  for (const guint32 *at = view->steps; at < view->end; at++) {
    Place *turn = &learner->places[*at];
    move_place (turn, step, eagerness);
    move_place (&learner->places[turn->link], step, eagerness);
  }
}

/* Adamax. The crumb keeps an idle unit's numbers from becoming subnormal, which is slow. */
static void
move_network (OdmLearner *learner, float eagerness)
{
  const float crumb = 1e-20F, least_peak = 1e-3F;
  float *restrict weights = (float *) &learner->network;
  float *restrict slopes = (float *) &learner->slopes;
  float *restrict means = (float *) &learner->mean_slopes;
  float *restrict peaks = (float *) &learner->peak_slopes;
  for (gsize i = 0; i < ODM_N_WEIGHTS; i++) {
    float size = fabsf (slopes[i]) + least_peak, fading = 0.99F * peaks[i];
    peaks[i] = MAX (size, fading);
    means[i] = 0.9F * means[i] + 0.1F * slopes[i];
    weights[i] -= eagerness * NETWORK_RATE * means[i] / peaks[i];
    slopes[i] = crumb;
  }
}

static void
learn_from (OdmLearner *learner, const OdmExample *example)
{
  float eagerness = (float) (1 - (double) learner->n_done / (double) learner->n_wanted);
  View view = view_with_gaps (learner, example);
  Thought thought;
  OdmUnits slopes;
  think (learner, &view, &thought);
  odm_network_trace_back (&learner->network, thought.units, slope_of_loss (&thought, example->pace),
                          &learner->slopes, slopes);
  move_places (learner, &view, slopes + ODM_ROUTE_INPUTS, eagerness);
  odm_clock_move (&learner->clock, &thought.blend, slopes + ODM_TIME_INPUTS, eagerness);
  if (++learner->n_done % EXAMPLES_A_STEP == 0)
    move_network (learner, eagerness);
}

static void
shuffle (OdmLearner *learner, gsize count)
{
  for (gsize i = 1; i < count; i++) {
    guint32 other = roll (learner, i + 1), moved = learner->order[i];
    learner->order[i] = learner->order[other];
    learner->order[other] = moved;
  }
}

/* An example leads to its steps, and those to their places: each is fetched a turn before the
 * next is needed. */
static void
fetch_ahead (const OdmLearner *learner, const guint32 *next)
{
  const OdmSplit *split = &learner->course->split;
  const OdmExample *third = odm_split_get (split, next[2]);
  odm_prefetch (third);
  odm_prefetch (&third->pace);
  View second = view_whole (odm_split_get (split, next[1]));
  for (const guint32 *step = second.steps; step < second.end; step += ODM_ALIGNMENT / sizeof *step)
    odm_prefetch (step);
  odm_prefetch (second.end - 1);
  View first = view_whole (odm_split_get (split, next[0]));
  for (const guint32 *step = first.steps; step < first.end; step++)
    odm_prefetch (&learner->places[*step]);
}

double
odm_learner_advance (OdmLearner *learner, gsize n_steps)
{
  const OdmSplit *split = &learner->course->split;
  gsize count = odm_split_count (split);
  for (gsize done = 0; done < n_steps && learner->n_done < learner->n_wanted;) {
    gsize at = learner->n_done % count;
    if (at == 0)
      shuffle (learner, count);
    if (at + 3 < count)
      fetch_ahead (learner, learner->order + at + 1);
    const OdmExample *example = odm_split_get (split, learner->order[at]);
    learn_from (learner, example);
    done += example->traits.n_links + ODM_N_UNITS;
    if (learner->n_done == learner->n_wanted)
      end_run (learner);
  }
  return (double) learner->n_done / (double) learner->n_wanted;
}

/* ---- Exporting ---- */

void
odm_learner_export (const OdmLearner *learner, OdmNetwork *network, OdmHours hours)
{
  *network = learner->network;
  odm_clock_export (&learner->clock, hours);
}

static gint16
to_lane (float number)
{
  return (gint16) lrintf (CLAMP (number * ODM_LANE_SCALE, G_MININT16, G_MAXINT16));
}

void
odm_learner_export_place (const OdmLearner *learner, guint32 place, guint member, OdmEntry *entry)
{
  const Place *own = &learner->places[place], *link = &learner->places[own->link];
  for (int i = 0; i < ODM_WIDTH; i++)
    entry->learnt[member][i] = to_lane (own->learnt[i] + link->learnt[i]);
  for (int i = 0; i < ODM_N_MARKS; i++)
    entry->marks[i] = to_lane (own->marks[i] + link->marks[i]);
}
