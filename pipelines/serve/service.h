/* What the parts of the service share. The main thread runs HTTP, one thread feeds the pipeline,
 * and a few more do the requests that take long. */
#pragma once

#include "base/model-query.h"
#include "request.h"
#include "support/settings.h"

typedef struct AdaptState AdaptState;
typedef struct Engine Engine;
typedef struct Batcher Batcher;
typedef struct Listener Listener;
typedef struct Metrics Metrics;

struct Service {
  OdmSettings settings;
  char *token_digest; /* NULL without a token */
  GStrv hosts;        /* NULL if any will do */
  GTimeSpan timeout;
  gboolean is_stopping;
  Listener *listener;
  Engine *engine;
  AdaptState *adapt_state; /* or NULL */
  Batcher *batcher;
  Metrics *metrics;
  OdmPool *slow_pool;
  _Atomic gsize n_bytes_held; /* of bodies, their values, and replies */

  /* For the main thread. */
  guint n_open, n_waiting,
      n_slow; /* requests: not yet sent whole; not yet answered; of those, slow */
};

/* The routes. Each runs on the main thread, and sees to it that request_finish follows. */
void serve_trips (Request *request);
void serve_table (Request *request);
void serve_metrics (Request *request);
void serve_map (Request *request);
