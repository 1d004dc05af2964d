/* What the index does not hold of each history trip, in history order. */
#pragma once

#include "batch/batch.h"
#include "batch/column-builder.h"

typedef struct {
  OdmId id;
  double eta, depart; /* NaN without a departure */
} OdmLabel;

typedef struct {
  GBytes *block;
  OdmBatch *batch;
  const OdmColumn *ids, *etas, *departs;
} OdmLabels;

/* Takes the block, even on failure. */
gboolean odm_labels_init (OdmLabels *labels, GBytes *block, GError **error);
void odm_labels_clear (OdmLabels *labels);

OdmLabel odm_labels_get (const OdmLabels *labels, gsize number);

/* A table whose block suits odm_labels_init. */
OdmColumnBuilder *odm_labels_table_new (void);
void odm_labels_table_add (OdmColumnBuilder *table, const OdmLabel *label);

/* A row number is moved on by the records that came before its history. */
static inline void
odm_label_renumber (OdmLabel *label, guint64 records_before)
{
  if (label->id.form == ODM_ID_ROW_NUMBER)
    label->id.key = (gint64) ((guint64) label->id.key + records_before);
}
