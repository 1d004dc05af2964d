/* Builds the index on the CPU. */
#pragma once

#include "index/store.h"
#include "index/tables/pair-table.h"
#include "support/budget.h"
#include "support/cancel.h"

G_BEGIN_DECLS

typedef struct {
  guint threads, window;
  gboolean keeps_windows; /* which listing, saving and merging need */

  /* For pair tables. A GPU builds those of this order with the index. */
  OdmBudget *host_budget, *gpu_budget;
  OdmOrder order;
} OdmBuildOptions;

OdmIndex *odm_index_build (const OdmChunk *chunks, gsize n_chunks, const OdmBuildOptions *options,
                           OdmCancel *cancel, GError **error);

G_END_DECLS
