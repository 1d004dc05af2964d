/* The columns match_list and match_departs: each query's last matches, in history order. */
#pragma once

#include "index/past-trip.h"
#include "index/tables/pair-tables.h"

typedef struct {
  const OdmQueries *queries;
  guint window;
  gsize most;                                 /* entries a query */
  const OdmColumn *earlier, *earlier_departs; /* those of the matchers before, or NULL */
  guint64 records_before;

  OdmColumnBuilder *lists, *departs; /* their length is the row at hand */
  GArray *entries, *matches;         /* of that row */
} OdmListing;

/* Whether a column that came from upstream has the shape of a match_list. */
gboolean odm_listing_accepts (const OdmColumn *column);

void odm_listing_begin (OdmListing *listing, const OdmQueries *queries, guint window, gsize most);
void odm_listing_clear (OdmListing *listing);

/* A row gets its matches from the newest to the oldest. Returns FALSE if it has enough. */
gboolean odm_listing_add_older (OdmListing *listing, const OdmPastTrip *past);

/* Adds the matches in an index with windows, but none whose number is below `oldest`. */
void odm_listing_search (OdmListing *listing, const OdmIndex *index, OdmPairTables *tables,
                         const OdmLabels *labels, guint32 oldest);

/* The ids' text must last until this call. */
void odm_listing_end_row (OdmListing *listing);
