/* One reader, named by FORMAT. Besides not crashing, it must give the same rows however the bytes
 * are cut and shared among threads. Without a FORMAT, the inputs are compressed or UTF-16. */
#include "io/filter.h"
#include "read/format.h"
#include "readings.h"
#include "target.h"

/* Threads are slow to start, so only one input in so many gets them. */
#define THREADED_ONE_IN 8

static const OdmFormat *const wanted_format = FORMAT;

static gboolean
is_for_this_target (const guint8 *data, gsize size)
{
  const OdmFormat *format;
  if (odm_filter_is_needed (data, size))
    return wanted_format == NULL;
  return odm_format_detect (data, size, TRUE, &format, NULL) && format == wanted_format;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  if (size == 0 || !is_for_this_target (data, size))
    return 0;
  OdmSpan bytes = { data, size };
  g_autoptr (Reading) whole = read_in_cuts (bytes, size);
  g_autoptr (Reading) cut = read_in_cuts (bytes, 1 + size / 32 + size % 7);
  /* How much comes out before damage is found is up to the decompressor. */
  gboolean is_utf16 = data[0] >= 0xfe;
  if (whole->error && cut->error && odm_filter_is_needed (data, size) && !is_utf16)
    return 0;
  assert_same_reading (whole, cut);
  /* What a stream makes of damage may depend on the cuts, so it only has to survive. */
  reading_free (read_as_stream (bytes, 1 + size / 8 + size % 5, TRUE));
  if (size % THREADED_ONE_IN == 0) {
    g_autoptr (Reading) shared = read_in_pieces (bytes, 1, 8 + size / 9);
    assert_same_reading (whole, shared);
    OdmReadOptions options = { .threads = 2, .piece_size = 8 + size / 9 };
    g_autoptr (Reading) parallel = read_in_parallel (bytes, 1 + size / 3, options, FALSE);
    assert_same_reading (whole, parallel);
    g_autoptr (Reading) stream = read_as_stream (bytes, 1 + size / 3, TRUE),
                        parallel_stream = read_in_parallel (bytes, 1 + size / 3, options, TRUE);
    assert_same_reading (stream, parallel_stream);
  }
  return 0;
}
