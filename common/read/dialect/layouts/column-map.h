/* A map of columns, as DataFrame.to_dict writes it. No record is whole before the last column, so
 * all of it is held in memory, and then all of its rows. */
#pragma once

#include "read/syntax.h"

#define ODM_LARGEST_COLUMN_MAP ((gsize) 256 << 20)

/* Adds the rows of a map that is wholly in hand. */
OdmScanResult odm_column_map_read (OdmScanner *scanner, OdmCursor *cursor, GError **error);

OdmScanResult odm_refuse_large_map (const OdmRecordType *type, GError **error);
