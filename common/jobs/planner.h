/* The constant that simple_eta is best multiplied by, found in constant memory. */
#pragma once

#include "odmatch.h"
#include "support/settings.h"

typedef struct OdmPlannerFit OdmPlannerFit;

/* It counts the trips that a scorer with these settings would. Free it with g_free. */
OdmPlannerFit *odm_planner_fit_new (const OdmSettings *settings);
void odm_planner_fit_add (OdmPlannerFit *fit, const OdmBatch *trips);

/* That of the least MAPE, to a part in a thousand. NaN if no trip had a simple_eta. */
double odm_planner_fit_get_factor (const OdmPlannerFit *fit);

/* A block with the column `estimate`. */
GBytes *odm_planner_estimate (const OdmBatch *trips, double factor);
