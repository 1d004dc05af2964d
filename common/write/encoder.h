/* An output format: columns -> bytes. */
#pragma once

#include "batch/column.h"
#include "support/bytes.h"

typedef enum {
  ODM_LAYOUT_RECORDS, /* one array of maps */
  ODM_LAYOUT_ROWS,    /* one array of arrays */
  ODM_LAYOUT_STREAM,  /* maps one after another */
} OdmLayout;

typedef struct {
  const OdmColumn *const *columns;
  gsize n_columns;
  gboolean has_keys;
} OdmTable;

typedef struct {
  /* What stands before so many rows in a file that holds one array. It is written again as the
   * file grows, so its size must not change. */
  gboolean (*start_array) (OdmBytes *bytes, guint64 n_rows, GError **error);

  void (*add_rows) (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count);
} OdmEncoder;

extern const OdmEncoder odm_encoder_msgpack;
