/* Some columns of many batches -> one Arrow record batch. */
#pragma once

#include "batch/arrow-abi.h"
#include "batch/column-builder.h"

/* An Arrow column has one type. So ids are int64 if all fit that, or else the first that fits of
 * uint64, string and binary, with an integer among strings as its digits. */
typedef enum {
  ODM_IDS_OR_ROW_NUMBERS,
  ODM_IDS_OR_NULLS,
  ODM_KEYS_OR_NULLS, /* always int64: equal for equal ids */
} OdmIdStyle;

/* The column that Arrow would get for these ids. */
OdmColumnBuilder *odm_ids_to_one_type (const OdmColumn *ids);

typedef struct OdmExporter OdmExporter;

/* `columns` is as the sink's property; NULL takes the usual ones. */
OdmExporter *odm_exporter_new (const char *columns, OdmIdStyle id_style, GError **error);
void odm_exporter_free (OdmExporter *exporter);

/* As odm_column_builder_shun_nanoseconds, for all that is taken from now on. */
void odm_exporter_shun_nanoseconds (OdmExporter *exporter);

/* Copies the columns, so that the rest of the batch need not be kept. */
gboolean odm_exporter_add (OdmExporter *exporter, const OdmBatch *batch, GError **error);

/* Hands the rows over without a copy, and starts afresh. Without a batch it has no columns. */
void odm_exporter_take (OdmExporter *exporter, OdmArrowSchema *schema, OdmArrowArray *array);

/* The same for more rows of a table that has its types already. Fails if they do not fit those. */
gboolean odm_exporter_take_like (OdmExporter *exporter, const OdmArrowSchema *schema,
                                 OdmArrowArray *array, GError **error);

/* Adds a batch of our own GBytes blocks to no rows, and takes it. Where it can, it borrows. */
gboolean odm_exporter_take_batch (OdmExporter *exporter, GPtrArray *blocks, OdmArrowSchema *schema,
                                  OdmArrowArray *array, GError **error);

/* Chooses and checks the columns as adding would, and gives their bytes. */
gboolean odm_exporter_measure (OdmExporter *exporter, const OdmBatch *batch, gsize *size,
                               GError **error);

/* Moves the rows so far to a new exporter of the same columns. It must have had a batch. */
OdmExporter *odm_exporter_split (OdmExporter *exporter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmExporter, odm_exporter_free)
