/* What match_list shows of each history trip, in history order: its order_id and its eta. */
#pragma once

#include "batch/batch.h"

typedef struct {
  GBytes *block;
  OdmBatch *batch;
  const OdmColumn *ids, *etas;
} OdmLabels;

/* Takes the block, even on failure. */
gboolean odm_labels_init (OdmLabels *labels, GBytes *block, GError **error);
void odm_labels_clear (OdmLabels *labels);

/* A row number is moved on by the records that came before this history. */
OdmId odm_labels_get_id (const OdmLabels *labels, gsize number, guint64 records_before);

static inline double
odm_labels_get_eta (const OdmLabels *labels, gsize number)
{
  return ((const double *) labels->etas->values)[number];
}
