#include "zones.h"

#include "archive.h"
#include "dataset.h"
#include "projection.h"

/* ---- Geometry ---- */

static void
add_ring (OdmGeoFeatures *features, OGRGeometryH points, gboolean is_hole)
{
  OdmGeoRing ring = { odm_geo_features_count (features), features->points->len,
                      (guint) OGR_G_GetPointCount (points), is_hole };
  for (int i = 0; i < (int) ring.n_points; i++)
    g_array_append_vals (features->points,
                         (double[]){ OGR_G_GetX (points, i), OGR_G_GetY (points, i) }, 1);
  if (ring.n_points > 0)
    g_array_append_val (features->rings, ring);
}

/* Of the next feature. Lines hold no place, and are left out. */
static void
add_geometry (OdmGeoFeatures *features, OGRGeometryH geometry)
{
  OGRwkbGeometryType type = wkbFlatten (OGR_G_GetGeometryType (geometry));
  if (type == wkbPoint && !OGR_G_IsEmpty (geometry))
    add_ring (features, geometry, FALSE);
  for (int i = 0; i < OGR_G_GetGeometryCount (geometry); i++) {
    if (type == wkbPolygon)
      add_ring (features, OGR_G_GetGeometryRef (geometry, i), i > 0);
    else
      add_geometry (features, OGR_G_GetGeometryRef (geometry, i));
  }
}

static gboolean
add_projected (OdmGeoFeatures *features, OGRGeometryH given,
               OGRCoordinateTransformationH to_degrees, GError **error)
{
  OGRGeometryH geometry = given ? OGR_G_GetLinearGeometry (given, 0, NULL) : NULL;
  gboolean is_well =
      !geometry || !to_degrees || OGR_G_Transform (geometry, to_degrees) == OGRERR_NONE;
  if (geometry && is_well)
    add_geometry (features, geometry);
  OGR_G_DestroyGeometry (geometry);
  return is_well
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "a shape lies outside its projection; save the file in WGS 84");
}

gboolean
odm_gdal_add_rings (gpointer projection, OdmSpan shape, OdmGeoFeatures *features, GError **error)
{
  ODM_GDAL_GUARD;
  OGRGeometryH given = NULL;
  if (OGR_G_CreateFromWkbEx (shape.data, NULL, &given, shape.size) != OGRERR_NONE)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "a shape is not WKB; save the shapes as that");
  gboolean is_added =
      add_projected (features, given, ((OdmGdalProjection *) projection)->to_degrees, error);
  OGR_G_DestroyGeometry (given);
  return is_added;
}

/* ---- Columns ---- */

static const char *
get_field_name (OGRLayerH layer, int field)
{
  return OGR_Fld_GetNameRef (OGR_FD_GetFieldDefn (OGR_L_GetLayerDefn (layer), field));
}

static int
count_fields (OGRLayerH layer)
{
  return OGR_FD_GetFieldCount (OGR_L_GetLayerDefn (layer));
}

/* A Shapefile that does not name its encoding is mostly in Latin-1. */
static char *
to_utf8 (const char *text)
{
  return g_strstrip (g_utf8_validate (text, -1, NULL)
                         ? g_strdup (text)
                         : g_convert (text, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL));
}

/* Adds it if it is new. */
static guint
find_column (OdmGeoFeatures *features, OGRLayerH layer, int field, gboolean by_layer)
{
  g_autofree char *whole = g_strconcat (by_layer ? OGR_L_GetName (layer) : "", by_layer ? "." : "",
                                        get_field_name (layer, field), NULL),
                  *name = to_utf8 (whole);
  guint column = features->columns->len;
  if (!g_ptr_array_find_with_equal_func (features->columns, name, g_str_equal, &column))
    g_ptr_array_add (features->columns, g_steal_pointer (&name));
  return column;
}

/* Layers with the same columns, and the folders of KML, are parts of one table. Others hold other
 * things, so that each has columns of its own. */
static gboolean
are_unlike (GDALDatasetH dataset, const GPtrArray *layers)
{
  for (guint i = 1; i < layers->len; i++)
    for (int field = 0;
         field < MAX (count_fields (*layers->pdata), count_fields (layers->pdata[i])); field++)
      if (count_fields (layers->pdata[i]) != count_fields (*layers->pdata)
          || !g_str_equal (get_field_name (layers->pdata[i], field),
                           get_field_name (*layers->pdata, field)))
        return !odm_gdal_has_driver (dataset, "LIBKML");
  return FALSE;
}

/* GDAL pads a real number with zeros, which an id such as 5329.03 must not get. */
static char *
read_cell (OGRFeatureH feature, int field)
{
  if (!OGR_F_IsFieldSetAndNotNull (feature, field))
    return g_strdup ("");
  if (OGR_Fld_GetType (OGR_F_GetFieldDefnRef (feature, field)) != OFTReal)
    return to_utf8 (OGR_F_GetFieldAsString (feature, field));
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup (
      g_ascii_formatd (digits, sizeof digits, "%.15g", OGR_F_GetFieldAsDouble (feature, field)));
}

static void
add_cells (OdmGeoFeatures *features, OGRFeatureH feature, const guint *columns)
{
  guint count = features->columns->len;
  g_ptr_array_set_size (features->cells, (int) (features->cells->len + count));
  gpointer *cells = features->cells->pdata + features->cells->len - count;
  for (int field = 0; field < OGR_F_GetFieldCount (feature); field++)
    if (!cells[columns[field]])
      cells[columns[field]] = read_cell (feature, field);
  cells[count - 1] = g_strdup_printf ("%lld", OGR_F_GetFID (feature));
  for (guint column = 0; column < count; column++)
    cells[column] = cells[column] ? cells[column] : g_strdup ("");
}

/* ---- Layers ---- */

static gboolean
read_layer (OdmGeoFeatures *features, OGRLayerH layer, gboolean by_layer, GError **error)
{
  OGRCoordinateTransformationH to_degrees = NULL;
  if (!odm_gdal_find_transformation (layer, &to_degrees, error))
    return FALSE;
  g_autofree guint *columns = g_new0 (guint, count_fields (layer) + 1);
  for (int field = 0; field < count_fields (layer); field++)
    columns[field] = find_column (features, layer, field, by_layer);
  gboolean is_well = TRUE;
  for (OGRFeatureH feature; is_well && (feature = OGR_L_GetNextFeature (layer));) {
    guint n_rings = features->rings->len;
    is_well = add_projected (features, OGR_F_GetGeometryRef (feature), to_degrees, error);
    if (features->rings->len > n_rings)
      add_cells (features, feature, columns);
    OGR_F_Destroy (feature);
  }
  OCTDestroyCoordinateTransformation (to_degrees);
  return is_well && odm_gdal_check (error);
}

/* Portals also give zones as CSV with WKT, and stations as CSV with two coordinates, as GTFS does.
 */
static GDALDatasetH
open_zones (const char *path, GError **error)
{
  static const char *const options[] = {
    "GEOM_POSSIBLE_NAMES=the_geom,geom,geometry,shape,wkt,multipolygon,polygon,point",
    "X_POSSIBLE_NAMES=lon,lng,long,longitude,*_lon,*_lng,*_longitude",
    "Y_POSSIBLE_NAMES=lat,latitude,*_lat,*_latitude", "KEEP_GEOM_COLUMNS=NO", NULL
  };
  g_autofree char *lower = g_ascii_strdown (path, -1), *local = odm_gdal_get_path (path),
                  *as_csv = g_strconcat ("CSV:", local, NULL);
  if (g_str_has_suffix (lower, ".xlsx")) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "a workbook is not read for zones; save its sheet as CSV");
    return NULL;
  }
  GDALDatasetH table =
      g_str_has_suffix (lower, ".csv") || g_str_has_suffix (lower, "stops.txt")
          ? GDALOpenEx (as_csv, GDAL_OF_VECTOR, (const char *const[]){ "CSV", NULL }, options, NULL)
          : NULL;
  return table ? table : odm_gdal_open (path, FALSE, error);
}

gboolean
odm_gdal_read_zones (const char *path, OdmGeoFeatures *features, GError **error)
{
  ODM_GDAL_GUARD;
  GDALDatasetH dataset = open_zones (path, error);
  if (!dataset)
    return FALSE;
  g_autoptr (GPtrArray) layers = g_ptr_array_new ();
  for (int i = 0; i < GDALDatasetGetLayerCount (dataset); i++)
    if (odm_gdal_is_stored (dataset, GDALDatasetGetLayer (dataset, i))
        && OGR_L_GetGeomType (GDALDatasetGetLayer (dataset, i)) != wkbNone)
      g_ptr_array_add (layers, GDALDatasetGetLayer (dataset, i));
  gboolean by_layer = are_unlike (dataset, layers), is_well = TRUE;
  for (guint i = 0; i < layers->len; i++)
    for (int field = 0; field < count_fields (layers->pdata[i]); field++)
      find_column (features, layers->pdata[i], field, by_layer);
  g_ptr_array_add (features->columns, g_strdup (ODM_FEATURE_NUMBER));
  for (guint i = 0; is_well && i < layers->len; i++)
    is_well = read_layer (features, layers->pdata[i], by_layer, error);
  GDALClose (dataset);
  return is_well;
}
