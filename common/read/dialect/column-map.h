/* A map of columns, as DataFrame.to_dict writes it. No trip is whole before the last column, so
 * all of it is held in memory, and then all of its rows. */
#pragma once

#include "read/format.h"
#include "read/formats/syntax.h"

#define ODM_LARGEST_COLUMN_MAP ((gsize) 256 << 20)

/* Adds the rows of a map that is wholly in hand. */
OdmScanResult odm_column_map_read (const OdmSyntax *syntax, OdmScanner *scanner, OdmCursor *cursor,
                                   GError **error);

gboolean odm_fail_map_too_large (GError **error);
