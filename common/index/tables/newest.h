/* Finds the newest trips among some entries of a pair table, without looking at the others.
 *
 * It is a tree whose leaves are the entries, and whose nodes hold the highest number under them. */
#pragma once

#include "index/tables/pair-table.h"

typedef struct {
  const OdmIndex *index;
  const OdmSortedTrips *sorted;
  const OdmPairTable *table;
  const guint32 *nodes; /* level by level, from the lowest; NULL to look at every entry */
} OdmNewestTree;

gsize odm_newest_count_nodes (const OdmPairTable *table);
void odm_newest_fill_nodes (const OdmNewestTree *tree, guint32 *nodes);

/* Gets a trip's rank. Returns the lowest number that is still wanted. */
typedef guint32 (*OdmOfferFunc) (guint32 rank, gpointer data);

/* Offers at least those of the entries that are wanted, the newer ones mostly first. */
void odm_newest_offer (const OdmNewestTree *tree, OdmRange entries, guint32 lowest_wanted,
                       OdmOfferFunc offer, gpointer data);
