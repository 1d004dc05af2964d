/* The rule of matching, written plainly: every query looks at every trip. */
#pragma once

#include "match/matcher.h"
#include "trips.h"

/* Asserts that the batch holds the answers to the queries from `first` on: counts, sums and, with
 * list_matches, the lists. Returns how many matches there were, so that a test can prove that it
 * compared more than zeros. */
guint64 assert_answers (const OdmBatch *batch, const OdmSettings *rule, const Trips *history,
                        const Trips *queries, gsize first);

/* Adds a record to a history under unique and max_trips. One that is not held, or is no longer,
 * keeps its place without an eta, so that row numbers stay. */
void offer_trip (Trips *history, const OdmSettings *rule, const Trip *trip);
guint count_held (const Trips *history);

/* As assert_answers, but each query is offered to the history after its answer. */
guint64 assert_learned_answers (const OdmBatch *batch, const OdmSettings *rule, Trips *history,
                                const Trips *queries, gsize first);

/* The defaults of odmatchgpu, but for the threads, which do not depend on the machine. */
OdmSettings default_settings (const char *device, const char *history);
