/* Arrow's numbers and times as typed columns of records. */
#pragma once

#include "read/formats/arrow-view.h"
#include "read/records.h"

/* Sets a field for the next `count` records, at most ODM_MOST_RECORDS. Returns FALSE if the type or
 * one of the values needs a closer look, which only a cell gets. */
gboolean odm_arrow_set_typed (OdmRecords *records, const OdmKey *key, const OdmArrowView *view,
                              gsize first, gsize count);
