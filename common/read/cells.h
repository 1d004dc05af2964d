/* What the cells of a table hold: lists of ids, and numbers as locales write them. */
#pragma once

#include "read/record.h"
#include "read/text.h"

/* Sets link_id from [1, 2], ['a', 'b'], {1,2}, [1 2] or 1,2. */
gboolean odm_cell_read_links (OdmText cell, const OdmKey *key, OdmRecord *record, GError **error);

/* Whether the cell opens a list and does not close it. */
gboolean odm_cell_is_unclosed (OdmText cell);

/* `decimal_mark` is the table's. A number that can only be read with the other mark changes it.
 * Fails on one that could mean two things. */
gboolean odm_cell_read_quantity (OdmText cell, const OdmKey *key, char *decimal_mark,
                                 OdmRecord *record, GError **error);
