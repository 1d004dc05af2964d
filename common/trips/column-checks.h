/* Faults that no single trip shows, but a whole column does: a wrong unit, lost digits, or a table
 * that is laid out otherwise than it seems. The same checks serve every format. */
#pragma once

#include "read/records.h"

/* After odm_trips_validate. */
void odm_trips_gather_stats (const OdmRecords *records, OdmColumnStats *stats);

/* Warns of what a user could have meant, and fails for the rest. */
gboolean odm_trips_check_stats (const OdmColumnStats *stats, const OdmSchema *schema,
                                const char *name, const OdmListener *listener, GError **error);
