#include "read/geo/kinds.h"

#include "read/dialect/layouts/json-members.h"
#include "read/format.h"

#define MAGIC(bytes) bytes, sizeof (bytes) - 1

static const struct {
  const char *magic;
  gsize size;
  const char *name;
} kinds[] = {
  { MAGIC ("PK\x03\x04"), "xlsx or another zip archive" },
  { MAGIC ("\0\0\x27\x0a\0\0\0\0"), "a Shapefile" },
};

#define SQLITE_ID_OFFSET 68

static gboolean
has_word (OdmText text, const char *word)
{
  return memmem (text.at, odm_text_size (text), word, strlen (word)) != NULL;
}

static OdmText
find_first_feature (OdmText text)
{
  return odm_json_find (odm_json_find (text, "features"), NULL);
}

/* With sorted keys, the types come last. A trip may hold a collection of its own. */
static gboolean
is_geojson (OdmText text)
{
  if (!has_word (text, "\"FeatureCollection\"") && !has_word (text, "\"features\""))
    return FALSE;
  OdmText first = find_first_feature (text), shape = odm_json_find (first, "geometry");
  return odm_json_is (odm_json_find (text, "type"), "FeatureCollection")
         || odm_json_is (odm_json_find (first, "type"), "Feature")
         || (shape.at && (shape.end == text.end || odm_json_find (first, "properties").at));
}

const char *
odm_geo_detect (const guint8 *bytes, gsize size)
{
  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (size >= kinds[i].size && memcmp (bytes, kinds[i].magic, kinds[i].size) == 0)
      return kinds[i].name;
  OdmText text =
      odm_text_skip_blanks ((OdmText){ (const char *) bytes, (const char *) bytes + size });
  if (odm_text_starts_with (text, "SQLite format") && size >= SQLITE_ID_OFFSET + 2
      && memcmp (bytes + SQLITE_ID_OFFSET, "GP", 2) == 0)
    return "a GeoPackage";
  if (odm_text_starts_with (text, "<"))
    return has_word (text, "<gpx") ? "GPX" : has_word (text, "<kml") ? "KML" : NULL;
  return odm_text_starts_with (text, "{") && is_geojson (text) ? "GeoJSON" : NULL;
}

const char *
odm_file_describe_geo (const OdmFile *file)
{
  guint8 head[ODM_SNIFF_SIZE];
  gsize size = MIN (sizeof head, (gsize) file->status.st_size);
  return odm_read_at (file->fd, head, size, 0, NULL) ? odm_geo_detect (head, size) : NULL;
}

gboolean
odm_geo_has_feature_ids (OdmText start)
{
  OdmText first = find_first_feature (start), id = odm_json_find (first, "id");
  return id.at && !odm_text_is_word (id, "null")
         && !odm_json_find (odm_json_find (first, "properties"), "id").at;
}
