/* Runs the classic rule, a model or both over batches, and makes columns of their answers. */
#pragma once

#include "batch/block.h"
#include "estimate/adapt.h"
#include "index/query.h"
#include "model/runner.h"

typedef struct OdmReducer OdmReducer;

/* Opens settings->model, if that is set. The listener is called as a batch is finished.
 * settings->columns are those that will be written, if that is known. */
OdmReducer *odm_reducer_new (const OdmSettings *settings, GError **error);

/* Shares a model that is already open, or none if it is NULL, and ignores settings->model. */
OdmReducer *odm_reducer_new_with_model (const OdmSettings *settings, OdmModel *model,
                                        GError **error);

/* A runner of the model as settings->timezone sees it. */
OdmRunner *odm_runner_new_in_zone (OdmModel *model, const OdmSettings *settings, GError **error);

/* Shares such a runner, or none if it is NULL, so that a GPU starts once for many reducers. */
OdmReducer *odm_reducer_new_with_runner (const OdmSettings *settings, OdmRunner *runner,
                                         GError **error);

/* Its reductions may outlive this. */
void odm_reducer_free (OdmReducer *reducer);

/* Fails unless it could take the place of the other in a stream. */
gboolean odm_reducer_check_alike (const OdmReducer *reducer, const OdmReducer *other,
                                  GError **error);

/* Before it takes that place: goes on from what adapt knows, if the model is the same. */
void odm_reducer_take_over (OdmReducer *reducer, const OdmReducer *old);

/* For a zone that becomes known after it was made, but before it has run. */
void odm_reducer_take_zone (OdmReducer *reducer, const OdmZone *zone);

/* Leaves out the columns that are not among these, which have their prefix. */
void odm_reducer_give_only (OdmReducer *reducer, GStrv names);

/* Leaves out those of a model's columns that are written only on request. */
void odm_reducer_give_only_usual (OdmReducer *reducer);

/* Takes the memory of its blocks from there. */
void odm_reducer_set_lender (OdmReducer *reducer, OdmLender lender);

/* Both are NULL without a model. */
OdmModel *odm_reducer_get_model (const OdmReducer *reducer);
OdmRunner *odm_reducer_get_runner (const OdmReducer *reducer);

/* NULL without adapt. */
OdmAdapter *odm_reducer_get_adapter (const OdmReducer *reducer);

/* The block to add to the batch. It ends the run of matchers, which a model can do without. */
GBytes *odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error);

/* The same with totals that are not in the batch. */
GBytes *odm_reducer_run_on_totals (OdmReducer *reducer, const OdmBatch *batch,
                                   const OdmTotals *totals, const guint8 *is_asked, GError **error);

/* ---- odm_reducer_run in steps, so that several batches can be under way ---- */

typedef struct OdmReduction OdmReduction;

/* The batch must outlive it. What is wrong with the batch is told when it is finished. */
OdmReduction *odm_reduction_new (OdmReducer *reducer, const OdmBatch *batch);

/* Begins its work in the background, if there is enough. Returns whether it did. */
gboolean odm_reduction_start (OdmReduction *job);

/* Once, on one thread at a time, and in the order of the batches. */
GBytes *odm_reduction_finish (OdmReduction *job, GError **error);

/* One that was not finished leaves no trace in the reducer. */
void odm_reduction_free (OdmReduction *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmReducer, odm_reducer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmReduction, odm_reduction_free)
