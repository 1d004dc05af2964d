/* A model's file is read whole and right, or refused by name. Places are those of
 * docs/model-format.md.
 */
#include <string.h>

#include "models.h"
#include "scratch.h"
#include "support/memory.h"
#include "town.h"

#define VERSION_AT 8

typedef struct {
  char name[55], type;
  guint64 size;
  guint8 data[];
} Tensor;

static GBytes *
read_stored (const char *name)
{
  g_autofree char *path = g_strdup_printf ("%s/%s.model", DATA_FOLDER, name);
  return read_file (path);
}

static void
assert_path_is_refused (const char *path, const char *part)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_model_open (path, &error));
  assert_contains (error->message, path);
  assert_contains (error->message, part);
}

static void
assert_refused (gconstpointer bytes, gsize size, const char *part)
{
  static const char *path;
  if (!path)
    path = scratch_path ("bad.model");
  write_file (path, bytes, size);
  assert_path_is_refused (path, part);
}

static void
test_saves_what_it_opened (gconstpointer name)
{
  g_autoptr (GBytes) stored = read_stored (name);
  gsize size;
  gconstpointer file = g_bytes_get_data (stored, &size);
  g_autoptr (OdmModel) opened = odm_model_open (scratch_file ("a", file, (gssize) size), NULL);
  g_assert_nonnull (opened);
  g_autoptr (GBytes) again = read_file (save_model (opened));
  g_assert_true (g_bytes_equal (again, stored));
  g_assert_true (odm_model_recognise (odm_model_get_inputs (opened)->pdata[0]));
  g_assert_null (model_try_sealed (file, size));
}

static void
test_cut_lengthened_or_flipped (gconstpointer name)
{
  gsize size;
  g_autofree guint8 *file = g_bytes_unref_to_data (read_stored (name), &size);
  const gsize sizes[] = { 8, MODEL_HEADER_SIZE - 1, MODEL_HEADER_SIZE, size / 2, size - 1 };
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    assert_refused (file, sizes[i], "truncated");
  g_autofree guint8 *longer = memcpy (g_malloc0 (size + 1), file, size);
  assert_refused (longer, size + 1, "other data follows");
  for (gsize at = 0; at < size; at += at < MODEL_HEADER_SIZE || size - at < 100 ? 7 : size / 50) {
    file[at] ^= 1 << at % 8;
    assert_refused (file, size, at < 8 ? "not a model" : "wrong checksum");
    file[at] ^= 1 << at % 8;
  }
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

/* ---- Behind right checksums ---- */

static const Tensor *
next_tensor (GBytes *file, const Tensor *tensor)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (file, &size);
  const guint8 *at =
      tensor ? tensor->data + odm_round_up (tensor->size, 8) : bytes + MODEL_HEADER_SIZE;
  return at < bytes + size ? (const Tensor *) at : NULL;
}

/* With other data for one tensor. Unless `part` is NULL, it must be refused with those words. */
static void
try_data (GBytes *file, const Tensor *tensor, gconstpointer data, gsize size, const char *part)
{
  gsize file_size;
  const guint8 *bytes = g_bytes_get_data (file, &file_size),
               *rest = tensor->data + odm_round_up (tensor->size, 8);
  g_autoptr (GByteArray) changed = g_byte_array_new ();
  g_byte_array_append (changed, bytes, (guint) ((const guint8 *) &tensor->size - bytes));
  g_byte_array_append (changed, (const guint8 *) &size, sizeof size);
  g_byte_array_append (changed, data, (guint) size);
  g_byte_array_append (changed, (const guint8[8]){ 0 }, (guint) (-size % 8));
  g_byte_array_append (changed, rest, (guint) (bytes + file_size - rest));
  g_autofree char *reason = model_try_sealed (changed->data, changed->len);
  if (reason || part)
    assert_contains (reason ? reason : "it opens", part ? part : "; ");
}

/* For every item, and for each alone unless they are many. */
static void
try_value (GBytes *file, const Tensor *tensor, gconstpointer value, gsize width, const char *part)
{
  g_autofree guint8 *one = g_memdup2 (tensor->data, tensor->size), *all = g_malloc (tensor->size);
  gsize count = tensor->size / width;
  for (gsize i = 0; i < count; i++) {
    memcpy (all + i * width, value, width);
    if (i % (count / 12 + 1) > 0)
      continue;
    memcpy (one + i * width, value, width);
    try_data (file, tensor, one, tensor->size, part);
    memcpy (one + i * width, tensor->data + i * width, width);
  }
  if (count > 1)
    try_data (file, tensor, all, tensor->size, part);
}

static void
test_every_tensor_damaged (gconstpointer name)
{
  static const float floats[] = { 0, -3, 1e-40F, 1e34F, -1e34F };
  static const double doubles[] = { NAN, -1e300, INFINITY };
  static const guint64 words[] = { 0, 1, 2, 3, 32, 256, G_MAXUINT32, G_MAXUINT64 };
  static const char letters[] = { 0, ',', '\xff' };
  g_autoptr (GBytes) file = read_stored (name);
  for (const Tensor *tensor = NULL; (tensor = next_tensor (file, tensor));) {
    g_test_message ("%s", tensor->name);
    g_autofree guint8 *twice = g_malloc0 (2 * tensor->size + 8);
    for (gsize i = 0; i < 2 * tensor->size; i++)
      twice[i] = tensor->data[i % tensor->size];
    const gsize sizes[] = { 0, 4, tensor->size / 2, tensor->size + 8, 2 * tensor->size };
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
      try_data (file, tensor, twice, sizes[i], NULL);
    if (tensor->type == 'f')
      try_value (file, tensor, &(float){ NAN }, sizeof (float), tensor->name);
    for (gsize i = 0; tensor->type == 'f' && i < G_N_ELEMENTS (floats); i++)
      try_value (file, tensor, floats + i, sizeof *floats, NULL);
    for (gsize i = 0; tensor->type == 'd' && i < G_N_ELEMENTS (doubles); i++)
      try_value (file, tensor, doubles + i, sizeof *doubles, NULL);
    for (gsize i = 0; tensor->type == 'u' && i < G_N_ELEMENTS (words); i++)
      try_value (file, tensor, words + i, sizeof *words, NULL);
    for (gsize i = 0; tensor->type == 't' && i < G_N_ELEMENTS (letters); i++)
      try_value (file, tensor, letters + i, 1, NULL);
  }
}

static void
try_text (GBytes *file, const char *name, const char *words, const char *part)
{
  const Tensor *tensor = next_tensor (file, NULL);
  while (tensor && !g_str_equal (tensor->name, name))
    tensor = next_tensor (file, tensor);
  g_assert (tensor);
  g_autofree char *text = g_strdelimit (g_strdup (words), " ", 0);
  try_data (file, tensor, text, strlen (words) + 1, part);
}

static void
test_wrong_words (void)
{
  g_autoptr (GBytes) file = read_stored ("model-v3");
  try_text (file, "spec", "sizes", "'spec' is invalid");
  try_text (file, "spec", "magic depart", "'spec' is invalid");
  try_text (file, "spec", "category eta", "'spec' is invalid");
  try_text (file, "spec", "sizes sizes", "is invalid");
  try_text (file, "columns", "driver driver", "'columns' is invalid");
  try_text (file, "columns", "driver", "'spec' is invalid");
  try_text (file, "timezone", "Mars/Olympus", "Mars/Olympus, is not known here");
}

static void
test_wrong_shapes (void)
{
  g_autoptr (GBytes) file = read_stored ("model-v3-shapes");
  for (const Tensor *tensor = NULL; (tensor = next_tensor (file, tensor));) {
    if (g_str_has_prefix (tensor->name, "shapes."))
      try_data (file, tensor, tensor->data, 0, "'shapes' is invalid");
    if (g_str_equal (tensor->name, "shapes.points"))
      try_value (file, tensor, &(float){ 361 }, sizeof (float), "'shapes' is invalid");
  }
}

static void
assert_word_is_refused (const char *name, gsize at, guint64 word, const char *part)
{
  gsize size;
  g_autofree guint8 *file = g_bytes_unref_to_data (read_stored (name), &size);
  memcpy (file + at, &word, sizeof word);
  g_autofree char *reason = model_try_sealed (file, size);
  assert_contains (reason ? reason : "it opens", part);
}

static void
test_wrong_headings (void)
{
  const gsize size_at = MODEL_HEADER_SIZE + offsetof (Tensor, size);
  assert_word_is_refused ("model-v3", VERSION_AT, 4, "newer version, in format 4");
  assert_word_is_refused ("model-v3", VERSION_AT, 2, "damaged");
  assert_word_is_refused ("model-v3", VERSION_AT, 0, "damaged");
  assert_word_is_refused ("model-v3", MODEL_HEADER_SIZE, 'x', "'ends' is invalid");
  assert_word_is_refused ("model-v3", size_at, G_MAXUINT64 - 7, "'ends' is invalid");
  assert_word_is_refused ("model-v3", size_at, 1 << 30, "'ends' is invalid");

  /* The count of links, the first depart, the first weights and the first key. */
  assert_word_is_refused ("model-v2-routes", 32, (guint64) 1 << 60, "header is invalid");
  assert_word_is_refused ("model-v2-routes", 48, G_MAXUINT64, "header is invalid");
  assert_word_is_refused ("model-v2-routes", 128, G_MAXUINT64, "weights are invalid");
  assert_word_is_refused ("model-v2-routes", 24812, 2, "out of order");
}

static void
add_for (const char *name, const char *test, GTestDataFunc function)
{
  g_autofree char *path = g_strdup_printf ("/%s/%s", name, test);
  g_test_add_data_func (path, name, function);
}

int
main (int argc, char **argv)
{
  static const char *const names[] = { "model-v2-routes", "model-v3", "model-v3-routes",
                                       "model-v3-zones", "model-v3-shapes" };
  g_test_init (&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    add_for (names[i], "saves-what-it-opened", test_saves_what_it_opened);
    add_for (names[i], "cut-lengthened-or-flipped", test_cut_lengthened_or_flipped);
    if (i > 0)
      add_for (names[i], "every-tensor-damaged", test_every_tensor_damaged);
  }
  g_test_add_func ("/wrong-words", test_wrong_words);
  g_test_add_func ("/wrong-shapes", test_wrong_shapes);
  g_test_add_func ("/wrong-headings", test_wrong_headings);
  g_test_add_func ("/other-files", test_other_files);
  return g_test_run ();
}
