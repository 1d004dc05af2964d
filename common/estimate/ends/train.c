#include "estimate/ends/train.h"

#include "estimate/ends/learner.h"
#include "estimate/ends/predict.h"
#include "estimate/model/statistics.h"
#include "model/trust.h"
#include "support/pool.h"

/* Passes are as many as this affords. Links are too sparse to gain from many. */
#define AFFORDABLE_VISITS 1400000
#define MOST_PASSES 8
#define FEWEST_PASSES 2
#define PASSES_FOR_LINKS 2

/* With fewer examples than this, a network would learn only their noise. */
#define FEWEST_FOR_NETWORKS 100

#define ENOUGH_HELD_BACK 300
#define VISITS_A_ROUND 16384
#define PROGRESS_TOTAL 1000

/* Later days stray a little further than the held-back ones, but the last model knows more. */
#define COVERAGE 0.8

/* So many held-back trips count as much as the networks' own interval. */
#define WIDTH_PRIOR 20

enum {
  WHOLE,
  EARLIER,
  N_FITS
};

typedef struct {
  OdmEndsDataset datasets[N_FITS];
  OdmEndsTraining trainings[N_FITS];
  OdmLearner *learners[N_FITS * ODM_ENDS_MEMBERS];
  double shares_done[N_FITS * ODM_ENDS_MEMBERS];
  guint passes[N_FITS];
  gsize n_fits;
  OdmCancel *cancel;
} Fitting;

static void
fitting_clear (Fitting *fitting)
{
  for (gsize i = 0; i < G_N_ELEMENTS (fitting->learners); i++)
    g_clear_pointer (&fitting->learners[i], odm_learner_free);
  for (gsize fit = 0; fit < N_FITS; fit++)
    odm_ends_training_clear (&fitting->trainings[fit]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fitting, fitting_clear)

static guint
count_passes (OdmEndsKind kind, gsize n_examples, gsize fit)
{
  if (n_examples < FEWEST_FOR_NETWORKS)
    return 0;
  guint affordable = (guint) (AFFORDABLE_VISITS / n_examples) / (fit == WHOLE ? 1 : 2);
  guint most = kind == ODM_ENDS_LINKS && n_examples > AFFORDABLE_VISITS / 30 ? PASSES_FOR_LINKS
                                                                             : MOST_PASSES;
  return CLAMP (affordable, fit == WHOLE ? FEWEST_PASSES : 1, most);
}

static gboolean
prepare (gsize fit, gpointer data, GError **error)
{
  Fitting *fitting = data;
  OdmEndsTraining *training = &fitting->trainings[fit];
  if (!odm_ends_prepare (training, &fitting->datasets[fit], fitting->cancel, error))
    return FALSE;
  fitting->passes[fit] = count_passes (training->model->kind, training->n_examples, fit);
  for (guint member = 0; member < ODM_ENDS_MEMBERS; member++)
    if (!(fitting->learners[fit * ODM_ENDS_MEMBERS + member] = odm_learner_new (
              training, member, fitting->passes[fit] * training->n_examples, error)))
      return FALSE;
  return TRUE;
}

static gboolean
advance (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Fitting *fitting = data;
  if (fitting->shares_done[task] < 1)
    fitting->shares_done[task] = odm_learner_advance (fitting->learners[task], VISITS_A_ROUND);
  return TRUE;
}

/* Each member keeps to itself, so the number of threads changes nothing. */
static gboolean
learn (Fitting *fitting, OdmPool *pool, const OdmListener *listener, GError **error)
{
  gsize n_tasks = fitting->n_fits * ODM_ENDS_MEMBERS;
  for (double done = 0; done < 1;) {
    odm_pool_run (pool, n_tasks, advance, fitting, NULL, NULL);
    done = 1;
    for (gsize task = 0; task < n_tasks; task++)
      done = MIN (done, fitting->shares_done[task]);
    if (listener->progress)
      listener->progress ((guint64) (done * PROGRESS_TOTAL), PROGRESS_TOTAL, listener->data);
    if (!odm_cancel_check (fitting->cancel, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- The held-back trips ---- */

typedef struct {
  float miss, below, above; /* from p50 to the true time, to p10 and to p90 */
} Outcome;

static gsize
list_outcomes (const Fitting *fitting, gboolean with_guesses, Outcome *outcomes,
               OdmEndsReport *report)
{
  const OdmEndsModel *model = fitting->trainings[EARLIER].model;
  const OdmEndsDataset *all = &fitting->datasets[WHOLE];
  gsize count = 0;
  double percents = 0;
  for (gsize first = fitting->datasets[EARLIER].n_trips; first < all->n_trips;
       first += ODM_MLP_ROWS) {
    const OdmEndsTrip *trips = all->trips + first;
    gsize n_rows = MIN (all->n_trips - first, ODM_MLP_ROWS);
    OdmEncodedEnd ends[ODM_MLP_ROWS][2];
    OdmEndsPrediction rows[ODM_MLP_ROWS];
    for (gsize i = 0; i < n_rows; i++) {
      for (guint side = 0; side < 2; side++)
        odm_ends_encode (model, &trips[i].ends[side], side, &ends[i][side]);
      rows[i] = (OdmEndsPrediction){ .from = ends[i],
                                     .to = ends[i] + 1,
                                     .hour = trips[i].hour,
                                     .guesses = { with_guesses ? trips[i].guesses[0] : NAN,
                                                  with_guesses ? trips[i].guesses[1] : NAN } };
    }
    odm_ends_predict (model, rows, n_rows);
    for (gsize i = 0; i < n_rows; i++) {
      const double *logs = rows[i].answer.times, middle = logs[ODM_TIME_P50];
      if (!odm_time_is_plausible (trips[i].log_eta, (float) rows[i].answer.baseline))
        continue;
      outcomes[count++] =
          (Outcome){ (float) (trips[i].log_eta - middle), (float) (middle - logs[ODM_TIME_P10]),
                     (float) (logs[ODM_TIME_P90] - middle) };
      percents += 100 * fabs (exp (logs[ODM_TIME_ESTIMATE] - trips[i].log_eta) - 1);
    }
  }
  report->n_held_back = count;
  report->held_back_mape = count > 0 ? percents / (double) count : NAN;
  return count;
}

/* What they are all off by is the drift of those days, and does not count. */
static float
find_width (const Outcome *outcomes, gsize count, float *scratch)
{
  if (count == 0)
    return 1;
  for (gsize i = 0; i < count; i++)
    scratch[i] = outcomes[i].miss;
  odm_sort_floats (scratch, count);
  float drift = odm_quantile (scratch, count, 0.5) * (float) count / (float) (count + WIDTH_PRIOR);
  for (gsize i = 0; i < count; i++) {
    float miss = outcomes[i].miss - drift;
    scratch[i] = miss < 0 ? -miss / outcomes[i].below : miss / outcomes[i].above;
  }
  odm_sort_floats (scratch, count);
  float width = CLAMP (odm_quantile (scratch, count, COVERAGE), 0.5F, 4);
  return ((float) count * width + WIDTH_PRIOR) / (float) (count + WIDTH_PRIOR);
}

static gboolean
calibrate (const Fitting *fitting, OdmEndsReport *report, GError **error)
{
  gsize most = fitting->datasets[WHOLE].n_trips - fitting->datasets[EARLIER].n_trips;
  Outcome *outcomes =
      odm_try_alloc_for_training (most * (sizeof *outcomes + sizeof (float)), error);
  for (int with_guesses = 0; outcomes && with_guesses < 2; with_guesses++) {
    gsize count = list_outcomes (fitting, with_guesses, outcomes, report);
    fitting->trainings[WHOLE].model->weights.widths[with_guesses] =
        find_width (outcomes, count, (float *) (outcomes + most));
  }
  odm_free (outcomes);
  return outcomes != NULL;
}

OdmEndsModel *
odm_fit_ends (const OdmEndsDataset *dataset, guint threads, const OdmListener *listener,
              OdmCancel *cancel, OdmEndsReport *report, GError **error)
{
  gsize n_held_back = MAX (dataset->n_trips / 10, MIN (dataset->n_trips / 3, ENOUGH_HELD_BACK));
  g_auto (Fitting) fitting = { .datasets = { *dataset, *dataset },
                               .n_fits = n_held_back > 0 ? N_FITS : 1,
                               .cancel = cancel };
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-train", threads);
  fitting.datasets[EARLIER].n_trips -= n_held_back;
  *report = (OdmEndsReport){ .held_back_mape = NAN };
  if (!odm_pool_run (pool, fitting.n_fits, prepare, &fitting, cancel, error)
      || !learn (&fitting, pool, listener, error)
      || (n_held_back > 0 && !calibrate (&fitting, report, error)))
    return NULL;
  report->n_distrusted = dataset->n_trips - fitting.trainings[WHOLE].n_examples;
  report->passes = fitting.passes[WHOLE];
  return g_steal_pointer (&fitting.trainings[WHOLE].model);
}
