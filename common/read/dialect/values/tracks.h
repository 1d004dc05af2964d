/* The ways that tracks and lists of numbers are written. Each function adds to the open list of a
 * cell that odm_records_set has set. */
#pragma once

#include "read/dialect/values/geometry.h"

/* Reads the cell's string: a geometry, or numbers like [1.5, 2.5] or bare. What is neither stays a
 * string. */
void odm_cells_read_text (OdmCells *list, OdmRecords *records);

/* Reads the rest of a list whose start the scanner has just read. */
OdmScanResult odm_scan_numbers (OdmScanner *scanner, const OdmValue *header, OdmCells *list);
