#include "model/shapes/zones-file.h"

#include <errno.h>
#include <sys/stat.h>

#include "io/arrow-loader.h"
#include "io/geo-loader.h"
#include "model/places.h"
#include "model/shapes/columns.h"
#include "read/geo/zones.h"

static gboolean
name_file (const OdmSettings *settings, GError **error)
{
  g_autofree char *name = g_filename_display_name (settings->zones);
  g_prefix_error (error, "%s: ", name);
  return FALSE;
}

/* ---- Reading ---- */

static OdmTableKind
find_table_kind (const char *path)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);
  return file ? odm_table_kind_detect ((const guint8 *) g_mapped_file_get_contents (file),
                                       g_mapped_file_get_length (file))
              : ODM_TABLE_NONE;
}

static gboolean
read_features (const char *path, OdmGeoFeatures *features, GError **error)
{
  struct stat status;
  if (stat (path, &status) != 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "cannot be opened: %s; check the path",
                     g_strerror (errno));
  if (!S_ISREG (status.st_mode) && !S_ISDIR (status.st_mode))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "it is not a plain file; save it as one");
  OdmTableKind kind = find_table_kind (path);
  if (kind == ODM_TABLE_PARQUET || kind == ODM_TABLE_ARROW_FILE)
    return odm_geo_read_table_zones (path, kind, (guint64) status.st_size, features, error);
  const OdmGeoLibrary *library = odm_geo_library_get (error);
  return library && library->read_zones (path, features, error);
}

static gboolean
check_points (const OdmGeoFeatures *features, GError **error)
{
  if (features->rings->len == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "it has no polygons and no points; give a file of the zones' shapes, or CSV "
                     "with WKT in a column named geometry, or with lat and lon");
  const double *numbers = (const double *) features->points->data;
  for (gsize i = 0; i < features->points->len; i++)
    if (!odm_is_longitude (numbers[2 * i] / 2) || !odm_is_latitude (numbers[2 * i + 1]))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "%g, %g is not a longitude and a latitude; save the file with its "
                       "projection, which a Shapefile has in its .prj",
                       numbers[2 * i], numbers[2 * i + 1]);
  return TRUE;
}

gboolean
odm_zones_file_read (const OdmSettings *settings, OdmGeoFeatures *features, GError **error)
{
  if (!odm_is_set (settings->zones))
    return !(odm_is_set (settings->zone_id) || odm_is_set (settings->zone_name))
           || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                        "%s and %s choose columns of the zones' file; name that with %s",
                        ODM_NAME ("zone-id"), ODM_NAME ("zone-name"), ODM_NAME ("zones"));
  if (settings->ends != ODM_ENDS_AUTO && settings->ends != ODM_ENDS_ZONES)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s is for a model of zones, not of %s; leave out it or %s",
                     ODM_NAME ("zones"), odm_ends_name (settings->ends), ODM_NAME ("ends"));
  *features = odm_geo_features_new ();
  return ((settings->read_zones ? settings->read_zones : read_features) (settings->zones, features,
                                                                         error)
          && check_points (features, error)
          && odm_features_check_columns (features, settings, error))
         || name_file (settings, error);
}

/* ---- Shapes ---- */

static void
add_string (OdmBytes *text, const char *string)
{
  odm_bytes_append (text, string, strlen (string) + 1);
}

static void
add_id (OdmShapes *shapes, OdmId id)
{
  g_autofree char *text = odm_spell_zone (id);
  add_string (&shapes->ids, text);
  odm_bytes_append (&shapes->keys, &id.key, sizeof id.key);
}

/* Closed, and without a jump at the date line. */
static void
add_ring (OdmShapes *shapes, guint32 shape, const OdmGeoFeatures *features, const OdmGeoRing *ring)
{
  const double *numbers = (const double *) features->points->data + 2 * (gsize) ring->first_point;
  OdmVertex *points = odm_bytes_reserve (&shapes->points, (ring->n_points + 1) * sizeof *points);
  gsize count = ring->n_points;
  for (gsize i = 0; i < count; i++) {
    double lon = numbers[2 * i];
    if (i > 0 || ring->is_hole)
      lon -= 360 * rint ((lon - (points + i - 1)->lon) / 360);
    points[i] = (OdmVertex){ (float) lon, (float) numbers[2 * i + 1] };
  }
  if (points->lon != points[count - 1].lon || points->lat != points[count - 1].lat)
    points[count++] = *points;
  shapes->points.size += count * sizeof *points;
  odm_bytes_append (&shapes->rings, &(OdmRing){ shape, count, ring->is_hole != 0 },
                    sizeof (OdmRing));
}

/* Features that share an id are one zone, with the first one's name. */
static void
add_zones (OdmShapes *shapes, const OdmGeoFeatures *features, guint ids, guint names)
{
  g_auto (OdmKeyMap) numbers = { 0 };
  g_autoptr (GPtrArray) zones = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  for (guint i = 0; i < features->rings->len; i++) {
    OdmGeoRing *ring = &g_array_index (features->rings, OdmGeoRing, i);
    const char *cell = odm_geo_features_get_cell (features, ring->feature, ids);
    OdmId id = odm_cell_to_zone (cell);
    guint32 number = *cell ? odm_key_map_add (&numbers, odm_id_key (id.key), NULL) : ODM_NO_NUMBER;
    if (number == zones->len) {
      g_ptr_array_add (zones, g_ptr_array_new ());
      add_id (shapes, id);
      add_string (&shapes->names, names == ODM_NO_ZONE_COLUMN
                                      ? ""
                                      : odm_geo_features_get_cell (features, ring->feature, names));
    }
    if (number != ODM_NO_NUMBER)
      g_ptr_array_add (zones->pdata[number], ring);
  }
  for (guint number = 0; number < zones->len; number++) {
    const GPtrArray *rings = zones->pdata[number];
    for (guint i = 0; i < rings->len; i++)
      add_ring (shapes, number, features, rings->pdata[i]);
  }
}

OdmShapes *
odm_zones_file_to_shapes (const OdmGeoFeatures *features, const OdmSettings *settings,
                          GHashTable *used, GError **error)
{
  guint ids, names;
  if (odm_features_choose_columns (features, settings, used, &ids, &names, error)) {
    g_autoptr (OdmShapes) shapes = odm_shapes_new ();
    add_zones (shapes, features, ids, names);
    if (odm_shapes_finish (shapes))
      return g_steal_pointer (&shapes);
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "a shape winds around the globe; cut it at the date line");
  }
  name_file (settings, error);
  return NULL;
}
