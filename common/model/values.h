/* The cells of a user's own columns. A value means the same in every format: 7, 7.0 and "7" are one
 * category, and so are true, "True" and 1. */
#pragma once

#include "batch/batch.h"
#include "model/departure.h"
#include "model/slabs.h"

/* NULL if the batch lacks it. */
const OdmColumn *odm_batch_find_input (const OdmBatch *batch, const char *name);

/* `column` may be NULL. Text that parts into as many items as the route has links
 * is a list too. The items are taken from the slabs. */
OdmInputValue odm_input_value_read (const OdmColumn *column, gsize row, gsize n_links,
                                    OdmSlabs *slabs);
