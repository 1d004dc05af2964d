/* What the estimators give: the classic rule here, and a trained model in model.h. */
#pragma once

#include "odmatch.h"
#include "support/error.h"

/* As the properties of etareduce. */
typedef struct {
  int min_matches;
  double eta_mean, eta_std, simple_mean, simple_std;
  char *prefix;
  char *model;          /* a model's file; NULL for the classic rule alone */
  OdmListener listener; /* called from odm_reducer_run; progress is not */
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
  ODM_BASIS_MODEL,
  ODM_N_BASES
} OdmBasis;

static inline const char *
odm_basis_name (OdmBasis basis)
{
  static const char *const names[ODM_N_BASES] = { "none", "fallback", "neighbours", "model" };
  return names[basis];
}

/* A missing number is NaN. */
typedef struct {
  OdmBasis basis;
  double seconds, p10, p90, eta_z, spread;
  gint64 trajlen;
} OdmEstimate;

/* Gives each row the geometric mean of its neighbours' times, or else the planner's guess. */
gboolean odm_estimate_classic (const OdmReduceSettings *settings, const OdmBatch *batch,
                               OdmEstimate *estimates, GError **error);
