/* Batches -> the bytes of Parquet, of an Arrow file or of an Arrow stream.
 *
 * A file's rows are gathered into row groups, each of which is encoded while the next is gathered.
 * A stream holds no row back. The first rows settle the columns' types. */
#pragma once

#include "io/arrow-library.h"
#include "odmatch.h"
#include "support/bytes.h"
#include "support/settings.h"

typedef struct OdmTableEncoder OdmTableEncoder;

OdmTableEncoder *odm_table_encoder_new (OdmTableKind kind, const OdmSettings *settings,
                                        GError **error);
void odm_table_encoder_free (OdmTableEncoder *encoder);

/* Both append the bytes that are ready. After a failure, only free the encoder. */
gboolean odm_table_encoder_add (OdmTableEncoder *encoder, const OdmBatch *batch, OdmBytes *bytes,
                                GError **error);
gboolean odm_table_encoder_finish (OdmTableEncoder *encoder, OdmBytes *bytes, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTableEncoder, odm_table_encoder_free)
