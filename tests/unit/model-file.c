/* A model's file is read whole and right, or refused by name. Places are those of
 * docs/model-format.md.
 */
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "scratch.h"
#include "town.h"

enum {
  VERSION_AT = 8,
  N_LINKS_AT = 32,
  FIRST_DEPART_AT = 48,
  REST_SIZE_AT = 88,
  CHECKSUMS_AT = 96,
  WEIGHTS_AT = 128,
  ENTRIES_AT = 24812,
  ENTRY_SIZE = 48
};

static OdmModel *model;
static const guint8 *whole;
static gsize size, rest_at;

static void
assert_path_is_refused (const char *path, const char *part)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_model_open (path, &error));
  assert_contains (error->message, path);
  assert_contains (error->message, part);
}

static void
assert_refused (gconstpointer bytes, gsize n_bytes, const char *part)
{
  static const char *path;
  if (!path)
    path = scratch_path ("bad.model");
  write_file (path, bytes, n_bytes);
  assert_path_is_refused (path, part);
}

/* With the checksums made right. */
static void
assert_change_is_refused (gsize at, gconstpointer change, gsize change_size, const char *part)
{
  g_autofree guint8 *file = g_memdup2 (whole, size);
  memcpy (file + at, change, change_size);
  guint64 *checksums = (guint64 *) (file + CHECKSUMS_AT);
  checksums[0] = XXH3_64bits (file + rest_at, size - rest_at);
  checksums[1] = XXH3_64bits (file + WEIGHTS_AT, ENTRIES_AT - WEIGHTS_AT);
  checksums[2] = XXH3_64bits (file + ENTRIES_AT, rest_at - ENTRIES_AT);
  checksums[3] = XXH3_64bits (file, WEIGHTS_AT - sizeof *checksums);
  assert_refused (file, size, part);
}

#define ASSERT_VALUE_IS_REFUSED(at, type, value, part)                                             \
  assert_change_is_refused (at, &(type){ value }, sizeof (type), part)

static void
test_saves_what_it_opened (void)
{
  g_autoptr (OdmModel) opened = odm_model_open (scratch_file ("a", whole, (gssize) size), NULL);
  g_autoptr (GBytes) again = read_file (save_model (opened));
  g_assert_cmpmem (g_bytes_get_data (again, NULL), g_bytes_get_size (again), whole, size);
  const OdmModelFacts *facts = odm_model_get_facts (opened), *before = odm_model_get_facts (model);
  g_assert_cmpuint (rest_at, ==, ENTRIES_AT + (facts->n_links + facts->n_turns) * ENTRY_SIZE);
  g_assert_cmpfloat (facts->last_depart, ==, before->last_depart);
  g_assert_true (facts->uses_depart && facts->uses_dist && facts->uses_simple_eta);
  g_assert_true (odm_model_recognise (odm_model_get_inputs (opened)->pdata[0]));
}

static void
test_cut_or_lengthened (void)
{
  const gsize sizes[] = { 8,       127, WEIGHTS_AT, ENTRIES_AT - 1, ENTRIES_AT, size - ENTRY_SIZE,
                          size - 1 };
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    assert_refused (whole, sizes[i], "truncated");
  g_autofree guint8 *longer = memcpy (g_malloc0 (size + 1), whole, size);
  assert_refused (longer, size + 1, "other data follows");
}

static void
test_any_flipped_bit (void)
{
  g_autofree guint8 *file = g_memdup2 (whole, size);
  for (gsize at = 0; at < size; at += at < WEIGHTS_AT || size - at < 600 ? 7 : 499) {
    file[at] ^= 1 << at % 8;
    assert_refused (file, size, at < 8 ? "not a model" : "wrong checksum");
    file[at] = whole[at];
  }
}

static void
test_wrong_in_spite_of_checksums (void)
{
  ASSERT_VALUE_IS_REFUSED (VERSION_AT, guint32, 4, "newer version, in format 4");
  ASSERT_VALUE_IS_REFUSED (VERSION_AT, guint32, 1, "header is invalid");
  ASSERT_VALUE_IS_REFUSED (rest_at, char, '?', "time zone");
  ASSERT_VALUE_IS_REFUSED (rest_at + 72, guint32, G_MAXUINT32, "sizes of its parts");
  ASSERT_VALUE_IS_REFUSED (rest_at + 88, float, NAN, "weights of its places");
  ASSERT_VALUE_IS_REFUSED (VERSION_AT, guint32, 0, "header is invalid");
  ASSERT_VALUE_IS_REFUSED (N_LINKS_AT, guint64, (guint64) 1 << 60, "header is invalid");
  ASSERT_VALUE_IS_REFUSED (N_LINKS_AT, guint64, G_MAXUINT32, "truncated");
  ASSERT_VALUE_IS_REFUSED (FIRST_DEPART_AT, double, -1e300, "header is invalid");
  ASSERT_VALUE_IS_REFUSED (FIRST_DEPART_AT, double, NAN, "header is invalid");
  ASSERT_VALUE_IS_REFUSED (WEIGHTS_AT, float, NAN, "weights are invalid");
  ASSERT_VALUE_IS_REFUSED (ENTRIES_AT - 4, float, 1e7F, "weights are invalid");
  ASSERT_VALUE_IS_REFUSED (ENTRIES_AT, guint64, 2, "out of order");
  assert_change_is_refused (ENTRIES_AT + ENTRY_SIZE, whole + ENTRIES_AT, 8, "out of order");
}

static void
test_other_files (void)
{
  assert_refused ("", 0, "not a model");
  assert_refused ("[{\"link_id\": [1], \"eta\": 60}]", 29, "not a model");
  assert_path_is_refused (scratch_path ("absent.model"), "cannot be opened");
  assert_path_is_refused (scratch_pipe (), "one plain file");
  assert_path_is_refused ("", "model is empty");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_autoptr (Drives) drives = drives_new (0, 400);
  model = model_of (drives);
  g_autoptr (GBytes) bytes = read_file (save_model (model));
  whole = g_bytes_get_data (bytes, &size);
  rest_at = size - *(const guint64 *) (whole + REST_SIZE_AT);
  g_test_add_func ("/file/saves-what-it-opened", test_saves_what_it_opened);
  g_test_add_func ("/file/cut-or-lengthened", test_cut_or_lengthened);
  g_test_add_func ("/file/any-flipped-bit", test_any_flipped_bit);
  g_test_add_func ("/file/wrong-in-spite-of-checksums", test_wrong_in_spite_of_checksums);
  g_test_add_func ("/file/other-files", test_other_files);
  return g_test_run ();
}
