/* Some rows of a source's batch, as a batch of their own. */
#pragma once

#include "odmatch.h"

/* Marks the rows whose order_id is this one, spelt as in a text file. Returns how many. */
gsize odm_pick_mark_id (const OdmBatch *batch, const char *id, gboolean *is_wanted);

/* One block with every column of the marked rows, or for NULL of all. */
GBytes *odm_pick_rows (const OdmBatch *batch, const gboolean *is_wanted);
