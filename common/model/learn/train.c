/* Fits a model, and a trial of it on the earlier trips, by whose errors it is calibrated. */
#include "model/learn/train.h"

#include "model/backend.h"
#include "model/learn/lesson.h"
#include "model/model.h"

#define ENOUGH_HELD_BACK 1000

/* Of a long history, the trial takes every fourth trip, but between about these counts. */
#define TRIAL_STEP 4
#define FEWEST_FOR_TRIAL 1500000
#define MOST_FOR_TRIAL 6000000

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
  gsize step = fit->is_trial ? MAX (MIN (examples.count / FEWEST_FOR_TRIAL, TRIAL_STEP),
                                    examples.count / MOST_FOR_TRIAL)
                             : 1;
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
    if (course->n_steps == 0 || gpu->backend->models->teach (gpu, course, &fit->teacher, &cause)) {
      odm_policy_note_success (fit->policy);
      return TRUE;
    }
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
run_fit (const Fit *fit, GError **error)
{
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

typedef struct {
  Fit fit;
  OdmExamples held_back;
  OdmVerdict verdict;
} Trial;

static gboolean
run_trial (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Trial *trial = data;
  const Fit *fit = &trial->fit;
  OdmExamples trusted = { 0 };
  gboolean is_well =
      run_fit (fit, error)
      && odm_model_pick_trusted (fit->model, trial->held_back, &fit->teacher, &trusted, error)
      && odm_trial_judge (fit->model, trusted, &trial->verdict, fit->teacher.cancel, error);
  odm_free ((gpointer) trusted.each);
  return is_well;
}

/* Side by side, since each has stages that leave the cores or the GPU idle. Only the caller's
 * thread may report. */
static gboolean
run_both (const Fit *whole, Trial *trial, GError **error)
{
  static const OdmListener silence;
  OdmPool *pool = whole->teacher.pool;
  trial->fit.teacher.listener = &silence;
  OdmTaskGroup *beside = odm_pool_get_threads (pool) > 1
                             ? odm_pool_start (pool, 1, run_trial, trial, NULL, NULL)
                             : NULL;
  gboolean is_well = run_fit (whole, error);
  if (beside)
    return odm_task_group_finish (beside, is_well ? error : NULL) && is_well;
  trial->fit.teacher.listener = whole->teacher.listener;
  return is_well && run_trial (0, trial, error);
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
  OdmShapes *shapes = model->spec.grounds.places.shapes;
  trial_model->spec.grounds.places.shapes = shapes ? odm_shapes_ref (shapes) : NULL;
  Fit whole = { model, examples, FALSE, examples.count >= FEWEST_FOR_NETWORKS, policy, *teacher };
  Trial trial = { whole,
                  .held_back = { examples.each + examples.count - n_held_back, n_held_back } };
  trial.fit.model = trial_model;
  trial.fit.examples.count -= n_held_back;
  trial.fit.is_trial = TRUE;
  whole.teacher.last_share = trial.fit.teacher.first_share = WHOLE_SHARE;
  trial.fit.teacher.last_share = 1;
  gboolean is_well = n_held_back > 0 ? run_both (&whole, &trial, error) : run_fit (&whole, error);
  if (is_well && n_held_back > 0)
    odm_model_calibrate (model, &trial.verdict, teacher->listener);
  if (is_well && odm_policy_has_lost_gpu (policy))
    odm_warn (teacher->listener, "the CPU trained the model, because %s",
              odm_policy_describe (policy, FALSE).reason);
  if (is_well && teacher->listener->progress)
    teacher->listener->progress (ODM_PROGRESS_TOTAL, ODM_PROGRESS_TOTAL, teacher->listener->data);
  return is_well;
}
