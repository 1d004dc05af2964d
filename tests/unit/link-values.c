/* A model reads the same values for each link from contest text and from any copy of it. */
#include "io/arrow-loader.h"
#include "model/values.h"
#include "read/reader.h"
#include "scratch.h"
#include "trips/schema.h"
#include "write/writer.h"

#define N_TRIPS 3
#define MOST_LINKS 3

static const char contest[] =
    "1 600 5000.5 550 77 12;;10:4.8,0.25,1,4 11:5,1.0000,0,3 12:12.3456,0.9,2,4;;10_12:7\n"
    "2 60 500 55 8 13;;11:7,1,3,1;;\n"
    "3 90 700 80 77 14;;12:x,1,1,2 13:2.5;;\n";

static const gsize n_links[N_TRIPS] = { 3, 1, 2 };
static const float drivers[N_TRIPS] = { 77, 8, 77 };

static const struct {
  const char *name;
  float items[N_TRIPS][MOST_LINKS];
} lists[] = {
  { "link_time", { { 4.8F, 5, 12.3456F }, { 7 }, { NAN, 2.5F } } },
  { "link_ratio", { { 0.25F, 1, 0.9F }, { 1 }, { 1, NAN } } },
  { "link_status", { { 1, 0, 2 }, { 3 }, { 1, NAN } } },
};

/* As the blocks of one batch. */
static GPtrArray *
read_trips (const char *path)
{
  OdmSettings settings = { .keep = "link_time,link_ratio,link_status,driver_id" };
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (&settings, NULL, NULL);
  g_autoptr (GPtrArray) inputs = odm_location_expand (path, NULL);
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, 1,
                      &(OdmReadOptions){ schema, .strict = TRUE, .batch_size = N_TRIPS });
  GBytes *block = NULL;
  odm_reader_next (reader, &block, NULL, &error);
  g_assert_no_error (error);
  GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_ptr_array_add (blocks, block);
  return blocks;
}

static const char *
copy_to (const char *name, const char *path)
{
  g_autoptr (GPtrArray) blocks = read_trips (path);
  g_autoptr (GError) error = NULL;
  OdmSettings settings = odm_settings_get_defaults ();
  settings.location = (char *) scratch_path (name);
  g_autoptr (OdmWriter) writer = odm_writer_new (&settings, &error);
  if (writer && odm_writer_add (writer, blocks, NULL, &error))
    odm_writer_finish (writer, NULL, &error);
  g_assert_no_error (error);
  return settings.location;
}

static void
assert_row (const OdmBatch *batch, gsize row)
{
  g_auto (OdmSlabs) slabs = { 0 };
  for (gsize list = 0; list < G_N_ELEMENTS (lists); list++) {
    OdmInputValue value = odm_input_value_read (odm_batch_find_input (batch, lists[list].name), row,
                                                n_links[row], &slabs);
    g_assert_cmpuint (value.n_items, ==, n_links[row]);
    for (gsize link = 0; link < n_links[row]; link++) {
      float wanted = lists[list].items[row][link];
      g_assert_true (isnan (wanted) ? isnan (value.items[link]) : value.items[link] == wanted);
    }
  }
  OdmInputValue driver =
      odm_input_value_read (odm_batch_find_input (batch, "driver_id"), row, n_links[row], &slabs);
  g_assert_cmpfloat (driver.number, ==, drivers[row]);
  g_assert_cmpuint (driver.key, !=, 0);
}

static void
test_values (gconstpointer name)
{
  if (g_str_has_suffix (name, ".parquet") && !odm_arrow_library_get (NULL)) {
    g_test_skip ("this build has no Arrow module");
    return;
  }
  const char *path = scratch_file ("contest.txt", contest, -1);
  g_autoptr (GPtrArray) blocks =
      read_trips (g_str_has_suffix (name, ".txt") ? path : copy_to (name, path));
  g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (blocks, NULL);
  g_assert_cmpuint (odm_batch_get_n_rows (batch), ==, N_TRIPS);
  for (gsize row = 0; row < N_TRIPS; row++)
    assert_row (batch, row);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/link-values/contest", "contest.txt", test_values);
  g_test_add_data_func ("/link-values/csv", "copy.csv", test_values);
  g_test_add_data_func ("/link-values/jsonl", "copy.jsonl", test_values);
  g_test_add_data_func ("/link-values/msgpack", "copy.msgpack", test_values);
  g_test_add_data_func ("/link-values/parquet", "copy.parquet", test_values);
  return g_test_run ();
}
