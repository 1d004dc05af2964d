/* The files of GIS tools through GDAL: common/io/geo-library.h. */
#include "layers.h"
#include "package.h"
#include "workbook.h"
#include "zones.h"

static void
start (void)
{
  ODM_GDAL_GUARD;
  GDALAllRegister ();
  OSRSetPROJEnableNetwork (FALSE); /* or PROJ_NETWORK=ON would fetch a grid that a file names */
}

__attribute__ ((visibility ("default"))) const OdmGeoLibrary ODM_GEO_LIBRARY = {
  .start = start,
  .read_zones = odm_gdal_read_zones,
  .open = odm_gdal_open_layers,
  .read = odm_gdal_read_layer,
  .is_workbook = odm_gdal_is_workbook,
  .read_workbook = odm_gdal_read_workbook,
  .new_projection = odm_gdal_new_projection,
  .free_projection = odm_gdal_free_projection,
  .project = odm_gdal_project,
  .add_rings = odm_gdal_add_rings,
  .new_package = odm_gdal_new_package,
  .add_features = odm_gdal_add_features,
  .close_package = odm_gdal_close_package,
};
