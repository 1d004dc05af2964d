/* Gives the cells of records their fields' types. */
#pragma once

#include "read/records.h"

/* For a time of the current record. Fails if its day cannot be told from its month. */
gboolean odm_records_settle_date (OdmRecords *records, guint field, GError **error);

/* Converts those that were added. */
void odm_records_convert (OdmRecords *records);

/* Scales the numbers that do not say their unit. */
void odm_cells_apply_unit (OdmCells *column, double size);

/* What a survey finds; or, if the input cannot be read again, what its records so far show. */
OdmHabits odm_records_ask (const OdmRecords *records, OdmQuestion question);
