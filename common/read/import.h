/* Records in memory -> blocks, by the same rules as a file.
 *
 * But a history's bad record leaves an empty row, so that the matcher can count and number them. */
#pragma once

#include "read/formats/arrow.h"
#include "read/reader.h"

typedef struct OdmImporter OdmImporter;

/* Takes the schema, which is also the options'. `name` is for messages. */
OdmImporter *odm_importer_new (OdmSchema *schema, const char *name, const OdmReadOptions *options);
void odm_importer_free (OdmImporter *importer);

/* Adds the records first .. end - 1 of a source. */
typedef gboolean (*OdmImportFunc) (gconstpointer source, gsize first, gsize end, OdmRows *rows,
                                   GError **error);

/* Both read a table's next part, and return GBytes blocks. Only Arrow's uses other threads. */
GPtrArray *odm_importer_read (OdmImporter *importer, OdmImportFunc add, gconstpointer source,
                              gsize n_records, GError **error);
GPtrArray *odm_importer_read_arrow (OdmImporter *importer, const OdmArrowSchema *types,
                                    const OdmArrowArray *array, GError **error);

/* A part that fails with ODM_JOB_ERROR_DATE_ORDER may be read again once a later one has settled
 * that. While the importer looks ahead, parts give no blocks. Returns whether it is settled. */
gboolean odm_importer_look_ahead (OdmImporter *importer, gboolean looks_ahead);

/* After the last part: says what was wrong with the table. */
gboolean odm_importer_end (OdmImporter *importer, guint64 *n_records, GError **error);
