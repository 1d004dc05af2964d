#include "readings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "batch/batch.h"
#include "batch/text.h"
#include "trips/ends.h"
#include "trips/schema.h"

static void
note_warning (const char *message, gpointer reading)
{
  g_string_append_printf (((Reading *) reading)->warnings, "%s\n", message);
}

const OdmSchema *
query_schema (void)
{
  static OdmSchema *schema;
  return schema ? schema : (schema = odm_trip_schema_new (NULL, NULL, NULL));
}

static Reading *
reading_new (OdmReadOptions *options)
{
  Reading *reading = g_new0 (Reading, 1);
  reading->rows = g_string_new (NULL);
  reading->warnings = g_string_new (NULL);
  options->schema = query_schema ();
  options->listener = (OdmListener){ .warn = note_warning, .data = reading };
  return reading;
}

void
reading_free (Reading *reading)
{
  g_string_free (reading->rows, TRUE);
  g_string_free (reading->warnings, TRUE);
  g_clear_error (&reading->error);
  g_free (reading);
}

/* Which other ends a block has depends on its other rows, so they are left out where missing. */
static void
print_row (OdmBytes *text, const OdmBatch *batch, gsize row)
{
  OdmEndColumns ends = odm_end_columns_find (batch);
  for (OdmField field = 0; field < ODM_FIELD_SLICE_ID; field++) {
    const OdmColumn *column = odm_batch_find_column (batch, odm_field_name (field));
    if (field > ODM_FIELD_DEPART
        && (!column || !odm_has_value (column, row) || odm_has_route (&ends, row)))
      continue;
    odm_print_char (text, field == 0 ? '{' : ',');
    odm_print_json_name (text, column->name);
    odm_print_json (text, column, row);
  }
  odm_print_word (text, "}\n");
}

/* Takes the block. */
static void
add_rows (Reading *reading, GBytes *block)
{
  g_autoptr (GBytes) owned = block;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (owned, NULL);
  g_auto (OdmBytes) text = { 0 };
  g_assert_nonnull (batch);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    print_row (&text, batch, row);
  g_string_append_len (reading->rows, (const char *) text.data, (gssize) text.size);
}

static void
drain (Reading *reading, OdmReader *reader)
{
  for (GBytes *block;
       !reading->error && odm_reader_next (reader, &block, NULL, &reading->error) && block;)
    add_rows (reading, block);
}

static Reading *
push_in_cuts (OdmSpan bytes, gsize cut, OdmReadOptions options, gboolean ends)
{
  Reading *reading = reading_new (&options);
  options.threads = MAX (options.threads, 1);
  g_autoptr (OdmReader) reader = odm_reader_new_pushed (NULL, &options);
  for (gsize at = 0; at < bytes.size && !reading->error; at += MIN (cut, bytes.size)) {
    OdmSpan push = { (const guint8 *) bytes.data + at, MIN (cut, bytes.size - at) };
    odm_reader_push (reader, &push, 1);
    drain (reading, reader);
  }
  if (ends)
    odm_reader_end_pushes (reader);
  drain (reading, reader);
  return reading;
}

Reading *
read_in_cuts (OdmSpan bytes, gsize cut)
{
  return push_in_cuts (bytes, cut, (OdmReadOptions){ 0 }, TRUE);
}

Reading *
read_as_stream (OdmSpan bytes, gsize cut, gboolean ends)
{
  return push_in_cuts (bytes, cut, (OdmReadOptions){ .forgives_lines = TRUE }, ends);
}

Reading *
read_in_parallel (OdmSpan bytes, gsize cut, OdmReadOptions options, gboolean forgives_lines)
{
  options.forgives_lines = forgives_lines;
  return push_in_cuts (bytes, cut, options, TRUE);
}

const char *
memory_file (OdmSpan bytes)
{
  static int fd = -1;
  static char path[32];
  if (fd < 0) {
    fd = memfd_create ("trips", MFD_CLOEXEC);
    g_snprintf (path, sizeof path, "/proc/self/fd/%d", fd);
  }
  g_assert_true (ftruncate (fd, (off_t) bytes.size) == 0);
  g_assert_true (pwrite (fd, bytes.data, bytes.size, 0) == (gssize) bytes.size);
  return path;
}

Reading *
read_in_pieces (OdmSpan bytes, guint threads, gsize piece_size)
{
  OdmReadOptions options = { .threads = threads, .piece_size = piece_size };
  Reading *reading = reading_new (&options);
  g_autoptr (GPtrArray) inputs = odm_location_expand (memory_file (bytes), NULL);
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, inputs->len, &options);
  drain (reading, reader);
  return reading;
}

void
assert_same_reading (const Reading *a, const Reading *b)
{
  if (!a->error || !b->error) {
    g_assert_no_error (a->error);
    g_assert_no_error (b->error);
  }
  g_assert_cmpstr (a->rows->str, ==, b->rows->str);
}
