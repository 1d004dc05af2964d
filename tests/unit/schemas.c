/* Every format and layout reads a record type of its own, which has no list. */
#include <msgpack.h>

#include "batch/batch.h"
#include "read/dialect/layouts/lines.h"
#include "read/dialect/layouts/single-record.h"
#include "read/formats/arrow.h"
#include "write/encoding.h"

enum {
  VEHICLE,
  TIME,
  LAT,
  LON
};

static const OdmFieldInfo fix_fields[] = {
  { { "vehicle", "taxi" }, ODM_HOLDS_ID, .wanted = "an id", .flags = ODM_NAMES_RECORD },
  { { "time" }, ODM_HOLDS_TIME, .wanted = "a time" },
  { { "lat", "latitude" }, ODM_HOLDS_NUMBER, .wanted = "a latitude" },
  { { "lon" }, ODM_HOLDS_NUMBER, .wanted = "a longitude" },
};

static void
validate_fixes (OdmRecords *records)
{
  odm_records_reject_unusable (records, 1U << LAT, records->all);
  for (gsize row = 0; row < records->length; row++)
    odm_records_reject (records, LAT, (guint64) (records->columns[LAT].numbers[row] > 90) << row);
}

static const OdmRecordType fix_type = { .one = "fix",
                                        .many = "fixes",
                                        .marker = "latitudes",
                                        .fields = fix_fields,
                                        .n_fields = G_N_ELEMENTS (fix_fields),
                                        .markers = { 1U << LAT },
                                        .validate = validate_fixes };

#define FIRST "{\"vehicle\":7,\"time\":60.0,\"lat\":37.5,\"lon\":-122.25}"
#define SECOND "{\"vehicle\":8,\"time\":90.0,\"lat\":38.5,\"lon\":-121.25}"
#define BOTH FIRST "\n" SECOND "\n"

typedef struct {
  OdmSchema *schema;
  OdmRows *rows;
} Fixes;

static Fixes
open_fixes (const char *choices)
{
  OdmSchema *schema = odm_schema_new (&fix_type, choices, NULL);
  return (Fixes){ schema, odm_rows_new (schema) };
}

static void
close_fixes (Fixes *fixes)
{
  odm_rows_free (fixes->rows);
  odm_schema_free (fixes->schema);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fixes, close_fixes)

static OdmCursor
open_cursor (OdmRows *rows, const char *bytes, gsize size)
{
  return (OdmCursor){ .at = (const guint8 *) bytes,
                      .end = (const guint8 *) bytes + size,
                      .end_offset = size,
                      .stop_offset = G_MAXUINT64,
                      .is_last = TRUE,
                      .rows = rows };
}

static gboolean
parse (OdmRows *rows, const char *bytes, gsize size, GError **error)
{
  const OdmFormat *format;
  OdmCursor cursor = open_cursor (rows, bytes, size);
  g_assert_true (odm_format_detect (cursor.at, size, TRUE, &format, NULL));
  return odm_format_parse (format, &cursor, error);
}

/* Takes the rows. */
static OdmParsed
assert_rows (OdmRows *rows, const char *json_lines)
{
  OdmParsed parsed = odm_rows_take (rows);
  g_assert_nonnull (parsed.block);
  g_autoptr (GPtrArray) blocks = odm_blocks_new ();
  g_ptr_array_add (blocks, g_steal_pointer (&parsed.block));
  g_autoptr (OdmEncoding) encoding = odm_encoding_new (
      &(OdmSettings){ .format = ODM_OUTPUT_FORMAT_JSONL, .columns = "vehicle,time,lat,lon" }, TRUE,
      NULL);
  g_auto (OdmBytes) text = { 0 };
  g_assert_true (odm_encoding_add (encoding, blocks, &text, NULL));
  odm_bytes_append (&text, "", 1);
  g_assert_cmpstr ((const char *) text.data, ==, json_lines);
  return parsed;
}

static void
assert_text_gives (const char *choices, const char *text, const char *json_lines)
{
  g_auto (Fixes) fixes = open_fixes (choices);
  g_assert_true (parse (fixes.rows, text, strlen (text), NULL));
  assert_rows (fixes.rows, json_lines);
}

static void
test_json_layouts (void)
{
  static const char *const layouts[] = {
    BOTH,
    "[" FIRST "," SECOND "]",
    "{\"city\":\"SF\",\"fixes\":[" FIRST "," SECOND "]}",
    "{\"log\":[" FIRST "," SECOND "],\"n\":2}",
    "{\"taxi\":[7,8],\"time\":[60,90],\"lat\":[37.5,38.5],\"lon\":[-122.25,-121.25]}",
    ("{\"taxi\":{\"0\":7,\"1\":8},\"time\":{\"0\":60,\"1\":90},\"lat\":{\"0\":37.5,\"1\":38.5},"
     "\"lon\":{\"0\":-122.25,\"1\":-121.25}}"),
  };
  for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++)
    assert_text_gives (NULL, layouts[i], BOTH);
  assert_text_gives (NULL, "{\"cab\":{\"time\":60,\"lat\":37.5,\"lon\":1}}",
                     "{\"vehicle\":\"cab\",\"time\":60.0,\"lat\":37.5,\"lon\":1.0}\n");
}

static void
test_csv (void)
{
  assert_text_gives (NULL,
                     "A day of fixes\n\nTaxi;time;Latitude;lon\n7;1970-01-01 00:01;37,5;-122,25\n"
                     "lon,lat,time,vehicle\n-121.25,38.5,90,8\n",
                     BOTH);
  assert_text_gives ("lat=y,lon=x", "x,y,time,taxi\n-122.25,37.5,60,7\n", FIRST "\n");

  g_auto (Fixes) fixes = open_fixes (NULL);
  g_autoptr (GError) error = NULL;
  g_assert_false (parse (fixes.rows, "link_id,eta\n1 2,3\n", 18, &error));
  g_assert_nonnull (strstr (error->message, "there is no column lat;"));
}

static void
test_contest (void)
{
  assert_text_gives ("vehicle=driver_id,time=slice_id,lat=ata,lon=distance",
                     "1 37.5 -122.25 5 7 60;;10:1,1,0,0 11:1,1,0,0;;10_11:3\n", FIRST "\n");
}

static void
pack_fix (msgpack_sbuffer *buffer, int number)
{
  const double values[] = { 7 + number, 60 + 30 * number, 37.5 + number, -122.25 + number };
  msgpack_packer packer;
  msgpack_packer_init (&packer, buffer, msgpack_sbuffer_write);
  msgpack_pack_map (&packer, G_N_ELEMENTS (values));
  for (gsize i = 0; i < G_N_ELEMENTS (values); i++) {
    msgpack_pack_str_with_body (&packer, fix_fields[i].names[0], strlen (fix_fields[i].names[0]));
    msgpack_pack_double (&packer, values[i]);
  }
}

/* As a thread that starts in the middle of a file does. */
static void
assert_guesses_second (const OdmFormat *format, OdmRows *rows, const char *bytes, gsize size)
{
  OdmCursor cursor = open_cursor (rows, bytes + 1, size - 1);
  g_assert_true (format->guess (&cursor));
  g_assert_true (odm_format_parse (format, &cursor, NULL));
  assert_rows (rows, SECOND "\n");
}

static void
test_msgpack_and_guesses (void)
{
  g_auto (Fixes) fixes = open_fixes (NULL);
  msgpack_sbuffer buffer = { 0 };
  pack_fix (&buffer, 0);
  g_assert_true (odm_single_record_read (fixes.rows, (guint8 *) buffer.data, buffer.size));
  assert_rows (fixes.rows, FIRST "\n");
  pack_fix (&buffer, 1);
  g_assert_true (parse (fixes.rows, buffer.data, buffer.size, NULL));
  assert_rows (fixes.rows, BOTH);
  assert_guesses_second (&odm_format_msgpack, fixes.rows, buffer.data, buffer.size);
  assert_guesses_second (&odm_format_json, fixes.rows, BOTH, strlen (BOTH));
  msgpack_sbuffer_destroy (&buffer);
}

static void
test_arrow (void)
{
  static const double values[][2] = { { 7, 8 }, { 60, 90 }, { 37.5, 38.5 }, { -122.25, -121.25 } };
  gconstpointer buffers[LON + 1][2], no_buffers[1] = { NULL };
  OdmArrowSchema types[LON + 1], *type_list[LON + 1];
  OdmArrowArray arrays[LON + 1], *array_list[LON + 1];
  for (gsize i = 0; i <= LON; i++) {
    buffers[i][0] = NULL;
    buffers[i][1] = values[i];
    *(type_list[i] = &types[i]) = (OdmArrowSchema){ .format = "g", .name = fix_fields[i].names[0] };
    *(array_list[i] = &arrays[i]) = (OdmArrowArray){ .length = 2, .buffers = buffers[i] };
  }
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (
      &view, &(OdmArrowSchema){ .format = "+s", .n_children = LON + 1, .children = type_list },
      &(OdmArrowArray){ .length = 2, .buffers = no_buffers, .children = array_list });
  g_auto (Fixes) fixes = open_fixes (NULL);
  OdmArrowTable table;
  g_assert_true (odm_arrow_table_init (&table, &view, fixes.schema, NULL));
  g_assert_true (odm_arrow_table_read (&table, 0, 2, fixes.rows, NULL));
  assert_rows (fixes.rows, BOTH);
}

/* More than are checked at a time, so that bad ones fall on every place of a run. */
static void
test_bad_records (void)
{
  g_auto (Fixes) fixes = open_fixes (NULL);
  fixes.schema->is_history = TRUE;
  g_autoptr (GString) text = g_string_new (NULL), good = g_string_new (NULL);
  for (int i = 0; i < ODM_MOST_RECORDS; i++) {
    g_string_append (text, FIRST "{\"lat\":91}{\"lon\":1}" SECOND "{\"lat\":\"north\"}");
    g_string_append (good, BOTH);
  }
  g_assert_true (parse (fixes.rows, text->str, text->len, NULL));
  OdmFaults faults = assert_rows (fixes.rows, good->str).bad_records;
  g_assert_cmpuint (faults.count, ==, (guint64) 3 * ODM_MOST_RECORDS);
  g_assert_cmpstr (faults.first[0].cause, ==, "lat holds 91, which is not a latitude");
  g_assert_true (g_str_has_prefix (faults.first[1].cause, "it has no lat "));
  g_assert_cmpuint (faults.first[2].place.record, ==, 4);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/schemas/json-layouts", test_json_layouts);
  g_test_add_func ("/schemas/csv", test_csv);
  g_test_add_func ("/schemas/contest", test_contest);
  g_test_add_func ("/schemas/msgpack-and-guesses", test_msgpack_and_guesses);
  g_test_add_func ("/schemas/arrow", test_arrow);
  g_test_add_func ("/schemas/bad-records", test_bad_records);
  return g_test_run ();
}
