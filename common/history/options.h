/* What follows from a history's settings. All parts of the history share it. Under ends=auto, the
 * ends and the windows change once, before the first trip joins; nothing else ever does. */
#pragma once

#include "index/build.h"
#include "index/past-trip.h"

typedef struct {
  OdmHistoryNeeds needs;
  OdmKeyRule keys;
  const OdmSettings *settings; /* for reading files */
  gboolean strict, is_unique, drops_trips, compares_times;
  OdmListener listener;
  OdmBuildOptions build; /* with keeps_windows, the host keeps each index and its labels */

  gboolean is_fixed;        /* it is all trips of its files, for good, and so one segment */
  gsize memtable_trips;     /* the most in a memtable */
  guint64 full_size;        /* a segment of this many trips is never merged again */
  guint64 smallest_on_gpu;  /* in trips */
  gsize fewest_rows_on_gpu; /* in a search */
} OdmHistoryOptions;
