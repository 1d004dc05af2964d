/* A pull scanner for MessagePack. It allocates nothing and believes no header. */
#pragma once

#include "read/formats/syntax.h"

/* Reads a scalar, or the header of a list or a map. */
OdmScanResult odm_scan_value (OdmScanner *scanner, OdmValue *value);

/* Passes over what a value just read contains. `depth` is how many containers are around it. */
OdmScanResult odm_scan_skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth);

/* Reads one whole value, as a record or as one of its fields. */
OdmScanResult odm_scan_record (OdmScanner *scanner, OdmRecord *record);
OdmScanResult odm_scan_field (OdmScanner *scanner, const OdmKey *key, OdmRecord *record);
