/* Sorts an index's trips on the host, and keeps what building pair tables needs. */
#pragma once

#include "index/tables/pair-table.h"

typedef struct {
  OdmSortedTrips trips;
  guint32 *positions; /* by rank */
  guint32 *end_keys;  /* by rank, `window` numbers; ODM_NO_KEY after the last */
} OdmSortedIndex;

#define ODM_NO_KEY G_MAXUINT32

gsize odm_sorted_index_count_bytes (const OdmIndex *index);

/* FALSE without the memory. Clear it afterwards in any case. */
gboolean odm_sorted_index_init (OdmSortedIndex *sorted, const OdmIndex *index, OdmOrder order,
                                guint threads);
void odm_sorted_index_clear (OdmSortedIndex *sorted);
