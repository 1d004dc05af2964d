/* Which columns get written. */
#pragma once

#include "batch/column.h"

/* All zeros selects the answers in the first batch, or the trips' own fields if it has none. */
typedef struct {
  GStrv names;
  gsize n_columns;
  const OdmColumn **columns; /* of the last batch */
} OdmSelection;

/* `columns` is like "a, b", or unset. */
gboolean odm_selection_init (OdmSelection *selection, const char *columns, GError **error);
void odm_selection_clear (OdmSelection *selection);

gboolean odm_selection_find (OdmSelection *selection, const OdmBatch *batch, GError **error);
