/* Which columns get written. */
#pragma once

#include "odmatch.h"

/* Splits "a, b" into names. */
GStrv odm_selection_parse (const char *columns, GError **error);

/* The answers in the batch, or the trips' own fields if it has none. */
GStrv odm_selection_new_default (const OdmBatch *batch);

/* The batch's columns of those names, to be freed with g_free. */
const OdmColumn **odm_selection_find (GStrv names, const OdmBatch *batch, GError **error);
