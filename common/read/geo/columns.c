#include "read/geo/columns.h"

#include <math.h>

#include "io/geo-loader.h"
#include "read/dialect/layouts/json-members.h"
#include "read/formats/arrow-cells.h"
#include "trips/schema.h"

/* The last two are within two metres of WGS 84, and PROJ leaves them as they are. */
static const char *const degrees[] = { "OGC:CRS84",      "EPSG:4326", "EPSG:4979", "WGS 84",
                                       "WGS 84 (CRS84)", "NAD83",     "ETRS89",    NULL };

#define THREE_POINTS_SIZE 57 /* as a line in WKB */

struct OdmGeoColumns {
  const OdmSchema *schema;
  guint32 fields;          /* that the columns have */
  char *main;              /* NULL unless it is renamed */
  char *spare;             /* NULL, or one that only repeats a latitude and a longitude */
  GHashTable *projections; /* by the name that a column is read as */
  const OdmGeoLibrary *library;
};

void
odm_geo_columns_free (OdmGeoColumns *columns)
{
  g_clear_pointer (&columns->projections, g_hash_table_unref);
  g_free (columns->main);
  g_free (columns->spare);
  g_free (columns);
}

const char *
odm_geo_columns_rename (const OdmGeoColumns *columns, const char *name)
{
  if (columns->spare && g_strcmp0 (name, columns->spare) == 0)
    return "";
  return columns->main && g_strcmp0 (name, columns->main) == 0 ? ODM_GEOMETRY : name;
}

static const OdmKey *
find_key (const OdmSchema *schema, const char *name)
{
  return name ? odm_schema_find_key (schema, name, strlen (name)) : NULL;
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
  return !find_key (schema, name) ? g_steal_pointer (&name) : NULL;
}

/* NULL for degrees. Parquet's own type may also have srid:NUMBER, or projjson:KEY for the table's
 * metadata. */
static char *
find_system (OdmText facts, const OdmArrowSchema *types)
{
  g_autofree char *given = odm_json_dup (odm_json_find (facts, "crs"));
  if (!given || !*given || g_str_equal (given, "srid:0"))
    return NULL;
  OdmText stored = g_str_has_prefix (given, "projjson:")
                       ? odm_arrow_find_metadata (types, given + strlen ("projjson:"))
                       : (OdmText){ 0 };
  g_autofree char *system = stored.at ? g_strndup (stored.at, odm_text_size (stored))
                            : g_str_has_prefix (given, "srid:")
                                ? g_strconcat ("EPSG:", given + strlen ("srid:"), NULL)
                                : g_strdup (given);
  g_autofree char *name = odm_json_dup (odm_json_find (odm_text_from (system), "name"));
  return g_strv_contains (degrees, name ? name : system) ? NULL : g_steal_pointer (&system);
}

static OdmText
find_facts (const OdmArrowSchema *types, const OdmArrowSchema *column)
{
  OdmText described = odm_json_find (odm_arrow_find_metadata (types, "geo"), "columns"),
          facts = odm_json_find (described, column->name ? column->name : "");
  return facts.at || !has_extension (column)
             ? facts
             : odm_arrow_find_metadata (column, "arrow:extension:metadata");
}

int
odm_geo_find_shapes (const OdmArrowSchema *types, char **system)
{
  g_autofree char *name =
      odm_json_dup (odm_json_find (odm_arrow_find_metadata (types, "geo"), "primary_column"));
  for (int i = 0; i < types->n_children; i++) {
    const OdmArrowSchema *column = types->children[i];
    if (g_strcmp0 (column->name, name ? name : ODM_GEOMETRY) == 0
        || (!name && has_extension (column))) {
      *system = find_system (find_facts (types, column), types);
      return i;
    }
  }
  return -1;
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
            const char *system, const OdmSchema *schema, GError **error)
{
  g_autofree char *shapes = odm_json_dup (odm_json_find (facts, "geometry_types"));
  if (!system && !check_bounds (facts, error))
    return FALSE;
  if (!system && !(shapes && strstr (shapes, "Polygon")))
    return TRUE;
  if (is_nested)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "GeoArrow's own layouts are read only as points and lines in WGS 84; save it "
                     "so, or as WKB");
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
  columns->schema = schema;
  columns->main = find_main (types, odm_arrow_find_metadata (types, "geo"), schema);
  for (gint64 i = 0; i < types->n_children; i++) {
    const OdmKey *key = find_key (schema, types->children[i]->name);
    columns->fields |= key ? 1U << key->field : 0;
  }
  for (gint64 i = 0; i < types->n_children; i++) {
    const OdmArrowSchema *column = types->children[i];
    const char *own = column->name ? column->name : "",
               *name = odm_geo_columns_rename (columns, own);
    OdmText facts = find_facts (types, column);
    const OdmKey *key = find_key (schema, name);
    if (!facts.at || !key)
      continue;
    guint32 coordinates = 3U << schema->type->fields[key->field].lat_field;
    if (key->type == ODM_HOLDS_POINT && !schema->choices[key->field]
        && (columns->fields & coordinates) == coordinates) {
      g_free (columns->spare);
      columns->spare = g_strdup (own);
      continue;
    }
    g_autofree char *system = find_system (facts, types);
    if (add_column (columns, name, *column->format == '+', facts, system, schema, error))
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

/* GeoArrow's has the members x and y, or items named xy. */
static gboolean
holds_points (const OdmArrowView *column)
{
  return column->n_children > 0 && column->children->name && *column->children->name == 'x';
}

static gboolean
holds_shapes (const OdmArrowView *column)
{
  return column->kind == ODM_ARROW_TEXT || holds_points (column)
         || (column->kind == ODM_ARROW_LIST && holds_points (column->children));
}

/* Whether it has at most two points. In WKB, three take as much room as two with heights. */
static gboolean
is_segment (const OdmArrowView *column, const OdmValue *cell)
{
  if (column->kind != ODM_ARROW_TEXT)
    return holds_points (column) || cell->size <= 2;
  return cell->size > 0 && (guint8) *cell->text <= 1
         && (cell->size < THREE_POINTS_SIZE
             || (cell->size == THREE_POINTS_SIZE && cell->text[*cell->text ? 5 : 8] == 2));
}

/* Beside a trip's own points, a straight line only draws them, as in our own maps. Nobody drove it.
 */
static void
leave_out_segments (const OdmSchema *schema, const OdmArrowView *batch, OdmArrowView *shapes,
                    gsize n_rows)
{
  const OdmArrowView *ends = batch->children;
  for (const OdmKey *key;
       !(key = find_key (schema, ends->name)) || key->field != ODM_FIELD_ORIGIN_LAT;)
    if (++ends == batch->children + batch->n_children)
      return;
  guint8 *validity = g_malloc0 ((shapes->offset + n_rows) / 8 + 1);
  gboolean has_any = FALSE;
  for (gsize row = 0, at = shapes->offset; row < n_rows; row++, at++) {
    OdmValue cell = { 0 };
    odm_arrow_get_value (shapes, row, &cell);
    if (cell.kind == ODM_VALUE_NIL
        || (is_segment (shapes, &cell) && odm_arrow_view_has_value (ends, row)))
      continue;
    validity[at / 8] |= (guint8) (1U << at % 8);
    has_any = TRUE;
  }
  shapes->validity = shapes->own_validity = validity;
  shapes->name = has_any ? shapes->name : "";
}

void
odm_geo_columns_apply (const OdmGeoColumns *columns, OdmArrowView *batch, gsize n_rows)
{
  const OdmSchema *schema = columns->schema;
  gboolean may_be_drawn = schema->type == &odm_trip_type
                          && (columns->fields & ODM_POINT_FIELDS) == ODM_POINT_FIELDS
                          && !schema->choices[ODM_FIELD_TRACK] && !schema->keeps_all
                          && odm_schema_find_kept (schema, ODM_GEOMETRY, strlen (ODM_GEOMETRY)) < 0;
  for (gsize i = 0; i < batch->n_children; i++) {
    OdmArrowView *column = &batch->children[i];
    column->name = odm_geo_columns_rename (columns, column->name);
    gpointer projection = columns->projections && column->name
                              ? g_hash_table_lookup (columns->projections, column->name)
                              : NULL;
    if (projection)
      project (columns->library, projection, column, batch->offset + n_rows);
    if (may_be_drawn && n_rows > 0 && holds_shapes (column)
        && g_strcmp0 (column->name, ODM_GEOMETRY) == 0)
      leave_out_segments (schema, batch, column, batch->offset + n_rows);
  }
}
