/* The pipeline behind the service:
 *
 *   odmatchgpu history=H ! odmatchgpu learn=true save-history=STATE ! etareduce model=M
 *
 * What is learnt has a matcher of its own, so the history can be loaded again without losing it. */
#pragma once

#include "probes.h"
#include "read/schema.h"
#include "service.h"

/* `take` gets the answers of each block, in order, on a streaming thread. */
Engine *engine_new (const CliArguments *arguments, CliTakeFunc take, gpointer data, GError **error);

/* The history loads in the background. A failure is on the bus. */
gboolean engine_start (Engine *engine, GstBusSyncHandler hear, gpointer data);

/* Saves the state, if there is one. Returns whether that went well. */
gboolean engine_stop (Engine *engine);

/* Blocks. What cannot be loaded stays as it was, and a warning is on the bus. */
gboolean engine_reload (Engine *engine);

/* ---- For the thread that feeds it ---- */

/* Whether an answer may depend on a query's depart. */
gboolean engine_uses_times (const Engine *engine);

/* Fails for a request's OdmBatches if the pipeline would fail on one. */
gboolean engine_check (Engine *engine, const GPtrArray *batches, GError **error);
void engine_push (Engine *engine, GBytes *block);

/* ---- From any thread ---- */

/* Once the first block has come through. */
gboolean engine_is_ready (const Engine *engine);

/* How to read a request's trips. */
const OdmSchema *engine_get_schema (const Engine *engine);

GstOdmSharedModel engine_share_model (const Engine *engine);

typedef struct {
  guint64 n_trips, n_reloads, n_failed_reloads;
  gint64 newest_finish, last_save; /* Unix seconds, or 0 */
} EngineStats;

EngineStats engine_get_stats (const Engine *engine);
