/* Keeps clock times and instants apart. Without a zone, 08:00 and "now" cannot be compared. */
#pragma once

#include "batch/batch.h"
#include "support/zone.h"

/* Those of a column of times, which may be NULL. None if its maker did not say. */
static inline guint
odm_column_get_time_kinds (const OdmColumn *times)
{
  return times ? times->flags >> ODM_COLUMN_TIMES_SHIFT & ODM_MIXED_TIMES : 0;
}

static inline guint
odm_batch_get_time_kinds (const OdmBatch *batch)
{
  return odm_column_get_time_kinds (odm_batch_find_column (batch, "depart"));
}

/* "none", "clock", "instant" or "mixed" */
const char *odm_time_kinds_name (guint kinds);

/* Fails, asking for a zone, if the times of one thing are of both kinds. */
gboolean odm_time_kinds_check (const char *what, guint kinds, GError **error);

/* The same for two things whose times are compared, like "the model" and "the queries". */
gboolean odm_time_kinds_check_pair (const char *one, guint kinds, const char *other,
                                    guint other_kinds, GError **error);

/* What a history knows of its times, and does with those of its queries. */
typedef struct {
  guint kinds;
  gboolean compares, learns, is_saved;
} OdmTimeGuard;

/* Fails if the batch's times would be compared or saved with those of another kind. */
gboolean odm_time_guard_admit (OdmTimeGuard *guard, const OdmBatch *batch, GError **error);

/* A copy of a reader's block, with what the zone's clocks showed in place of its instants. */
GBytes *odm_trips_to_clock_times (const OdmBatch *trips, const OdmZone *zone);
