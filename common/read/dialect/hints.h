/* Names the likely cause of a value that cannot be read, instead of a parser for each. */
#pragma once

#include "read/schema.h"
#include "read/value.h"

#define ODM_HINT_FOR_PAIRS " (join the nodes of each link into one string, like \"7-8\")"

/* Beyond this, a coordinate is no slip in degrees. */
#define ODM_LARGEST_DEGREES 1000
#define ODM_HINT_FOR_METRES                                                                        \
  " (it seems to be in a projection's metres or feet; save it in degrees or in a format that "     \
  "names its CRS, and name any column of points in fields)"

/* Words to put after the fault, or "". */
const char *odm_hint_for (const OdmValue *value, const OdmKey *key);
