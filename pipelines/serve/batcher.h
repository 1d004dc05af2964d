/* Takes the trips of many requests through the one pipeline, and gives each its own rows back.
 *
 * Requests that arrive together share a batch. A large one goes a block at a time, with the small
 * ones in between. */
#pragma once

#include "service.h"

#define ROWS_A_BATCH 512

/* Sets its request's reply, or returns the request's GBytes blocks. Runs on the feeding thread. */
typedef GPtrArray *(*BatcherReadFunc) (Request *request);

Batcher *batcher_new (Service *service, GError **error);

/* Once the engine has started. */
gboolean batcher_start (Batcher *batcher, GError **error);

/* From any thread. It finishes the request. */
void batcher_add (Batcher *batcher, Request *request, BatcherReadFunc read);

/* The engine's CliTakeFunc. */
gboolean batcher_take_answers (const OdmBatch *batch, gpointer data, GError **error);
