/* Models: one that opens must give every trip a finite estimate inside its interval. Their
 * checksums would stop every mutation, so they are made right first, as docs/model-format.md
 * specifies.
 */
#include <math.h>
#include <xxhash.h>

#include "batch/batch.h"
#include "estimate/reducer.h"
#include "readings.h"
#include "target.h"

#define ENTRIES_AT 24812
#define N_QUERIES 5
#define LONGEST_ROUTE 300

typedef struct {
  guint8 facts[88];
  guint64 rest_size, rest_checksum, weights_checksum, entries_checksum, checksum;
} Header;

static void
seal (guint8 *file, gsize size)
{
  Header *header = (Header *) file;
  if (size >= ENTRIES_AT && header->rest_size <= size - ENTRIES_AT) {
    gsize rest_at = size - header->rest_size;
    header->rest_checksum = XXH3_64bits (file + rest_at, header->rest_size);
    header->weights_checksum = XXH3_64bits (header + 1, ENTRIES_AT - sizeof *header);
    header->entries_checksum = XXH3_64bits (file + ENTRIES_AT, rest_at - ENTRIES_AT);
  }
  header->checksum = XXH3_64bits (header, offsetof (Header, checksum));
}

/* The seed model knows the links 0 to 11, and its training period holds the first depart. */
static OdmBatch *
new_queries (void)
{
  static const gsize lengths[N_QUERIES] = { 1, 3, 8, 14, LONGEST_ROUTE };
  static const double departs[N_QUERIES] = { 1596250000, NAN, -6e10, 2.5e11, 345599 };
  static const double dists[N_QUERIES] = { 200, 1e300, NAN, 2800, 6e4 };
  static const double guesses[N_QUERIES] = { 20, 60, 1e-300, NAN, 6e3 };
  gint64 links[LONGEST_ROUTE];
  for (gsize i = 0; i < LONGEST_ROUTE; i++)
    links[i] = (gint64) i % 14;
  const gint64 *routes[N_QUERIES] = { links, links + 1, links + 2, links + 3, links };
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (N_QUERIES);
  odm_block_builder_add_int64_lists (builder, "link_id", routes, lengths);
  odm_block_builder_add_float64s (builder, "depart", departs, NULL);
  odm_block_builder_add_float64s (builder, "dist", dists, NULL);
  odm_block_builder_add_float64s (builder, "simple_eta", guesses, NULL);
  static const char *const points[] = { "origin_lat", "origin_lon", "destination_lat",
                                        "destination_lon" };
  static const double degrees[] = { 37.7, 37.8, -89, 0.001, 90, 37.75, 12, -45 };
  for (gsize i = 0; i < G_N_ELEMENTS (points); i++)
    odm_block_builder_add_float64s (builder, points[i], degrees + i, NULL);
  static GBytes *block;
  return odm_batch_new_from_block (block = odm_block_builder_finish (builder), NULL);
}

static const double *
numbers_of (const OdmBatch *answers, const char *name)
{
  const OdmColumn *column = odm_batch_find_column (answers, name);
  g_assert_null (column->validity);
  return column->values;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static OdmBatch *queries;
  if (!queries)
    queries = new_queries ();
  g_autofree guint8 *file = g_memdup2 (data, size);
  if (size >= sizeof (Header))
    seal (file, size);
  OdmSettings settings = { .min_matches = 1,
                           .eta_std = 1,
                           .simple_std = 1,
                           .model = (char *) memory_file ((OdmSpan){ file, size }) };
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmReducer) reducer = odm_reducer_new (&settings, &error);
  if (!reducer) {
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_FORMAT);
    return 0;
  }
  g_autoptr (GBytes) block = odm_reducer_run (reducer, queries, &error);
  if (!block) /* it is a model of zones */
    return 0;
  g_autoptr (OdmBatch) answers = odm_batch_new_from_block (block, NULL);
  const double *p10 = numbers_of (answers, "p10"), *p90 = numbers_of (answers, "p90");
  const double *estimate = numbers_of (answers, "estimate");
  for (gsize i = 0; i < N_QUERIES; i++)
    g_assert_true (0 < p10[i] && p10[i] <= estimate[i] && estimate[i] <= p90[i]
                   && isfinite (p90[i]));
  return 0;
}
