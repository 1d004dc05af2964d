/* What an input holds, counted from a source's batches. */
#pragma once

#include <math.h>

#include "io/location.h"
#include "odmatch.h"
#include "trips/schema.h"

/* Unix seconds. It is empty while `first` is after `last`. */
typedef struct {
  double first, last;
} OdmTimeSpan;

#define ODM_NO_TIME_SPAN ((OdmTimeSpan){ INFINITY, -INFINITY })

/* Passes over NaN. */
static inline void
odm_time_span_add (OdmTimeSpan *span, double time)
{
  *span = (OdmTimeSpan){ fmin (span->first, time), fmax (span->last, time) };
}

/* A bad record is no trip, and counts for nothing else. */
typedef struct {
  guint64 n_trips, n_bad_records;
  guint64 n_finished; /* trips with an eta above 0 */
  double seconds;     /* that those took in all */
  guint64 n_with[ODM_N_FIELDS], n_by_ends[ODM_N_ENDS];
  OdmTimeSpan departures;
  guint time_kinds;
} OdmInputStats;

void odm_input_stats_add (OdmInputStats *stats, const OdmBatch *batch);

/* Such as "CSV in UTF-16, with gzip". It reads the start of the input again. */
char *odm_input_describe_format (const OdmInput *input);
