/* The ways that tracks and lists of numbers are written. Each function adds to the open list of a
 * cell that odm_records_set has set. */
#pragma once

#include "read/syntax.h"

/* Whether the text starts as a track does. */
gboolean odm_text_could_be_track (OdmText text);

/* Reads the cell's string. A track is [[lon, lat], ...], in brackets of any kind, or a LINESTRING
 * in WKT. Numbers are like [1.5, 2.5], or bare. What is neither stays a string. */
void odm_cells_read_text (OdmCells *list);

/* Reads the rest of a list whose start the scanner has just read. */
OdmScanResult odm_scan_numbers (OdmScanner *scanner, const OdmValue *header, OdmCells *list);
