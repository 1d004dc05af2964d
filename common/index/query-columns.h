/* The columns that a matcher reads from a batch of queries. */
#pragma once

#include "batch/batch.h"
#include "index/query.h"
#include "trips/keys.h"

typedef struct {
  OdmQueries queries;
  guint8 *is_asked, *has_id; /* owned; `queries` borrows them */
  gint64 *keys, *ids;        /* the same; NULL if the batch has them as they are */
  gsize n_asked;
  gsize n_lacking;      /* have ends, but not the keys or the depart that are needed */
  gsize first_lacking;  /* the first such row */
  const char *key_lack; /* what that lacks, if it is keys */
} OdmQueryColumns;

/* Under neighbours=all the ids only serve to notice a trip that matches itself. */
gboolean odm_query_columns_init (OdmQueryColumns *asked, const OdmBatch *batch,
                                 const OdmKeyColumns *keys, const OdmRule *rule, gboolean wants_ids,
                                 GError **error);

/* Only finds which rows are asked. */
gboolean odm_query_columns_init_without_keys (OdmQueryColumns *asked, const OdmBatch *batch,
                                              const OdmKeyColumns *keys, const OdmRule *rule,
                                              GError **error);

/* A column order_id with what each row is known by, so that a job can be cut up by key. */
GBytes *odm_query_columns_make_id_block (const OdmQueryColumns *asked);

void odm_query_columns_clear (OdmQueryColumns *asked);
