/* Guesses which columns of a table hold the fields that it seems to lack. The guess is only ever
 * shown to the user. */
#pragma once

#include "read/schema.h"

/* Says what is missing and how to name it. `found` are the fields that the columns do have. */
char *odm_suggest_fields (const OdmSchema *schema, const char *const *columns, guint32 found);
