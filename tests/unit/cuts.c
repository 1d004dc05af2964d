/* Every format and shape gives the same trips however its bytes are cut, shared or cut short. */
#include <msgpack.h>
#include <zlib.h>

#include "read/parallel-parse.h"
#include "readings.h"
#include "scratch.h"
#include "thread-limit.h"

typedef enum {
  ARRAY,
  STREAM,
  ARRAYS,
  WRAPPER,
  KEYED,
  COLUMNS,
} Shape;

typedef enum {
  MSGPACK,
  JSON,
  CSV,
  CONTEST,
} Format;

typedef enum {
  PLAIN,
  GZIP,
  UTF16,
} Encoding;

typedef struct {
  const char *name;
  Format format;
  Shape shape;
  Encoding encoding;
} Form;

static const Form forms[] = {
  { "msgpack-array", MSGPACK, ARRAY, PLAIN },
  { "msgpack-stream", MSGPACK, STREAM, PLAIN },
  { "msgpack-arrays", MSGPACK, ARRAYS, PLAIN },
  { "msgpack-wrapper", MSGPACK, WRAPPER, PLAIN },
  { "msgpack-keyed", MSGPACK, KEYED, PLAIN },
  { "msgpack-columns", MSGPACK, COLUMNS, PLAIN },
  { "msgpack-gzip", MSGPACK, STREAM, GZIP },
  { "json-array", JSON, ARRAY, PLAIN },
  { "json-lines", JSON, STREAM, PLAIN },
  { "json-arrays", JSON, ARRAYS, PLAIN },
  { "json-wrapper", JSON, WRAPPER, PLAIN },
  { "json-keyed", JSON, KEYED, PLAIN },
  { "json-columns", JSON, COLUMNS, PLAIN },
  { "json-utf16", JSON, STREAM, UTF16 },
  { "csv", CSV, STREAM, PLAIN },
  { "csv-utf16", CSV, STREAM, UTF16 },
  { "contest", CONTEST, STREAM, PLAIN },
  { "contest-gzip", CONTEST, STREAM, GZIP },
};

#define TRIPS_AN_ARRAY 3

/* ---- Trip `number` is a function of that number ---- */

static int
count_links (int number)
{
  return 1 + number * 7 % 5;
}

static int
link_of (int number, int place)
{
  return number * 7919 % 70001 + place;
}

static int
eta_of (int number)
{
  return 100 + number;
}

static void
add_links (GString *text, int number, const char *format, const char *separator)
{
  for (int place = 0; place < count_links (number); place++)
    g_string_append_printf (text, "%s%d%s", place ? separator : "", link_of (number, place),
                            format);
}

static GString *
expected_rows (const Form *form, int n_trips)
{
  GString *rows = g_string_new (NULL);
  const char *quote = form->format == JSON && form->shape == KEYED ? "\"" : "";
  for (int number = 0; number < n_trips; number++) {
    g_string_append_printf (rows, "{\"order_id\":%s%d%s,\"link_id\":[", quote, 500 + number, quote);
    add_links (rows, number, "", ",");
    g_string_append_printf (rows,
                            "],\"eta\":%d.0,\"simple_eta\":null,\"dist\":null,\"depart\":null}\n",
                            eta_of (number));
  }
  return rows;
}

/* ---- MessagePack and JSON ---- */

typedef struct {
  GString *bytes;
  gboolean is_json;
  msgpack_packer packer;
} Writer;

static int
append (void *bytes, const char *data, size_t size)
{
  g_string_append_len (bytes, data, (gssize) size);
  return 0;
}

static void
open_container (Writer *writer, char opener, int count)
{
  if (writer->is_json)
    g_string_append_c (writer->bytes, opener);
  else
    (opener == '{' ? msgpack_pack_map : msgpack_pack_array) (&writer->packer, (size_t) count);
}

/* Each JSON value is followed by ", ", which is taken back where it does not belong. */
static void
end_with (Writer *writer, const char *end)
{
  if (!writer->is_json)
    return;
  if (g_str_has_suffix (writer->bytes->str, ", "))
    g_string_truncate (writer->bytes, writer->bytes->len - 2);
  g_string_append (writer->bytes, end);
}

static void
write_int (Writer *writer, int number)
{
  if (writer->is_json)
    g_string_append_printf (writer->bytes, "%d, ", number);
  else
    msgpack_pack_int (&writer->packer, number);
}

static void
write_key (Writer *writer, const char *key)
{
  if (writer->is_json)
    g_string_append_printf (writer->bytes, "\"%s\": ", key);
  else
    msgpack_pack_str_with_body (&writer->packer, key, strlen (key));
}

static void
write_route (Writer *writer, int number)
{
  open_container (writer, '[', count_links (number));
  for (int place = 0; place < count_links (number); place++)
    write_int (writer, link_of (number, place));
  end_with (writer, "], ");
}

/* Trips that are none: in a bin, in a string, or in a list under an unknown key. */
static void
write_decoys (Writer *writer, int number)
{
  static const char packed[] =
      "\x81\xa5links\x91\x01\x81\xa5links\x91\x02\x91\x81\xa5links\x91\x03";
  if (number % 2 == 0) {
    open_container (writer, '[', 2);
    for (int i = 0; i < 2; i++) {
      open_container (writer, '{', 1);
      write_key (writer, "links");
      write_route (writer, i);
      end_with (writer, "}, ");
    }
    end_with (writer, "], ");
  } else if (writer->is_json) {
    g_string_append (writer->bytes, "\"\\n{\\\"links\\\": [1]}, \\u00e9\u00e9\U0001f695 {\", ");
  } else {
    (number % 4 == 1 ? msgpack_pack_bin_with_body
                     : msgpack_pack_str_with_body) (&writer->packer, packed, strlen (packed));
  }
}

static void
write_id (Writer *writer, int number)
{
  write_int (writer, 500 + number);
}

static void
write_eta (Writer *writer, int number)
{
  write_int (writer, eta_of (number));
}

static const struct {
  const char *key;
  void (*write) (Writer *writer, int number);
} fields[] = {
  { "legs", write_decoys }, { "link_id", write_route }, { "eta", write_eta }, { "id", write_id }
};

#define N_FIELDS ((int) G_N_ELEMENTS (fields))

static void
write_trip (Writer *writer, int number, int n_fields)
{
  open_container (writer, '{', n_fields);
  for (int i = 0; i < n_fields; i++) {
    write_key (writer, fields[i].key);
    fields[i].write (writer, number);
  }
  end_with (writer, "}, ");
}

static void
write_array (Writer *writer, int first, int count)
{
  open_container (writer, '[', count);
  for (int number = first; number < first + count; number++)
    write_trip (writer, number, N_FIELDS);
  end_with (writer, "], ");
}

static void
write_wrapper (Writer *writer, int n_trips)
{
  open_container (writer, '{', 3);
  write_key (writer, "id");
  write_int (writer, 1);
  write_key (writer, "data");
  write_array (writer, 0, n_trips);
  write_key (writer, "pages");
  write_route (writer, 1);
  end_with (writer, "}");
}

static void
write_keyed (Writer *writer, int n_trips)
{
  open_container (writer, '{', n_trips);
  for (int number = 0; number < n_trips; number++) {
    if (writer->is_json)
      g_string_append_printf (writer->bytes, "\"%d\": ", 500 + number);
    else
      write_id (writer, number);
    write_trip (writer, number, N_FIELDS - 1);
  }
  end_with (writer, "}");
}

static void
write_columns (Writer *writer, int n_trips)
{
  open_container (writer, '{', N_FIELDS);
  for (int i = 0; i < N_FIELDS; i++) {
    write_key (writer, fields[i].key);
    open_container (writer, '[', n_trips);
    for (int number = 0; number < n_trips; number++)
      fields[i].write (writer, number);
    end_with (writer, "], ");
  }
  end_with (writer, "}");
}

static void
write_document (Writer *writer, Shape shape, int n_trips)
{
  int step = shape == STREAM ? 1 : shape == ARRAYS ? TRIPS_AN_ARRAY : n_trips;
  for (int first = 0; first < n_trips; first += step) {
    if (shape == STREAM)
      write_trip (writer, first, N_FIELDS);
    else if (shape == ARRAY || shape == ARRAYS)
      write_array (writer, first, MIN (step, n_trips - first));
    else
      (shape == WRAPPER ? write_wrapper
       : shape == KEYED ? write_keyed
                        : write_columns) (writer, n_trips);
    end_with (writer, "\n");
  }
}

/* ---- Lines ---- */

/* The last column is not read, since a cut inside it cannot be told. */
static void
write_csv (GString *text, int n_trips)
{
  g_string_append (text, "Trips\r\nid,legs,link_id,eta,note\r\n");
  for (int number = 0; number < n_trips; number++) {
    g_string_append_printf (text, "%d,\"\u00e9\U0001f695\n1,\"\"x\"\",[1],2,y\n\",\"[",
                            500 + number);
    add_links (text, number, "", ", ");
    g_string_append_printf (text, "]\",%d,fine\r\n", eta_of (number));
  }
}

static void
write_contest (GString *text, int n_trips)
{
  for (int number = 0; number < n_trips; number++) {
    g_string_append_printf (text, "%d %d nan nan 1 2;;", 500 + number, eta_of (number));
    add_links (text, number, ":1.5,1.0,1,2", " ");
    g_string_append (text, number % 2 ? ";;1_2:3\r\n\n" : ";;\n");
  }
}

static GBytes *
encode (const GString *plain, Encoding encoding)
{
  gsize size, room = plain->len + 100;
  if (encoding == PLAIN)
    return g_bytes_new (plain->str, plain->len);
  if (encoding == UTF16) {
    char *wide = g_convert (plain->str, -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    return g_bytes_new_take (wide, size);
  }
  guint8 *packed = g_malloc (room);
  z_stream gzip = { .next_in = (guint8 *) plain->str,
                    .avail_in = (guint) plain->len,
                    .next_out = packed,
                    .avail_out = (guint) room };
  int window_bits = 16 + MAX_WBITS; /* 16 asks for gzip's header */
  g_assert_cmpint (deflateInit2 (&gzip, 1, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY), ==,
                   Z_OK);
  g_assert_cmpint (deflate (&gzip, Z_FINISH), ==, Z_STREAM_END);
  size = gzip.total_out;
  deflateEnd (&gzip);
  return g_bytes_new_take (packed, size);
}

static GBytes *
write_form (const Form *form, int n_trips)
{
  g_autoptr (GString) bytes = g_string_new (NULL);
  if (form->format == CSV)
    write_csv (bytes, n_trips);
  else if (form->format == CONTEST)
    write_contest (bytes, n_trips);
  else
    write_document (&(Writer){ bytes, form->format == JSON, { bytes, append } }, form->shape,
                    n_trips);
  return encode (bytes, form->encoding);
}

/* ---- The properties ---- */

static OdmSpan
span_of (GBytes *bytes)
{
  return (OdmSpan){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };
}

static void
assert_rows (Reading *taken, const GString *expected)
{
  g_autoptr (Reading) reading = taken;
  g_assert_no_error (reading->error);
  g_assert_cmpstr (reading->warnings->str, ==, "");
  g_assert_cmpstr (reading->rows->str, ==, expected->str);
}

static void
test_any_buffers (gconstpointer form)
{
  g_autoptr (GBytes) file = write_form (form, 7);
  g_autoptr (GString) expected = expected_rows (form, 7);
  for (gsize cut = 1; cut < 2 * g_bytes_get_size (file); cut += 1 + cut / 16) {
    assert_rows (read_in_cuts (span_of (file), cut), expected);
    assert_rows (read_as_stream (span_of (file), cut, TRUE), expected);
  }
}

/* Nothing but a line or a top-level value may end an input. */
static void
test_cut_short (gconstpointer data)
{
  const Form *form = data;
  g_autoptr (GBytes) file = write_form (form, 4);
  g_autoptr (GString) expected = expected_rows (form, 4);
  gboolean is_one_value =
      form->encoding == GZIP || (form->shape != STREAM && form->shape != ARRAYS);
  gsize whole_size = g_bytes_get_size (file) - (form->format == JSON ? 1 : 0);
  for (gsize size = 1; size < whole_size; size++) {
    OdmSpan start = { span_of (file).data, size };
    g_autoptr (Reading) fed = read_in_cuts (start, size);
    g_autoptr (Reading) opened = read_in_pieces (start, 1, 0);
    g_assert_true (g_str_has_prefix (expected->str, fed->rows->str));
    g_assert_true (g_str_has_prefix (expected->str, opened->rows->str));
    g_assert_true ((fed->error == NULL) == (opened->error == NULL));
    g_assert_true (fed->error || !is_one_value);
  }
}

/* Long enough to pass the look-ahead that tells a wrapper or a keyed map from a trip. */
static void
test_any_threads (gconstpointer form)
{
  static const gsize piece_sizes[] = { 61, 997, 30011, 0 };
  g_autoptr (GRand) dice = g_rand_new_with_seed (3);
  for (gsize i = 0; i < G_N_ELEMENTS (piece_sizes); i++) {
    int n_trips = i < 2 ? 100 : 6000;
    g_autoptr (GBytes) file = write_form (form, n_trips);
    g_autoptr (GString) expected = expected_rows (form, n_trips);
    guint threads = (guint) g_rand_int_range (dice, 1, 9);
    assert_rows (read_in_pieces (span_of (file), threads, piece_sizes[i]), expected);
    OdmReadOptions options = { .threads = 2 + threads % 3, .piece_size = piece_sizes[i] };
    gsize cut = g_bytes_get_size (file) / (1 + threads);
    assert_rows (read_in_parallel (span_of (file), cut, options, FALSE), expected);
    assert_rows (read_in_parallel (span_of (file), cut, options, TRUE), expected);
  }
}

/* Threads change neither the rows before damage nor what is said of it. */
static void
test_threads_meet_damage (gconstpointer form)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (4);
  for (guint round = 0; round < 60; round++) {
    gsize size;
    g_autofree guint8 *bytes = g_bytes_unref_to_data (write_form (form, 100), &size);
    bytes[g_rand_int_range (dice, (gint32) size / 4, (gint32) size)] = round % 2 ? 0xc1 : '"';
    OdmSpan file = { bytes, size };
    OdmReadOptions one = { .strict = round % 3 == 0 },
                   many = { .strict = one.strict, .threads = 3, .piece_size = 200 + round };
    g_autoptr (Reading) alone = read_in_parallel (file, size / 4, one, TRUE),
                        shared = read_in_parallel (file, size / 4, many, TRUE);
    assert_same_reading (alone, shared);
    if (alone->error)
      g_assert_cmpstr (alone->error->message, ==, shared->error->message);
    else
      g_assert_cmpstr (alone->warnings->str, ==, shared->warnings->str);
  }
}

/* Returns how many rows the pool parsed. The owner reads the start, and whatever is refused. */
static gsize
count_rows_of_ranges (OdmSpan file, gsize n_rows)
{
  enum {
    RANGE_SIZE = 3001
  };
  g_autoptr (OdmParser) owner = odm_parser_new (query_schema ());
  owner->lines.mode = ODM_LINES_MAYBE;
  odm_parser_push (owner, file, TRUE);
  owner->cursor.stop_offset = RANGE_SIZE;
  while (!owner->is_stopped)
    g_assert_true (odm_parser_step (owner, NULL));
  OdmParallelParse *parse =
      odm_parallel_parse_new (&(OdmReadOptions){ query_schema (), .threads = 4 });
  OdmInputRange range = { .format = owner->format,
                          .state = owner->cursor.state,
                          .is_lines = owner->lines.mode == ODM_LINES_YES };
  for (range.begin = odm_parser_get_offset (owner); range.begin < file.size;
       range.begin = range.end) {
    range.bytes = (OdmSpan){ (const guint8 *) file.data + range.begin, file.size - range.begin };
    range.end = MIN (range.begin + RANGE_SIZE, file.size);
    g_assert_true (odm_parallel_parse_add (parse, &range, NULL));
  }
  OdmPiece first = odm_parser_take (owner, NULL);
  g_bytes_unref (first.parsed.block);
  gsize n_own = first.parsed.n_rows, n_shared = 0;
  while (!owner->is_last) {
    guint64 *stop = &owner->cursor.stop_offset;
    *stop = G_MAXUINT64;
    if (odm_parallel_parse_peek (parse, 0))
      g_assert_true (odm_parallel_parse_wait (parse, stop, NULL, NULL));
    gboolean is_own = odm_parser_get_offset (owner) < *stop;
    OdmPiece piece = is_own ? odm_parser_read (owner, G_MAXSIZE, G_MAXSIZE)
                            : odm_parallel_parse_take (parse, owner);
    g_assert_no_error (piece.error);
    *(is_own ? &n_own : &n_shared) += piece.parsed.n_rows;
    g_clear_pointer (&piece.parsed.block, g_bytes_unref);
  }
  odm_parallel_parse_free (parse);
  g_assert_cmpuint (n_own + n_shared, ==, n_rows);
  return n_shared;
}

/* The rows would be right even if every guess were refused. A few land on decoys. */
static void
test_the_pool_does_the_work (gconstpointer form)
{
  g_autoptr (GBytes) bytes = write_form (form, 3000);
  g_assert_cmpuint (count_rows_of_ranges (span_of (bytes), 3000), >, 1500);
}

/* No row may wait for bytes that are not its own, but for those of a map of columns. */
static void
test_rows_come_before_the_end (gconstpointer form)
{
  g_autoptr (GBytes) file = write_form (form, 8000);
  g_autoptr (OdmReader) reader =
      odm_reader_new_pushed (NULL, &(OdmReadOptions){ query_schema (), .threads = 1 });
  OdmSpan most = { span_of (file).data, span_of (file).size - 20 };
  odm_reader_push (reader, &most, 1);
  gsize n_rows = 0;
  for (GBytes *block; odm_reader_next (reader, &block, NULL, NULL) && block; g_bytes_unref (block))
    n_rows += odm_block_get_n_rows (block);
  if (((const Form *) form)->shape == COLUMNS)
    g_assert_cmpuint (n_rows, ==, 0);
  else
    g_assert_cmpuint (n_rows, >=, 7990);
}

/* Pushes the record, and then more of it in pushes that lie end to end. Returns the most rows in a
 * block. */
static gsize
push_backlog (const char *record, guint threads)
{
  enum {
    N_PUSHES = 100,
    RECORDS_A_PUSH = 4000
  };
  gsize push_size = RECORDS_A_PUSH * strlen (record), n_rows = 0, most_rows = 0;
  g_autoptr (GString) bytes = g_string_new (NULL);
  for (gsize i = 0; i < (gsize) N_PUSHES * RECORDS_A_PUSH; i++)
    g_string_append (bytes, record);
  OdmSpan pushes[1 + N_PUSHES] = { { record, strlen (record) } };
  for (gsize i = 0; i < N_PUSHES; i++)
    pushes[1 + i] = (OdmSpan){ bytes->str + i * push_size, push_size };

  OdmReadOptions options = { query_schema (), .threads = threads, .piece_size = bytes->len / 3,
                             .forgives_lines = TRUE };
  g_autoptr (OdmReader) reader = odm_reader_new_pushed (NULL, &options);
  odm_reader_push (reader, pushes, 1 + N_PUSHES);
  for (GBytes *block; odm_reader_next (reader, &block, NULL, NULL) && block;
       g_bytes_unref (block)) {
    n_rows += odm_block_get_n_rows (block);
    most_rows = MAX (most_rows, odm_block_get_n_rows (block));
    g_assert_cmpuint (odm_reader_get_counts (reader).n_pushes, ==,
                      1 + (n_rows - 1) / RECORDS_A_PUSH);
  }
  g_assert_cmpuint (n_rows, ==, 1 + N_PUSHES * RECORDS_A_PUSH);
  return most_rows;
}

/* Only the pool makes blocks so large, and the count of pushes never runs ahead of their rows. */
static void
test_a_backlog_is_shared (void)
{
  const char *records[] = { "{\"id\": 1, \"links\": [1, 2]}\n",
                            "\x82\xa2id\x01\xa7link_id\x94\x01\x02\x03\x04" };
  for (gsize i = 0; i < G_N_ELEMENTS (records); i++) {
    g_assert_cmpuint (push_backlog (records[i], 1), <, 30000);
    gsize most_rows = push_backlog (records[i], 3);
    g_assert_cmpuint (most_rows, >, 30000);
    g_assert_cmpuint (most_rows, <, 40000);
  }
}

/* Pushed bytes are then parsed by the caller, a stream without reading ahead, and a file not at
 * all. */
static void
test_without_threads (gconstpointer form)
{
  g_autoptr (GBytes) file = write_form (form, 300);
  g_autoptr (GString) expected = expected_rows (form, 300);
  g_autoptr (GPtrArray) inputs = odm_location_expand (memory_file (span_of (file)), NULL);
  g_autoptr (OdmFile) opened = odm_file_open (inputs->pdata[0], NULL);
  g_autoptr (OdmParser) parser = odm_parser_new (query_schema ());
  OdmReadOptions options = { .threads = 4, .piece_size = 997 };

  refuse_new_threads (TRUE);
  assert_rows (read_in_parallel (span_of (file), 5000, options, TRUE), expected);
  odm_source_open_stream (&parser->source, opened, TRUE, NULL);
  OdmPiece streamed = odm_parser_read (parser, G_MAXSIZE, G_MAXSIZE);
  g_autoptr (Reading) refused = read_in_pieces (span_of (file), 4, 997);
  refuse_new_threads (FALSE);

  g_assert_null (parser->source.read_ahead);
  g_assert_no_error (streamed.error);
  g_assert_cmpuint (streamed.parsed.n_rows, ==, 300);
  g_bytes_unref (streamed.parsed.block);
  g_assert_error (refused->error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
  assert_contains (refused->error->message, "cannot start a thread");
}

static void
add_test (const char *property, const Form *form, GTestDataFunc test)
{
  g_autofree char *path = g_strdup_printf ("/cuts/%s/%s", property, form->name);
  g_test_add_data_func (path, form, test);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  for (const Form *form = forms; form < forms + G_N_ELEMENTS (forms); form++) {
    add_test ("any-buffers", form, test_any_buffers);
    add_test ("cut-short", form, test_cut_short);
    add_test ("any-threads", form, test_any_threads);
    if (form->encoding == PLAIN)
      add_test ("threads-meet-damage", form, test_threads_meet_damage);
    if (form->encoding == PLAIN
        && (form->shape == STREAM || (form->shape == ARRAY && form->format == MSGPACK)))
      add_test ("the-pool-does-the-work", form, test_the_pool_does_the_work);
    add_test ("without-threads", form, test_without_threads);
    add_test ("rows-come-before-the-end", form, test_rows_come_before_the_end);
  }
  g_test_add_func ("/cuts/a-backlog-is-shared", test_a_backlog_is_shared);
  return g_test_run ();
}
