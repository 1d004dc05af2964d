#include "io/geo-loader.h"

#include "io/module.h"

static void
start (gconstpointer library)
{
  ((const OdmGeoLibrary *) library)->start ();
}

static OdmModule module = {
  .file = "libodmatch-gdal.so",
  .symbol = G_STRINGIFY (ODM_GEO_LIBRARY),
  .bytes_to_load = (gsize) 256 << 20,
  .start = start,
  .users = "GIS files, projections and xlsx",
  .way_out = "install GDAL's headers (libgdal-dev), and then run ./bootstrap, or for Python "
             "install the package again from its source",
};

const OdmGeoLibrary *
odm_geo_library_get (GError **error)
{
  return odm_module_get (&module, error);
}
