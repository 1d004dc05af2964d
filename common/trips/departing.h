/* Queries that do not say when they depart. */
#pragma once

#include "batch/batch.h"

/* A copy of a reader's block in which they depart at `time`, or NULL if it has none. A trip with an
 * eta is over, so it is left as it is. `kind` is the time's, or 0 if nothing depends on it. */
GBytes *odm_trips_fill_departs (const OdmBatch *trips, double time, guint kind);
