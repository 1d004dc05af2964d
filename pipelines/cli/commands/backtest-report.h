/* What a backtest found, for people. */
#pragma once

#include "jobs/backtest.h"

void cli_print_backtest_report (const OdmBacktest *test, int min_matches);
