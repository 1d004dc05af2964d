#include "package.h"

#include <cpl_conv.h>
#include <fcntl.h>
#include <gdal.h>
#include <ogr_srs_api.h>
#include <unistd.h>

#include "archive.h"

#define LAYER "trips"

static gboolean
check_writing (const OdmGdalGuard *guard, GError **error)
{
  return !guard->failure
         || odm_fail (error, ODM_JOB_ERROR_WRITE,
                      "cannot be written: %s; check that there is room for it twice",
                      /* SQLite's cause follows its statement. */
                      g_strrstr (guard->failure, ": ") ? g_strrstr (guard->failure, ": ") + 2
                                                       : guard->failure);
}

/* Adds underscores until no column has the name. */
static char *
make_option (const char *option, const char *usual, const char *const *names)
{
  g_autoptr (GString) own = g_string_new (usual);
  for (const char *const *name = names; *name;)
    if (EQUAL (*name++, own->str)) {
      g_string_append_c (own, '_');
      name = names;
    }
  return g_strconcat (option, "=", own->str, NULL);
}

static void
add_layer (GDALDatasetH dataset, const char *const *names, const OdmGeoFieldType *types)
{
  static const OGRFieldType field_types[] = {
    [ODM_GEO_INTEGER] = OFTInteger64,
    [ODM_GEO_BOOLEAN] = OFTInteger,
    [ODM_GEO_REAL] = OFTReal,
    [ODM_GEO_TEXT] = OFTString,
  };
  g_autofree char *key = make_option ("FID", "fid", names),
                  *shape = make_option ("GEOMETRY_NAME", "geom", names);
  /* An index would grow in memory. */
  char *options[] = { key, shape, "SPATIAL_INDEX=NO", NULL };
  OGRSpatialReferenceH degrees = OSRNewSpatialReference (SRS_WKT_WGS84_LAT_LONG);
  OSRSetAxisMappingStrategy (degrees, OAMS_TRADITIONAL_GIS_ORDER);
  OGRLayerH layer = GDALDatasetCreateLayer (dataset, LAYER, degrees, wkbLineString, options);
  OSRRelease (degrees);
  for (gsize i = 0; layer && names[i]; i++) {
    OGRFieldDefnH field = OGR_Fld_Create (names[i], field_types[types[i]]);
    OGR_Fld_SetSubType (field, types[i] == ODM_GEO_BOOLEAN ? OFSTBoolean : OFSTNone);
    OGR_L_CreateField (layer, field, FALSE);
    OGR_Fld_Destroy (field);
  }
}

gpointer
odm_gdal_new_package (const char *path, const char *const *names, const OdmGeoFieldType *types,
                      int *fd, GError **error)
{
  ODM_GDAL_GUARD;
  g_autofree char *local = odm_gdal_get_path (path);
  /* A journal needs the file's name, and nobody sees a file that is not finished. */
  CPLSetThreadLocalConfigOption ("OGR_SQLITE_JOURNAL", "OFF");
  CPLSetThreadLocalConfigOption ("OGR_SQLITE_SYNCHRONOUS", "OFF");
  GDALDatasetH dataset =
      GDALCreate (GDALGetDriverByName ("GPKG"), local, 0, 0, 0, GDT_Unknown, NULL);
  CPLSetThreadLocalConfigOption ("OGR_SQLITE_JOURNAL", NULL);
  CPLSetThreadLocalConfigOption ("OGR_SQLITE_SYNCHRONOUS", NULL);
  if (dataset && (*fd = open (path, O_RDONLY | O_CLOEXEC)) < 0)
    CPLError (CE_Failure, CPLE_FileIO, "its scratch file cannot be opened");
  unlink (path);
  if (dataset) {
    add_layer (dataset, names, types);
    GDALDatasetStartTransaction (dataset, FALSE);
  }
  if (!check_writing (&guard, error))
    g_clear_pointer (&dataset, GDALClose);
  return dataset;
}

static void
fill (OGRFeatureH feature, const OGRFieldType *types, int n_fields, const OdmGeoFeature *given)
{
  for (int i = 0; i < n_fields; i++) {
    const OdmGeoCell *cell = &given->cells[i];
    if (!cell->has_value)
      OGR_F_SetFieldNull (feature, i);
    else if (types[i] == OFTString)
      OGR_F_SetFieldString (feature, i, given->texts + cell->integer);
    else if (types[i] == OFTReal)
      OGR_F_SetFieldDouble (feature, i, cell->real);
    else
      OGR_F_SetFieldInteger64 (feature, i, cell->integer);
  }
  OGRGeometryH line = given->n_points > 0 ? OGR_G_CreateGeometry (wkbLineString) : NULL;
  if (line)
    OGR_G_SetPoints (line, (int) given->n_points, given->points, sizeof (double[2]),
                     given->points + 1, sizeof (double[2]), NULL, 0);
  OGR_F_SetGeometryDirectly (feature, line);
  OGR_F_SetFID (feature, OGRNullFID);
}

gboolean
odm_gdal_add_features (gpointer dataset, gsize n_rows, OdmGeoFeatureFunc get, gpointer data,
                       GError **error)
{
  ODM_GDAL_GUARD;
  OGRLayerH layer = GDALDatasetGetLayer (dataset, 0);
  OGRFeatureH feature = OGR_F_Create (OGR_L_GetLayerDefn (layer));
  int n_fields = OGR_F_GetFieldCount (feature);
  g_autofree OdmGeoCell *cells = g_new (OdmGeoCell, n_fields);
  g_autofree OGRFieldType *types = g_new (OGRFieldType, n_fields);
  for (int i = 0; i < n_fields; i++)
    types[i] = OGR_Fld_GetType (OGR_F_GetFieldDefnRef (feature, i));
  OdmGeoFeature given = { .cells = cells };
  gboolean is_sound = TRUE;
  for (gsize row = 0; is_sound && row < n_rows && (is_sound = get (row, &given, data, error));
       row++) {
    fill (feature, types, n_fields, &given);
    if (OGR_L_CreateFeature (layer, feature) != OGRERR_NONE)
      CPLError (CE_Failure, CPLE_FileIO, "a row was refused");
    is_sound = check_writing (&guard, error);
  }
  OGR_F_Destroy (feature);
  return is_sound;
}

gboolean
odm_gdal_close_package (gpointer dataset, GError **error)
{
  ODM_GDAL_GUARD;
  if (GDALDatasetCommitTransaction (dataset) != OGRERR_NONE)
    CPLError (CE_Failure, CPLE_FileIO, "its rows were refused");
  GDALClose (dataset);
  return check_writing (&guard, error);
}
