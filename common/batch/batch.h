/* What our own elements know about a batch beyond odmatch.h. */
#pragma once

#include "batch/block.h"

typedef struct {
  OdmColumn column;      /* under the name that users see */
  const char *base_name; /* without the prefix */
  OdmBlockRole role;
  guint run; /* how many reducers came before */
} OdmBatchEntry;

/* In the order of odm_batch_get_column. */
const OdmBatchEntry *odm_batch_get_entry (const OdmBatch *batch, gsize index);

/* The rule of the matchers that no reducer has followed yet, or NULL if there are none. */
const char *odm_batch_get_open_rule (const OdmBatch *batch);

/* A column that those matchers added, or NULL. */
const OdmColumn *odm_batch_find_open_column (const OdmBatch *batch, const char *name);

/* Sets *column to NULL if the batch lacks it, and fails only if it has another type. */
gboolean odm_batch_find_optional (const OdmBatch *batch, const char *name, OdmType type,
                                  const OdmColumn **column, GError **error);

/* NULL also if it has another type. */
static inline const OdmColumn *
odm_batch_find_of_type (const OdmBatch *batch, const char *name, OdmType type)
{
  const OdmColumn *column;
  return odm_batch_find_optional (batch, name, type, &column, NULL) ? column : NULL;
}

/* Fails with the element that adds the column, or else with the columns that there are. */
void odm_batch_set_missing_error (const OdmBatch *batch, const char *name, GError **error);

/* The block must outlive the batch. */
OdmBatch *odm_batch_new_from_block (GBytes *block, GError **error);
OdmBatch *odm_batch_new_from_blocks (const GPtrArray *blocks, GError **error);

/* An array that holds references to GBytes blocks. */
GPtrArray *odm_blocks_new (void);
GPtrArray *odm_blocks_copy (const GPtrArray *blocks);
gsize odm_blocks_count_bytes (const GPtrArray *blocks);
