/* What a model says of a trip. */
#pragma once

#include "model/arithmetic.h"

#define ODM_MOST_INPUTS 32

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

/* Each time is ln(seconds), and NaN without an answer. */
typedef struct {
  double times[ODM_N_TIMES];
  double baseline; /* by the planner or the distance alone */
  double metres;   /* as they are; NaN if it cannot tell */
  gboolean is_extrapolated;
} OdmLogTimes;

/* So every answer is a finite number above 0. */
ODM_SHARED double
odm_log_to_seconds (double log_seconds)
{
  return isnan (log_seconds) ? NAN : odm_exp (odm_clamp ((float) log_seconds, -30, 30));
}

/* Makes the spread of these ln(seconds) so many times as wide. The estimate and the mean lie from
 * the median by the square of the spread. */
ODM_SHARED void
odm_widen_times (double logs[ODM_N_TIMES], double width)
{
  for (int time = 0; time < ODM_N_TIMES; time++)
    logs[time] = logs[ODM_TIME_P50]
                 + (time == ODM_TIME_P10 || time == ODM_TIME_P90 ? width : width * width)
                       * (logs[time] - logs[ODM_TIME_P50]);
  logs[ODM_TIME_ESTIMATE] = CLAMP (logs[ODM_TIME_ESTIMATE], logs[ODM_TIME_P10], logs[ODM_TIME_P90]);
}

/* What today's traffic changes in an answer. */
typedef struct {
  float shift;     /* of every ln(seconds) */
  float width;     /* how many times as wide to make the interval */
  float mean_lack; /* the share of itself to add to the mean, besides */
} OdmCorrection;

/* For a trip from one area to another, given those for trips within each. */
ODM_SHARED OdmCorrection
odm_correction_between (OdmCorrection from, OdmCorrection to)
{
  from.shift = (from.shift + to.shift) / 2;
  return from;
}

ODM_SHARED void
odm_correction_apply (OdmCorrection correction, OdmLogTimes *answer)
{
  double mean = answer->times[ODM_TIME_MEAN];
  if (correction.width != 1)
    odm_widen_times (answer->times, correction.width);
  answer->times[ODM_TIME_MEAN] = mean + odm_log (1 + correction.mean_lack);
  for (int time = 0; time < ODM_N_TIMES; time++)
    answer->times[time] += correction.shift;
}

/* Counts of the queries that were answered, which tell whether they suit the model. */
typedef struct {
  guint64 n_queries, n_in_period, n_with_depart, n_moving;
  guint64 n_with_dist, n_with_simple_eta; /* like the history's */
  guint64 n_with_input[ODM_MOST_INPUTS];  /* that it can use */
  guint64 n_routes, n_with_known_link, n_shorter,
      n_longer;      /* than nearly all that it learnt from */
  guint64 n_outside; /* of the others: an end is far from all that it knows */
} OdmModelFit;

/* A query adds to the counts whose bits it has. */
#define ODM_N_FIT_COUNTS (sizeof (OdmModelFit) / sizeof (guint64))
#define ODM_FIT_BIT(count, is_counted)                                                             \
  ((guint64) (is_counted) << offsetof (OdmModelFit, count) / sizeof (guint64))

static inline void
odm_model_fit_add (OdmModelFit *fit, const OdmModelFit *more)
{
  for (gsize i = 0; i < ODM_N_FIT_COUNTS; i++)
    ((guint64 *) fit)[i] += ((const guint64 *) more)[i];
}
