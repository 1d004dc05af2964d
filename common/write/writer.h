/* Batches -> a file or a pipe. */
#pragma once

#include "io/output.h"
#include "write/encoding.h"

typedef struct OdmWriter OdmWriter;

OdmWriter *odm_writer_new (const OdmSettings *settings, GError **error);

/* Discards an atomic file that was not finished. */
void odm_writer_free (OdmWriter *writer);

const OdmOutput *odm_writer_get_output (const OdmWriter *writer);

/* Whether the first rows settle the columns' types, as in Parquet and Arrow. */
gboolean odm_writer_settles_types (const OdmWriter *writer);

/* Takes a batch as its GBytes blocks. The first settles the default columns. */
gboolean odm_writer_add (OdmWriter *writer, const GPtrArray *blocks, OdmCancel *cancel,
                         GError **error);

/* Leaves the output whole as far as it goes. Completes a call that was cancelled. */
gboolean odm_writer_flush (OdmWriter *writer, OdmCancel *cancel, GError **error);

/* Writes the rest, and then publishes the file. `finish` does both. */
gboolean odm_writer_complete (OdmWriter *writer, OdmCancel *cancel, GError **error);
gboolean odm_writer_publish (OdmWriter *writer, GError **error);
gboolean odm_writer_finish (OdmWriter *writer, OdmCancel *cancel, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmWriter, odm_writer_free)
