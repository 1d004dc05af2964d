/* Gives an input's blocks the same columns, though its files or records may differ. A column that
 * has come once is in all later blocks, with a type that holds all of its values so far. */
#pragma once

#include "read/rows.h"

typedef struct {
  const OdmSchema *schema;
  OdmColumnBuilder *shape; /* without rows; NULL while all blocks have had the usual columns */
} OdmUnifier;

void odm_unifier_clear (OdmUnifier *unifier);

/* Takes note of a block's columns, and replaces the block if it has others. */
gboolean odm_unifier_apply (OdmUnifier *unifier, OdmParsed *parsed, GError **error);

GBytes *odm_unifier_new_empty_block (OdmUnifier *unifier);
