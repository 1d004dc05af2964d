/* Fields in a map inside a record. They go by their path, such as start.lat. */
#pragma once

#include "read/syntax.h"

#define ODM_LONGEST_PATH 128

/* The members of this map, which a GeoJSON feature has, also go by their own names. */
#define ODM_PROPERTIES "properties"

/* Writes the path of a member after that of its parent, which is in the buffer already. Returns its
 * size, or 0 if it does not fit. */
gsize odm_path_extend (char path[ODM_LONGEST_PATH], gsize size, OdmText member);

/* Reads the rest of a map whose start the scanner has just read, under a record's key. `name` may
 * be NULL, and so may `key`, which is the schema's for it. */
OdmScanResult odm_scan_nested (OdmScanner *scanner, const OdmValue *name, const OdmKey *key,
                               const OdmValue *header);
