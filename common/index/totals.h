/* The columns that a matcher adds to a batch. */
#pragma once

#include "batch/batch.h"
#include "index/query.h"

/* A matcher's block, with room for the totals. A query that was not asked has no sums. */
GBytes *odm_totals_block_new (OdmLender lender, const OdmQueries *queries, const char *label,
                              gboolean with_squares, OdmTotals *totals);

/* The totals of the matchers that no reducer has followed yet, for reading only. */
gboolean odm_totals_find (const OdmBatch *batch, OdmTotals *totals, const guint8 **is_asked,
                          GError **error);

void odm_totals_add (const OdmTotals *totals, const OdmTotals *more, gsize n_rows);
