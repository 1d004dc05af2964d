/* What the estimators give: the rule in classic.h, and a trained model in model.h. */
#pragma once

#include "odmatch.h"
#include "support/settings.h"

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

/* The times that a model gives. */
typedef enum {
  ODM_TIME_ESTIMATE,
  ODM_TIME_P10,
  ODM_TIME_P50,
  ODM_TIME_P90,
  ODM_TIME_MEAN,
  ODM_N_TIMES
} OdmTime;

static inline const char *
odm_time_name (OdmTime time)
{
  static const char *const names[ODM_N_TIMES] = { "estimate", "p10", "p50", "p90", "mean" };
  return names[time];
}

/* Each is ln(seconds), and NaN without an answer. */
typedef struct {
  double times[ODM_N_TIMES];
  double baseline; /* by the trip's sizes or distance alone */
} OdmLogTimes;

/* Makes the spread of these ln(seconds) so many times as wide. The estimate and the mean lie from
 * the median by the square of the spread. */
static inline void
odm_widen_times (double logs[ODM_N_TIMES], double width)
{
  for (int time = 0; time < ODM_N_TIMES; time++)
    logs[time] = logs[ODM_TIME_P50]
                 + (time == ODM_TIME_P10 || time == ODM_TIME_P90 ? width : width * width)
                       * (logs[time] - logs[ODM_TIME_P50]);
  logs[ODM_TIME_ESTIMATE] = CLAMP (logs[ODM_TIME_ESTIMATE], logs[ODM_TIME_P10], logs[ODM_TIME_P90]);
}

/* A missing number is NaN. */
typedef struct {
  OdmBasis basis;
  double seconds, p10, p90, eta_z, spread;
  gint64 trajlen;
} OdmEstimate;
