/* Which columns get written. */
#pragma once

#include "batch/column.h"

/* All zeros selects the answers in the first batch, or the trips' own fields if it has none, and
 * then the kept columns. */
typedef struct {
  GStrv names;
  gsize n_columns;
  const OdmColumn **columns; /* of the last batch */
  OdmColumn *views;          /* which those point to */
  guint usual_flags;         /* 0 unless it chose the names itself */
} OdmSelection;

/* `columns` is like "a, b", or unset. */
gboolean odm_selection_init (OdmSelection *selection, const char *columns, GError **error);
void odm_selection_clear (OdmSelection *selection);

/* Those of the names in `columns` that no element makes and that can thus only be the input's own,
 * with commas between. `prefix` is the reducer's, or NULL. */
char *odm_selection_list_foreign (const char *columns, const char *prefix);

/* Whether `columns`, which may be NULL, may name routes or tracks, so that all of each is needed.
 */
gboolean odm_selection_has_lines (const char *columns);

/* Those that are written of a matcher's and a reducer's without a model. Ends with NULL. */
extern const char *const odm_selection_classic_answers[];

/* A field that is also kept is written as it was given. */
const OdmColumn *odm_selection_find_column (const OdmBatch *batch, const char *name);

gboolean odm_selection_find (OdmSelection *selection, const OdmBatch *batch, GError **error);
