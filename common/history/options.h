/* What follows from a history's settings. It never changes, and all parts of the history share it.
 */
#pragma once

#include "index/build.h"
#include "index/past-trip.h"

typedef struct {
  OdmHistoryNeeds needs;
  const char *fields;
  gboolean strict, is_unique, drops_trips;
  OdmListener listener;
  OdmBuildOptions build; /* with keeps_windows, the host keeps each index and its labels */

  gboolean is_fixed;        /* it is all trips of its files, for good, and so one segment */
  gsize memtable_trips;     /* the most in a memtable */
  guint64 full_size;        /* a segment of this many trips is never merged again */
  guint64 smallest_on_gpu;  /* in trips */
  gsize fewest_rows_on_gpu; /* in a search */
} OdmHistoryOptions;
