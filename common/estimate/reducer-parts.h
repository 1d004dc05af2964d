/* What reducer.c, which makes a reducer, shares with reduction.c, which runs it. */
#pragma once

#include "estimate/estimator.h"
#include "estimate/reducer.h"
#include "estimate/suitability.h"
#include "support/bytes.h"
#include "support/pool.h"

/* It counts references: its owner's, and one for each reduction. */
struct OdmReducer {
  OdmSettings settings;
  OdmClassicRule rule;
  OdmRunner *runner;   /* NULL without a model */
  OdmModel *model;     /* the runner's */
  OdmAdapter *adapter; /* NULL without adapt */
  OdmLender lender;
  guint left_out;         /* a bit for each OdmAnswerColumn */
  gboolean spares_metres; /* a column of the user's with that name is not hidden */

  /* A pool takes its tasks in order, so those that end a batch have their own. */
  OdmPool *pool, *finishing_pool;

  /* OdmBytes that have been used, the newest first, so that a batch costs no page faults. */
  GAsyncQueue *batch_rooms, *slice_rooms;

  OdmSuitability suitability; /* for the thread that finishes */
};
