/* The rules for a trip, whatever it was read from. One without a route is already rejected. */
#include "read/records.h"
#include "trips/schema.h"

#define SLICE_SECONDS 300
#define DAY_SECONDS 86400

/* A slice counts, and so can be wrong, only where the day is known and there is no depart. */
static void
depart_from_slices (OdmCells *departs, OdmCells *slices, double day_start)
{
  guint64 wanted = isnan (day_start) ? 0 : ~(departs->usable | departs->unreadable);
  slices->unreadable &= wanted;
  ODM_FOR_BITS (row, slices->usable & wanted) {
    double seconds = SLICE_SECONDS * slices->numbers[row];
    if (seconds < 0 || seconds >= DAY_SECONDS) {
      slices->unreadable |= (guint64) 1 << row;
    } else {
      departs->numbers[row] = day_start + seconds;
      departs->usable |= (guint64) 1 << row;
    }
  }
}

static void
reject_if_required (OdmRecords *records, OdmField field)
{
  if (records->schema->required >> field & 1)
    odm_records_reject (records, field, ~records->columns[field].usable);
}

void
odm_trips_validate (OdmRecords *records)
{
  OdmCells *columns = records->columns;
  depart_from_slices (&columns[ODM_FIELD_DEPART], &columns[ODM_FIELD_SLICE_ID], records->day_start);
  if (!records->schema->is_history)
    return;
  guint64 finished = 0;
  for (gsize row = 0; row < records->length; row++)
    finished |= (guint64) (columns[ODM_FIELD_ETA].numbers[row] > 0) << row;
  odm_records_reject (records, ODM_FIELD_ETA, ~finished);
  reject_if_required (records, ODM_FIELD_DEPART);
  reject_if_required (records, ODM_FIELD_ORDER_ID);
}
