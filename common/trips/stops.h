/* The places of a matrix, as a file or a table lists them. */
#pragma once

#include "read/schema.h"

typedef enum {
  ODM_STOP_ID,
  ODM_STOP_LAT,
  ODM_STOP_LON,
  ODM_STOP_POINT, /* it has no column */
  ODM_N_STOP_FIELDS
} OdmStopField;

extern const OdmOtherNames odm_stop_names[ODM_N_STOP_FIELDS];

/* Takes fields and header. */
OdmSchema *odm_stop_schema_new (const OdmSettings *settings, GError **error);
