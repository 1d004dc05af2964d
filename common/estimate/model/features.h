/* A departure as numbers, apart from which links it takes.
 *
 * Models work on a trip's pace: ln(seconds / links). So a route longer than any in the history
 * still takes a time in proportion. */
#pragma once

#include "model/departures.h"

enum {
  ODM_SIZE_LINKS,      /* ln(links) */
  ODM_SIZE_DIST,       /* ln(dist / links) */
  ODM_SIZE_SIMPLE_ETA, /* ln(simple_eta / links) */
  ODM_N_SIZES
};

/* A missing number is NaN. */
typedef struct {
  guint32 n_links;
  guint32 n_revisits; /* links that the route has been on shortly before */
  float sizes[ODM_N_SIZES];
  float hour; /* of the week, from 0 to below 168 */
} OdmFeatures;

/* The departure must have a route. */
OdmFeatures odm_features_of (const OdmDeparture *departure, const OdmZone *zone);

/* A model's output for a trip, before calibration. */
typedef struct {
  float pace;
  float log_scale; /* ln of the error to expect in the pace */
} OdmPrediction;
