/* A table's columns of shapes, as GeoParquet's metadata and GeoArrow's types describe them. GDAL is
 * loaded only for those that are read, and are not points or lines in degrees. */
#pragma once

#include "read/formats/arrow-view.h"
#include "read/schema.h"

typedef struct OdmGeoColumns OdmGeoColumns;

/* Borrows the schema. Errors do not name the file. */
OdmGeoColumns *odm_geo_columns_new (const OdmArrowSchema *types, const OdmSchema *schema,
                                    GError **error);
void odm_geo_columns_free (OdmGeoColumns *columns);

/* The place of the main column of shapes, or -1. Its system is left NULL for degrees. */
int odm_geo_find_shapes (const OdmArrowSchema *types, char **system);

/* What a column is read as. The main one is `geometry`, unless its own name is a field's. */
const char *odm_geo_columns_rename (const OdmGeoColumns *columns, const char *name);

/* Renames the columns of a record batch, and points them to shapes in degrees. Any thread may. */
void odm_geo_columns_apply (const OdmGeoColumns *columns, OdmArrowView *batch, gsize n_rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmGeoColumns, odm_geo_columns_free)
