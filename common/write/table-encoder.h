/* Batches -> the bytes of Parquet, of an Arrow file or of an Arrow stream.
 *
 * A file's rows are gathered into row groups, which are encoded side by side.
 * A stream holds no row back. The first rows settle the columns' types. */
#pragma once

#include "io/arrow-library.h"
#include "io/output.h"
#include "odmatch.h"
#include "support/bytes.h"
#include "support/settings.h"

typedef struct OdmTableEncoder OdmTableEncoder;

OdmTableEncoder *odm_table_encoder_new (OdmTableKind kind, const OdmSettings *settings,
                                        GError **error);
void odm_table_encoder_free (OdmTableEncoder *encoder);

/* Sends the bytes to a file instead, in the background. Call it first. Borrows the output. */
void odm_table_encoder_write_to (OdmTableEncoder *encoder, OdmOutput *output);

/* Both append the bytes that are ready. After a failure, only free the encoder. It may
 * keep the batch's GBytes blocks for a while. */
gboolean odm_table_encoder_add (OdmTableEncoder *encoder, const GPtrArray *blocks,
                                const OdmBatch *batch, OdmBytes *bytes, GError **error);
gboolean odm_table_encoder_finish (OdmTableEncoder *encoder, OdmBytes *bytes, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTableEncoder, odm_table_encoder_free)
