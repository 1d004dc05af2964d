/* The batch format, through odmatch.h and with bytes that nobody should trust. */
#include "batch/batch.h"
#include "batch/column-builder.h"
#include "batch/regrouper.h"
#include "matchers.h"
#include "scratch.h"
#include "support/memory.h"

#define N_ROWS 3

static const Town town = { .n_links = 12, .longest_route = 4, .has_gaps = TRUE };

static GBytes *
new_sample_block (void)
{
  static const gint64 route[] = { 4, G_MININT64 };
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (N_ROWS);
  odm_block_builder_add_int64s (builder, "count", (gint64[]){ -1, 0, G_MAXINT64 }, NULL);
  odm_block_builder_add_float64s (builder, "km", (double[]){ 1.5, 2, 3 },
                                  (gboolean[]){ TRUE, FALSE, TRUE });
  odm_block_builder_add_strings (builder, "driver", (const char *[]){ "", NULL, "Zoë" });
  odm_block_builder_add_int64_lists (builder, "route", (const gint64 *[]){ NULL, route, route },
                                     (gsize[]){ 0, 2, 0 });
  return odm_block_builder_finish (builder);
}

static void
assert_is_sample (const OdmBatch *batch)
{
  g_assert_cmpuint (odm_batch_get_n_rows (batch), ==, N_ROWS);
  const OdmColumn *count = odm_batch_find_column (batch, "count");
  g_assert_cmpint (odm_column_get_int64s (count)[2], ==, G_MAXINT64);
  g_assert_cmpint (odm_column_get_id (count, 0).key, ==, -1);
  g_assert_null (odm_column_get_float64s (count));

  const OdmColumn *km = odm_batch_find_column (batch, "km");
  g_assert_cmpfloat (odm_column_get_float64s (km)[0], ==, 1.5);
  g_assert_false (odm_column_has_value (km, 1));
  g_assert_true (odm_column_has_value (km, 2));

  gsize first, size;
  const OdmColumn *driver = odm_batch_find_column (batch, "driver");
  const char *name = odm_column_get_string (driver, 2, &size);
  g_assert_cmpmem (name, size, "Zoë", strlen ("Zoë"));
  g_assert_true (odm_column_has_value (driver, 0));
  g_assert_false (odm_column_has_value (driver, 1));

  const OdmColumn *route = odm_batch_find_column (batch, "route");
  const OdmColumn *links = odm_column_get_list (route, 1, &first, &size);
  g_assert_cmpuint (size, ==, 2);
  g_assert_cmpint (odm_column_get_int64s (links)[first + 1], ==, G_MININT64);
  g_assert_false (odm_column_has_value (route, 0));
  g_assert_true (odm_column_has_value (route, 2));
}

static GPtrArray *
new_blocks (GBytes *first)
{
  GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_ptr_array_add (blocks, first);
  return blocks;
}

static GBytes *
new_number_block (OdmBlockRole role, const char *label, const char *name, gint64 value)
{
  OdmColumn column = {
    .name = name, .type = ODM_TYPE_INT64, .length = N_ROWS, .values = (gint64[N_ROWS]){ value }
  };
  return odm_block_new (role, label, N_ROWS, &column, 1);
}

/* "name=first value" for numbers, and "name" for the rest. */
static void
assert_columns (const GPtrArray *blocks, const char *wanted)
{
  g_autoptr (OdmBatch) batch = open_blocks (blocks);
  g_autoptr (GString) text = g_string_new (NULL);
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    g_assert_true (odm_batch_find_column (batch, odm_column_get_name (column)) == column);
    g_string_append_printf (text, "%s%s", i ? " " : "", odm_column_get_name (column));
    if (odm_column_get_type (column) == ODM_TYPE_INT64)
      g_string_append_printf (text, "=%" G_GINT64_FORMAT, *odm_column_get_int64s (column));
  }
  g_assert_cmpstr (text->str, ==, wanted);
}

static void
assert_refused (const OdmSpan *spans, gsize n_spans)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_batch_new (spans, n_spans, &error));
  g_assert_error (error, ODM_ERROR, ODM_ERROR_INVALID_BATCH);
}

static OdmSpan
span_of (GBytes *block)
{
  return (OdmSpan){ g_bytes_get_data (block, NULL), g_bytes_get_size (block) };
}

static void
test_round_trip (void)
{
  g_autoptr (GPtrArray) blocks = new_blocks (new_sample_block ());
  g_autoptr (OdmBatch) batch = open_blocks (blocks);
  assert_is_sample (batch);
  OdmSpan span = span_of (blocks->pdata[0]);
  guintptr values = (guintptr) odm_column_get_int64s (odm_batch_find_column (batch, "count"));
  g_assert_cmpuint (values - (guintptr) span.data, <, span.size); /* borrowed, not copied */
  g_assert_cmpuint (values % ODM_ALIGNMENT, ==, 0);
}

static void
test_no_rows (void)
{
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (0);
  odm_block_builder_add_float64s (builder, "km", NULL, NULL);
  odm_block_builder_add_strings (builder, "driver", NULL);
  odm_block_builder_add_int64_lists (builder, "route", NULL, NULL);
  g_autoptr (GPtrArray) blocks = new_blocks (odm_block_builder_finish (builder));
  assert_columns (blocks, "km driver route");
}

static void
assert_required_fails (const char *name, OdmType type, const char *advice)
{
  g_autoptr (GPtrArray) blocks = new_blocks (new_sample_block ());
  g_autoptr (OdmBatch) batch = open_blocks (blocks);
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_batch_require_column (batch, name, type, &error));
  g_assert_error (error, ODM_ERROR, ODM_ERROR_COLUMN);
  assert_contains (error->message, advice);
}

static void
test_required_columns (void)
{
  assert_required_fails ("km", ODM_TYPE_INT64, "float64, not int64");
  assert_required_fails ("miles", ODM_TYPE_INT64, "count, km, driver, route");
  assert_required_fails ("matches", ODM_TYPE_INT64, "put odmatchgpu before");
  assert_required_fails ("estimate", ODM_TYPE_FLOAT64, "put etareduce before");
}

static void
test_later_column_hides (void)
{
  g_autoptr (GPtrArray) blocks = new_blocks (new_sample_block ());
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_PLAIN, "", "km", 7));
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_PLAIN, "", "km", 8));
  assert_columns (blocks, "count=-1 driver route km=8");
}

static void
test_prefix_names_its_run (void)
{
  g_autoptr (GPtrArray) blocks = new_blocks (new_number_block (ODM_ROLE_PLAIN, "", "origin", 1));
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_MATCH, "rule", "matches", 2));
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_MATCH, "rule", "matches", 3));
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_PLAIN, "", "own", 4));
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_REDUCE, "hour_", "trajlen", 5));
  assert_columns (blocks, "origin=1 hour_matches=3 own=4 hour_trajlen=5");
  g_autoptr (OdmBatch) ended = open_blocks (blocks);
  g_assert_null (odm_batch_get_open_rule (ended));

  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_MATCH, "other rule", "matches", 6));
  g_autoptr (OdmBatch) open = open_blocks (blocks);
  g_assert_cmpstr (odm_batch_get_open_rule (open), ==, "other rule");
  g_ptr_array_add (blocks, new_number_block (ODM_ROLE_REDUCE, "", "trajlen", 7));
  assert_columns (blocks, "origin=1 hour_matches=3 own=4 hour_trajlen=5 matches=6 trajlen=7");
}

static GByteArray *
merge (const GPtrArray *blocks)
{
  GByteArray *merged = g_byte_array_new ();
  for (guint i = 0; i < blocks->len; i++)
    g_byte_array_append (merged, span_of (blocks->pdata[i]).data,
                         (guint) span_of (blocks->pdata[i]).size);
  return merged;
}

static void
test_moved_merged_and_split (void)
{
  g_autoptr (GPtrArray) blocks = new_blocks (new_number_block (ODM_ROLE_PLAIN, "", "km", 1));
  g_ptr_array_add (blocks, new_sample_block ());
  g_autoptr (GByteArray) merged = merge (blocks);
  guint8 *room = odm_alloc (merged->len + ODM_ALIGNMENT);
  for (gsize shift = 0; shift < ODM_ALIGNMENT; shift += 1 + shift) {
    const guint8 *bytes = memcpy (room + shift, merged->data, merged->len);
    for (gsize cut = 0; cut <= merged->len; cut++) {
      OdmSpan spans[] = { { bytes, cut }, { NULL, 0 }, { bytes + cut, merged->len - cut } };
      g_autoptr (OdmBatch) batch = odm_batch_new (spans, G_N_ELEMENTS (spans), NULL);
      assert_is_sample (batch);
    }
  }
  odm_free (room);
}

static void
test_refusals (void)
{
  g_autoptr (GBytes) sample = new_sample_block ();
  g_autoptr (Trips) trips = trips_new_random (1, N_ROWS + 1, town);
  g_autoptr (GBytes) longer = trips_to_block (trips, 0, trips->len);
  g_autoptr (GBytes) bare = odm_block_new (ODM_ROLE_PLAIN, "", G_MAXSIZE, NULL, 0);
  assert_refused (NULL, 0);
  assert_refused ((OdmSpan[]){ span_of (bare) }, 1);
  assert_refused ((OdmSpan[]){ span_of (sample), span_of (longer) }, 2);
  assert_refused ((OdmSpan[]){ span_of (sample), { "x", 1 } }, 2);
  for (gsize kept = 0; kept < span_of (sample).size; kept++)
    assert_refused (&(OdmSpan){ span_of (sample).data, kept }, 1);
  ((OdmBlockHeader *) span_of (sample).data)->version++;
  assert_refused ((OdmSpan[]){ span_of (sample) }, 1);
}

static void
test_deep_nesting_is_refused (void)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *inner = table;
  for (int depth = 0; depth < 100; depth++)
    inner = odm_column_builder_add_child (inner, "item", ODM_TYPE_LIST);
  odm_column_builder_add_child (inner, "item", ODM_TYPE_INT64);
  g_autoptr (GBytes) block = odm_column_builder_to_block (table, 0);
  assert_refused ((OdmSpan[]){ span_of (block) }, 1);
}

/* ---- Mutation ---- */

static void
assert_inside (OdmSpan span, gconstpointer data, gsize size)
{
  guintptr at = (guintptr) data - (guintptr) span.data;
  g_assert_true (at <= span.size && size <= span.size - at);
}

/* Whatever a getter points to must lie in the bytes that were opened. */
static void
assert_column_inside (OdmSpan span, const OdmColumn *column, gsize length)
{
  g_assert_cmpuint (column->length, ==, length);
  assert_inside (span, column->values, length * odm_type_width (column->type));
  if (column->validity)
    assert_inside (span, column->validity, odm_bitmap_size (length));
  for (gsize row = 0; row < length; row++) {
    gsize first, size;
    if (column->type == ODM_TYPE_STRING) {
      const char *text = odm_column_get_string (column, row, &size);
      assert_inside (span, text, size);
    } else if (column->type == ODM_TYPE_LIST) {
      const OdmColumn *items = odm_column_get_list (column, row, &first, &size);
      g_assert_true (first <= items->length && size <= items->length - first);
    } else if (column->type == ODM_TYPE_ID) {
      g_assert_cmpuint (odm_column_get_id (column, row).form, <=, ODM_ID_ROW_NUMBER);
    }
  }
  for (gsize i = 0; i < column->n_children; i++)
    assert_column_inside (span, &column->children[i],
                          column->type == ODM_TYPE_LIST ? column->children->length : length);
}

/* Most bytes of a small block are padding, so this aims at words that are in use. */
static void
mutate (GRand *rand, guint32 *words, gint32 n_words)
{
  gint32 at = g_rand_int_range (rand, 0, n_words);
  while (words[at] == 0 && g_rand_int_range (rand, 0, 8) > 0)
    at = g_rand_int_range (rand, 0, n_words);
  const guint32 values[] = { 0,
                             words[at] + 1,
                             words[at] - 1,
                             words[at] + ODM_ALIGNMENT,
                             G_MAXUINT32,
                             1U << g_rand_int_range (rand, 0, 32),
                             (guint32) g_rand_int_range (rand, 0, 10),
                             (guint32) g_rand_int_range (rand, 0, n_words / 16 + 2)
                                 * ODM_ALIGNMENT };
  words[at] = values[g_rand_int_range (rand, 0, G_N_ELEMENTS (values))];
}

/* A matcher's output has a column of every type. */
static GByteArray *
new_rich_batch (void)
{
  g_autoptr (Trips) trips = trips_new_random (2, 20, town);
  OdmSettings settings = default_settings ("cpu", trips_write (trips));
  settings.list_matches = 2;
  settings.window = 2;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (trips, trips->len);
  answer_batches (matcher, batches);
  return merge (batches->pdata[0]);
}

static void
test_mutations (void)
{
  const guint n_rounds = 30000;
  g_autoptr (GByteArray) valid = new_rich_batch ();
  g_autoptr (GRand) rand = g_rand_new_with_seed (3);
  guint32 *words = odm_alloc (valid->len);
  OdmSpan span = { words, valid->len };
  guint n_refused = 0;
  for (guint round = 0; round < n_rounds; round++) {
    memcpy (words, valid->data, valid->len);
    for (guint i = 0; i <= round % 3; i++)
      mutate (rand, words, (gint32) (valid->len / sizeof *words));
    g_autoptr (GError) error = NULL;
    g_autoptr (OdmBatch) batch = odm_batch_new (&span, 1, &error);
    g_assert_true (batch || g_error_matches (error, ODM_ERROR, ODM_ERROR_INVALID_BATCH));
    n_refused += batch ? 0 : 1;
    for (gsize i = 0; batch && i < odm_batch_get_n_columns (batch); i++)
      assert_column_inside (span, odm_batch_get_column (batch, i), odm_batch_get_n_rows (batch));
  }
  odm_free (words);
  g_assert_cmpuint (n_refused, >, n_rounds / 10);
  g_assert_cmpuint (n_refused, <, n_rounds - n_rounds / 10);
}

/* ---- Regrouping ---- */

static void
assert_pops (OdmRegrouper *regrouper, gboolean is_end, const Trips *trips, gsize size, gsize *first)
{
  for (GBytes *popped; (popped = odm_regrouper_pop (regrouper, is_end));) {
    gsize count = MIN (size, trips->len - *first);
    g_autoptr (GBytes) wanted = trips_to_block (trips, *first, count);
    g_assert_true (g_bytes_equal (popped, wanted));
    g_bytes_unref (popped);
    *first += count;
  }
}

static void
test_regrouping (void)
{
  static const gsize sizes[] = { 1, 7, 64, 500 }, pushed = 25;
  g_autoptr (Trips) trips = trips_new_random (4, 8 * pushed, town);
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    OdmRegrouper *regrouper = odm_regrouper_new (sizes[i]);
    gsize n_popped = 0;
    for (gsize first = 0; first < trips->len; first += pushed) {
      odm_regrouper_push (regrouper, trips_to_block (trips, first, pushed));
      assert_pops (regrouper, FALSE, trips, sizes[i], &n_popped);
    }
    assert_pops (regrouper, TRUE, trips, sizes[i], &n_popped);
    g_assert_cmpuint (n_popped, ==, trips->len);
    odm_regrouper_free (regrouper);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/round-trip", test_round_trip);
  g_test_add_func ("/no-rows", test_no_rows);
  g_test_add_func ("/required-columns", test_required_columns);
  g_test_add_func ("/later-column-hides", test_later_column_hides);
  g_test_add_func ("/prefix-names-its-run", test_prefix_names_its_run);
  g_test_add_func ("/moved-merged-and-split", test_moved_merged_and_split);
  g_test_add_func ("/refusals", test_refusals);
  g_test_add_func ("/deep-nesting-is-refused", test_deep_nesting_is_refused);
  g_test_add_func ("/mutations", test_mutations);
  g_test_add_func ("/regrouping", test_regrouping);
  return g_test_run ();
}
