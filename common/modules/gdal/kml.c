#include "kml.h"

#include <cpl_minixml.h>
#include <cpl_string.h>

#include "archive.h"
#include "dataset.h"

/* What a feature and a cell take in GDAL's memory, besides their text. */
#define FEATURE_SIZE 200
#define CELL_SIZE 16

typedef struct {
  OdmGeoUse use;
  GPtrArray *placemarks;
  GHashTable *fields; /* places in `names`, from 1 */
  GPtrArray *names;
  GByteArray *has_text; /* by field; or else only integers */
  gint64 room;
  int n_tracks; /* so far; the parts of one placemark count as one */
  OGRLayerH layer;
  OGRFeatureH feature; /* at hand */
  gsize text_size;     /* of that one */
} Kml;

/* ---- The tree ---- */

static gboolean
is (const CPLXMLNode *node, const char *name)
{
  return node->eType == CXT_Element && g_str_equal (node->pszValue, name);
}

/* Adds the elements of that name below a node, at any depth. */
static GPtrArray *
gather (GPtrArray *found, const CPLXMLNode *parent, const char *name)
{
  for (CPLXMLNode *node = parent->psChild; node; node = node->psNext)
    if (is (node, name))
      g_ptr_array_add (found, node);
    else if (node->eType == CXT_Element)
      gather (found, node, name);
  return found;
}

#define FIND_ALL(parent, name) gather (g_ptr_array_new (), parent, name)

static gboolean
holds (const CPLXMLNode *parent, const char *name)
{
  g_autoptr (GPtrArray) found = FIND_ALL (parent, name);
  return found->len > 0;
}

static const char *
get_text (const CPLXMLNode *node)
{
  return CPLGetXMLValue (node, NULL, "");
}

/* ---- Values ---- */

typedef void (*ValueFunc) (Kml *kml, const char *name, const char *text);

static void
visit_values (Kml *kml, const CPLXMLNode *placemark, ValueFunc visit)
{
  static const char *const own[][2] = { { "name", "name" },
                                        { "description", "description" },
                                        { "timestamp", "TimeStamp.when" },
                                        { "start_time", "TimeSpan.begin" },
                                        { "end_time", "TimeSpan.end" } };
  for (gsize i = 0; i < G_N_ELEMENTS (own); i++)
    visit (kml, own[i][0], CPLGetXMLValue (placemark, own[i][1], ""));
  g_autoptr (GPtrArray) values = gather (FIND_ALL (placemark, "Data"), placemark, "SimpleData"),
                        times = g_ptr_array_new (), tracks = FIND_ALL (placemark, "Track");
  for (guint i = 0; i < tracks->len; i++)
    gather (times, tracks->pdata[i], "when");
  if (times->len > 0) {
    visit (kml, kml->use == ODM_GEO_FIXES ? "time" : "start_time", get_text (*times->pdata));
    visit (kml, "end_time",
           kml->use == ODM_GEO_FIXES ? "" : get_text (times->pdata[times->len - 1]));
  }
  if (times->len > 0 && kml->use == ODM_GEO_FIXES)
    visit (kml, ODM_TRACK_NUMBER, CPLSPrintf ("%d", kml->n_tracks));
  for (guint i = 0; i < values->len; i++)
    visit (kml, CPLGetXMLValue (values->pdata[i], "name", ""),
           CPLGetXMLValue (values->pdata[i], is (values->pdata[i], "Data") ? "value" : NULL, ""));
}

static gboolean
is_plain_integer (const char *text)
{
  const char *digits = text + (*text == '-');
  return (g_str_equal (text, "0") || (*digits >= '1' && *digits <= '9'))
         && g_ascii_string_to_signed (text, 10, G_MININT64, G_MAXINT64, NULL, NULL);
}

static int
find_field (const Kml *kml, const char *name)
{
  return GPOINTER_TO_INT (g_hash_table_lookup (kml->fields, name)) - 1;
}

static void
note_value (Kml *kml, const char *name, const char *text)
{
  if (!*name || !*text)
    return;
  if (find_field (kml, name) < 0) {
    g_ptr_array_add (kml->names, (gpointer) name);
    g_hash_table_insert (kml->fields, (gpointer) name, GUINT_TO_POINTER (kml->names->len));
    g_byte_array_append (kml->has_text, &(guint8){ FALSE }, 1);
  }
  kml->has_text->data[find_field (kml, name)] |= !is_plain_integer (text);
}

static void
set_value (Kml *kml, const char *name, const char *text)
{
  if (*name && *text)
    OGR_F_SetFieldString (kml->feature, find_field (kml, name), text);
  kml->text_size += strlen (text);
}

/* ---- Shapes ---- */

/* Like "7.43 46.94 0". */
static void
add_coordinates (OGRGeometryH shape, const CPLXMLNode *node)
{
  char *middle, *end;
  double lon = g_ascii_strtod (get_text (node), &middle);
  middle += strspn (middle, ", ");
  double lat = g_ascii_strtod (middle, &end);
  if (end > middle)
    OGR_G_AddPoint_2D (shape, lon, lat);
}

/* In GML a space always parts two points. In KML it may stand beside a comma, and a comma may
 * follow a height. */
static void
tidy_coordinates (char *text)
{
  char *out = text;
  int n_commas = 0;
  for (const char *at = text; *at;) {
    gsize n_marks = strspn (at, ", \t\r\n");
    if (n_marks == 0) {
      *out++ = *at++;
      continue;
    }
    n_commas = memchr (at, ',', n_marks) ? (n_commas + 1) % 3 : 0;
    if (*(at += n_marks))
      *out++ = n_commas > 0 ? ',' : ' ';
  }
  *out = '\0';
}

static OGRGeometryH
read_as_gml (const CPLXMLNode *shape)
{
  g_autoptr (GPtrArray) lists = FIND_ALL (shape, "coordinates");
  for (guint i = 0; i < lists->len; i++)
    for (CPLXMLNode *node = ((CPLXMLNode *) lists->pdata[i])->psChild; node; node = node->psNext)
      if (node->eType == CXT_Text)
        tidy_coordinates (node->pszValue);
  return OGR_G_CreateFromGMLTree (shape);
}

/* Of a placemark's shapes, those of the first kind that it has. */
static OGRGeometryH
make_shape (const CPLXMLNode *placemark, OdmGeoUse use)
{
  static const char *const kinds[] = { "LineString", "Track", "Point", "Polygon" };
  for (gsize kind = use == ODM_GEO_TRIPS ? 0 : 2; kind < G_N_ELEMENTS (kinds); kind++) {
    g_autoptr (GPtrArray) parts = FIND_ALL (placemark, kind == 1 ? "coord" : kinds[kind]);
    if (parts->len == 0)
      continue;
    if (kind >= 2)
      return read_as_gml (*parts->pdata);
    OGRGeometryH whole = OGR_G_CreateGeometry (kind == 1 ? wkbLineString : wkbMultiLineString),
                 part;
    for (guint i = 0; i < parts->len; i++)
      if (kind == 1)
        add_coordinates (whole, parts->pdata[i]);
      else if ((part = read_as_gml (parts->pdata[i])))
        OGR_G_AddGeometryDirectly (whole, part);
    return whole;
  }
  return NULL;
}

/* ---- Features ---- */

static gboolean
add_feature (Kml *kml, OGRGeometryH shape, GError **error)
{
  OGR_F_SetGeometryDirectly (kml->feature, shape);
  OGR_F_SetFID (kml->feature, OGRNullFID);
  odm_gdal_check (NULL); /* a shape that cannot be read makes a bad record */
  kml->room -= (gint64) (FEATURE_SIZE + (gsize) CELL_SIZE * kml->names->len + kml->text_size);
  return (kml->room >= 0 && OGR_L_CreateFeature (kml->layer, kml->feature) == OGRERR_NONE)
         || odm_gdal_fail_too_large (error);
}

/* Times and places stand in two runs, or in turn. */
static gboolean
add_fixes (Kml *kml, const CPLXMLNode *track, GError **error)
{
  g_autoptr (GPtrArray) times = FIND_ALL (track, "when"), places = FIND_ALL (track, "coord");
  if (times->len != places->len)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "a track has %u times for %u places; export it with a time for each",
                     times->len, places->len);
  for (guint i = 0; i < times->len; i++) {
    OGRGeometryH point = OGR_G_CreateGeometry (wkbPoint);
    add_coordinates (point, places->pdata[i]);
    OGR_F_SetFieldString (kml->feature, find_field (kml, "time"), get_text (times->pdata[i]));
    if (!add_feature (kml, point, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_placemark (Kml *kml, const CPLXMLNode *placemark, GError **error)
{
  kml->feature = OGR_F_Create (OGR_L_GetLayerDefn (kml->layer));
  kml->text_size = 0;
  visit_values (kml, placemark, set_value);
  g_autoptr (GPtrArray) tracks = FIND_ALL (placemark, "Track");
  gboolean has_fixes = kml->use == ODM_GEO_FIXES && tracks->len > 0,
           is_added = has_fixes || add_feature (kml, make_shape (placemark, kml->use), error);
  for (guint i = 0; has_fixes && is_added && i < tracks->len; i++)
    is_added = add_fixes (kml, tracks->pdata[i], error);
  kml->n_tracks += has_fixes;
  OGR_F_Destroy (kml->feature);
  return is_added;
}

/* Maps mix pins and paths. 0 is for a placemark without a shape, which always stays. */
static guint
rank (const CPLXMLNode *placemark, OdmGeoUse use)
{
  gboolean has_track = holds (placemark, "Track"), has_line = holds (placemark, "LineString"),
           has_place = holds (placemark, "Point") || holds (placemark, "Polygon");
  if (use == ODM_GEO_TRIPS)
    return has_track || has_line ? 2 : has_place;
  return use == ODM_GEO_FIXES && has_track ? 3 : has_place ? 2 : has_track || has_line;
}

static void
choose_placemarks (Kml *kml)
{
  GPtrArray *all = kml->placemarks;
  guint best = 0, n_kept = 0;
  for (guint i = 0; i < all->len; i++)
    best = MAX (best, rank (all->pdata[i], kml->use));
  for (guint i = 0; i < all->len; i++) {
    guint own = rank (all->pdata[i], kml->use);
    if (own == best || own == 0)
      visit_values (kml, all->pdata[n_kept++] = all->pdata[i], note_value);
  }
  g_ptr_array_set_size (all, (int) n_kept);
}

static GDALDatasetH
make_dataset (Kml *kml, GError **error)
{
  GDALDatasetH dataset =
      GDALCreate (GDALGetDriverByName (GDAL_VERSION_NUM < 3110000 ? "Memory" : "MEM"), "", 0, 0, 0,
                  GDT_Unknown, NULL);
  kml->layer = GDALDatasetCreateLayer (dataset, "placemarks", NULL, wkbUnknown, NULL);
  for (guint i = 0; i < kml->names->len; i++) {
    OGRFieldDefnH field =
        OGR_Fld_Create (kml->names->pdata[i], kml->has_text->data[i] ? OFTString : OFTInteger64);
    OGR_L_CreateField (kml->layer, field, FALSE);
    OGR_Fld_Destroy (field);
  }
  for (guint i = 0; dataset && i < kml->placemarks->len; i++)
    if (!add_placemark (kml, kml->placemarks->pdata[i], error))
      g_clear_pointer (&dataset, GDALClose);
  return dataset;
}

GDALDatasetH
odm_gdal_read_kml (const GPtrArray *documents, OdmGeoUse use, GError **error)
{
  g_autoptr (GPtrArray) roots = g_ptr_array_new_with_free_func ((GDestroyNotify) CPLDestroyXMLNode),
                        placemarks = g_ptr_array_new (), names = g_ptr_array_new ();
  for (guint i = 0; i < documents->len; i++) {
    CPLXMLNode *root = CPLParseXMLFile (documents->pdata[i]);
    g_ptr_array_add (roots, root);
    CPLStripXMLNamespace (root, NULL, TRUE);
    gather (placemarks, &(CPLXMLNode){ .psChild = root }, "Placemark");
  }
  if (!odm_gdal_check (error) || (placemarks->len == 0 && !odm_gdal_fail_indirect (error)))
    return NULL;
  g_autoptr (GHashTable) fields = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GByteArray) has_text = g_byte_array_new ();
  Kml kml = {
    use, placemarks, fields, names, has_text, .room = (gint64) ODM_MOST_UNPACKED_MIB << 20
  };
  choose_placemarks (&kml);
  return make_dataset (&kml, error);
}
