/* GPS fixes: where a vehicle was at some time. A batch of them has a column for each field. */
#pragma once

#include "read/schema.h"

#define ODM_FIXES_CAPS "application/x-odmatch-fixes, version=(int)1"

typedef enum {
  ODM_FIX_VEHICLE,
  ODM_FIX_TIME,
  ODM_FIX_LAT,
  ODM_FIX_LON,
  ODM_FIX_OCCUPIED,
  ODM_FIX_POINT, /* this and the rest have no column */
  ODM_FIX_NORTH_SOUTH,
  ODM_FIX_EAST_WEST,
  ODM_N_FIX_FIELDS
} OdmFixField;

extern const OdmRecordType odm_fix_type;
extern const OdmOtherNames odm_fix_names[ODM_N_FIX_FIELDS];

/* Takes the settings of a reader, but keep. A bad record gets a row without values. */
OdmSchema *odm_fix_schema_new (const OdmSettings *settings, GError **error);
