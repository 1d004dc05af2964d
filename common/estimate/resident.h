/* A model's answers to trips that lie in a GPU's memory, with the reducer's checks and warnings. */
#pragma once

#include "model/runner.h"

/* As odm_runner_estimate_resident. Trips with other ends than the model's are left to the host. */
gboolean odm_estimate_resident (OdmRunner *runner, OdmResidentTrips *trips,
                                const OdmListener *listener, GError **error);
