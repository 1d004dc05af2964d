/* An output format: columns -> bytes. */
#pragma once

#include "batch/column.h"
#include "io/arrow-library.h"
#include "support/bytes.h"
#include "write/lines.h"

typedef struct {
  const OdmColumn *const *columns;
  gsize n_columns;
  gboolean has_keys;
  guint64 n_rows_before;
  OdmLineColumns lines; /* for an encoder that has lines */
} OdmTable;

typedef struct {
  const char *media_type;
  OdmTableKind table_kind; /* if it has one, table-encoder.h does the work, and the rest is NULL */
  gboolean has_lines;      /* it is for maps */

  /* What stands before so many rows in a file that holds one array. It is written again as the
   * file grows, so its size must not change. NULL for a format of lines. */
  gboolean (*start_array) (OdmBytes *bytes, guint64 n_rows, GError **error);

  /* What stands before the first row. May be NULL. */
  void (*add_header) (OdmBytes *bytes, const OdmTable *table);

  /* Several threads may add rows of one table, each to bytes of its own. */
  void (*add_rows) (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count);

  const char *footer; /* may be NULL */
} OdmEncoder;

extern const OdmEncoder odm_encoder_msgpack, odm_encoder_csv, odm_encoder_jsonl,
    odm_encoder_geojson;
