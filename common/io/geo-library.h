/* What the core asks of GDAL, which reads and writes the files of GIS tools, and knows their
 * projections. modules/gdal/ implements this. Errors are ODM_JOB_ERRORs, and name no file. */
#pragma once

#include "io/geo-features.h"
#include "support/error.h"

/* The module's one symbol. Its number changes with this file. */
#define ODM_GEO_LIBRARY odm_geo_library_1

typedef struct {
  /* The first call. */
  void (*start) (void);

  /* Adds all layers of a file, or of a folder of Shapefiles, to empty features. */
  gboolean (*read_zones) (const char *path, OdmGeoFeatures *features, GError **error);
} OdmGeoLibrary;
