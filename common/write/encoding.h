/* Batches -> bytes, wherever those go: the format, the layout and the columns of one output. */
#pragma once

#include "support/settings.h"
#include "write/encoder.h"
#include "write/selection.h"

typedef struct {
  const OdmEncoder *encoder;
  OdmSelection selection;
  OdmTable table;
  gboolean has_begun;
} OdmEncoding;

/* The location may be NULL. */
OdmEncoding *odm_encoding_new (const OdmSettings *settings, GError **error);
void odm_encoding_free (OdmEncoding *encoding);

/* Finds the batch's columns. The first batch settles the default ones, and adds any header. */
gboolean odm_encoding_start_batch (OdmEncoding *encoding, const OdmBatch *batch, OdmBytes *bytes,
                                   GError **error);

/* Adds rows of that batch. */
void odm_encoding_add_rows (const OdmEncoding *encoding, gsize first, gsize count, OdmBytes *bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEncoding, odm_encoding_free)
