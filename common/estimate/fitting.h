/* Chooses a recipe on the latest tenth of a lesson, calibrates on that tenth, and then learns from
 * the whole lesson. */
#pragma once

#include "estimate/examples.h"
#include "estimate/model.h"

/* The lesson must have an example. Leaves the model's training period unset. */
OdmModel *odm_fit_model (const OdmLesson *lesson, guint threads, const OdmListener *listener,
                         OdmCancel *cancel, GError **error);
