/* The files of GIS tools through GDAL: common/io/geo-library.h. */
#include "dataset.h"
#include "io/geo-library.h"
#include "projection.h"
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
};
