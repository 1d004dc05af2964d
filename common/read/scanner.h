/* A pull scanner for MessagePack. It allocates nothing and believes no header. */
#pragma once

#include "read/record.h"
#include "read/runs.h"

typedef enum {
  ODM_SCAN_OK,
  ODM_SCAN_SHORT,   /* more bytes are needed */
  ODM_SCAN_INVALID, /* `at` is on the byte 0xc1 */
  ODM_SCAN_TOO_DEEP,
  ODM_SCAN_TOO_LARGE,
  ODM_SCAN_TOO_MANY_LINKS,
} OdmScanResult;

typedef struct {
  const guint8 *at, *end;
  const OdmRuns *runs;
} OdmScanner;

/* Reads a scalar, or the header of a list or a map. */
OdmScanResult odm_scan_value (OdmScanner *scanner, OdmValue *value);

/* Passes over what a value just read contains. `depth` is how many containers are around it. */
OdmScanResult odm_scan_skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth);

/* Reads one whole value as a record. */
OdmScanResult odm_scan_record (OdmScanner *scanner, OdmRecord *record);
