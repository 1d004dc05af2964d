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

enum {
  WHOLE,
  TRIAL,
  N_FITS
};

typedef struct {
  OdmModel *models[N_FITS];
  OdmExamples examples[N_FITS], held_back;
  OdmLesson lessons[N_FITS];
  OdmPolicy *policy;
  OdmTeacher teacher;
} Fits;

static gboolean
is_in_trial (G_GNUC_UNUSED const OdmExample *example, gsize number, gconstpointer step)
{
  return number % *(const gsize *) step == 0;
}

static gboolean
prepare (gsize fit, gpointer data, GError **error)
{
  Fits *fits = data;
  OdmExamples examples = fits->examples[fit];
  gsize step = fit == TRIAL ? MIN (examples.count / ENOUGH_FOR_TRIAL, SPARSEST_TRIAL) : 1;
  if (step > 1
      && !odm_examples_pick (examples, is_in_trial, &step, &fits->teacher, &examples, error))
    return FALSE;
  gboolean is_well =
      odm_lesson_prepare (&fits->lessons[fit], fits->models[fit], examples, &fits->teacher, error);
  if (step > 1)
    odm_free ((gpointer) examples.each);
  return is_well;
}

/* Under device=auto the CPU starts again after a GPU's failure, and comes to the same bytes. */
static gboolean
follow (const Fits *fits, const OdmCourse *course, GError **error)
{
  OdmContext *gpu = odm_policy_get_gpu (fits->policy, ODM_NO_DEADLINE);
  if (gpu) {
    GError *cause = NULL;
    g_debug ("training on %s", gpu->description);
    odm_course_start_network (course);
    if (course->n_steps == 0 || gpu->backend->models->teach (gpu, course, &fits->teacher, &cause))
      return TRUE;
    if (g_error_matches (cause, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED)) {
      g_propagate_error (error, cause);
      return FALSE;
    }
    odm_policy_note_failure (fits->policy, cause);
  }
  if (!odm_cancel_check (fits->teacher.cancel, error) || !odm_policy_check (fits->policy, error))
    return FALSE;
  g_debug ("training on the CPU");
  odm_course_start_network (course);
  return odm_course_teach_on_cpu (course, &fits->teacher, error);
}

static gboolean
teach (Fits *fits, gsize fit, OdmHyperparameters hyper, GError **error)
{
  OdmCourse course;
  gboolean is_well =
      odm_course_plan (&course, &fits->lessons[fit], hyper, error) && follow (fits, &course, error);
  g_debug ("%s samples were shown to each of %u members", ODM_COUNT (hyper.n_samples),
           hyper.n_members);
  odm_course_clear (&course);
  g_clear_pointer (&fits->models[fit]->vocabulary.tallies.folds, odm_free);
  fits->teacher.n_done += (double) hyper.n_samples;
  return is_well;
}

static gboolean
calibrate (const Fits *fits, GError **error)
{
  OdmExamples trusted;
  if (!odm_model_pick_trusted (fits->models[TRIAL], fits->held_back, &fits->teacher, &trusted,
                               error))
    return FALSE;
  gboolean is_well = odm_model_calibrate (fits->models[WHOLE], fits->models[TRIAL], trusted,
                                          fits->teacher.listener, fits->teacher.cancel, error);
  odm_free ((gpointer) trusted.each);
  return is_well;
}

gboolean
odm_model_train (OdmModel *model, OdmExamples examples, OdmPolicy *policy,
                 const OdmTeacher *teacher, GError **error)
{
  gsize n_held_back = MAX (examples.count / 10, MIN ((examples.count + 1) / 4, ENOUGH_HELD_BACK)),
        n_earlier = examples.count - n_held_back, n_fits = n_held_back > 0 ? N_FITS : 1;
  g_autoptr (OdmModel) trial = odm_model_new ();
  trial->facts = model->facts;
  odm_spec_init (&trial->spec, model->spec.grounds.places.kind, model->spec.grounds.zone,
                 (const char *const *) model->spec.columns);
  Fits fits = { { model, trial },
                { examples, { examples.each, n_earlier } },
                { examples.each + n_earlier, n_held_back },
                .policy = policy,
                .teacher = *teacher };
  OdmHyperparameters hypers[N_FITS];
  gboolean is_well = odm_pool_run (teacher->pool, n_fits, prepare, &fits, teacher->cancel, error);
  for (gsize fit = 0; is_well && fit < n_fits; fit++) {
    hypers[fit] = odm_lesson_choose_hyperparameters (&fits.lessons[fit], fit == TRIAL,
                                                     fits.lessons[WHOLE].examples.count
                                                         >= FEWEST_FOR_NETWORKS);
    fits.teacher.n_total += (double) hypers[fit].n_samples;
  }
  for (gsize fit = 0; is_well && fit < n_fits; fit++)
    is_well = teach (&fits, fit, hypers[fit], error);
  is_well = is_well && (n_fits == 1 || calibrate (&fits, error));
  if (is_well && teacher->listener->progress)
    teacher->listener->progress (ODM_PROGRESS_TOTAL, ODM_PROGRESS_TOTAL, teacher->listener->data);
  for (gsize fit = 0; fit < N_FITS; fit++)
    odm_lesson_clear (&fits.lessons[fit]);
  return is_well;
}
