/* What the cells of a table hold: lists of ids, and numbers as locales write them. */
#pragma once

#include "read/dialect/text.h"
#include "read/record.h"

/* Sets link_id from [1, 2], ['a', 'b'], {1,2}, [1 2] or 1,2. */
gboolean odm_cell_read_links (OdmText cell, const OdmKey *key, OdmRecord *record, GError **error);

/* Whether the cell opens a list and does not close it. */
gboolean odm_cell_is_unclosed (OdmText cell);

/* How a table writes its numbers, as far as its rows have shown. */
typedef struct {
  char decimal_mark;
  gboolean has_relied_on_mark; /* to read a number like 1.260 */
} OdmNumberStyle;

/* A number that can only be read with the other decimal mark changes the style. Fails on one that
 * could mean two things. */
gboolean odm_cell_read_quantity (OdmText cell, const OdmKey *key, OdmNumberStyle *style,
                                 OdmRecord *record, GError **error);

/* Whether a time is in days since 1900, as a spreadsheet saves one that it has no format for. */
gboolean odm_is_spreadsheet_date (const OdmValue *time);
