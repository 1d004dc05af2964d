/* A table in memory -> blocks of trips, by the same rules as a file.
 *
 * But a history's bad record leaves an empty row, so that the matcher can count and number them. */
#pragma once

#include "arrow/abi.h"
#include "read/reader.h"

/* A column has a type that cannot hold its field. */
#define ODM_TYPE_ERROR (odm_type_error_quark ())
GQuark odm_type_error_quark (void);

/* A table's records have no place in bytes. */
#define ODM_NO_BYTE G_MAXUINT64

typedef struct {
  OdmReadOptions reading;
  const char *name;    /* for messages */
  const char *path;    /* of the file that it came from, if any */
  guint reach;         /* the links to keep at each end of a query's route; 0: all */
  gboolean takes_ends; /* a struct of origin and destination may stand for the route */
} OdmImportOptions;

typedef struct OdmImporter OdmImporter;

OdmImporter *odm_importer_new (const OdmImportOptions *options, GError **error);
void odm_importer_free (OdmImporter *importer);

/* Reads the table's next record batch, on several threads. Returns GBytes blocks. */
GPtrArray *odm_importer_read (OdmImporter *importer, const OdmArrowSchema *schema,
                              const OdmArrowArray *array, GError **error);

/* For records that are not in Arrow: fill the record, add it, and now and then take the blocks. */
OdmRecord *odm_importer_get_record (OdmImporter *importer);
gboolean odm_importer_add_record (OdmImporter *importer, gsize n_links, GError **error);
GPtrArray *odm_importer_take (OdmImporter *importer, GError **error);

/* After the last record: says what was wrong with the table. */
gboolean odm_importer_end (OdmImporter *importer, GError **error);

guint64 odm_importer_count_records (const OdmImporter *importer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmImporter, odm_importer_free)
