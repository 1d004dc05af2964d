/* Queries that lie in a GPU's memory, and room there for their estimates. */
#pragma once

#include "index/query.h"

typedef struct {
  int ordinal;
  gpointer stream;           /* the caller's cudaStream_t, on which all the work is done */
  OdmQueries queries;        /* without bitmaps */
  const double *simple_etas; /* may be NULL */
  OdmClassicRule rule;

  /* A missing value is NaN. */
  double *estimates, *eta_zs, *spreads;
  gint64 *matches, *trajlens;

  /* On the host. */
  guint flags;
  guint64 n_matched;
  gboolean is_answered; /* FALSE if only the host can answer them, or say what is wrong */
} OdmResidentPairs;
