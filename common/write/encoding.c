#include "write/encoding.h"

#include "batch/batch.h"
#include "support/pool.h"
#include "write/geopackage.h"
#include "write/selection.h"
#include "write/table-encoder.h"

/* A thread encodes so many rows at a time, and so many such slices are held at most. */
#define SLICE_ROWS 1024
#define MOST_SLICES 64

struct OdmEncoding {
  const OdmEncoder *encoder;
  guint64 n_rows_added;
  OdmTableEncoder *table_encoder; /* or else the rest */

  OdmSelection selection;
  OdmTable table;
  gboolean has_met_line;
  OdmGeoPackage *package; /* takes the table in place of the encoder... */
  OdmOutput *output;      /* ...and goes here */
  gboolean has_begun, omits_header;
  OdmBytes header;
  OdmPool *pool;
  OdmBytes slices[MOST_SLICES];
  gsize first_row, n_rows; /* of the first slice, and of the batch */
};

/* ---- Choosing the format ---- */

static const OdmEncoder parquet = { "application/vnd.apache.parquet",
                                    .table_kind = ODM_TABLE_PARQUET },
                        arrow_file = { "application/vnd.apache.arrow.file",
                                       .table_kind = ODM_TABLE_ARROW_FILE },
                        arrow_stream = { "application/vnd.apache.arrow.stream",
                                         .table_kind = ODM_TABLE_ARROW_STREAM },
                        geopackage = { "application/geopackage+sqlite3", .has_lines = TRUE };

static const OdmEncoder *const encoders[] = {
  [ODM_OUTPUT_FORMAT_MSGPACK] = &odm_encoder_msgpack,
  [ODM_OUTPUT_FORMAT_CSV] = &odm_encoder_csv,
  [ODM_OUTPUT_FORMAT_JSONL] = &odm_encoder_jsonl,
  [ODM_OUTPUT_FORMAT_PARQUET] = &parquet,
  [ODM_OUTPUT_FORMAT_ARROW] = &arrow_file,
  [ODM_OUTPUT_FORMAT_GEOJSON] = &odm_encoder_geojson,
  [ODM_OUTPUT_FORMAT_GPKG] = &geopackage,
};

static const struct {
  const char *suffix;
  const OdmEncoder *encoder;
} extensions[] = {
  { ".csv", &odm_encoder_csv },      { ".jsonl", &odm_encoder_jsonl },
  { ".ndjson", &odm_encoder_jsonl }, { ".parquet", &parquet },
  { ".arrow", &arrow_file },         { ".feather", &arrow_file },
  { ".arrows", &arrow_stream },      { ".geojson", &odm_encoder_geojson },
  { ".gpkg", &geopackage },
};

/* MessagePack under the name of another format would only mislead. */
static const char *const foreign_extensions[] = {
  ".avro", ".bz2", ".db",          ".duckdb", ".gpx",    ".gz",   ".kml", ".kmz",
  ".shp",  ".h5",  ".hdf5",        ".html",   ".ipc",    ".json", ".lz4", ".mat",
  ".npy",  ".npz", ".orc",         ".parq",   ".pickle", ".pkl",  ".pq",  ".pt",
  ".pth",  ".rds", ".safetensors", ".sqlite", ".tar",    ".tsv",  ".xls", ".xlsx",
  ".xml",  ".xz",  ".yaml",        ".zip",    ".zst",    NULL
};

static const OdmEncoder *
choose_encoder (const OdmSettings *settings, GError **error)
{
  if (settings->format != ODM_OUTPUT_FORMAT_AUTO)
    return encoders[settings->format];
  g_autofree char *name = g_ascii_strdown (settings->location ? settings->location : "", -1);
  const char *suffix = strrchr (name, '.');
  for (gsize i = 0; suffix && i < G_N_ELEMENTS (extensions); i++)
    if (g_str_equal (suffix, extensions[i].suffix))
      return extensions[i].encoder;
  if (!suffix || !g_strv_contains (foreign_extensions, suffix))
    return &odm_encoder_msgpack;
  odm_fail (error, ODM_JOB_ERROR_SETTINGS,
            "a %s file cannot be written; end the location in .msgpack, .csv, .jsonl, "
            ".parquet, .arrow, .geojson or .gpkg, or set format",
            suffix);
  return NULL;
}

gboolean
odm_encoding_would_draw (const OdmSettings *settings)
{
  const OdmEncoder *encoder = choose_encoder (settings, NULL);
  return encoder && encoder->has_lines;
}

static gboolean
open_table (OdmEncoding *encoding, const OdmSettings *settings, gboolean is_stream, GError **error)
{
  if (encoding->encoder == &arrow_file && (is_stream || settings->layout == ODM_LAYOUT_STREAM))
    encoding->encoder = &arrow_stream;
  if (settings->layout == ODM_LAYOUT_ROWS)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "Parquet and Arrow always name their columns; leave out layout=rows");
  if (settings->append && !is_stream)
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "Parquet and Arrow files cannot be appended to; write CSV, JSON Lines or MessagePack");
  if (encoding->encoder != &arrow_stream && !is_stream && !settings->atomic)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "Parquet and Arrow files cannot be read until they are complete; leave out "
                     "atomic=false, or set format=arrow layout=stream");
  encoding->table_encoder = odm_table_encoder_new (encoding->encoder->table_kind, settings, error);
  return encoding->table_encoder != NULL;
}

static gboolean
open_map (OdmEncoding *encoding, const OdmSettings *settings, gboolean is_stream, GError **error)
{
  if (settings->layout == ODM_LAYOUT_ROWS
      || (!is_stream && (settings->append || !settings->atomic)))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "GeoJSON and GeoPackage name their columns, and cannot be read until they are "
                     "complete; leave out layout=rows, append and atomic=false");
  if (encoding->encoder != &geopackage)
    return TRUE;
  if (is_stream || !settings->location)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a GeoPackage is a database, so it cannot be streamed; write it to a file, or "
                     "set format=geojson");
  return (encoding->package = odm_geo_package_new (settings->location, error)) != NULL;
}

OdmEncoding *
odm_encoding_new (const OdmSettings *settings, gboolean is_stream, GError **error)
{
  if (!odm_settings_check (settings, ODM_FOR_TRIPENC, error))
    return NULL;
  g_autoptr (OdmEncoding) encoding = g_new0 (OdmEncoding, 1);
  encoding->table.has_keys = settings->layout != ODM_LAYOUT_ROWS;
  encoding->omits_header = settings->append && !is_stream;
  encoding->pool = odm_pool_new ("odm-encode", (guint) settings->threads);
  if (!(encoding->encoder = choose_encoder (settings, error))
      || !(encoding->encoder->table_kind != ODM_TABLE_NONE
               ? open_table (encoding, settings, is_stream, error)
               : odm_selection_init (&encoding->selection, settings->columns, error))
      || (encoding->encoder->has_lines && !open_map (encoding, settings, is_stream, error)))
    return NULL;
  return g_steal_pointer (&encoding);
}

void
odm_encoding_free (OdmEncoding *encoding)
{
  g_clear_pointer (&encoding->table_encoder, odm_table_encoder_free);
  g_clear_pointer (&encoding->package, odm_geo_package_free);
  odm_selection_clear (&encoding->selection);
  odm_bytes_clear (&encoding->header);
  odm_pool_free (encoding->pool);
  for (gsize i = 0; i < MOST_SLICES; i++)
    odm_bytes_clear (&encoding->slices[i]);
  g_free (encoding);
}

const OdmEncoder *
odm_encoding_get_encoder (const OdmEncoding *encoding)
{
  return encoding->encoder;
}

gboolean
odm_encoding_write_to (OdmEncoding *encoding, OdmOutput *output)
{
  if (encoding->table_encoder)
    odm_table_encoder_write_to (encoding->table_encoder, output);
  encoding->output = output;
  return encoding->table_encoder || encoding->package;
}

/* ---- Rows ---- */

static gboolean
encode_slice (gsize slice, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmEncoding *encoding = data;
  gsize first = encoding->first_row + slice * SLICE_ROWS;
  /* In the array, the sizes that threads keep changing would share cache lines. */
  OdmBytes bytes = { encoding->slices[slice].data, 0, encoding->slices[slice].capacity };
  encoding->encoder->add_rows (&bytes, &encoding->table, first,
                               MIN (SLICE_ROWS, encoding->n_rows - first));
  encoding->slices[slice] = bytes;
  return TRUE;
}

static void
add_rows (OdmEncoding *encoding, gsize n_rows, OdmBytes *bytes)
{
  encoding->n_rows = n_rows;
  for (gsize row = 0; row < n_rows; row += (gsize) MOST_SLICES * SLICE_ROWS) {
    gsize n_slices = MIN ((n_rows - row + SLICE_ROWS - 1) / SLICE_ROWS, MOST_SLICES);
    encoding->first_row = row;
    odm_pool_run (encoding->pool, n_slices, encode_slice, encoding, NULL, NULL);
    for (gsize i = 0; i < n_slices; i++)
      odm_bytes_append (bytes, encoding->slices[i].data, encoding->slices[i].size);
  }
}

static void
take_lines (OdmEncoding *encoding, const OdmBatch *batch)
{
  OdmTable *table = &encoding->table;
  table->lines = odm_line_columns_find (batch);
  table->n_columns = 0;
  for (gsize i = 0; i < encoding->selection.n_columns; i++)
    if (!odm_is_line_column (table->columns[i]->name))
      encoding->selection.columns[table->n_columns++] = table->columns[i];
  g_auto (OdmBytes) numbers = { 0 };
  for (gsize row = 0; !encoding->has_met_line && row < odm_batch_get_n_rows (batch); row++)
    encoding->has_met_line = odm_line_get (&table->lines, row, &numbers) > 0;
}

gboolean
odm_encoding_add (OdmEncoding *encoding, const GPtrArray *blocks, OdmBytes *bytes, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (blocks, error);
  if (!batch)
    return FALSE;
  encoding->table.n_rows_before = encoding->n_rows_added;
  encoding->n_rows_added += odm_batch_get_n_rows (batch);
  if (encoding->table_encoder)
    return odm_table_encoder_add (encoding->table_encoder, blocks, batch, bytes, error);
  OdmTable *table = &encoding->table;
  if (!odm_selection_find (&encoding->selection, batch, error))
    return FALSE;
  table->columns = encoding->selection.columns;
  table->n_columns = encoding->selection.n_columns;
  if (encoding->encoder->has_lines)
    take_lines (encoding, batch);
  if (encoding->package)
    return odm_geo_package_add (encoding->package, table, odm_batch_get_n_rows (batch), error);
  if (!encoding->has_begun && encoding->encoder->add_header)
    encoding->encoder->add_header (encoding->omits_header ? &encoding->header : bytes, table);
  encoding->has_begun = TRUE;
  add_rows (encoding, odm_batch_get_n_rows (batch), bytes);
  return TRUE;
}

guint64
odm_encoding_count_rows (const OdmEncoding *encoding)
{
  return encoding->n_rows_added;
}

OdmSpan
odm_encoding_get_header (const OdmEncoding *encoding)
{
  return (OdmSpan){ encoding->header.data, encoding->header.size };
}

gboolean
odm_encoding_finish (OdmEncoding *encoding, OdmBytes *bytes, GError **error)
{
  const OdmEncoder *encoder = encoding->encoder;
  if (encoder->has_lines && encoding->n_rows_added > 0 && !encoding->has_met_line)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no row has a track or two points, so there is nothing to put on a map; write "
                     "CSV or Parquet");
  if (encoding->package)
    return odm_geo_package_finish (encoding->package, encoding->output, error);
  if (encoder->footer && !encoding->has_begun)
    encoder->add_header (bytes, &encoding->table);
  if (encoder->footer)
    odm_bytes_append (bytes, encoder->footer, strlen (encoder->footer));
  return !encoding->table_encoder
         || odm_table_encoder_finish (encoding->table_encoder, bytes, error);
}
