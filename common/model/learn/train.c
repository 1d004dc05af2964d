/* Fits a model, and a trial of it on the earlier trips, by whose errors it is calibrated. */
#include "model/learn/train.h"

#include "model/backend.h"
#include "model/learn/lesson.h"
#include "model/model.h"

#define ENOUGH_HELD_BACK 1000

/* Of a long history, the trial takes so many trips, or one in so many if that is more. */
#define ENOUGH_FOR_TRIAL 1500000
#define SPARSEST_TRIAL 4

/* With fewer examples, a network would learn only their noise. */
#define FEWEST_FOR_NETWORKS 100

/* Of the progress that is reported. The rest is the trial's. */
#define WHOLE_SHARE 0.9

typedef struct {
  OdmModel *model;
  OdmExamples examples;
  gboolean is_trial, has_networks;
  OdmPolicy *policy;
  OdmTeacher teacher;
} Fit;

static gboolean
is_in_trial (G_GNUC_UNUSED const OdmExample *example, gsize number, gconstpointer step)
{
  return number % *(const gsize *) step == 0;
}

static gboolean
prepare (const Fit *fit, OdmLesson *lesson, GError **error)
{
  OdmExamples examples = fit->examples;
  gsize step = fit->is_trial ? MIN (examples.count / ENOUGH_FOR_TRIAL, SPARSEST_TRIAL) : 1;
  if (step > 1
      && !odm_examples_pick (examples, is_in_trial, &step, &fit->teacher, &examples, error))
    return FALSE;
  gboolean is_well = odm_lesson_prepare (lesson, fit->model, examples, &fit->teacher, error);
  if (step > 1)
    odm_free ((gpointer) examples.each);
  return is_well;
}

/* Under device=auto the CPU starts again after a GPU's failure, and comes to the same bytes. */
static gboolean
follow (const Fit *fit, const OdmCourse *course, GError **error)
{
  OdmContext *gpu = odm_policy_get_gpu (fit->policy, ODM_NO_DEADLINE);
  if (gpu) {
    GError *cause = NULL;
    g_debug ("training on %s", gpu->description);
    odm_course_start_network (course);
    if (course->n_steps == 0 || gpu->backend->models->teach (gpu, course, &fit->teacher, &cause))
      return TRUE;
    if (g_error_matches (cause, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED)) {
      g_propagate_error (error, cause);
      return FALSE;
    }
    odm_policy_note_failure (fit->policy, cause);
  }
  if (!odm_policy_check (fit->policy, error))
    return FALSE;
  g_debug ("training on the CPU");
  odm_course_start_network (course);
  return odm_course_teach_on_cpu (course, &fit->teacher, error);
}

static gboolean
run_fit (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  const Fit *fit = data;
  OdmLesson lesson = { 0 };
  OdmCourse course = { 0 };
  gboolean is_well =
      prepare (fit, &lesson, error)
      && odm_course_plan (
          &course, &lesson,
          odm_lesson_choose_hyperparameters (&lesson, fit->is_trial, fit->has_networks), error)
      && follow (fit, &course, error);
  g_debug ("%s samples were shown to each of %u members", ODM_COUNT (course.hyper.n_samples),
           course.hyper.n_members);
  odm_course_clear (&course);
  odm_lesson_clear (&lesson);
  g_clear_pointer (&fit->model->vocabulary.tallies.folds, odm_free);
  return is_well;
}

/* Side by side, since each has stages that leave the cores or the GPU idle. Only the caller's
 * thread may report. */
static gboolean
run_both (Fit *whole, Fit *trial, GError **error)
{
  static const OdmListener silence;
  OdmPool *pool = whole->teacher.pool;
  Fit silent = *trial;
  silent.teacher.listener = &silence;
  OdmTaskGroup *beside = odm_pool_get_threads (pool) > 1
                             ? odm_pool_start (pool, 1, run_fit, &silent, NULL, NULL)
                             : NULL;
  gboolean is_well = run_fit (0, whole, error);
  if (beside)
    return odm_task_group_finish (beside, is_well ? error : NULL) && is_well;
  return is_well && run_fit (0, trial, error);
}

static gboolean
calibrate (OdmModel *model, const Fit *trial, OdmExamples held_back, GError **error)
{
  OdmExamples trusted;
  if (!odm_model_pick_trusted (trial->model, held_back, &trial->teacher, &trusted, error))
    return FALSE;
  gboolean is_well = odm_model_calibrate (model, trial->model, trusted, trial->teacher.listener,
                                          trial->teacher.cancel, error);
  odm_free ((gpointer) trusted.each);
  return is_well;
}

gboolean
odm_model_train (OdmModel *model, OdmExamples examples, OdmPolicy *policy,
                 const OdmTeacher *teacher, GError **error)
{
  gsize n_held_back = MAX (examples.count / 10, MIN ((examples.count + 1) / 4, ENOUGH_HELD_BACK));
  g_autoptr (OdmModel) trial_model = odm_model_new ();
  trial_model->facts = model->facts;
  odm_spec_init (&trial_model->spec, model->spec.grounds.places.kind, model->spec.grounds.zone,
                 (const char *const *) model->spec.columns);
  Fit whole = { model, examples, FALSE, examples.count >= FEWEST_FOR_NETWORKS, policy, *teacher },
      trial = whole;
  trial.model = trial_model;
  trial.examples.count -= n_held_back;
  trial.is_trial = TRUE;
  whole.teacher.last_share = trial.teacher.first_share = WHOLE_SHARE;
  trial.teacher.last_share = 1;
  gboolean is_well =
      n_held_back == 0
          ? run_fit (0, &whole, error)
          : run_both (&whole, &trial, error)
                && calibrate (model, &trial,
                              (OdmExamples){ examples.each + trial.examples.count, n_held_back },
                              error);
  if (is_well && teacher->listener->progress)
    teacher->listener->progress (ODM_PROGRESS_TOTAL, ODM_PROGRESS_TOTAL, teacher->listener->data);
  return is_well;
}
