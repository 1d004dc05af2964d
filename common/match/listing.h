/* The match_list column: each query's last matches, in history order. */
#pragma once

#include "batch/column-builder.h"
#include "match/labels.h"
#include "match/search.h"

typedef struct {
  const OdmIndex *index; /* with its windows */
  const OdmLabels *labels;
  gsize most;               /* entries a query */
  const OdmColumn *earlier; /* the list of the matchers before, or NULL */
  guint64 records_before;
} OdmListing;

/* Whether a column that came from upstream has the shape of a match_list. */
gboolean odm_listing_accepts (const OdmColumn *column);

/* Searches again only for the queries whose count is not 0. */
OdmColumnBuilder *odm_listing_build (const OdmListing *listing, const OdmQueries *queries,
                                     const guint64 *counts);
