/* Untrusted bytes -> a checked view of one block. */
#pragma once

#include "batch/block.h"

typedef struct {
  OdmBlockRole role;
  const char *label;
  gsize size, n_rows, n_columns;
  OdmColumn *columns; /* owned, children included; free with g_free */
} OdmBlockView;

/* Opens the block that starts `bytes`, which must be aligned. */
gboolean odm_block_view_init (OdmBlockView *view, const guint8 *bytes, gsize size, GError **error);

gboolean odm_refuse_batch (GError **error, const char *why);
