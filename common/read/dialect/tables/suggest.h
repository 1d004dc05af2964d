/* Guesses which columns of a table hold the fields that it seems to lack, by their names and their
 * values. The guess is only ever shown to the user, and where two columns fit there is none. */
#pragma once

#include "read/sample.h"

/* Says what is missing and how to name it; NULL if nothing is. `found` are the fields that the
 * columns do have. */
char *odm_suggest_fields (const OdmSchema *schema, const OdmSample *sample, guint32 found);
