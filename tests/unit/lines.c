/* In a stream, a bad line of JSON Lines costs one row, wherever it stands and however it is cut. */
#include "readings.h"
#include "scratch.h"

#define TRIP(id) "{\"id\": " #id ", \"links\": [1, 2], \"note\": \"a \\\" b\", \"eta\": 1.5e2}"
#define BYTES(text) ((OdmSpan){ text, sizeof (text) - 1 })

/* Each row's id, or "-" if it has no route. */
static char *
summarise (const Reading *reading)
{
  g_auto (GStrv) rows = g_strsplit (reading->rows->str, "\n", -1);
  GString *summary = g_string_new (NULL);
  for (char **row = rows; *row && **row; row++)
    g_string_append_c (summary, strstr (*row, "\"link_id\":null") ? '-' : strchr (*row, ':')[1]);
  return g_string_free (summary, FALSE);
}

static void
assert_read (OdmSpan bytes, gsize cut, gboolean ends, const char *expected)
{
  g_autoptr (Reading) reading = read_as_stream (bytes, cut, ends);
  g_autofree char *summary = summarise (reading);
  g_assert_no_error (reading->error);
  g_assert_cmpstr (summary, ==, expected);
  g_assert_true ((reading->warnings->len > 0) == (strchr (expected, '-') != NULL));
}

static void
assert_read_in_any_cuts (OdmSpan bytes, const char *expected)
{
  for (gsize cut = 1; cut < 2 * bytes.size; cut += 1 + cut / 2) {
    assert_read (bytes, cut, FALSE, expected);
    assert_read (bytes, cut, TRUE, expected);
  }
}

static GString *
surround (const char *before, OdmSpan line, const char *after)
{
  GString *text = g_string_new (before);
  g_string_append_len (text, line.data, (gssize) line.size);
  return g_string_append (text, after);
}

static OdmSpan
span_of (const GString *text)
{
  return (OdmSpan){ text->str, text->len };
}

static void
assert_costs_one_row (OdmSpan line)
{
  g_autoptr (GString) inside = surround (TRIP (1) "\r\n", line, "\n" TRIP (2) "\n");
  g_autoptr (GString) last = surround (TRIP (1) "\n", line, "\n");
  g_autoptr (GString) first = surround ("", line, "\n" TRIP (1) "\n" TRIP (2) "\nx\n" TRIP (3));
  assert_read_in_any_cuts (span_of (inside), "1-2");
  assert_read_in_any_cuts (span_of (last), "1-");
  assert_read_in_any_cuts (span_of (first), "-12-3");
}

static void
test_junk (void)
{
  const OdmSpan lines[] = {
    BYTES ("hello"),
    BYTES ("42"),
    BYTES ("null"),
    BYTES ("\"text\""),
    BYTES ("{}"),
    BYTES ("{\"status\": \"ok\"}"),
    BYTES ("{\"id\": 7}"),
    BYTES ("{'id': 7, 'links': [1]}"),
    BYTES ("[1, 2, 3]"),
    BYTES ("[2020-08-01 10:00] started"),
    BYTES ("}"),
    BYTES ("<html>"),
    BYTES ("PAR1"),
    BYTES ("1 2 3 4 5 6;;junk"),
    BYTES ("\0\0\0\0"),
    BYTES ("\xef\xbb"),
    BYTES ("\xff\xfe\x00\x01"),
    BYTES ("\x1f\x8b\x08\xff junk"),
    BYTES ("\xdc\xff\xff junk"),
    BYTES ("\x81\xa1x\xdb\x00\xff\xff\xff"),
    BYTES ("\xc1\x80\x81"),
  };
  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_test_message ("line %d", (int) i);
    assert_costs_one_row (lines[i]);
  }
}

static void
test_a_line_cut_anywhere (void)
{
  static const char trip[] = TRIP (7);
  for (gsize size = 1; size < strlen (trip); size++) {
    g_test_message ("%d bytes", (int) size);
    assert_costs_one_row ((OdmSpan){ trip, size });
    /* As when a reader joins a stream in the middle. */
    if (trip[size] != '[' && trip[size + 1] != '[')
      assert_costs_one_row ((OdmSpan){ trip + size, strlen (trip) - size });
  }
}

static void
test_random_bytes (void)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (5);
  for (int i = 0; i < 600; i++) {
    guint8 line[40];
    for (gsize at = 0; at < sizeof line; at++)
      line[at] = (guint8) (g_rand_int_range (dice, 1, 256) + '\n');
    g_autoptr (GString) text =
        surround ("", (OdmSpan){ line, sizeof line }, "\n" TRIP (1) "\n" TRIP (2) "\n");
    assert_read (span_of (text), text->len, FALSE, "-12");
    assert_read (span_of (text), sizeof line + 1, FALSE, "-12");
    /* Its first bytes may pass for whole records of MessagePack, which are answered at once. */
    g_autoptr (Reading) reading = read_as_stream (span_of (text), 1, TRUE);
    g_autofree char *summary = summarise (reading);
    g_assert_no_error (reading->error);
    g_assert_true (g_str_has_suffix (summary, "-12"));
  }
}

static void
test_what_a_line_may_hold (void)
{
  assert_read_in_any_cuts (BYTES ("{}\n"), "-");
  assert_read_in_any_cuts (BYTES ("[]\n[]\n" TRIP (1) "\nx\n"), "1-");
  assert_read_in_any_cuts (BYTES ("\n" TRIP (1) "\n \r\n\n\xef\xbb\xbf" TRIP (2) TRIP (3)), "123");
  assert_read_in_any_cuts (BYTES (TRIP (1) "\n[" TRIP (2) ", 5, " TRIP (3) "]\n[]\n"), "12-3");
  assert_read_in_any_cuts (BYTES (TRIP (1) "\n[" TRIP (2) ", " TRIP (3) "\n" TRIP (4)), "1-4");
  assert_read_in_any_cuts (BYTES (TRIP (1) "} " TRIP (2) "\n" TRIP (3)), "1-3");
  assert_read_in_any_cuts (BYTES ("{\"a\": 1}\n{\"trips\": [" TRIP (1) "]}\n"), "-1");
  assert_read_in_any_cuts (BYTES (TRIP (1) "\n{\"eta\": 1, \"ata\": 2}\n" TRIP (2)), "1-2");
  assert_read_in_any_cuts (BYTES ("a\nb\n{\"x\": [0, \"links\", 0], \"id\": 1, \"links\": [1]}"),
                           "--1");
}

static void
test_documents_are_not_lines (void)
{
  assert_read_in_any_cuts (BYTES ("[\n" TRIP (1) "\n,\n" TRIP (2) "\n]"), "12");
  assert_read_in_any_cuts (BYTES ("{\"data\": [\n" TRIP (1) "\n]}"), "1");
  assert_read_in_any_cuts (BYTES ("{\"id\": 1,\n\"links\": [1]}\n{\n\"links\": [2], \"id\": 2}"),
                           "12");
  assert_read_in_any_cuts (BYTES ("\x81\xa1x\x01"), "-");
}

static void
assert_fails (OdmSpan bytes, gboolean ends, const char *rows, const char *cause)
{
  for (gsize cut = 1 + bytes.size / 64; cut < 2 * bytes.size; cut *= 3) {
    g_autoptr (Reading) reading = read_as_stream (bytes, cut, ends);
    g_autofree char *summary = summarise (reading);
    g_assert_cmpstr (summary, ==, rows);
    g_assert_nonnull (reading->error);
    assert_contains (reading->error->message, cause);
  }
}

static void
test_other_damage_is_an_error (void)
{
  assert_fails (BYTES (TRIP (1) "\n{\"id\": 2"), TRUE, "1", "record 1 (byte 59): the input ends");
  assert_fails (BYTES (TRIP (1) "x" TRIP (2)), TRUE, "1", "expected a map");
  assert_fails (BYTES ("[\n" TRIP (1) ",\nx\n" TRIP (2) "\n]"), FALSE, "1", "invalid JSON");
  assert_fails (BYTES ("<html>\n<body>\n"), TRUE, "", "HTML");
  g_autofree char *newlines = g_strnfill (101, '\n');
  g_autofree char *blanks = g_strnfill (1 << 20, ' ');
  g_autoptr (GString) many_lines = surround ("<", BYTES ("html>"), newlines);
  g_autoptr (GString) long_line = surround ("<", BYTES ("html>"), blanks);
  g_autoptr (GString) no_newline = surround (TRIP (1), BYTES ("x"), blanks);
  assert_fails (span_of (many_lines), FALSE, "", "HTML");
  assert_fails (span_of (long_line), FALSE, "", "HTML");
  assert_fails (span_of (no_newline), FALSE, "1", "expected a map");
}

static void
test_a_line_past_the_limit (void)
{
  g_autofree char *blanks = g_strnfill ((gsize) 100 << 20, ' ');
  g_autoptr (GString) text =
      surround (TRIP (1) "\n{", (OdmSpan){ blanks, strlen (blanks) }, "}\n" TRIP (2));
  g_autoptr (Reading) reading = read_as_stream (span_of (text), 1 << 16, TRUE);
  g_autofree char *summary = summarise (reading);
  g_assert_no_error (reading->error);
  g_assert_cmpstr (summary, ==, "1-2");
  assert_contains (reading->warnings->str, "record 1 (byte 59): the line is unreadable: the "
                                           "record is larger than the limit");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/lines/junk", test_junk);
  g_test_add_func ("/lines/cut", test_a_line_cut_anywhere);
  g_test_add_func ("/lines/random", test_random_bytes);
  g_test_add_func ("/lines/contents", test_what_a_line_may_hold);
  g_test_add_func ("/lines/documents", test_documents_are_not_lines);
  g_test_add_func ("/lines/damage", test_other_damage_is_an_error);
  g_test_add_func ("/lines/limit", test_a_line_past_the_limit);
  return g_test_run ();
}
