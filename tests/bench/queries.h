/* What the benchmark's programs share. */
#pragma once

#include "odmatch.h"

#define BENCH_BATCH_ROWS 65536

/* Exits with the message if there is one. */
void bench_check (const GError *error);

/* The trips at a location, as GBytes blocks of BENCH_BATCH_ROWS rows. */
GPtrArray *bench_read_queries (const char *location);
GPtrArray *bench_read_queries_by (const char *location, gsize batch_rows);

double bench_now (void);
