#include "projection.h"

/* A GeoPackage must name one, so it has two that mean none. */
static gboolean
is_undefined (OGRSpatialReferenceH system)
{
  return !system || OSRIsLocal (system)
         || (OSRGetName (system) && g_str_has_prefix (OSRGetName (system), "Undefined"));
}

gboolean
odm_gdal_find_transformation (OGRLayerH layer, OGRCoordinateTransformationH *to_degrees,
                              GError **error)
{
  OGRSpatialReferenceH system = OGR_L_GetSpatialRef (layer);
  *to_degrees = NULL;
  if (is_undefined (system))
    return odm_gdal_check (error);
  OGRSpatialReferenceH degrees = OSRNewSpatialReference (SRS_WKT_WGS84_LAT_LONG);
  OSRSetAxisMappingStrategy (degrees, OAMS_TRADITIONAL_GIS_ORDER);
  gboolean is_known = OSRIsSame (system, degrees)
                      || (*to_degrees = OCTNewCoordinateTransformation (system, degrees));
  OSRRelease (degrees);
  odm_gdal_check (NULL); /* PROJ reports the ways that it tried in vain */
  return is_known
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "its coordinate system, %s, cannot be turned into degrees; save it in WGS 84",
                      OSRGetName (system));
}
