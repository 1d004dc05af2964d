/* A file's layers as tables. The functions are as in OdmGeoLibrary. */
#pragma once

#include "dataset.h"
#include "projection.h"

/* The sources of columns that are no field. */
enum {
  ODM_SOURCE_SHAPE = -1,
  ODM_SOURCE_NUMBER = -2,
  ODM_SOURCE_TRACK = -3
};

typedef struct {
  OdmGeoLayer public;
  GDALDatasetH *dataset; /* a GRcBox */
  OGRLayerH handle;
  int *sources; /* by column: the place of its field */
  OdmArrowSchema *columns;
  char *file_name;
  int track_field; /* or -1 */
} OdmGdalLayer;

GPtrArray *odm_gdal_open_layers (const char *path, OdmGeoWishes wishes, GError **error);

/* In features.c. */
gboolean odm_gdal_read_layer (OdmGeoLayer *layer, const int *columns, gsize n_columns,
                              OdmArrowBatchFunc take, gpointer data, GError **error);
