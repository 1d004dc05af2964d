/* The layers of a GIS file that hold a job's records, as one table. Errors do not name the file. */
#pragma once

#include "io/geo-library.h"
#include "io/location.h"
#include "read/schema.h"

typedef struct OdmGeoTable OdmGeoTable;

/* Borrows the schema. */
OdmGeoTable *odm_geo_table_open (const OdmFile *file, const OdmSchema *schema, GError **error);
void odm_geo_table_free (OdmGeoTable *table);

/* Of its first layer. */
const OdmArrowSchema *odm_geo_table_get_types (const OdmGeoTable *table);

/* Gives the columns that the schema wants, on any one thread. */
gboolean odm_geo_table_read (OdmGeoTable *table, gboolean all_columns, OdmArrowBatchFunc take,
                             gpointer data, GError **error);

/* For layers or sheets, of which several could be meant. */
gboolean odm_fail_to_choose (const char *parts, const GPtrArray *names, const OdmSchema *schema,
                             GError **error);
