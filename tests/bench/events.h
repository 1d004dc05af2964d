/* An endless stream of MessagePack events, made from the routes and times of some trips. Each trip
 * starts, and ends a while later; ids and departures never repeat. */
#pragma once

#include "support/bytes.h"

typedef struct BenchEvents BenchEvents;

/* With `has_new_links`, no link id ever occurs in two trips. */
BenchEvents *bench_events_new (const char *location, gboolean has_new_links);
void bench_events_free (BenchEvents *events);

void bench_events_append_next (BenchEvents *events, OdmBytes *bytes);
