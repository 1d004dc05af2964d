/* A formula for the pace on a trip's sizes alone. The networks correct it, and with very few trips
 * it is the whole model. */
#pragma once

#include "estimate/model/dataset.h"
#include "estimate/model/statistics.h"

/* Which sizes a trip has: a bit for dist, and one for simple_eta. */
enum {
  ODM_HAS_DIST = 1,
  ODM_HAS_SIMPLE_ETA = 2,
  ODM_N_PATTERNS = 4
};

/* Only floats, as the model's file holds them. */
typedef struct {
  float centres[ODM_N_SIZES];
  float scales[ODM_N_SIZES];                   /* 1 / spread; 0 for a size that is not used */
  float lows[ODM_N_SIZES], highs[ODM_N_SIZES]; /* the range that it knows, less the centre */
  float weights[ODM_N_PATTERNS][ODM_N_TERMS];  /* of each centred size, and of 1 */
  float log_scales[ODM_N_PATTERNS];
} OdmBaseline;

/* A trip as a baseline sees it. */
typedef struct {
  guint pattern;
  float terms[ODM_N_TERMS]; /* each size in range less its centre, or 0 if missing; then 1 */
  OdmPrediction prediction;
} OdmBaselineOutput;

/* The fold must leave an example. */
void odm_baseline_fit (OdmBaseline *baseline, const OdmFold *fold);

/* The pattern of the sizes that a trip has, and that are no plain fault. */
guint odm_baseline_find_credible (const OdmBaseline *baseline, const OdmFeatures *features);

/* `allowed` is the pattern of the sizes to use, if the trip has them. */
OdmBaselineOutput odm_baseline_predict (const OdmBaseline *baseline, const OdmFeatures *features,
                                        guint allowed);

#define ODM_ALL_SIZES (ODM_HAS_DIST | ODM_HAS_SIMPLE_ETA)
