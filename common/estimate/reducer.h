/* Runs an estimator over batches, and makes columns of its answers. */
#pragma once

#include "estimate/estimator.h"

typedef struct OdmReducer OdmReducer;

OdmReducer *odm_reducer_new (const OdmReduceSettings *settings, GError **error);
void odm_reducer_free (OdmReducer *reducer);

/* The block to add to the batch. It ends the run of matchers. */
GBytes *odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmReducer, odm_reducer_free)
