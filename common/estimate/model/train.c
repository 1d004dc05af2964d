#include "estimate/model/train.h"

#include <math.h>
#include <string.h>

#include "estimate/model/optimiser.h"
#include "estimate/model/weights.h"
#include "support/memory.h"
#include "support/pool.h"

#define N_TENTHS 10

/* With fewer outcomes than this, earlier tenths are held back in turn too. */
#define ENOUGH_OUTCOMES 1000

/* With fewer examples than this, a network cannot show that it beats the baseline. */
#define FEWEST_FOR_NETWORKS 100

#define MOST_PASSES 16
#define HIGH_RATE 3.0F
#define LOW_RATE 1.0F

/* Twice the passes are tried while they cut the error by this share, or are cheap. A second
 * embedding rate is tried if that is affordable; it matters little with many trips. */
#define WORTHWHILE_GAIN 0.005
#define CHEAP_VISITS 20000
#define AFFORDABLE_VISITS 400000

/* About a twentieth of a second's work, after which it reports and can be cancelled. */
#define STEPS_A_ROUND 4000000

/* Networks already aim at the least percentage error, so most of the shift that the held-back trips
 * ask of them is the drift of those few days. */
#define SHIFT_FOR_NETWORKS 0.3F

/* Held-back trips that are all off by more than this had drift of their own, such as a storm or a
 * holiday. Fewer of them may be by chance. */
#define USUAL_BIAS 0.05F
#define FEWEST_FOR_DRIFT 100

/* From so many examples on, they are shared among shards, and the settings that do best with many
 * are taken without a search. Each shard has its own copy of the tokens. */
#define MANY_EXAMPLES 1000000
#define EXAMPLES_A_SHARD (MANY_EXAMPLES / 2)
#define MOST_SHARDS 8
#define MOST_TOKEN_COPIES 16000000
#define STEPS_A_MERGE 1000000
#define MOST_OUTCOMES 100000

#define EXAMPLES_A_COUNT 65536
#define PROGRESS_TOTAL 1000

typedef struct {
  OdmHyperparameters hyper;
  double score;
  OdmOutcome *outcomes;
  float bias; /* of the latest tenth, in the pace */
} Trial;

typedef struct {
  OdmPool *pool;
  const OdmListener *listener;
  OdmCancel *cancel;

  OdmTrainingSet training;
  OdmOptimiser *optimisers[ODM_N_MEMBERS][MOST_SHARDS];

  /* Of the run at hand. A task is a shard of a member. */
  OdmHyperparameters hyper;
  gboolean is_warm;
  double run_shares[ODM_N_MEMBERS * MOST_SHARDS]; /* that are done */

  Trial best, latest;
  gsize n_outcomes;
  float *scratch;   /* a number an outcome */
  double progress;  /* from 0 to 1 */
  double run_worth; /* what the next run adds to it */
} Fitting;

static const OdmHyperparameters no_networks = { .passes = 0 },
                                for_many = { .passes = 2, .embedding_rate = HIGH_RATE };

static void
fitting_clear (Fitting *fitting)
{
  for (int member = 0; member < ODM_N_MEMBERS; member++)
    for (int shard = 0; shard < MOST_SHARDS; shard++)
      g_clear_pointer (&fitting->optimisers[member][shard], odm_optimiser_free);
  odm_pool_free (fitting->pool);
  odm_free (fitting->training.uses);
  odm_free (fitting->best.outcomes);
  odm_free (fitting->latest.outcomes);
  odm_free (fitting->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fitting, fitting_clear)

static gboolean
allocate (Fitting *fitting, GError **error)
{
  const OdmDataset *dataset = &fitting->training.fold.dataset;
  for (guint32 member = 0; member < ODM_N_MEMBERS; member++)
    for (guint shard = 0; shard < fitting->training.n_shards; shard++)
      if (!(fitting->optimisers[member][shard] =
                odm_optimiser_new (&fitting->training, member, shard, error)))
        return FALSE;
  gsize most = MIN (dataset->n_examples / N_TENTHS, MOST_OUTCOMES) + 1 + ENOUGH_OUTCOMES;
  return (fitting->training.uses =
              odm_try_alloc_for_training (dataset->n_tokens * sizeof (guint32), error))
         && (fitting->best.outcomes =
                 odm_try_alloc_for_training (most * sizeof (OdmOutcome), error))
         && (fitting->latest.outcomes =
                 odm_try_alloc_for_training (most * sizeof (OdmOutcome), error))
         && (fitting->scratch = odm_try_alloc_for_training (most * sizeof (float), error));
}

/* Reports, and fails if the work was cancelled. */
static gboolean
report_progress (const Fitting *fitting, double progress, GError **error)
{
  const OdmListener *listener = fitting->listener;
  if (listener->progress)
    listener->progress ((guint64) (progress * PROGRESS_TOTAL), PROGRESS_TOTAL, listener->data);
  return odm_cancel_check (fitting->cancel, error);
}

/* ---- Folds ---- */

typedef struct {
  guint32 uses, last_user, link;
} UseCount;

static inline void
count_use (UseCount *token, guint32 user)
{
  token->uses += token->last_user != user;
  token->last_user = user;
}

typedef struct {
  const OdmTrainingSet *training;
  UseCount *tokens; /* all of them for each shard */
  gsize first;
} Counting;

/* A trip counts once for a token, however often it passes. */
static gboolean
count_uses (gsize shard, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Counting *counting = data;
  const OdmFold *fold = &counting->training->fold;
  UseCount *tokens = counting->tokens + shard * fold->dataset.n_tokens;
  gsize first = counting->first + shard * EXAMPLES_A_COUNT;
  for (gsize number = first; number < MIN (first + EXAMPLES_A_COUNT, odm_fold_count (fold));
       number++) {
    const OdmExample *example = odm_fold_get (fold, number);
    for (guint32 i = 0; i <= example->features.n_links; i++) {
      UseCount *turn = &tokens[example->steps[i]];
      count_use (turn, (guint32) number + 1);
      count_use (&tokens[turn->link], (guint32) number + 1);
    }
  }
  return TRUE;
}

static gboolean
set_fold (Fitting *fitting, gsize held_from, gsize held_to, GError **error)
{
  OdmTrainingSet *training = &fitting->training;
  gsize n_tokens = training->fold.dataset.n_tokens, n_counts = training->n_shards * n_tokens;
  training->fold.held_from = held_from;
  training->fold.held_to = held_to;
  odm_baseline_fit (&training->baseline, &training->fold);
  Counting counting = { training, odm_try_alloc_for_training (n_counts * sizeof (UseCount), error),
                        0 };
  if (!counting.tokens)
    return FALSE;
  for (gsize i = 0; i < n_counts; i++)
    counting.tokens[i] = (UseCount){ .link = training->fold.dataset.tokens[i % n_tokens].link };
  gboolean goes_on = TRUE;
  for (; goes_on && counting.first < odm_fold_count (&training->fold);
       counting.first += (gsize) training->n_shards * EXAMPLES_A_COUNT) {
    odm_pool_run (fitting->pool, training->n_shards, count_uses, &counting, NULL, NULL);
    goes_on = report_progress (fitting, fitting->progress, error);
  }
  memset (training->uses, 0, n_tokens * sizeof *training->uses);
  for (gsize i = 0; i < n_counts; i++)
    training->uses[i % n_tokens] += i % n_tokens > 0 ? counting.tokens[i].uses : 0;
  odm_free (counting.tokens);
  return goes_on;
}

/* Tenth 0 is the latest. Of two examples or more, it holds at least one, and never all. */
static gboolean
hold_back (Fitting *fitting, gsize tenth, GError **error)
{
  gsize count = fitting->training.fold.dataset.n_examples;
  return set_fold (fitting, count * (N_TENTHS - 1 - tenth) / N_TENTHS,
                   count * (N_TENTHS - tenth) / N_TENTHS, error);
}

/* Those that are scored. */
static gsize
count_held (const Fitting *fitting)
{
  return MIN (fitting->training.fold.held_to - fitting->training.fold.held_from, MOST_OUTCOMES);
}

/* ---- Runs ---- */

static gboolean
start_shard (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Fitting *fitting = data;
  OdmOptimiser *const *shards = fitting->optimisers[task % ODM_N_MEMBERS];
  odm_optimiser_start (shards[task / ODM_N_MEMBERS], fitting->hyper,
                       fitting->is_warm ? shards[0] : NULL);
  return TRUE;
}

static gboolean
advance_shard (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Fitting *fitting = data;
  const OdmTrainingSet *training = &fitting->training;
  fitting->run_shares[task] = odm_optimiser_advance (
      fitting->optimisers[task % ODM_N_MEMBERS][task / ODM_N_MEMBERS],
      training->n_shards > 1 ? MAX (STEPS_A_MERGE, 4 * training->fold.dataset.n_tokens)
                             : STEPS_A_ROUND);
  return TRUE;
}

static gboolean
merge_shards (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Fitting *fitting = data;
  odm_optimisers_merge (fitting->optimisers[task % ODM_N_MEMBERS], task / ODM_N_MEMBERS,
                        fitting->training.n_shards);
  return TRUE;
}

/* A task keeps to itself within a round, so the number of threads changes nothing. A cold run takes
 * only the first shard. */
static gboolean
run (Fitting *fitting, OdmHyperparameters hyper, gboolean is_warm, GError **error)
{
  if (hyper.passes == 0)
    return TRUE;
  gsize n_tasks = (gsize) ODM_N_MEMBERS * (is_warm ? fitting->training.n_shards : 1);
  fitting->hyper = hyper;
  fitting->is_warm = is_warm;
  odm_pool_run (fitting->pool, n_tasks, start_shard, fitting, NULL, NULL);
  for (double start = fitting->progress, done = 0; done < 1;) {
    odm_pool_run (fitting->pool, n_tasks, advance_shard, fitting, NULL, NULL);
    if (n_tasks > ODM_N_MEMBERS)
      odm_pool_run (fitting->pool, n_tasks, merge_shards, fitting, NULL, NULL);
    done = 1;
    for (gsize task = 0; task < n_tasks; task++)
      done = MIN (done, fitting->run_shares[task]);
    fitting->progress = start + done * fitting->run_worth;
    if (!report_progress (fitting, fitting->progress, error))
      return FALSE;
  }
  return TRUE;
}

/* How many passes the search will take is not known, so each claims a share of what is left. */
static gboolean
run_in_search (Fitting *fitting, OdmHyperparameters hyper, gboolean is_warm, GError **error)
{
  const double search_worth = 0.9, share_a_pass = 0.15;
  fitting->run_worth =
      (search_worth - fitting->progress) * (1 - pow (1 - share_a_pass, hyper.passes));
  return run (fitting, hyper, is_warm, error);
}

/* In a first pass every trip is new to the tokens, so the network learns how far to trust them. */
static gboolean
warm_up (Fitting *fitting, GError **error)
{
  return run_in_search (fitting, (OdmHyperparameters){ .passes = 1, .embedding_rate = LOW_RATE },
                        FALSE, error);
}

static gboolean
evaluate (const Fitting *fitting, OdmHyperparameters hyper, OdmOutcome *outcomes, GError **error)
{
  const OdmTrainingSet *training = &fitting->training;
  const OdmFold *fold = &training->fold;
  for (gsize i = 0; i < count_held (fitting); i++) {
    const OdmExample *example =
        &fold->dataset.examples[fold->held_from
                                + i * (fold->held_to - fold->held_from) / count_held (fitting)];
    OdmBaselineOutput base =
        odm_baseline_predict (&training->baseline, &example->features, ODM_ALL_SIZES);
    OdmPrediction corrections[ODM_N_MEMBERS] = { 0 };
    float novelty = 0;
    for (int member = 0; member < ODM_N_MEMBERS && hyper.passes > 0; member++)
      corrections[member] =
          odm_optimiser_correct (fitting->optimisers[member][0], example, &novelty);
    outcomes[i] = (OdmOutcome){ odm_raw_estimate_of (&base, corrections, novelty), example->pace };
    if (i % 16384 == 0 && !report_progress (fitting, fitting->progress, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- Choosing hyperparameters ---- */

/* Later days will not share the held-back trips' drift, so it must neither choose the
 * hyperparameters nor move the estimates. Returns their whole bias. */
static float
remove_drift (const Fitting *fitting, OdmOutcome *outcomes)
{
  gsize count = count_held (fitting);
  if (count < FEWEST_FOR_DRIFT)
    return 0;
  for (gsize i = 0; i < count; i++)
    fitting->scratch[i] = outcomes[i].true_pace - outcomes[i].raw.prediction.pace;
  odm_sort_floats (fitting->scratch, count);
  float bias = odm_quantile (fitting->scratch, count, 0.5);
  /* It fades in, so that a little more bias never makes a very different model. */
  float drift = bias * CLAMP (fabsf (bias) / USUAL_BIAS - 1, 0, 1);
  for (gsize i = 0; i < count; i++)
    outcomes[i].true_pace -= drift;
  return bias;
}

static void
warn_of_drift (const Fitting *fitting)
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
  if (trial->hyper.passes > 0)
    calibration.shift *= SHIFT_FOR_NETWORKS;
  return calibration;
}

/* Keeps it as the best if it beats that. */
static gboolean
try_hyperparameters (Fitting *fitting, OdmHyperparameters hyper, GError **error)
{
  Trial trial = { hyper, .outcomes = fitting->latest.outcomes };
  if (!run_in_search (fitting, hyper, TRUE, error)
      || !evaluate (fitting, hyper, trial.outcomes, error))
    return FALSE;
  trial.bias = remove_drift (fitting, trial.outcomes);
  OdmCalibration calibration = calibrate (fitting, &trial, count_held (fitting));
  trial.score =
      odm_calibration_score (&calibration, trial.outcomes, count_held (fitting), ODM_WORST_PERCENT);
  g_debug ("%u passes at embedding rate %.2f are off by %.3f%%, with a bias of %.3f", hyper.passes,
           hyper.embedding_rate, trial.score, trial.bias);
  fitting->latest = trial;
  if (trial.score < fitting->best.score) {
    fitting->latest.outcomes = fitting->best.outcomes;
    fitting->best = trial;
  }
  return TRUE;
}

static gsize
count_visits (const Fitting *fitting, OdmHyperparameters hyper)
{
  return hyper.passes * fitting->training.fold.dataset.n_examples;
}

/* More passes that do worse have learnt trips by heart, which a lower rate may cure. */
static gboolean
try_passes (Fitting *fitting, OdmHyperparameters *hyper, GError **error)
{
  double before = fitting->best.score;
  if (!try_hyperparameters (fitting, *hyper, error))
    return FALSE;
  if (fitting->best.score < before || hyper->embedding_rate == LOW_RATE
      || count_visits (fitting, *hyper) > AFFORDABLE_VISITS)
    return TRUE;
  hyper->embedding_rate = LOW_RATE;
  return try_hyperparameters (fitting, *hyper, error);
}

static gboolean
choose_hyperparameters (Fitting *fitting, GError **error)
{
  if (!try_hyperparameters (fitting, no_networks, error))
    return FALSE;
  if (fitting->training.fold.dataset.n_examples < FEWEST_FOR_NETWORKS)
    return TRUE;
  if (!warm_up (fitting, error))
    return FALSE;
  if (fitting->training.fold.dataset.n_examples >= MANY_EXAMPLES)
    return try_hyperparameters (fitting, for_many, error);
  gboolean has_gained = TRUE;
  for (OdmHyperparameters hyper = { .passes = 2, .embedding_rate = HIGH_RATE };
       hyper.passes <= MOST_PASSES && (has_gained || count_visits (fitting, hyper) <= CHEAP_VISITS);
       hyper.passes *= 2) {
    double before = fitting->best.score;
    if (!try_passes (fitting, &hyper, error))
      return FALSE;
    has_gained = fitting->best.score < before * (1 - WORTHWHILE_GAIN);
  }
  return TRUE;
}

/* The latest tenth of a small dataset is too few to calibrate on. */
static gboolean
gather_outcomes (Fitting *fitting, GError **error)
{
  OdmHyperparameters hyper = fitting->best.hyper;
  fitting->n_outcomes = count_held (fitting);
  for (gsize tenth = 1; tenth < N_TENTHS && fitting->n_outcomes < ENOUGH_OUTCOMES; tenth++) {
    if (!hold_back (fitting, tenth, error) || (hyper.passes > 0 && !warm_up (fitting, error))
        || !run_in_search (fitting, hyper, TRUE, error)
        || !evaluate (fitting, hyper, fitting->best.outcomes + fitting->n_outcomes, error))
      return FALSE;
    remove_drift (fitting, fitting->best.outcomes + fitting->n_outcomes);
    fitting->n_outcomes += count_held (fitting);
  }
  return TRUE;
}

/* ---- The model ---- */

static gboolean
is_known (const Fitting *fitting, gsize token)
{
  return fitting->best.hyper.passes > 0 && fitting->training.uses[token] >= ODM_FEWEST_USES;
}

static gboolean
export_tokens (const Fitting *fitting, OdmModel *model, GError **error)
{
  const OdmDataset *dataset = &fitting->training.fold.dataset;
  OdmModelFacts *facts = &model->facts;
  for (gsize token = 0; token < dataset->n_tokens; token++)
    *(dataset->tokens[token].is_turn ? &facts->n_turns : &facts->n_links) +=
        is_known (fitting, token);
  if (!(model->routes = odm_route_table_new (facts->n_links + facts->n_turns, error)))
    return FALSE;
  for (guint32 token = 0; token < dataset->n_tokens; token++) {
    if (!is_known (fitting, token))
      continue;
    OdmEntry entry = { .key = dataset->tokens[token].key };
    for (guint member = 0; member < ODM_N_MEMBERS; member++)
      odm_optimiser_export_token (fitting->optimisers[member][0], token, member, &entry);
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
  weights->baseline = fitting->training.baseline;
  weights->calibration = calibrate (fitting, &fitting->best, n_outcomes);
  model->centres =
      odm_calibration_fit_centres (&weights->calibration, outcomes, n_outcomes, fitting->scratch);
  for (int member = 0; member < ODM_N_MEMBERS && fitting->best.hyper.passes > 0; member++)
    odm_optimiser_export (fitting->optimisers[member][0], &weights->members[member].network,
                          weights->members[member].hours);
  model->facts = (OdmModelFacts){
    .n_trips = fitting->training.fold.dataset.n_examples,
    .n_held_back = n_outcomes,
    .passes = fitting->best.hyper.passes,
    .held_back_mape = n_outcomes > 0 ? odm_calibration_score (&weights->calibration, outcomes,
                                                              n_outcomes, INFINITY)
                                     : NAN,
  };
  return export_tokens (fitting, model, error) ? g_steal_pointer (&model) : NULL;
}

OdmModel *
odm_fit_model (const OdmDataset *dataset, guint threads, const OdmListener *listener,
               OdmCancel *cancel, GError **error)
{
  g_auto (Fitting) fitting = { .pool = odm_pool_new ("odm-train", threads),
                               .listener = listener,
                               .cancel = cancel,
                               .training.fold.dataset = *dataset,
                               .best = { .hyper = no_networks, .score = INFINITY } };
  gsize n_shards = MIN (dataset->n_examples / EXAMPLES_A_SHARD,
                        MOST_TOKEN_COPIES / ODM_N_MEMBERS / dataset->n_tokens);
  fitting.training.n_shards = (guint) CLAMP (n_shards, 1, MOST_SHARDS);
  if (!allocate (&fitting, error))
    return NULL;
  if (dataset->n_examples > 1
      && !(hold_back (&fitting, 0, error) && choose_hyperparameters (&fitting, error)
           && gather_outcomes (&fitting, error)))
    return NULL;
  warn_of_drift (&fitting);
  fitting.run_worth = 1 - fitting.progress;
  return set_fold (&fitting, 0, 0, error) && run (&fitting, fitting.best.hyper, TRUE, error)
                 && report_progress (&fitting, 1, error)
             ? export_model (&fitting, error)
             : NULL;
}
