/* Answers many queries from the host's pair tables side by side, so that their cache misses
 * overlap. */
#pragma once

#include "index/tables/pair-tables.h"

#define ODM_MOST_LOOKUPS 256

typedef struct {
  const OdmPairTable *table;
  gsize row;
  guint32 end_key;
} OdmLookup;

typedef struct {
  OdmPairTables *tables;
  const OdmSortedTrips *sorted; /* NULL if there are no tables, and nothing may be added */
  const OdmQueries *queries;
  gsize count;
  OdmLookup waiting[ODM_MOST_LOOKUPS];
} OdmLookups;

void odm_lookups_init (OdmLookups *lookups, OdmPairTables *tables, const OdmQueries *queries);

/* Takes the numbers of a row's keys. Returns FALSE if its start key has no table. */
gboolean odm_lookups_add (OdmLookups *lookups, gsize row, gsize start_key, gsize end_key);

/* Returns the flags of those rows. */
guint odm_lookups_answer (const OdmLookups *lookups, const OdmIndex *index,
                          const OdmTotals *totals);
