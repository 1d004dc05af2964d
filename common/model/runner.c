#include "model/runner.h"

#define CPU_SLICE 128

struct OdmRunner {
  OdmModel *model;
  OdmPolicy *policy;
};

OdmRunner *
odm_runner_new (OdmModel *model, const OdmSettings *settings, GError **error)
{
  OdmPolicy *policy =
      odm_policy_new_for (settings, odm_thread_count ((guint) settings->threads), error);
  if (!policy)
    return NULL;
  OdmRunner *runner = g_atomic_rc_box_new0 (OdmRunner);
  *runner = (OdmRunner){ odm_model_ref (model), policy };
  return runner;
}

OdmRunner *
odm_runner_ref (OdmRunner *runner)
{
  return g_atomic_rc_box_acquire (runner);
}

static void
clear (gpointer data)
{
  OdmRunner *runner = data;
  odm_policy_free (runner->policy);
  odm_model_unref (runner->model);
}

void
odm_runner_unref (OdmRunner *runner)
{
  g_atomic_rc_box_release_full (runner, clear);
}

OdmModel *
odm_runner_get_model (const OdmRunner *runner)
{
  return runner->model;
}

void
odm_runner_take_zone (OdmRunner *runner, const OdmZone *zone)
{
  g_autoptr (OdmModel) old = runner->model;
  runner->model = odm_model_place_in_zone (old, zone);
}

gsize
odm_runner_expect (G_GNUC_UNUSED OdmRunner *runner, G_GNUC_UNUSED gsize n_trips)
{
  return CPU_SLICE;
}

gboolean
odm_runner_estimate (OdmRunner *runner, const OdmDeparture *departures, gsize count,
                     OdmLogTimes *answers, OdmModelFit *fit, GError **error)
{
  if (odm_policy_needs_gpu (runner->policy))
    odm_policy_get_gpu (runner->policy, ODM_NO_DEADLINE);
  odm_model_estimate (runner->model, departures, count, answers, fit);
  return odm_policy_check (runner->policy, error);
}

gboolean
odm_runner_estimate_resident (G_GNUC_UNUSED OdmRunner *runner, OdmResidentTrips *trips,
                              G_GNUC_UNUSED GError **error)
{
  trips->is_answered = FALSE;
  return TRUE;
}

OdmPlacement
odm_runner_describe (OdmRunner *runner)
{
  return odm_policy_describe (runner->policy, FALSE);
}
