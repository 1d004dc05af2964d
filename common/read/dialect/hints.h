/* Names the likely cause of a value that cannot be read, instead of a parser for each. */
#pragma once

#include "read/schema.h"
#include "read/value.h"

/* Words to put after the fault, or "". */
const char *odm_hint_for (const OdmValue *value, OdmFieldType type);
