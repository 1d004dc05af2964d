/* Tells what a map at the top of an input is. The answer never depends on how many of the input's
 * bytes are in hand. */
#pragma once

#include "read/syntax.h"

typedef enum {
  ODM_SHAPE_TRIP,
  ODM_SHAPE_WRAPPER,
  ODM_SHAPE_KEYED,
  ODM_SHAPE_COLUMNS,
} OdmShape;

typedef struct {
  OdmShape shape;

  /* Where a wrapper's trips start, and its two containers there. */
  const guint8 *trips_at;
  OdmContainer map, list;
  gboolean is_named_trips;
} OdmSurvey;

/* Moves the scanner as far as it had to look, which for columns is to their end. Uses the record
 * as scratch. */
OdmScanResult odm_survey_map (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record,
                              gboolean is_first, OdmSurvey *survey);

/* Whether there is a trip among the first items of the list that was just opened. */
OdmScanResult odm_survey_list (const OdmSyntax *syntax, OdmScanner *scanner, OdmContainer list,
                               OdmRecord *record, gboolean *holds_trips);
