#include "readings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "batch/batch.h"
#include "read/feed.h"
#include "write/encoding.h"

static void
note_warning (const char *message, gpointer reading)
{
  g_string_append_printf (((Reading *) reading)->warnings, "%s\n", message);
}

static Reading *
reading_new (OdmReadOptions *options)
{
  Reading *reading = g_new0 (Reading, 1);
  reading->rows = g_string_new (NULL);
  reading->warnings = g_string_new (NULL);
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

/* Takes the block. */
static void
add_rows (Reading *reading, GBytes *block)
{
  g_autoptr (GBytes) owned = block;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (owned, NULL);
  g_autoptr (OdmEncoding) encoding =
      odm_encoding_new (&(OdmSettings){ .format = ODM_OUTPUT_FORMAT_JSONL }, NULL);
  g_auto (OdmBytes) text = { 0 };
  g_assert_nonnull (batch);
  g_assert_true (odm_encoding_start_batch (encoding, batch, &text, NULL));
  odm_encoding_add_rows (encoding, 0, odm_batch_get_n_rows (batch), &text);
  g_string_append_len (reading->rows, (const char *) text.data, (gssize) text.size);
}

static void
drain (Reading *reading, OdmFeed *feed)
{
  for (GBytes *block; !reading->error && odm_feed_pull (feed, &block, &reading->error) && block;)
    add_rows (reading, block);
}

static Reading *
feed_in_cuts (OdmSpan bytes, gsize cut, OdmReadOptions options, gboolean forgives_lines,
              gboolean ends)
{
  Reading *reading = reading_new (&options);
  g_autoptr (OdmFeed) feed = odm_feed_new (NULL, FALSE, &options, NULL);
  if (forgives_lines)
    odm_feed_forgive_lines (feed);
  for (gsize at = 0; at < bytes.size && !reading->error; at += MIN (cut, bytes.size)) {
    odm_feed_push (feed, (OdmSpan){ (const guint8 *) bytes.data + at, MIN (cut, bytes.size - at) });
    drain (reading, feed);
  }
  if (ends)
    odm_feed_end (feed);
  drain (reading, feed);
  return reading;
}

Reading *
read_in_cuts (OdmSpan bytes, gsize cut)
{
  return feed_in_cuts (bytes, cut, (OdmReadOptions){ 0 }, FALSE, TRUE);
}

Reading *
read_as_stream (OdmSpan bytes, gsize cut, gboolean ends)
{
  return feed_in_cuts (bytes, cut, (OdmReadOptions){ 0 }, TRUE, ends);
}

Reading *
read_with_scouts (OdmSpan bytes, gsize cut, OdmReadOptions options, gboolean forgives_lines)
{
  return feed_in_cuts (bytes, cut, options, forgives_lines, TRUE);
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
      odm_reader_new ((const OdmInput *const *) inputs->pdata, inputs->len, &options, NULL);
  for (OdmTrips trips; odm_reader_next (reader, &trips, NULL, &reading->error) && trips.block;)
    add_rows (reading, trips.block);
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
