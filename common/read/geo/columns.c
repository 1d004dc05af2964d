#include "read/geo/columns.h"

#include <math.h>

#include "io/geo-loader.h"
#include "read/dialect/json-members.h"
#include "read/formats/arrow-cells.h"

/* The last two are within two metres of WGS 84, and PROJ leaves them as they are. */
static const char *const degrees[] = { "OGC:CRS84",      "EPSG:4326", "EPSG:4979", "WGS 84",
                                       "WGS 84 (CRS84)", "NAD83",     "ETRS89",    NULL };

struct OdmGeoColumns {
  char *main;              /* NULL unless it is renamed */
  GHashTable *projections; /* by the name that a column is read as */
  const OdmGeoLibrary *library;
};

void
odm_geo_columns_free (OdmGeoColumns *columns)
{
  g_clear_pointer (&columns->projections, g_hash_table_unref);
  g_free (columns->main);
  g_free (columns);
}

const char *
odm_geo_columns_rename (const OdmGeoColumns *columns, const char *name)
{
  return columns->main && g_strcmp0 (name, columns->main) == 0 ? ODM_GEOMETRY : name;
}

/* ---- Metadata ---- */

static gboolean
has_extension (const OdmArrowSchema *column)
{
  OdmText name = odm_arrow_find_metadata (column, "arrow:extension:name");
  return name.at
         && (odm_text_starts_with (name, "geoarrow.") || odm_text_is_word (name, "ogc.wkb"));
}

static char *
find_main (const OdmArrowSchema *types, OdmText metadata, const OdmSchema *schema)
{
  g_autofree char *name = odm_json_dup (odm_json_find (metadata, "primary_column"));
  for (gint64 i = 0; i < types->n_children; i++) {
    const char *own = types->children[i]->name ? types->children[i]->name : "";
    if (g_ascii_strcasecmp (own, ODM_GEOMETRY) == 0)
      return NULL;
    if (!name && has_extension (types->children[i]))
      name = g_strdup (own);
  }
  return name && !odm_schema_find_key (schema, name, strlen (name)) ? g_steal_pointer (&name)
                                                                    : NULL;
}

/* NULL for degrees. */
static char *
find_system (OdmText facts)
{
  OdmText system = odm_json_find (facts, "crs"), name = odm_json_find (system, "name");
  g_autofree char *called = odm_json_dup (name.at ? name : system);
  return called && !g_strv_contains (degrees, called) ? odm_json_dup (system) : NULL;
}

static gboolean
check_bounds (OdmText facts, GError **error)
{
  g_autofree char *box = odm_json_dup (odm_json_find (facts, "bbox"));
  const char *comma = box ? strchr (box, ',') : NULL;
  double x = comma ? g_ascii_strtod (box + 1, NULL) : 0,
         y = comma ? g_ascii_strtod (comma + 1, NULL) : 0;
  return fabs (x) <= 360 || fabs (y) <= 360 || odm_fail_without_system (x, y, error);
}

static gboolean
add_column (OdmGeoColumns *columns, const char *name, gboolean is_nested, OdmText facts,
            const OdmSchema *schema, GError **error)
{
  g_autofree char *system = find_system (facts),
                  *shapes = odm_json_dup (odm_json_find (facts, "geometry_types"));
  if (!system && !odm_text_starts_with (odm_json_find (facts, "crs"), "{")
      && !check_bounds (facts, error))
    return FALSE;
  if (!system && !(shapes && strstr (shapes, "Polygon")))
    return TRUE;
  if (is_nested)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "GeoArrow's own layouts are not projected; save it as WKB");
  if (schema->most_bytes > 0) /* a request's body, which GDAL never gets */
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "send points or lines in WGS 84 longitude and latitude");
  if (!(columns->library = odm_geo_library_get (error)))
    return FALSE;
  if (!columns->projections)
    columns->projections =
        g_hash_table_new_full (g_str_hash, g_str_equal, g_free, columns->library->free_projection);
  gpointer projection = columns->library->new_projection (system, error);
  if (projection)
    g_hash_table_insert (columns->projections, g_strdup (name), projection);
  return projection != NULL;
}

OdmGeoColumns *
odm_geo_columns_new (const OdmArrowSchema *types, const OdmSchema *schema, GError **error)
{
  g_autoptr (OdmGeoColumns) columns = g_new0 (OdmGeoColumns, 1);
  OdmText metadata = odm_arrow_find_metadata (types, "geo"),
          described = odm_json_find (metadata, "columns");
  columns->main = find_main (types, metadata, schema);
  for (gint64 i = 0; i < types->n_children; i++) {
    const OdmArrowSchema *column = types->children[i];
    const char *own = column->name ? column->name : "",
               *name = odm_geo_columns_rename (columns, own);
    OdmText facts = odm_json_find (described, own);
    if (!facts.at && has_extension (column))
      facts = odm_arrow_find_metadata (column, "arrow:extension:metadata");
    if (!facts.at || !odm_schema_find_key (schema, name, strlen (name)))
      continue;
    if (add_column (columns, name, *column->format == '+', facts, schema, error))
      continue;
    g_autofree char *shown = g_utf8_make_valid (own, -1);
    g_prefix_error (error, "in the column %s, ", shown);
    return NULL;
  }
  return g_steal_pointer (&columns);
}

/* ---- Cells ---- */

static void
project (const OdmGeoLibrary *library, gpointer projection, OdmArrowView *column, gsize n_rows)
{
  g_autofree OdmSpan *cells = g_new0 (OdmSpan, n_rows);
  for (gsize row = 0; row < n_rows; row++) {
    OdmValue value = { 0 };
    odm_arrow_get_value (column, row, &value);
    if (value.kind == ODM_VALUE_STRING)
      cells[row] = (OdmSpan){ value.text, value.size };
  }
  OdmBytes shapes = { 0 };
  gint64 *offsets = g_new0 (gint64, n_rows + 1);
  guint8 *validity = g_malloc0 (n_rows / 8 + 1);
  library->project (projection, cells, n_rows, &shapes, offsets + 1);
  for (gsize row = 0; row < n_rows; row++)
    validity[row / 8] |= (guint8) ((offsets[row + 1] > offsets[row]) << row % 8);
  gconstpointer buffers[] = { validity, offsets, shapes.data };
  OdmArrowArray array = { (gint64) n_rows, -1, .buffers = g_memdup2 (buffers, sizeof buffers) };
  OdmArrowSchema type = { .format = "Z", .name = column->name };
  odm_arrow_view_clear (column);
  odm_arrow_view_init (column, &type, &array);
  column->owns_buffers = TRUE;
}

void
odm_geo_columns_apply (const OdmGeoColumns *columns, OdmArrowView *batch, gsize n_rows)
{
  for (gsize i = 0; i < batch->n_children; i++) {
    OdmArrowView *column = &batch->children[i];
    column->name = odm_geo_columns_rename (columns, column->name);
    gpointer projection = columns->projections && column->name
                              ? g_hash_table_lookup (columns->projections, column->name)
                              : NULL;
    if (projection)
      project (columns->library, projection, column, batch->offset + n_rows);
  }
}
