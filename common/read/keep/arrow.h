/* Keeps the columns of Arrow record batches, with their types. */
#pragma once

#include "read/formats/arrow-view.h"
#include "read/rows.h"

/* Sets the kept values of the records that are added next, from these rows of a batch. Without rows
 * it only gives the columns their types, and the view needs no array. */
gboolean odm_rows_keep_arrow (OdmRows *rows, const OdmArrowView *batch, gsize first, gsize end,
                              GError **error);
