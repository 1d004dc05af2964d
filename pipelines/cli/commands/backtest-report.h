/* What a backtest found, for people. */
#pragma once

#include <gst/gst.h>

#include "trips/time-split.h"

/* Each is an etascore that has run on the later trips. */
typedef struct {
  GstElement *classic, *model;
  GstElement *model_with_neighbours; /* only where the classic rule had enough */
} CliScorers;

void cli_print_backtest_report (const OdmTimeSplit *split, const CliScorers *scorers,
                                int min_matches);
