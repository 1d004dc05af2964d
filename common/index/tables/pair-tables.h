/* The pair tables of one index on the host. A table is built once the searches that it would have
 * saved have cost about as much, so a short job and an even city pay for none. Any number of
 * threads may use them. */
#pragma once

#include "index/tables/newest.h"
#include "support/budget.h"

typedef struct OdmPairTables OdmPairTables;

/* The index and the budget must outlive them. NULL, which the others take too, if the index is too
 * small to need any. */
OdmPairTables *odm_pair_tables_new (const OdmIndex *index, OdmBudget *budget, guint threads);
void odm_pair_tables_free (OdmPairTables *tables);

/* NULL while no key has a table in this order. */
const OdmSortedTrips *odm_pair_tables_get_sorted (OdmPairTables *tables, OdmOrder order);

/* The table of the start key with this number, or NULL. Needs the sorted trips. */
const OdmPairTable *odm_pair_tables_find (OdmPairTables *tables, OdmOrder order, gsize start_key);

/* The same table, which must exist, for listing. It gets its nodes now, if the budget allows. */
OdmNewestTree odm_pair_tables_get_newest (OdmPairTables *tables, OdmOrder order, gsize start_key);

/* Counts the probes and matches of a search that had no table, and may build one. */
void odm_pair_tables_charge (OdmPairTables *tables, OdmOrder order, gint64 start_key, gsize steps);

/* The trips are sorted in the background, so that no query waits for that. This does. */
void odm_pair_tables_wait (OdmPairTables *tables);
