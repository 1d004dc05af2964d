/* The rule of matching, written plainly: every query looks at every trip. */
#pragma once

#include "match/matcher.h"
#include "trips.h"

/* Asserts that the batch holds the answers to the queries from `first` on: counts, sums and, with
 * list_matches, the lists. Returns how many matches there were, so that a test can prove that it
 * compared more than zeros. */
guint64 assert_answers (const OdmBatch *batch, const OdmMatchSettings *rule, const Trips *history,
                        const Trips *queries, gsize first);

/* The defaults of odmatchgpu, but for the threads, which do not depend on the machine. */
OdmMatchSettings default_settings (const char *device, const char *history);
