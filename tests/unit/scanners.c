/* Our MessagePack scanner against msgpack-c, and our number parser against strtod. */
#include <math.h>
#include <msgpack.h>

#include "read/dialect/values/text.h"
#include "read/syntax.h"

#define N_DOCUMENTS 1500
#define DEEPEST 4

/* msgpack-c allocates what a header claims, so damage must not make one claim much. */
static const guint8 harmless_bytes[] = { 0x00, 0x81, 0x92, 0xa3, 0xc0, 0xc1, 0xcb, 0xcd, 0xd5 };

static int
pick (GRand *dice, int count)
{
  return g_rand_int_range (dice, 0, count);
}

static void
add_byte (GByteArray *bytes, int byte)
{
  g_byte_array_append (bytes, &(guint8){ (guint8) byte }, 1);
}

static void
add_noise (GByteArray *bytes, GRand *dice, int count)
{
  for (int i = 0; i < count; i++) {
    int byte = pick (dice, 256);
    add_byte (bytes, byte >= 0xdc && byte <= 0xdf ? 0xff : byte);
  }
}

static void
add_count (GByteArray *bytes, int tag, int width, int count)
{
  add_byte (bytes, width == 0 ? tag | count : tag);
  for (int i = 1; i <= width; i++)
    add_byte (bytes, i == width ? count : 0);
}

typedef enum {
  FIXED,
  BYTES,
  EXTENSION,
  LIST,
  MAP
} Contents;

static const struct {
  int tag, width;
  Contents contents;
} encodings[] = {
  { 0x00, 0, FIXED },     { 0x7f, 0, FIXED },     { 0xe0, 0, FIXED },     { 0xc0, 0, FIXED },
  { 0xc2, 0, FIXED },     { 0xc3, 0, FIXED },     { 0xca, 4, FIXED },     { 0xcb, 8, FIXED },
  { 0xcc, 1, FIXED },     { 0xcd, 2, FIXED },     { 0xce, 4, FIXED },     { 0xcf, 8, FIXED },
  { 0xd0, 1, FIXED },     { 0xd1, 2, FIXED },     { 0xd2, 4, FIXED },     { 0xd3, 8, FIXED },
  { 0xd4, 2, FIXED },     { 0xd5, 3, FIXED },     { 0xd6, 5, FIXED },     { 0xd7, 9, FIXED },
  { 0xd8, 17, FIXED },    { 0xa0, 0, BYTES },     { 0xd9, 1, BYTES },     { 0xda, 2, BYTES },
  { 0xdb, 4, BYTES },     { 0xc4, 1, BYTES },     { 0xc5, 2, BYTES },     { 0xc6, 4, BYTES },
  { 0xc7, 1, EXTENSION }, { 0xc8, 2, EXTENSION }, { 0xc9, 4, EXTENSION }, { 0x90, 0, LIST },
  { 0xdc, 2, LIST },      { 0xdd, 4, LIST },      { 0x80, 0, MAP },       { 0xde, 2, MAP },
  { 0xdf, 4, MAP },
};

#define N_ENCODINGS ((int) G_N_ELEMENTS (encodings))
#define N_CONTAINERS 6
#define FLOAT64_ENCODING 7

static void
add_value (GByteArray *bytes, GRand *dice, int choice, int depth)
{
  Contents contents = encodings[choice].contents;
  int count = pick (dice, 13);
  if (contents == FIXED) {
    add_byte (bytes, encodings[choice].tag);
    add_noise (bytes, dice, encodings[choice].width);
    return;
  }
  add_count (bytes, encodings[choice].tag, encodings[choice].width, count);
  if (contents == BYTES || contents == EXTENSION) {
    add_noise (bytes, dice, contents == BYTES ? count : count + 1);
    return;
  }
  /* Runs of float64s have a path of their own. */
  gboolean is_run = pick (dice, 4) == 0;
  int n_choices = depth < DEEPEST ? N_ENCODINGS : N_ENCODINGS - N_CONTAINERS;
  for (int i = 0; i < (contents == MAP ? 2 * count : count); i++)
    add_value (bytes, dice, is_run && pick (dice, 9) ? FLOAT64_ENCODING : pick (dice, n_choices),
               depth + 1);
}

static void
assert_value (const OdmValue *value, OdmValueKind kind, gsize size)
{
  g_assert_cmpint (value->kind, ==, kind);
  g_assert_cmpuint (value->size, ==, size);
}

static void
assert_scans_as (OdmScanner *scanner, const msgpack_object *object)
{
  OdmValue value;
  g_assert_cmpint (odm_syntax_msgpack.value (scanner, &value), ==, ODM_SCAN_OK);
  switch (object->type) {
    case MSGPACK_OBJECT_NIL:
      g_assert_cmpint (value.kind, ==, ODM_VALUE_NIL);
      break;
    case MSGPACK_OBJECT_BOOLEAN:
      g_assert_cmpint (value.kind, ==, ODM_VALUE_BOOLEAN);
      break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
      g_assert_cmpint (value.integer, ==, object->via.i64);
      g_assert_cmpint (value.kind, ==,
                       object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.i64 < 0
                           ? ODM_VALUE_UNSIGNED
                           : ODM_VALUE_SIGNED);
      break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
      g_assert_true (value.real == object->via.f64
                     || (isnan (value.real) && isnan (object->via.f64)));
      break;
    case MSGPACK_OBJECT_STR:
    case MSGPACK_OBJECT_BIN:
      assert_value (&value, ODM_VALUE_STRING, object->via.str.size);
      g_assert_cmpmem (value.text, value.size, object->via.str.ptr, value.size);
      break;
    case MSGPACK_OBJECT_EXT:
      g_assert_true (value.kind == ODM_VALUE_EXTENSION
                     || (value.kind == ODM_VALUE_TIMESTAMP && object->via.ext.type == -1));
      break;
    case MSGPACK_OBJECT_ARRAY:
      assert_value (&value, ODM_VALUE_LIST, object->via.array.size);
      for (gsize i = 0; i < value.size; i++)
        assert_scans_as (scanner, &object->via.array.ptr[i]);
      break;
    case MSGPACK_OBJECT_MAP:
      assert_value (&value, ODM_VALUE_MAP, object->via.map.size);
      for (gsize i = 0; i < value.size; i++) {
        assert_scans_as (scanner, &object->via.map.ptr[i].key);
        assert_scans_as (scanner, &object->via.map.ptr[i].val);
      }
  }
}

static OdmScanResult
skip_value (OdmScanner *scanner)
{
  OdmValue value;
  ODM_TRY (odm_syntax_msgpack.value (scanner, &value));
  return odm_syntax_msgpack.skip_contents (scanner, &value, 0);
}

/* Returns whether the bytes start with a whole value. */
static gboolean
assert_agreement (const guint8 *bytes, gsize size)
{
  msgpack_unpacked unpacked;
  size_t used = 0;
  msgpack_unpacked_init (&unpacked);
  gboolean is_whole =
      msgpack_unpack_next (&unpacked, (const char *) bytes, size, &used) == MSGPACK_UNPACK_SUCCESS;
  for (const OdmRuns *const *runs = odm_runs_available (); *runs; runs++) {
    OdmScanner skipper = { .at = bytes, .end = bytes + size, .runs = *runs }, reader = skipper;
    g_assert_cmpint (skip_value (&skipper) == ODM_SCAN_OK, ==, is_whole);
    if (is_whole) {
      assert_scans_as (&reader, &unpacked.data);
      g_assert_true (skipper.at == bytes + used && reader.at == bytes + used);
    }
  }
  msgpack_unpacked_destroy (&unpacked);
  return is_whole;
}

static gboolean
has_long_header (const GByteArray *bytes)
{
  return memchr (bytes->data, 0xdd, bytes->len) || memchr (bytes->data, 0xdf, bytes->len);
}

static void
test_msgpack (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (1);
  for (int i = 0; i < N_DOCUMENTS; i++) {
    g_autoptr (GByteArray) bytes = g_byte_array_new ();
    add_value (bytes, dice, N_ENCODINGS - 1 - pick (dice, N_CONTAINERS), 1 + pick (dice, DEEPEST));
    g_assert_true (assert_agreement (bytes->data, bytes->len));
    g_assert_false (assert_agreement (bytes->data, (gsize) pick (dice, (int) bytes->len)));
    if (has_long_header (bytes))
      continue;
    bytes->data[pick (dice, (int) bytes->len)] = harmless_bytes[pick (dice, sizeof harmless_bytes)];
    assert_agreement (bytes->data, bytes->len);
  }
}

static void
add_digits (GString *text, GRand *dice, int count)
{
  for (int i = 0; i < count; i++)
    g_string_append_c (text, (char) ('0' + pick (dice, 10)));
}

/* From a copy of just its size, so that the sanitizers see a byte too many. */
static void
assert_read_as_by_libc (const GString *text)
{
  g_autofree char *copy = g_memdup2 (text->str, text->len);
  OdmValue value;
  double number;
  g_assert_true (odm_text_parse_number ((OdmText){ copy, copy + text->len }, &value));
  g_assert_true (odm_value_to_number (&value, &number));
  g_assert_cmpfloat (number, ==, g_ascii_strtod (text->str, NULL));
  if (value.kind == ODM_VALUE_SIGNED)
    g_assert_cmpint (value.integer, ==, g_ascii_strtoll (text->str, NULL, 10));
}

static void
test_decimals (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (2);
  for (int i = 0; i < 200000; i++) {
    g_autoptr (GString) text = g_string_new (pick (dice, 4) ? "" : "-");
    gboolean has_point = pick (dice, 4) > 0;
    add_digits (text, dice, 1 + pick (dice, has_point ? 10 : 22));
    g_string_append (text, has_point ? "." : "");
    add_digits (text, dice, has_point ? pick (dice, 22) : 0);
    if (pick (dice, 8) == 0)
      g_string_append_printf (text, "e%d", pick (dice, 60) - 30);
    assert_read_as_by_libc (text);
  }
}

/* From 2^52 on, doubles are whole numbers, so a half is a tie. */
static void
test_ties (void)
{
  static const char *const fractions[] = { "5", "500", "499", "501" };
  g_autoptr (GString) text = g_string_new ("");
  for (guint i = 0; i < 400; i++) {
    g_string_printf (text, "%" G_GUINT64_FORMAT ".%s", ((guint64) 1 << 52) + i / 4,
                     fractions[i % 4]);
    assert_read_as_by_libc (text);
  }
}

static void
test_bytes_that_are_no_digits (void)
{
  for (gsize size = 3; size < 20; size++) {
    for (guint odd = 0; odd < 256 * (size - 2); odd++) {
      char text[] = "12345678901234567890", byte = text[1 + odd / 256] = (char) odd;
      g_assert_cmpint (odm_text_parse_number ((OdmText){ text, text + size }, &(OdmValue){ 0 }), ==,
                       byte && strchr ("0123456789.eE", byte));
    }
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scanners/msgpack", test_msgpack);
  g_test_add_func ("/scanners/decimals", test_decimals);
  g_test_add_func ("/scanners/ties", test_ties);
  g_test_add_func ("/scanners/no-digits", test_bytes_that_are_no_digits);
  return g_test_run ();
}
