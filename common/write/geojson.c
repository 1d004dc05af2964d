/* GeoJSON output: one collection, with a feature a line. */
#include "batch/logical-type.h"
#include "batch/text.h"
#include "write/encoder.h"

static void
add_header (OdmBytes *bytes, G_GNUC_UNUSED const OdmTable *table)
{
  odm_print_word (bytes, "{\"type\":\"FeatureCollection\",\"features\":[");
}

/* GDAL, and so every GIS tool, would clamp it. */
static gboolean
is_too_large (const OdmColumn *column, gsize row)
{
  return (column = odm_column_find_holder (column, row))
         && (column->type == ODM_TYPE_ID
                 ? odm_get_id (column, row).form == ODM_ID_UNSIGNED
                 : column->type == ODM_TYPE_UINT64 && ((const gint64 *) column->values)[row] < 0);
}

static void
add_line (OdmBytes *bytes, const OdmBytes *numbers, gsize n_points)
{
  OdmColumn column = { .type = ODM_TYPE_FLOAT64, .values = numbers->data };
  odm_print_word (bytes, "{\"type\":\"LineString\",\"coordinates\":[[");
  for (gsize i = 0; i < 2 * n_points; i++) {
    odm_print_word (bytes, i == 0 ? "" : i % 2 == 1 ? "," : "],[");
    odm_print_bare (bytes, &column, i);
  }
  odm_print_word (bytes, "]]}");
}

static void
add_rows (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count)
{
  g_auto (OdmBytes) numbers = { 0 };
  for (gsize row = first; row < first + count; row++) {
    odm_print_word (bytes, table->n_rows_before + row > 0 ? ",\n" : "\n");
    odm_print_word (bytes, "{\"type\":\"Feature\",\"properties\":{");
    for (gsize i = 0; i < table->n_columns; i++) {
      const char *quote = is_too_large (table->columns[i], row) ? "\"" : "";
      odm_print_word (bytes, i > 0 ? "," : "");
      odm_print_json_name (bytes, table->columns[i]->name);
      odm_print_word (bytes, quote);
      odm_print_json (bytes, table->columns[i], row);
      odm_print_word (bytes, quote);
    }
    odm_print_word (bytes, "},\"geometry\":");
    gsize n_points = odm_line_get (&table->lines, row, &numbers);
    if (n_points > 0)
      add_line (bytes, &numbers, n_points);
    odm_print_word (bytes, n_points > 0 ? "}" : "null}");
  }
}

const OdmEncoder odm_encoder_geojson = { .media_type = "application/geo+json",
                                         .has_lines = TRUE,
                                         .add_header = add_header,
                                         .add_rows = add_rows,
                                         .footer = "\n]}\n" };
