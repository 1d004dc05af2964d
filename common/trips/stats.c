#include "trips/stats.h"

#include "batch/column.h"
#include "io/arrow-loader.h"
#include "read/geo/kinds.h"
#include "read/parser.h"
#include "trips/ends.h"
#include "trips/time-kinds.h"

static gboolean
has_field (const OdmColumn *column, gsize row)
{
  return column && odm_has_value (column, row)
         && (column->type != ODM_TYPE_ID
             || odm_column_get_id (column, row).form != ODM_ID_ROW_NUMBER);
}

static double
get_number (const OdmColumn *column, gsize row)
{
  return has_field (column, row) ? odm_column_get_float64s (column)[row] : NAN;
}

void
odm_input_stats_add (OdmInputStats *stats, const OdmBatch *batch)
{
  const OdmColumn *columns[ODM_N_FIELDS];
  for (OdmField field = 0; field < ODM_N_FIELDS; field++)
    columns[field] = odm_batch_find_column (batch, odm_field_name (field));
  /* Those that only follow from others are not the input's. */
  for (OdmField field = ODM_FIELD_ORIGIN; field <= ODM_FIELD_LONS; field++)
    columns[field] =
        columns[field] && columns[field]->flags & ODM_COLUMN_FIELD ? columns[field] : NULL;
  OdmEndColumns ends = odm_end_columns_find (batch);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    if (!odm_has_any_ends (&ends, row)) {
      stats->n_bad_records++;
      continue;
    }
    stats->n_trips++;
    for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++)
      stats->n_by_ends[kind] += odm_has_ends (&ends, kind, row) ? 1 : 0;
    double eta = get_number (columns[ODM_FIELD_ETA], row);
    stats->n_finished += eta > 0 ? 1 : 0;
    stats->seconds += eta > 0 ? eta : 0;
    for (OdmField field = 0; field < ODM_N_FIELDS; field++)
      stats->n_with[field] += has_field (columns[field], row) ? 1 : 0;
    odm_time_span_add (&stats->departures, get_number (columns[ODM_FIELD_DEPART], row));
  }
  stats->time_kinds |= odm_batch_get_time_kinds (batch);
}

char *
odm_input_describe_format (const OdmInput *input)
{
  g_autoptr (OdmFile) file = input->is_regular ? odm_file_open (input, NULL) : NULL;
  if (!file)
    return g_strdup ("a stream");
  if (odm_file_describe_geo (file))
    return g_strdup (odm_file_describe_geo (file));
  guint8 head[ODM_MAGIC_SIZE];
  OdmTableKind kind = odm_read_at (file->fd, head, sizeof head, 0, NULL)
                          ? odm_table_kind_detect (head, sizeof head)
                          : ODM_TABLE_NONE;
  if (kind != ODM_TABLE_NONE)
    return g_strdup (odm_table_kind_name (kind));
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (NULL, NULL, NULL);
  g_autoptr (OdmParser) parser = odm_parser_new (schema);
  odm_source_open_stream (&parser->source, file, FALSE, NULL);
  while (odm_parser_step (parser, NULL) && !parser->format)
    continue;
  const char *compression = parser->source.compression.name;
  return g_strconcat (parser->format ? parser->format->name : "empty",
                      parser->source.encoding.name ? " in UTF-16" : "",
                      compression ? ", with " : "", compression, NULL);
}
