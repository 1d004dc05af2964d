#include "layers.h"

#include "kml.h"

#define FEATURES_LOOKED_AT 1000

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* ---- Columns ---- */

static OdmArrowSchema items[] = { { .format = "l", .name = "item" },
                                  { .format = "g", .name = "item" },
                                  { .format = "U", .name = "item" } },
                      *item_lists[] = { items, items + 1, items + 2 };

static OdmArrowSchema
make_list (int item)
{
  return (OdmArrowSchema){ .format = "+L", .n_children = 1, .children = &item_lists[item] };
}

static OdmArrowSchema
find_type (OGRFieldDefnH field)
{
  OGRFieldSubType subtype = OGR_Fld_GetSubType (field);
  switch (OGR_Fld_GetType (field)) {
    case OFTInteger:
    case OFTInteger64:
      return (OdmArrowSchema){ .format = subtype == OFSTBoolean ? "b" : "l" };
    case OFTReal:
      return (OdmArrowSchema){ .format = subtype == OFSTFloat32 ? "f" : "g" };
    case OFTBinary:
      return (OdmArrowSchema){ .format = "Z" };
    case OFTIntegerList:
    case OFTInteger64List:
      return make_list (0);
    case OFTRealList:
      return make_list (1);
    case OFTStringList:
      return make_list (2);
    default:
      return (OdmArrowSchema){ .format = "U" };
  }
}

static void
add_column (OdmGdalLayer *layer, const char *name, OdmArrowSchema type, int source)
{
  gint64 place = layer->public.types.n_children++;
  type.name = name;
  type.flags = ODM_ARROW_NULLABLE;
  layer->columns[place] = type;
  layer->sources[place] = source;
  layer->public.types.children[place] = &layer->columns[place];
}

static gboolean
has_column (const OdmGdalLayer *layer, const char *name)
{
  for (gint64 i = 0; i < layer->public.types.n_children; i++)
    if (g_str_equal (layer->columns[i].name, name))
      return TRUE;
  return FALSE;
}

/* GPX's driver gives every layer all the fields that the format knows. */
static void
find_unused_fields (OGRLayerH layer, gboolean *is_unused, int n_fields)
{
  for (int i = 0; i < n_fields; i++)
    is_unused[i] = TRUE;
  OGR_L_ResetReading (layer);
  for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature (layer)); OGR_F_Destroy (feature))
    for (int i = 0; i < n_fields; i++)
      is_unused[i] = is_unused[i] && !OGR_F_IsFieldSetAndNotNull (feature, i);
}

/* ogr2ogr and QGIS write a GPX file's own columns as ogr:NAME. */
static const char *
rename_for_gpx (OGRFeatureDefnH fields, const char *name)
{
  const char *bare = name + (g_str_has_prefix (name, "ogr_") ? strlen ("ogr_") : 0);
  return OGR_FD_GetFieldIndex (fields, bare) < 0 ? bare : name;
}

static gboolean
has_several_values (OGRLayerH layer, int field)
{
  gint64 first = -1, latest = -1;
  OGR_L_ResetReading (layer);
  for (OGRFeatureH feature; first == latest && (feature = OGR_L_GetNextFeature (layer));
       OGR_F_Destroy (feature)) {
    if (OGR_F_IsFieldSetAndNotNull (feature, field))
      latest = OGR_F_GetFieldAsInteger64 (feature, field);
    first = first < 0 ? latest : first;
  }
  return first != latest;
}

static void
describe (OdmGdalLayer *layer, OdmGeoUse use, gboolean has_ids)
{
  OGRFeatureDefnH fields = OGR_L_GetLayerDefn (layer->handle);
  int n_fields = OGR_FD_GetFieldCount (fields);
  gsize most = (gsize) n_fields + 3;
  layer->public.types = (OdmArrowSchema){ "+s", "", .children = g_new (OdmArrowSchema *, most) };
  layer->columns = g_new (OdmArrowSchema, most);
  layer->sources = g_new (int, most);
  g_autofree gboolean *is_unused = g_new0 (gboolean, most);
  gboolean is_gpx = odm_gdal_has_driver (*layer->dataset, "GPX");
  if (is_gpx && use != ODM_GEO_FIXES)
    find_unused_fields (layer->handle, is_unused, n_fields);

  /* ogr2ogr and GeoPandas may make a GeoPackage's key of the user's own ids. */
  const char *key = has_ids ? "id" : OGR_L_GetFIDColumn (layer->handle);
  if (*key && OGR_FD_GetFieldIndex (fields, key) < 0 && !EQUAL (key, "fid"))
    add_column (layer, key, (OdmArrowSchema){ .format = "l" }, ODM_SOURCE_NUMBER);
  gboolean has_shapes = OGR_FD_GetGeomFieldCount (fields) > 0;
  for (int i = 0; i < n_fields; i++) {
    OGRFieldDefnH field = OGR_FD_GetFieldDefn (fields, i);
    const char *name = OGR_Fld_GetNameRef (field);
    if (!is_unused[i] && !(has_shapes && EQUAL (name, ODM_GEOMETRY)))
      add_column (layer, is_gpx ? rename_for_gpx (fields, name) : name, find_type (field), i);
  }
  layer->track_field = OGR_FD_GetFieldIndex (fields, ODM_TRACK_NUMBER);
  if (use == ODM_GEO_FIXES && layer->track_field >= 0 && !has_column (layer, ODM_GEO_TRACK)
      && has_several_values (layer->handle, layer->track_field))
    add_column (layer, ODM_GEO_TRACK, (OdmArrowSchema){ .format = "U" }, ODM_SOURCE_TRACK);
  /* An empty collection has no columns at all. */
  if (has_shapes && (n_fields > 0 || OGR_L_GetFeatureCount (layer->handle, FALSE) != 0))
    add_column (layer, ODM_GEOMETRY, (OdmArrowSchema){ .format = "Z" }, ODM_SOURCE_SHAPE);
}

/* ---- Layers ---- */

static void
close_dataset (gpointer dataset)
{
  GDALClose (*(GDALDatasetH *) dataset);
}

static void
free_layer (gpointer data)
{
  ODM_GDAL_GUARD;
  OdmGdalLayer *layer = data;
  g_rc_box_release_full (layer->dataset, close_dataset);
  g_free (layer->public.types.children);
  g_free (layer->columns);
  g_free (layer->sources);
  g_free (layer->file_name);
  g_free (layer);
}

static gboolean
is_empty (OGRLayerH layer)
{
  OGR_L_ResetReading (layer);
  OGRFeatureH first = OGR_L_GetNextFeature (layer);
  OGR_F_Destroy (first);
  return !first;
}

/* The first of those for the use that has features. */
static OGRLayerH
find_gpx_layer (GDALDatasetH dataset, OdmGeoUse use)
{
  const char *const *names = use == ODM_GEO_FIXES    ? NAMES ("track_points", "waypoints")
                             : use == ODM_GEO_PLACES ? NAMES ("waypoints", "route_points")
                                                     : NAMES ("tracks", "routes");
  OGRLayerH first = GDALDatasetGetLayerByName (dataset, names[0]),
            second = GDALDatasetGetLayerByName (dataset, names[1]);
  return is_empty (first) && !is_empty (second) ? second : first;
}

static guint
find_dimensions (OGRLayerH layer)
{
  guint dimensions = 0;
  OGR_L_ResetReading (layer);
  OGRFeatureH feature;
  for (int i = 0; i < FEATURES_LOOKED_AT && (feature = OGR_L_GetNextFeature (layer)); i++) {
    OGRGeometryH shape = OGR_F_GetGeometryRef (feature);
    dimensions |= shape ? 1U << OGR_G_GetDimension (shape) : 0;
    OGR_F_Destroy (feature);
  }
  return dimensions;
}

static GPtrArray *
find_layers (GDALDatasetH dataset, OdmGeoUse use)
{
  GPtrArray *found = g_ptr_array_new ();
  if (odm_gdal_has_driver (dataset, "GPX"))
    g_ptr_array_add (found, find_gpx_layer (dataset, use));
  else
    for (int i = 0; i < GDALDatasetGetLayerCount (dataset); i++)
      if (odm_gdal_is_stored (dataset, GDALDatasetGetLayer (dataset, i)))
        g_ptr_array_add (found, GDALDatasetGetLayer (dataset, i));
  return found;
}

GPtrArray *
odm_gdal_open_layers (const char *path, OdmGeoWishes wishes, GError **error)
{
  ODM_GDAL_GUARD;
  OdmGeoUse use = wishes.use;
  g_autoptr (GPtrArray) kml = odm_gdal_list_kml (path, error);
  GDALDatasetH opened = !kml           ? NULL
                        : kml->len > 0 ? odm_gdal_read_kml (kml, use, error)
                                       : odm_gdal_open (path, wishes.has_paths, error);
  if (!opened)
    return NULL;
  GDALDatasetH *dataset = g_rc_box_dup (sizeof opened, &opened);
  g_autoptr (GPtrArray) handles = find_layers (*dataset, use),
                        layers = g_ptr_array_new_with_free_func (free_layer);
  for (guint i = 0; i < handles->len; i++) {
    OdmGdalLayer *layer = g_new (OdmGdalLayer, 1);
    *layer =
        (OdmGdalLayer){ { OGR_L_GetName (handles->pdata[i]),
                          .has_short_names = odm_gdal_has_driver (*dataset, "ESRI Shapefile") },
                        g_rc_box_acquire (dataset),
                        .handle = handles->pdata[i],
                        .file_name = g_filename_display_name (path) };
    describe (layer, use, wishes.has_ids);
    if (handles->len > 1)
      layer->public.dimensions = find_dimensions (layer->handle);
    g_ptr_array_add (layers, layer);
  }
  g_rc_box_release_full (dataset, close_dataset);
  return odm_gdal_check (error) && (layers->len > 0 || odm_gdal_fail_indirect (error))
             ? g_steal_pointer (&layers)
             : NULL;
}
