/* Saved histories: they answer as their trips do, or are refused. */
#include <xxhash.h>

#include "devices.h"
#include "index/saved.h"
#include "matchers.h"
#include "scratch.h"

/* Places in the header. */
#define MAGIC_SIZE 8
#define VERSION_AT 8
#define RESERVED_AT 88
#define CHECKSUM_AT 120

static const Town town = { .n_links = 25, .longest_route = 30, .has_gaps = TRUE };

static void
assert_like_trips (const char *device, const char *location, int window, const Trips *history)
{
  g_autoptr (Trips) queries = trips_new_random (1, 80, town);
  OdmSettings settings = default_settings (device, location);
  settings.window = window;
  for (int i = 0; i < 6; i++) {
    settings.neighbours = (OdmNeighbours) (i / 2);
    settings.list_matches = i % 2 * 20;
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 50), >, 20);
  }
}

/* With gaps, a rule that needs ids or departs has to take the index apart; without, it does not. */
static void
test_round_trip (const char *device)
{
  for (gboolean has_gaps = FALSE; has_gaps <= TRUE; has_gaps++) {
    g_autoptr (Trips) history = trips_new_random (2, 600, (Town){ 25, 30, has_gaps });
    assert_like_trips (device, save_history (trips_write (history), 10), 10, history);
  }
}

static void
test_smaller_window (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (3, 600, town);
  assert_like_trips (device, save_history (trips_write (history), ODM_LARGEST_WINDOW), 3, history);
}

static void
test_beside_trip_files (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (4, 400, town);
  g_autofree char *location =
      g_strdup_printf ("{%s,%s,%s,%s}", trips_write_part (history, 0, 100),
                       save_history (trips_write_part (history, 100, 100), 10),
                       save_history (trips_write_part (history, 200, 100), 12),
                       trips_write_part (history, 300, 100));
  assert_like_trips (device, location, 10, history);
}

/* Its arrays span several checksums, and its trips several chunks. */
static void
test_large (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (5, ODM_CHUNK_TRIPS + 9000, town);
  g_autoptr (Trips) queries = trips_new_random (6, 30, town);
  OdmSettings settings = default_settings (device, save_history (trips_write (history), 10));
  settings.list_matches = 3;
  for (; settings.window >= 9; settings.window--)
    g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 30), >, history->len);
}

static void
test_empty (const char *device)
{
  g_autoptr (Trips) history = trips_new ();
  g_autoptr (Trips) queries = trips_new_random (7, 10, town);
  OdmSettings settings = default_settings (device, save_history (trips_write (history), 10));
  g_assert_cmpuint (assert_matcher_agrees (&settings, history, queries, 10), ==, 0);
}

static void
test_grows_in_place (void)
{
  g_autoptr (Trips) history = trips_new_random (8, 300, town);
  const char *path = save_history (trips_write_part (history, 0, 200), 10);
  g_autofree char *both = g_strdup_printf ("{%s,%s}", path, trips_write_part (history, 200, 100));
  OdmSettings settings = default_settings ("cpu", both);
  settings.save_history = (char *) path;
  settings.threads = 5;
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_assert_cmpint (odm_matcher_save (matcher, NULL, NULL, NULL), >=, 0);
  g_autoptr (GBytes) grown = read_file (path);
  g_autoptr (GBytes) at_once = read_file (save_history (trips_write (history), 10));
  g_assert_true (g_bytes_equal (grown, at_once));
}

/* ---- Refusals ---- */

static void
assert_refused (const OdmSettings *settings, const char *why)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (try_load_matcher (settings, NULL, &error));
  assert_contains (error->message, settings->history);
  assert_contains (error->message, why);
}

/* A search keeps only part of a file, and a listing all of it. Both must check all of it. */
static void
assert_bytes_refused (const char *path, const guint8 *bytes, gsize size, const char *why)
{
  write_file (path, bytes, size);
  OdmSettings settings = default_settings ("cpu", path);
  settings.window = 2;
  settings.threads = 1;
  for (; settings.list_matches <= 1; settings.list_matches++)
    assert_refused (&settings, why);
}

static guint8 *
new_small_file (gsize *size)
{
  g_autoptr (Trips) history = trips_new_random (9, 4, (Town){ 5, 3, FALSE });
  return g_bytes_unref_to_data (read_file (save_history (trips_write (history), 2)), size);
}

static void
test_any_flipped_byte (void)
{
  gsize size;
  g_autofree guint8 *bytes = new_small_file (&size);
  const char *path = scratch_path ("flipped.odm");
  for (gsize at = 0; at < size; at++) {
    bytes[at] ^= 1U << at % 8;
    /* Without its magic it is read as trips, and the words are the reader's. */
    assert_bytes_refused (path, bytes, size, at < MAGIC_SIZE ? "" : "damaged");
    bytes[at] ^= 1U << at % 8;
  }
}

static void
test_any_cut (void)
{
  gsize size;
  g_autofree guint8 *bytes = new_small_file (&size);
  const char *path = scratch_path ("cut.odm");
  for (gsize kept = 1; kept < size; kept++)
    assert_bytes_refused (path, bytes, kept, kept < MAGIC_SIZE ? "" : "truncated");
  bytes = g_realloc (bytes, size + 1);
  bytes[size] = 0;
  assert_bytes_refused (path, bytes, size + 1, "other data follows");
}

static void
forge_header (guint8 *bytes, gsize at, guint32 value)
{
  memcpy (bytes + at, &value, sizeof value);
  guint64 checksum = XXH3_64bits (bytes, CHECKSUM_AT);
  memcpy (bytes + CHECKSUM_AT, &checksum, sizeof checksum);
}

static void
test_newer_version (void)
{
  gsize size;
  g_autofree guint8 *bytes = new_small_file (&size);
  forge_header (bytes, VERSION_AT, 99);
  assert_bytes_refused (scratch_path ("new.odm"), bytes, size, "newer version, in format 99");
}

static void
test_huge_counts (void)
{
  gsize size;
  g_autofree guint8 *original = new_small_file (&size);
  const char *path = scratch_path ("huge.odm");
  for (gsize at = VERSION_AT + sizeof (guint32); at < RESERVED_AT; at += sizeof (guint32)) {
    g_autofree guint8 *bytes = g_memdup2 (original, size);
    forge_header (bytes, at, G_MAXUINT32);
    assert_bytes_refused (path, bytes, size, "damaged");
  }
}

static void
test_larger_window (void)
{
  g_autoptr (Trips) history = trips_new_random (10, 20, town);
  OdmSettings settings = default_settings ("cpu", save_history (trips_write (history), 9));
  assert_refused (&settings, "saved with window=9");
}

static void
test_strict_refuses_gaps (void)
{
  g_autoptr (Trips) history = trips_new_random (11, 200, town);
  OdmSettings settings = default_settings ("cpu", save_history (trips_write (history), 10));
  settings.strict = TRUE;
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  assert_refused (&settings, "have no depart");
}

static void
test_never_replaces_trip_file (void)
{
  g_autoptr (Trips) history = trips_new_random (12, 20, town);
  OdmSettings settings = default_settings ("cpu", trips_write (history));
  settings.save_history = settings.history;
  assert_refused (&settings, "also an input");
}

/* ---- Right checksums, wrong index ---- */

static void
spoil (GRand *rand, guint32 *words, gsize size)
{
  gint32 n_words = (gint32) (size / sizeof *words);
  for (int n_left = g_rand_int_range (rand, 1, 4); n_left > 0; n_left--) {
    guint32 *word = &words[g_rand_int_range (rand, 0, n_words)];
    const guint32 values[] = {
      0,           *word + 1,         *word - 1,
      G_MAXUINT32, g_rand_int (rand), words[g_rand_int_range (rand, 0, n_words)]
    };
    *word = values[g_rand_int_range (rand, 0, G_N_ELEMENTS (values))];
  }
}

/* The last section is the labels. */
static const char *
forge_section (const char *path, guint section, GRand *rand)
{
  g_autoptr (GPtrArray) inputs = odm_location_expand (path, NULL);
  g_auto (OdmSaved) saved = { 0 };
  g_assert_true (odm_saved_read (inputs->pdata[0], TRUE, 1, &saved, NULL, NULL));
  if (section < ODM_N_ARRAYS) {
    OdmArray array = odm_index_get_array (saved.index, section);
    spoil (rand, *array.data, array.size);
  } else {
    spoil (rand, (guint32 *) g_bytes_get_data (saved.labels.block, NULL),
           g_bytes_get_size (saved.labels.block));
  }
  const char *forged = scratch_path ("forged.odm");
  g_autoptr (OdmOutput) output = odm_output_new (forged, ODM_OUTPUT_IN_PLACE, NULL);
  g_assert_true (odm_saved_write (output, saved.index, &saved.labels, &saved.facts.keys,
                                  saved.facts.provenance, NULL, NULL));
  return forged;
}

/* Wrong answers cannot be told from right ones; a sanitizer tells a wrong address. */
static void
test_forged_index (const char *device)
{
  g_autoptr (Trips) history = trips_new_random (13, 150, (Town){ 12, 8, FALSE });
  const char *path = save_history (trips_write (history), 4);
  g_autoptr (GRand) rand = g_rand_new_with_seed (14);
  guint n_tries = (ODM_N_ARRAYS + 1) * (strcmp (device, "cpu") == 0 ? 30 : 3), n_refused = 0;
  for (guint i = 0; i < n_tries; i++) {
    OdmSettings settings =
        default_settings (device, forge_section (path, i % (ODM_N_ARRAYS + 1), rand));
    settings.window = i % 3 == 0 ? 3 : 4;
    settings.list_matches = i % 3 == 1 ? 0 : 200;
    g_autoptr (GError) error = NULL;
    g_autoptr (OdmMatcher) matcher = try_load_matcher (&settings, NULL, &error);
    if (matcher) {
      g_autoptr (GPtrArray) batches = cut_into_batches (history, history->len);
      answer_batches (matcher, batches);
      g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[0]);
      g_assert_nonnull (odm_batch_find_column (batch, "matches"));
    } else {
      assert_contains (error->message, "invalid");
      n_refused++;
    }
  }
  g_assert_cmpuint (n_refused, >, 0);
  g_assert_cmpuint (n_refused, <, n_tries);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("round-trip", test_round_trip);
  add_device_test ("smaller-window", test_smaller_window);
  add_device_test ("beside-trip-files", test_beside_trip_files);
  add_device_test ("large", test_large);
  add_device_test ("empty", test_empty);
  add_device_test ("forged-index", test_forged_index);
  g_test_add_func ("/grows-in-place", test_grows_in_place);
  g_test_add_func ("/refused/any-flipped-byte", test_any_flipped_byte);
  g_test_add_func ("/refused/any-cut", test_any_cut);
  g_test_add_func ("/refused/newer-version", test_newer_version);
  g_test_add_func ("/refused/huge-counts", test_huge_counts);
  g_test_add_func ("/refused/larger-window", test_larger_window);
  g_test_add_func ("/refused/gaps-when-strict", test_strict_refuses_gaps);
  g_test_add_func ("/refused/replacing-a-trip-file", test_never_replaces_trip_file);
  return g_test_run ();
}
