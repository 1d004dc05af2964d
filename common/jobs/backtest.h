/* Learns from the earlier trips, and scores each method on the later ones.
 *
 * The same batches go by three times, so that only the history and the trainer take memory. */
#pragma once

#include "estimate/scorer.h"
#include "model/values.h"
#include "support/cancel.h"
#include "trips/time-split.h"

typedef enum {
  ODM_METHOD_CLASSIC,
  ODM_METHOD_MODEL,
  ODM_METHOD_ADAPT,
  ODM_METHOD_ENDS,    /* the model, without routes, their links' values, dist and simple_eta */
  ODM_METHOD_PLANNER, /* simple_eta, times the constant that was best for the earlier trips */
  ODM_METHOD_MODEL_WITH_NEIGHBOURS, /* only where the classic rule had enough */
  ODM_METHOD_WITHOUT_INPUT,         /* the model without its first input, and so on */
  ODM_N_METHODS = ODM_METHOD_WITHOUT_INPUT + ODM_MOST_INPUTS
} OdmMethod;

#define ODM_BACKTEST_PASSES 3
#define ODM_USUAL_TEST_SHARE 0.2

typedef struct OdmBacktest OdmBacktest;

/* Splits at a time that a user typed, or if that is NULL, so that about `test_share` of the trips
 * are later. The listener's progress is that of the training. */
OdmBacktest *odm_backtest_new (const OdmSettings *settings, const char *split, double test_share,
                               GError **error);
void odm_backtest_free (OdmBacktest *test);

/* Takes a source's batch. */
gboolean odm_backtest_add (OdmBacktest *test, const OdmBatch *batch, GError **error);
gboolean odm_backtest_end_pass (OdmBacktest *test, OdmCancel *cancel, GError **error);

/* ---- After the last pass ---- */

const OdmTimeSplit *odm_backtest_get_split (const OdmBacktest *test, guint *time_kinds);

/* NULL if these trips, or the model, give it nothing to go by or to hide. */
const OdmScorer *odm_backtest_get_scorer (const OdmBacktest *test, OdmMethod method);

/* Such as "adapt" or "without rider". */
const char *odm_backtest_get_name (const OdmBacktest *test, OdmMethod method);

double odm_backtest_get_planner_factor (const OdmBacktest *test);

/* A table of scores, for the methods that were asked about all trips. */
GBytes *odm_backtest_to_block (const OdmBacktest *test, const char *by);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmBacktest, odm_backtest_free)
