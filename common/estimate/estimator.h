/* An estimator: what turns a batch into travel times. */
#pragma once

#include "odmatch.h"

/* As the properties of etareduce. */
typedef struct {
  int min_matches;
  double eta_mean, eta_std, simple_mean, simple_std;
  char *prefix;
} OdmReduceSettings;

/* The mean and deviation of ln(seconds) in the GIS Cup 2021 data. */
#define ODM_ETA_MEAN 6.553886963677842
#define ODM_ETA_STD 0.5905307292899195
#define ODM_SIMPLE_MEAN 6.453206241137908
#define ODM_SIMPLE_STD 0.5758803681400783

typedef enum {
  ODM_BASIS_NONE,
  ODM_BASIS_FALLBACK,
  ODM_BASIS_NEIGHBOURS,
} OdmBasis;

/* A missing number is NaN. */
typedef struct {
  OdmBasis basis;
  double seconds, eta_z, spread;
  gint64 trajlen;
} OdmEstimate;

/* Gives each row of the batch its estimate. */
typedef gboolean (*OdmEstimator) (const OdmReduceSettings *settings, const OdmBatch *batch,
                                  OdmEstimate *estimates, GError **error);

/* The geometric mean of the neighbours' times, or else the planner's guess. */
gboolean odm_estimate_classic (const OdmReduceSettings *settings, const OdmBatch *batch,
                               OdmEstimate *estimates, GError **error);
