/* Gives the cells of records their fields' types. */
#pragma once

#include "read/records.h"

/* For a time of the current record. Fails if its day cannot be told from its month. */
gboolean odm_records_settle_date (OdmRecords *records, guint field, GError **error);

/* Converts those that were added. */
void odm_records_convert (OdmRecords *records);

/* Scales the numbers that do not say their unit. */
void odm_cells_apply_unit (OdmCells *column, double size);

/* What the input's first records show; or, if it cannot be read again, all of them so far. */
OdmHabits odm_records_ask_start (const OdmRecords *records);
