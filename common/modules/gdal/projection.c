#include "projection.h"

/* Any other text could be the name of a file. */
#define SYSTEM_PATTERN "^\\s*(\\{|(GEOG|GEOD|PROJ|COMPOUND|BOUND)(CS|CRS)\\[|(EPSG|ESRI|OGC):\\w+$)"

/* A GeoPackage must name one, so it has two that mean none. */
static gboolean
is_undefined (OGRSpatialReferenceH system)
{
  return !system || OSRIsLocal (system)
         || (OSRGetName (system) && g_str_has_prefix (OSRGetName (system), "Undefined"));
}

static gboolean
find_transformation (OGRSpatialReferenceH system, OGRCoordinateTransformationH *to_degrees,
                     GError **error)
{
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

gboolean
odm_gdal_find_transformation (OGRLayerH layer, OGRCoordinateTransformationH *to_degrees,
                              GError **error)
{
  return find_transformation (OGR_L_GetSpatialRef (layer), to_degrees, error);
}

void
odm_gdal_add_shape (OdmBytes *shapes, OGRGeometryH shape, OGRCoordinateTransformationH to_degrees)
{
  if (!shape || OGR_G_IsEmpty (shape))
    return;
  OGRGeometryH made = NULL;
  if (OGR_G_GetDimension (shape) == 2)
    shape = made = OGR_G_PointOnSurface (shape);
  else if (OGR_GT_IsNonLinear (OGR_G_GetGeometryType (shape)))
    shape = made = OGR_G_GetLinearGeometry (shape, 0, NULL);
  if (shape && (!to_degrees || OGR_G_Transform (shape, to_degrees) == OGRERR_NONE))
    OGR_G_ExportToIsoWkb (shape, wkbNDR, odm_bytes_extend (shapes, OGR_G_WkbSizeEx (shape)));
  OGR_G_DestroyGeometry (made);
  odm_gdal_check (NULL); /* the record is bad, not the file */
}

/* ---- For the shapes of tables ---- */

gpointer
odm_gdal_new_projection (const char *system, GError **error)
{
  ODM_GDAL_GUARD;
  OdmGdalProjection projection = { 0 };
  OGRSpatialReferenceH parsed = system ? OSRNewSpatialReference (NULL) : NULL;
  gboolean is_known = !system
                      || (g_regex_match_simple (SYSTEM_PATTERN, system, G_REGEX_RAW, 0)
                          && OSRSetFromUserInput (parsed, system) == OGRERR_NONE)
                      || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                                   "its coordinate system is not known; save it in WGS 84");
  if (parsed)
    OSRSetAxisMappingStrategy (parsed, OAMS_TRADITIONAL_GIS_ORDER);
  is_known = is_known && find_transformation (parsed, &projection.to_degrees, error);
  g_clear_pointer (&parsed, OSRRelease);
  return is_known ? g_memdup2 (&projection, sizeof projection) : NULL;
}

void
odm_gdal_free_projection (gpointer data)
{
  ODM_GDAL_GUARD;
  OdmGdalProjection *projection = data;
  OCTDestroyCoordinateTransformation (projection->to_degrees);
  g_free (projection);
}

void
odm_gdal_project (gpointer data, const OdmSpan *cells, gsize n_cells, OdmBytes *shapes,
                  gint64 *ends)
{
  ODM_GDAL_GUARD;
  OdmGdalProjection *projection = data;
  g_mutex_lock (&projection->lock);
  for (gsize i = 0; i < n_cells; i++) {
    OGRGeometryH shape = NULL;
    if (cells[i].size > 0)
      OGR_G_CreateFromWkbEx (cells[i].data, NULL, &shape, cells[i].size);
    odm_gdal_add_shape (shapes, shape, projection->to_degrees);
    OGR_G_DestroyGeometry (shape);
    ends[i] = (gint64) shapes->size;
  }
  g_mutex_unlock (&projection->lock);
}
