/* What the estimators give: the rule in classic.h, and a trained model in model.h. */
#pragma once

#include "model/answer.h"
#include "odmatch.h"
#include "support/settings.h"

typedef enum {
  ODM_BASIS_NONE,
  ODM_BASIS_FALLBACK,
  ODM_BASIS_NEIGHBOURS,
  ODM_BASIS_MODEL,
  ODM_BASIS_EXTRAPOLATED, /* a model's, far from the trips that it saw */
  ODM_N_BASES
} OdmBasis;

static inline const char *
odm_basis_name (OdmBasis basis)
{
  static const char *const names[ODM_N_BASES] = { "none", "fallback", "neighbours", "model",
                                                  "extrapolated" };
  return names[basis];
}

/* A missing number is NaN. */
typedef struct {
  OdmBasis basis;
  double seconds, p10, p90, eta_z, spread;
  gint64 trajlen;
} OdmEstimate;
