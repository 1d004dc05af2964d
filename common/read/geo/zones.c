#include "read/geo/zones.h"

#include "io/arrow-loader.h"
#include "io/geo-loader.h"
#include "read/formats/arrow-cells.h"
#include "read/formats/arrow-limits.h"
#include "read/geo/columns.h"

typedef struct {
  const OdmGeoLibrary *library;
  gpointer projection;
  int shapes; /* the place of their column */
  guint64 n_rows;
  OdmGeoFeatures *features;
  GError *error;
} Reading;

/* Empty for what can be no id and no name. */
static char *
spell_cell (const OdmArrowView *column, gsize row)
{
  OdmValue cell = { 0 };
  odm_arrow_get_value (column, row, &cell);
  char digits[G_ASCII_DTOSTR_BUF_SIZE] = "";
  if (cell.kind == ODM_VALUE_STRING && g_utf8_validate_len (cell.text, cell.size, NULL))
    return g_strstrip (g_strndup (cell.text, cell.size));
  if (cell.kind == ODM_VALUE_SIGNED || cell.kind == ODM_VALUE_UNSIGNED)
    return odm_value_describe (&cell);
  if ((cell.kind == ODM_VALUE_FLOAT64 || cell.kind == ODM_VALUE_FLOAT32)
      && !odm_value_is_missing (&cell))
    g_ascii_formatd (digits, sizeof digits, cell.kind == ODM_VALUE_FLOAT64 ? "%.15g" : "%.7g",
                     cell.real);
  return g_strdup (digits);
}

static bool
add_batch (const OdmArrowSchema *types, const OdmArrowArray *array, void *data)
{
  Reading *reading = data;
  OdmGeoFeatures *features = reading->features;
  g_auto (OdmArrowView) batch;
  odm_arrow_view_init (&batch, types, array);
  for (gsize row = batch.offset; row < batch.offset + (gsize) array->length;
       row++, reading->n_rows++) {
    OdmValue shape = { 0 };
    odm_arrow_get_value (&batch.children[reading->shapes], row, &shape);
    OdmSpan bytes = { shape.text, shape.kind == ODM_VALUE_STRING ? shape.size : 0 };
    guint n_rings = features->rings->len;
    if (shape.kind != ODM_VALUE_NIL
        && !reading->library->add_rings (reading->projection, bytes, features, &reading->error))
      return false;
    if (features->rings->len == n_rings)
      continue;
    for (int i = 0; i < (int) batch.n_children; i++)
      if (i != reading->shapes)
        g_ptr_array_add (features->cells, spell_cell (&batch.children[i], row));
    g_ptr_array_add (features->cells, g_strdup_printf ("%" G_GUINT64_FORMAT, reading->n_rows));
  }
  return true;
}

static gboolean
begin (Reading *reading, const OdmArrowSchema *types, GError **error)
{
  g_autofree char *system = NULL;
  if ((reading->shapes = odm_geo_find_shapes (types, &system)) < 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "it has no column of shapes; save it as GeoParquet");
  for (int i = 0; i < types->n_children; i++)
    if (i != reading->shapes)
      g_ptr_array_add (
          reading->features->columns,
          g_utf8_make_valid (types->children[i]->name ? types->children[i]->name : "", -1));
  g_ptr_array_add (reading->features->columns, g_strdup (ODM_FEATURE_NUMBER));
  return (reading->library = odm_geo_library_get (error))
         && (reading->projection = reading->library->new_projection (system, error));
}

gboolean
odm_geo_read_table_zones (const char *path, OdmTableKind kind, guint64 size,
                          OdmGeoFeatures *features, GError **error)
{
  const OdmArrowLibrary *arrow = odm_arrow_library_get (error);
  if (!arrow)
    return FALSE;
  OdmArrowSchema types;
  OdmArrowFault fault;
  int64_t n_parts;
  gpointer file = arrow->open (path, kind, odm_arrow_limit_at_once (&(OdmSchema){ 0 }, size),
                               &types, &n_parts, &fault);
  if (!file)
    return odm_fail_to_decode (&fault, error);
  g_autofree int *places = g_new (int, (gsize) types.n_children);
  for (int place = 0; place < types.n_children; place++)
    places[place] = place;
  Reading reading = { .features = features };
  begin (&reading, &types, &reading.error);
  for (int64_t part = 0; !reading.error && part < n_parts; part++)
    if (!arrow->read (file, part, places, (size_t) types.n_children, add_batch, &reading, &fault)
        && !reading.error)
      odm_fail_to_decode (&fault, &reading.error);
  if (reading.projection)
    reading.library->free_projection (reading.projection);
  types.release (&types);
  arrow->close (file);
  if (reading.error)
    g_propagate_error (error, reading.error);
  return !reading.error;
}
