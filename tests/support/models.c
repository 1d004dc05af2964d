#include "models.h"

#include <xxhash.h>

#include "batch/column-builder.h"
#include "estimate/matrix.h"
#include "estimate/reducer.h"
#include "readings.h"

#define N_QUERIES 5
#define LONGEST_ROUTE 300
#define OLD_ENTRIES_AT 24812

/* As docs/model-format.md specifies it. The old fields are those of formats 1 and 2. */
typedef struct {
  char magic[8];
  guint32 version, unused;
  guint64 body_size, body_checksum, others[7];
  guint64 old_rest_size, old_checksums[3], checksum;
} Header;

G_STATIC_ASSERT (sizeof (Header) == MODEL_HEADER_SIZE);

static void
seal (guint8 *file, gsize size)
{
  Header *header = (Header *) file;
  if (header->version >= 3) {
    header->body_size = size - sizeof *header;
    header->body_checksum = XXH3_64bits (header + 1, header->body_size);
  } else if (size >= OLD_ENTRIES_AT && header->old_rest_size <= size - OLD_ENTRIES_AT) {
    gsize rest_at = size - header->old_rest_size;
    header->old_checksums[0] = XXH3_64bits (file + rest_at, header->old_rest_size);
    header->old_checksums[1] = XXH3_64bits (header + 1, OLD_ENTRIES_AT - sizeof *header);
    header->old_checksums[2] = XXH3_64bits (file + OLD_ENTRIES_AT, rest_at - OLD_ENTRIES_AT);
  }
  header->checksum = XXH3_64bits (header, offsetof (Header, checksum));
}

/* They have every kind of ends. The models of tests/data know some of each column's values. */
static OdmBatch *
new_queries (void)
{
  static const struct {
    const char *name;
    double values[N_QUERIES];
  } numbers[] = {
    { "depart", { 1596250000, 1596350000, -6e10, 2.5e11, NAN } },
    { "eta", { 100, 1e300, 1e-300, NAN, 600 } },
    { "dist", { 200, 1e300, NAN, 2800, 6e4 } },
    { "simple_eta", { 20, 60, 1e-300, NAN, 6e3 } },
    { "origin_lat", { 40.75, 40.751, -89, 0.001, 90 } },
    { "origin_lon", { -73.98, -73.98, 106, 180, -45 } },
    { "destination_lat", { 40.752, 40.751, 40.75, 0.001, -90 } },
    { "destination_lon", { -73.981, -73.98, -73.98, -180, 12 } },
    { "moving", { 0, 1, 0, 1, 0 } },
    { "rain", { 0.5, -1e300, 1e300, NAN, 0 } },
  };
  static const gsize lengths[N_QUERIES] = { 1, 2, 8, 14, LONGEST_ROUTE };
  static const char *const lists[] = { "link_id", "link_time", "link_status" }, *const ids[] = {
    "origin", "destination", "driver"
  };
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    odm_column_builder_add_numbers (
        odm_column_builder_add_child (table, numbers[i].name, ODM_TYPE_FLOAT64), numbers[i].values,
        N_QUERIES);
  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++) {
    OdmColumnBuilder *list = odm_column_builder_add_child (table, lists[i], ODM_TYPE_LIST),
                     *items = odm_column_builder_add_child (list, "item", ODM_TYPE_INT64),
                     *id = odm_column_builder_add_child (table, ids[i], ODM_TYPE_ID);
    id->flags = ODM_COLUMN_FIELD; /* zones beside a route */
    for (gsize row = 0; row < N_QUERIES; row++) {
      for (gsize link = 0; link < lengths[row]; link++)
        odm_column_builder_add_int64 (items, (gint64) (row + link) % 14);
      odm_column_builder_end_row (list);
      odm_column_builder_add_id (id, &(OdmId){ .key = (gint64) (3 * i + row * row) });
    }
  }
  static GBytes *block;
  return odm_batch_new_from_block (block = odm_column_builder_to_block (table, N_QUERIES), NULL);
}

static double
number_at (const OdmBatch *answers, const char *name, gsize row)
{
  return odm_column_get_number (odm_batch_find_column (answers, name), row);
}

static void
ask (OdmModel *model)
{
  static OdmBatch *queries;
  if (!queries)
    queries = new_queries ();
  const OdmModelFacts *facts = odm_model_get_facts (model);
  OdmSettings settings = {
    .min_matches = 1, .eta_std = 1, .simple_std = 1, .adapt = facts->answers_two_ends
  };
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmReducer) reducer = odm_reducer_new_with_model (&settings, model, &error);
  g_autoptr (GBytes) block = reducer ? odm_reducer_run (reducer, queries, &error) : NULL;
  g_assert_no_error (error);
  g_autoptr (OdmBatch) answers = odm_batch_new_from_block (block, NULL);
  for (gsize row = 0; row < N_QUERIES; row++) {
    double p10 = number_at (answers, "p10", row), p90 = number_at (answers, "p90", row),
           estimate = number_at (answers, "estimate", row);
    g_assert_true (0 < p10 && p10 <= estimate && estimate <= p90 && isfinite (p90));
    double mean = number_at (answers, "mean", row), metres = number_at (answers, "metres", row);
    g_assert_true (mean > 0 && isfinite (mean));
    g_assert_true (isnan (metres) ? !facts->knows_driven : metres >= 0 && isfinite (metres));
  }
  g_autoptr (GArray) places = odm_model_list_places (model, (double[2]){ 0 });
  for (guint i = 0; i < places->len; i++)
    g_assert_true (!g_array_index (places, OdmBusyPlace, i).name
                   == (facts->ends != ODM_ENDS_ZONES));
  g_autoptr (OdmMatrix) matrix = odm_matrix_new (odm_reducer_get_runner (reducer), "mean", NULL);
  if (matrix)
    g_bytes_unref (odm_matrix_add_busiest (matrix, 3, (double[2]){ 0 }));
}

char *
model_try_sealed (gconstpointer bytes, gsize size)
{
  g_autofree guint8 *file = g_memdup2 (bytes, size);
  if (size >= sizeof (Header))
    seal (file, size);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmModel) model = odm_model_open (memory_file ((OdmSpan){ file, size }), &error);
  if (model) {
    ask (model);
    return NULL;
  }
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_FORMAT);
  return g_strdup (error->message);
}
