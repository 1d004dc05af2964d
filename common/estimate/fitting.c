#include "estimate/fitting.h"

#include <math.h>
#include <string.h>

#include "estimate/learner.h"
#include "estimate/model-parts.h"
#include "support/memory.h"
#include "support/pool.h"

#define N_TENTHS 10

/* With fewer outcomes than this, earlier tenths are held back in turn too. */
#define ENOUGH_OUTCOMES 1000

/* With fewer examples than this, a network cannot show that it beats the baseline. */
#define FEWEST_FOR_NETWORKS 100

#define MOST_PASSES 16
#define BOLD 3.0F
#define SHY 1.0F

/* Twice the passes are tried while they cut the error by this share, or are cheap. A second
 * boldness is tried if that is affordable; it matters little with many trips. */
#define WORTHWHILE_GAIN 0.005
#define CHEAP_VISITS 20000
#define AFFORDABLE_VISITS 400000

/* About a twentieth of a second's work, after which it reports and can be cancelled. */
#define STEPS_A_ROUND 4000000

/* Networks already aim at the least percentage error, so most of the shift that the held-back trips
 * ask of them is the weather of those few days. */
#define SHIFT_FOR_NETWORKS 0.3F

/* Held-back trips that are all off by more than this had weather of their own, such as a storm or a
 * holiday. Fewer of them may be by chance. */
#define USUAL_BIAS 0.05F
#define FEWEST_FOR_WEATHER 100

#define PROGRESS_TOTAL 1000

typedef struct {
  OdmRecipe recipe;
  double score;
  OdmOutcome *outcomes;
  float bias; /* of the latest tenth, in the pace */
} Trial;

typedef struct {
  guint threads;
  const OdmListener *listener;
  OdmCancel *cancel;

  OdmCourse course;
  OdmLearner *learners[ODM_N_MEMBERS];
  double run_shares[ODM_N_MEMBERS]; /* that are done */

  Trial best, latest;
  gsize n_outcomes;
  float *scratch;   /* a number an outcome */
  double progress;  /* from 0 to 1 */
  double run_worth; /* what the next run adds to it */
} Fitting;

static const OdmRecipe no_networks = { .passes = 0 };

static void
fitting_clear (Fitting *fitting)
{
  for (int member = 0; member < ODM_N_MEMBERS; member++)
    g_clear_pointer (&fitting->learners[member], odm_learner_free);
  odm_free (fitting->course.uses);
  odm_free (fitting->best.outcomes);
  odm_free (fitting->latest.outcomes);
  odm_free (fitting->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fitting, fitting_clear)

static gboolean
allocate (Fitting *fitting, GError **error)
{
  const OdmLesson *lesson = &fitting->course.split.lesson;
  for (guint32 member = 0; member < ODM_N_MEMBERS; member++)
    if (!(fitting->learners[member] = odm_learner_new (&fitting->course, member, error)))
      return FALSE;
  gsize most = lesson->n_examples / N_TENTHS + 1 + ENOUGH_OUTCOMES;
  return (fitting->course.uses =
              odm_try_alloc_for_training (lesson->n_places * sizeof (guint32), error))
         && (fitting->best.outcomes =
                 odm_try_alloc_for_training (most * sizeof (OdmOutcome), error))
         && (fitting->latest.outcomes =
                 odm_try_alloc_for_training (most * sizeof (OdmOutcome), error))
         && (fitting->scratch = odm_try_alloc_for_training (most * sizeof (float), error));
}

/* Reports, and fails if the work was cancelled. */
static gboolean
check_in (const Fitting *fitting, double progress, GError **error)
{
  const OdmListener *listener = fitting->listener;
  if (listener->progress)
    listener->progress ((guint64) (progress * PROGRESS_TOTAL), PROGRESS_TOTAL, listener->data);
  return odm_cancel_check (fitting->cancel, error);
}

/* ---- Courses ---- */

typedef struct {
  guint32 uses, last_user, link;
} Tally;

static inline void
tally (Tally *place, guint32 user)
{
  place->uses += place->last_user != user;
  place->last_user = user;
}

/* A trip counts once for a place, however often it passes. */
static gboolean
tally_examples (const Fitting *fitting, Tally *places, GError **error)
{
  const OdmSplit *split = &fitting->course.split;
  gsize n_steps = 0;
  for (guint32 number = 0; number < odm_split_count (split); number++) {
    const OdmExample *example = odm_split_get (split, number);
    for (guint32 i = 0; i <= example->traits.n_links; i++) {
      Tally *turn = &places[example->steps[i]];
      tally (turn, number + 1);
      tally (&places[turn->link], number + 1);
    }
    if ((n_steps += example->traits.n_links) >= STEPS_A_ROUND) {
      n_steps = 0;
      if (!check_in (fitting, fitting->progress, error))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean
set_course (Fitting *fitting, gsize held_from, gsize held_to, GError **error)
{
  OdmCourse *course = &fitting->course;
  const OdmLesson *lesson = &course->split.lesson;
  course->split.held_from = held_from;
  course->split.held_to = held_to;
  odm_baseline_fit (&course->baseline, &course->split);
  Tally *places = odm_try_alloc_for_training (lesson->n_places * sizeof *places, error);
  if (!places)
    return FALSE;
  for (gsize i = 0; i < lesson->n_places; i++)
    places[i] = (Tally){ .link = lesson->places[i].link };
  gboolean is_counted = tally_examples (fitting, places, error);
  for (gsize i = 0; i < lesson->n_places; i++)
    course->uses[i] = i > 0 ? places[i].uses : 0;
  odm_free (places);
  return is_counted;
}

/* Tenth 0 is the latest. Of two examples or more, it holds at least one, and never all. */
static gboolean
hold_back (Fitting *fitting, gsize tenth, GError **error)
{
  gsize count = fitting->course.split.lesson.n_examples;
  return set_course (fitting, count * (N_TENTHS - 1 - tenth) / N_TENTHS,
                     count * (N_TENTHS - tenth) / N_TENTHS, error);
}

static gsize
count_held (const Fitting *fitting)
{
  return fitting->course.split.held_to - fitting->course.split.held_from;
}

/* ---- Runs ---- */

static gboolean
advance_member (gsize member, gpointer data, G_GNUC_UNUSED GError **error)
{
  Fitting *fitting = data;
  fitting->run_shares[member] = odm_learner_advance (fitting->learners[member], STEPS_A_ROUND);
  return TRUE;
}

static double
share_done (const Fitting *fitting)
{
  double share = 1;
  for (int member = 0; member < ODM_N_MEMBERS; member++)
    share = MIN (share, fitting->run_shares[member]);
  return share;
}

/* Each member keeps to itself, so the number of threads changes nothing. */
static gboolean
run (Fitting *fitting, OdmRecipe recipe, gboolean is_warm, GError **error)
{
  if (recipe.passes == 0)
    return TRUE;
  for (int member = 0; member < ODM_N_MEMBERS; member++)
    odm_learner_start (fitting->learners[member], recipe, is_warm);
  double start = fitting->progress;
  do {
    if (!odm_run_tasks (fitting->threads, ODM_N_MEMBERS, advance_member, fitting, NULL, error))
      return FALSE;
    fitting->progress = start + share_done (fitting) * fitting->run_worth;
    if (!check_in (fitting, fitting->progress, error))
      return FALSE;
  } while (share_done (fitting) < 1);
  return TRUE;
}

/* How many passes the search will take is not known, so each claims a share of what is left. */
static gboolean
run_in_search (Fitting *fitting, OdmRecipe recipe, gboolean is_warm, GError **error)
{
  const double search_worth = 0.9, share_a_pass = 0.15;
  fitting->run_worth =
      (search_worth - fitting->progress) * (1 - pow (1 - share_a_pass, recipe.passes));
  return run (fitting, recipe, is_warm, error);
}

/* In a first pass every trip is new to the places, so the network learns how far to trust them. */
static gboolean
warm_up (Fitting *fitting, GError **error)
{
  return run_in_search (fitting, (OdmRecipe){ .passes = 1, .boldness = SHY }, FALSE, error);
}

static gboolean
examine (const Fitting *fitting, OdmRecipe recipe, OdmOutcome *outcomes, GError **error)
{
  const OdmCourse *course = &fitting->course;
  for (gsize i = 0; i < count_held (fitting); i++) {
    const OdmExample *example = &course->split.lesson.examples[course->split.held_from + i];
    OdmOutline outline = odm_baseline_outline (&course->baseline, &example->traits, ODM_ALL_SIZES);
    OdmGuess corrections[ODM_N_MEMBERS] = { 0 };
    float strangeness = 0;
    for (int member = 0; member < ODM_N_MEMBERS && recipe.passes > 0; member++)
      corrections[member] = odm_learner_correct (fitting->learners[member], example, &strangeness);
    outcomes[i] =
        (OdmOutcome){ odm_opinion_of (&outline, corrections, strangeness), example->pace };
    if (i % 16384 == 0 && !check_in (fitting, fitting->progress, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- Choosing a recipe ---- */

/* Later days will not share the held-back trips' weather, so it must neither choose the recipe nor
 * move the estimates. Returns their whole bias. */
static float
remove_weather (const Fitting *fitting, OdmOutcome *outcomes)
{
  gsize count = count_held (fitting);
  if (count < FEWEST_FOR_WEATHER)
    return 0;
  for (gsize i = 0; i < count; i++)
    fitting->scratch[i] = outcomes[i].true_pace - outcomes[i].opinion.guess.pace;
  odm_sort_floats (fitting->scratch, count);
  float bias = odm_quantile (fitting->scratch, count, 0.5);
  /* It fades in, so that a little more bias never makes a very different model. */
  float weather = bias * CLAMP (fabsf (bias) / USUAL_BIAS - 1, 0, 1);
  for (gsize i = 0; i < count; i++)
    outcomes[i].true_pace -= weather;
  return bias;
}

static void
warn_of_weather (const Fitting *fitting)
{
  double percent = 100 * (exp ((double) fitting->best.bias) - 1);
  if (fabsf (fitting->best.bias) > 3 * USUAL_BIAS)
    odm_warn (
        fitting->listener,
        "the latest tenth of the trips took %.0f%% %s than the earlier ones suggest, which is "
        "taken for a passing event; if it lasts, train on recent trips only, and if the trips "
        "have no depart, give them oldest first",
        fabs (percent), percent > 0 ? "longer" : "less time");
}

static OdmCalibration
calibrate (const Fitting *fitting, const Trial *trial, gsize n_outcomes)
{
  OdmCalibration calibration;
  odm_calibration_fit (&calibration, trial->outcomes, n_outcomes, fitting->scratch);
  if (trial->recipe.passes > 0)
    calibration.shift *= SHIFT_FOR_NETWORKS;
  return calibration;
}

/* Keeps it as the best if it beats that. */
static gboolean
try_recipe (Fitting *fitting, OdmRecipe recipe, GError **error)
{
  Trial trial = { recipe, .outcomes = fitting->latest.outcomes };
  if (!run_in_search (fitting, recipe, TRUE, error)
      || !examine (fitting, recipe, trial.outcomes, error))
    return FALSE;
  trial.bias = remove_weather (fitting, trial.outcomes);
  OdmCalibration calibration = calibrate (fitting, &trial, count_held (fitting));
  trial.score =
      odm_calibration_score (&calibration, trial.outcomes, count_held (fitting), ODM_WORST_PERCENT);
  g_debug ("%u passes at boldness %.2f are off by %.3f%%, with a bias of %.3f", recipe.passes,
           recipe.boldness, trial.score, trial.bias);
  fitting->latest = trial;
  if (trial.score < fitting->best.score) {
    fitting->latest.outcomes = fitting->best.outcomes;
    fitting->best = trial;
  }
  return TRUE;
}

static gsize
count_visits (const Fitting *fitting, OdmRecipe recipe)
{
  return recipe.passes * fitting->course.split.lesson.n_examples;
}

/* More passes that do worse have learnt trips by heart, which less boldness may cure. */
static gboolean
try_passes (Fitting *fitting, OdmRecipe *recipe, GError **error)
{
  double before = fitting->best.score;
  if (!try_recipe (fitting, *recipe, error))
    return FALSE;
  if (fitting->best.score < before || recipe->boldness == SHY
      || count_visits (fitting, *recipe) > AFFORDABLE_VISITS)
    return TRUE;
  recipe->boldness = SHY;
  return try_recipe (fitting, *recipe, error);
}

static gboolean
choose_recipe (Fitting *fitting, GError **error)
{
  if (!try_recipe (fitting, no_networks, error))
    return FALSE;
  if (fitting->course.split.lesson.n_examples < FEWEST_FOR_NETWORKS)
    return TRUE;
  if (!warm_up (fitting, error))
    return FALSE;
  gboolean has_gained = TRUE;
  for (OdmRecipe recipe = { .passes = 2, .boldness = BOLD };
       recipe.passes <= MOST_PASSES
       && (has_gained || count_visits (fitting, recipe) <= CHEAP_VISITS);
       recipe.passes *= 2) {
    double before = fitting->best.score;
    if (!try_passes (fitting, &recipe, error))
      return FALSE;
    has_gained = fitting->best.score < before * (1 - WORTHWHILE_GAIN);
  }
  return TRUE;
}

/* The latest tenth of a small lesson is too few to calibrate on. */
static gboolean
gather_outcomes (Fitting *fitting, GError **error)
{
  OdmRecipe recipe = fitting->best.recipe;
  fitting->n_outcomes = count_held (fitting);
  for (gsize tenth = 1; tenth < N_TENTHS && fitting->n_outcomes < ENOUGH_OUTCOMES; tenth++) {
    if (!hold_back (fitting, tenth, error) || (recipe.passes > 0 && !warm_up (fitting, error))
        || !run_in_search (fitting, recipe, TRUE, error)
        || !examine (fitting, recipe, fitting->best.outcomes + fitting->n_outcomes, error))
      return FALSE;
    remove_weather (fitting, fitting->best.outcomes + fitting->n_outcomes);
    fitting->n_outcomes += count_held (fitting);
  }
  return TRUE;
}

/* ---- The model ---- */

static gboolean
is_known (const Fitting *fitting, gsize place)
{
  return fitting->best.recipe.passes > 0 && fitting->course.uses[place] >= ODM_FEWEST_USES;
}

static gboolean
export_places (const Fitting *fitting, OdmModel *model, GError **error)
{
  const OdmLesson *lesson = &fitting->course.split.lesson;
  OdmModelFacts *facts = &model->facts;
  for (gsize place = 0; place < lesson->n_places; place++)
    *(lesson->places[place].is_turn ? &facts->n_turns : &facts->n_links) +=
        is_known (fitting, place);
  if (!(model->routes = odm_route_table_new (facts->n_links + facts->n_turns, error)))
    return FALSE;
  for (guint32 place = 0; place < lesson->n_places; place++) {
    if (!is_known (fitting, place))
      continue;
    OdmEntry entry = { .key = lesson->places[place].key };
    for (guint member = 0; member < ODM_N_MEMBERS; member++)
      odm_learner_export_place (fitting->learners[member], place, member, &entry);
    odm_route_table_add (model->routes, &entry, 1);
  }
  return TRUE;
}

static OdmModel *
export_model (const Fitting *fitting, GError **error)
{
  g_autoptr (OdmModel) model = odm_model_new ();
  OdmWeights *weights = &model->weights;
  const OdmOutcome *outcomes = fitting->best.outcomes;
  gsize n_outcomes = fitting->n_outcomes;
  weights->baseline = fitting->course.baseline;
  weights->calibration = calibrate (fitting, &fitting->best, n_outcomes);
  for (int member = 0; member < ODM_N_MEMBERS && fitting->best.recipe.passes > 0; member++)
    odm_learner_export (fitting->learners[member], &weights->members[member].network,
                        weights->members[member].hours);
  model->facts = (OdmModelFacts){
    .n_trips = fitting->course.split.lesson.n_examples,
    .n_held_back = n_outcomes,
    .passes = fitting->best.recipe.passes,
    .held_back_mape = n_outcomes > 0 ? odm_calibration_score (&weights->calibration, outcomes,
                                                              n_outcomes, INFINITY)
                                     : NAN,
  };
  return export_places (fitting, model, error) ? g_steal_pointer (&model) : NULL;
}

OdmModel *
odm_fit_model (const OdmLesson *lesson, guint threads, const OdmListener *listener,
               OdmCancel *cancel, GError **error)
{
  g_auto (Fitting) fitting = { .threads = threads,
                               .listener = listener,
                               .cancel = cancel,
                               .course.split.lesson = *lesson,
                               .best = { .recipe = no_networks, .score = INFINITY } };
  if (!allocate (&fitting, error))
    return NULL;
  if (lesson->n_examples > 1
      && !(hold_back (&fitting, 0, error) && choose_recipe (&fitting, error)
           && gather_outcomes (&fitting, error)))
    return NULL;
  warn_of_weather (&fitting);
  fitting.run_worth = 1 - fitting.progress;
  return set_course (&fitting, 0, 0, error) && run (&fitting, fitting.best.recipe, TRUE, error)
                 && check_in (&fitting, 1, error)
             ? export_model (&fitting, error)
             : NULL;
}
