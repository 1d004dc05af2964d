#include "estimate/resident.h"

#include "estimate/suitability.h"

static gboolean
has_only_own_ends (const OdmModelFacts *facts, const OdmResidentTrips *trips)
{
  gboolean wants_points = facts->ends == ODM_ENDS_POINTS, has_them = facts->answers_two_ends;
  for (gsize i = 0; i < G_N_ELEMENTS (trips->points); i++)
    has_them &= (trips->points[i] != NULL) == wants_points;
  for (gsize i = 0; i < G_N_ELEMENTS (trips->ids); i++)
    has_them &= (trips->ids[i] != NULL) != wants_points;
  return has_them;
}

gboolean
odm_estimate_resident (OdmRunner *runner, OdmResidentTrips *trips, const OdmListener *listener,
                       GError **error)
{
  const OdmModel *model = odm_runner_get_model (runner);
  trips->is_answered = FALSE;
  if (!has_only_own_ends (odm_model_get_facts (model), trips)
      || (trips->departs && !odm_model_check_time_kinds (model, "the queries", ODM_INSTANTS, NULL)))
    return TRUE;
  if (!odm_runner_estimate_resident (runner, trips, error))
    return FALSE;
  if (trips->is_answered)
    odm_suitability_warn (&(OdmSuitability){ .fit = trips->fit }, model, listener);
  return TRUE;
}
