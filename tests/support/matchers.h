/* Drives matchers as odmatchgpu does, without GStreamer. */
#pragma once

#include "oracle.h"

/* NULL if the settings or the history are refused. `warnings`, if any, gets a line for each. */
OdmMatcher *try_load_matcher (const OdmSettings *settings, GString *warnings, GError **error);

/* Asserts that it loads, on the device that was asked for. */
OdmMatcher *load_matcher (const OdmSettings *settings, GString *warnings);

/* Each is a GPtrArray of blocks. Without queries there is one, of no rows. */
GPtrArray *cut_into_batches (const Trips *queries, gsize batch_size);
OdmBatch *open_blocks (const GPtrArray *blocks);

/* Adds the matcher's blocks to each batch, with as many in flight as are allowed. */
void answer_batches (OdmMatcher *matcher, const GPtrArray *batches);

/* As assert_answers, for a whole stream. */
guint64 assert_batches (const GPtrArray *batches, const OdmSettings *rule, const Trips *history,
                        const Trips *queries);

/* All of the above. `history` holds the trips that settings->history names. */
guint64 assert_matcher_agrees (const OdmSettings *settings, const Trips *history,
                               const Trips *queries, gsize batch_size);

/* Returns the path of a new saved history. */
const char *save_history (const char *history, int window);
