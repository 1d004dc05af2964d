/* Tells what a map at the top of an input is. The answer never depends on how many of the input's
 * bytes are in hand. */
#pragma once

#include "read/formats/syntax.h"

typedef enum {
  ODM_SHAPE_TRIP,
  ODM_SHAPE_WRAPPER,
  ODM_SHAPE_KEYED,
  ODM_SHAPE_COLUMNS,
  ODM_SHAPE_REFUSED, /* holds trips, which would be lost if it were taken for one */
} OdmShape;

typedef struct {
  OdmShape shape;
  const char *why_refused;

  /* Where a wrapper's trips start, and its two containers there. */
  const guint8 *trips_at;
  OdmContainer map, list;
  gboolean is_named_trips;
  gboolean wraps_map; /* and not a list; trips_at is then before that map's start */
  OdmShape wrapped_shape;
} OdmSurvey;

/* Moves the scanner as far as it had to look, which for columns is to their end. Uses the record
 * as scratch. */
OdmScanResult odm_survey_map (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record,
                              gboolean may_be_empty, OdmSurvey *survey);

/* As odm_survey_map, for a map under a wrapper's key. TRIP means that it holds no trips. */
OdmScanResult odm_survey_inner_map (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record,
                                    OdmShape *shape);

/* Whether there is a trip among the first items of the list that was just opened. */
OdmScanResult odm_survey_list (const OdmSyntax *syntax, OdmScanner *scanner, OdmContainer list,
                               OdmRecord *record, gboolean *holds_trips);
