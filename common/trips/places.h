/* The checks that trips and fixes share. A place is a field of latitudes, and the next. */
#pragma once

#include "read/records.h"
#include "trips/cells.h"

#define ODM_WANTED_LATITUDE "a latitude from -90 to 90 (are latitude and longitude swapped?)"
#define ODM_WANTED_LONGITUDE "a longitude from -180 to 180"

/* Makes the value that is at fault unusable. */
static inline void
odm_records_check_places (OdmRecords *records, guint lat_field)
{
  OdmCells *lats = &records->columns[lat_field], *lons = lats + 1;
  guint64 both = lats->usable & lons->usable;
  if (!both || odm_are_surely_places (lats->numbers, lons->numbers, records->length))
    return;
  ODM_FOR_BITS (row, both) {
    if (!odm_is_longitude (lons->numbers[row]))
      lons->usable &= ~((guint64) 1 << row);
    else if (!odm_is_place (lats->numbers[row], lons->numbers[row]))
      lats->usable &= ~((guint64) 1 << row);
  }
}

static inline gboolean
odm_records_is_at_zero (const OdmRecords *records, gsize row, guint lat_field)
{
  const OdmCells *lats = &records->columns[lat_field], *lons = lats + 1;
  return (lats->named & lons->named) >> row & 1 && lats->numbers[row] == 0
         && lons->numbers[row] == 0;
}
