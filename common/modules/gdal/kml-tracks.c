#include "kml-tracks.h"

#include <cpl_minixml.h>

#include "archive.h"

enum {
  TIME,
  NAME
};

static const CPLXMLNode *
find_element (const CPLXMLNode *node, const char *name)
{
  while (node && (node->eType != CXT_Element || !g_str_equal (node->pszValue, name)))
    node = node->psNext;
  return node;
}

/* Times and places stand in two runs, or in turn. */
static void
add_track (OGRLayerH layer, const CPLXMLNode *track, const char *name)
{
  const CPLXMLNode *when = find_element (track->psChild, "when"),
                   *place = find_element (track->psChild, "coord");
  for (; when && place;
       when = find_element (when->psNext, "when"), place = find_element (place->psNext, "coord")) {
    OGRFeatureH fix = OGR_F_Create (OGR_L_GetLayerDefn (layer));
    OGR_F_SetFieldString (fix, TIME, CPLGetXMLValue (when, NULL, ""));
    OGR_F_SetFieldString (fix, NAME, name);
    char *middle, *end;
    double lon = g_ascii_strtod (CPLGetXMLValue (place, NULL, ""), &middle);
    middle += strspn (middle, ",");
    double lat = g_ascii_strtod (middle, &end);
    if (end > middle) {
      OGRGeometryH point = OGR_G_CreateGeometry (wkbPoint);
      OGR_G_SetPoint_2D (point, 0, lon, lat);
      OGR_F_SetGeometryDirectly (fix, point);
    }
    if (OGR_L_CreateFeature (layer, fix) != OGRERR_NONE)
      CPLError (CE_Failure, CPLE_OutOfMemory, "a track does not fit in memory");
    OGR_F_Destroy (fix);
  }
  if (when || place)
    CPLError (CE_Failure, CPLE_AppDefined, "a track has unequal numbers of times and places");
}

static void
add_tracks (OGRLayerH layer, const CPLXMLNode *node, const char *name)
{
  for (; node; node = node->psNext) {
    if (node->eType != CXT_Element)
      continue;
    if (g_str_equal (node->pszValue, "Track"))
      add_track (layer, node, name);
    else
      add_tracks (layer, node->psChild,
                  g_str_equal (node->pszValue, "Placemark") ? CPLGetXMLValue (node, "name", "")
                                                            : name);
  }
}

static void
add_document (OGRLayerH layer, const char *path)
{
  CPLXMLNode *root = CPLParseXMLFile (path);
  CPLStripXMLNamespace (root, NULL, TRUE);
  add_tracks (layer, root, "");
  CPLDestroyXMLNode (root);
}

GDALDatasetH
odm_gdal_read_kml_tracks (const char *path)
{
  GDALDatasetH dataset =
      GDALCreate (GDALGetDriverByName (GDAL_VERSION_NUM < 3110000 ? "Memory" : "MEM"), "", 0, 0, 0,
                  GDT_Unknown, NULL);
  OGRLayerH layer = GDALDatasetCreateLayer (dataset, "tracks", NULL, wkbPoint, NULL);
  for (int place = TIME; place <= NAME; place++) {
    OGRFieldDefnH field = OGR_Fld_Create (place == TIME ? "time" : "name", OFTString);
    OGR_L_CreateField (layer, field, FALSE);
    OGR_Fld_Destroy (field);
  }
  g_autoptr (GPtrArray) documents = odm_gdal_list_members (path, ".kml");
  if (!odm_gdal_is_archive (path))
    g_ptr_array_add (documents, odm_gdal_get_path (path));
  for (guint i = 0; i < documents->len; i++)
    add_document (layer, documents->pdata[i]);
  if (OGR_L_GetFeatureCount (layer, TRUE) == 0)
    g_clear_pointer (&dataset, GDALClose);
  return dataset;
}
