/* Batches -> bytes, wherever those go: the format, the layout and the columns of one output. */
#pragma once

#include "io/output.h"
#include "support/settings.h"
#include "write/encoder.h"

typedef struct OdmEncoding OdmEncoding;

/* The location may be NULL. `is_stream` says that the bytes are read as they come. */
OdmEncoding *odm_encoding_new (const OdmSettings *settings, gboolean is_stream, GError **error);
void odm_encoding_free (OdmEncoding *encoding);

/* Whether the format is one for maps. */
gboolean odm_encoding_would_draw (const OdmSettings *settings);

const OdmEncoder *odm_encoding_get_encoder (const OdmEncoding *encoding);

/* Lets Parquet, Arrow and GeoPackage go to a file that is not visible without a copy, in place of
 * `bytes`. Returns whether they will. Nothing else may then be written until it is finished or
 * freed. */
gboolean odm_encoding_write_to (OdmEncoding *encoding, OdmOutput *output);

/* Appends the rows of a batch's GBytes blocks, which Parquet and an Arrow file may hold back for a
 * while. The first batch settles the default columns. */
gboolean odm_encoding_add (OdmEncoding *encoding, const GPtrArray *blocks, OdmBytes *bytes,
                           GError **error);

guint64 odm_encoding_count_rows (const OdmEncoding *encoding);

/* For a file that is appended to, the header is left out of the bytes, and is here instead. */
OdmSpan odm_encoding_get_header (const OdmEncoding *encoding);

/* Appends what follows the last row. Call it once. */
gboolean odm_encoding_finish (OdmEncoding *encoding, OdmBytes *bytes, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEncoding, odm_encoding_free)
