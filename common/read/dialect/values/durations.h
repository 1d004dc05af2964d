/* The ways that lengths of time are written. */
#pragma once

#include "read/value.h"

/* From a value that says its unit: a duration, or text like 00:10:00, 0 days 00:10:00 and PT912S.
 */
gboolean odm_value_to_duration (const OdmValue *value, double *seconds);
