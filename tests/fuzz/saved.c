/* Saved histories: one that opens must be safe to search and to index again. Their checksums would
 * stop every mutation, so they are made right first, as docs/saved-histories.md specifies. */
#include <xxhash.h>

#include "batch/batch.h"
#include "index/saved.h"
#include "matchers.h"
#include "readings.h"
#include "target.h"

#define STRIPE_SIZE (1 << 20)
#define NAMES_SIZE 320

typedef struct {
  char magic[8];
  guint32 version, window;
  guint64 n_trips, counts[3];
  guint64 n_head_keys, n_head_values, n_tail_keys, n_tail_values;
  guint64 labels_size, ends;
  double cell;
  guint64 names_checksum, reserved, checksum;
} Header;

static OdmLists
lists_of (guint64 n_keys, guint64 n_values)
{
  return (
      OdmLists){ .n_keys = n_keys, .n_values = n_values, .bucket_bits = odm_bucket_bits (n_keys) };
}

/* Inputs are small, so each section is one stripe, or none if it is empty. */
static void
seal_sections (const Header *header, guint8 *file, gsize size)
{
  if (header->window < 1 || header->window > ODM_LARGEST_WINDOW
      || (header->n_trips | header->n_head_keys | header->n_head_values | header->n_tail_keys
          | header->n_tail_values | header->labels_size)
             >= STRIPE_SIZE)
    return;
  OdmIndex *index = odm_index_new (header->window, header->n_trips);
  index->heads = lists_of (header->n_head_keys, header->n_head_values);
  index->tails = lists_of (header->n_tail_keys, header->n_tail_values);
  guint64 checksums[ODM_N_ARRAYS + 1];
  gsize n_stripes = 0, at = sizeof *header + (header->version > 1 ? NAMES_SIZE : 0);
  for (guint section = 0; section <= ODM_N_ARRAYS; section++) {
    gsize section_size =
        section < ODM_N_ARRAYS ? odm_index_get_array (index, section).size : header->labels_size;
    if (section_size > 0 && at + section_size <= size) {
      checksums[n_stripes] =
          XXH3_64bits_withSeed (file + at, section_size, header->checksum + n_stripes);
      n_stripes++;
    }
    at += section_size;
  }
  if (at + n_stripes * sizeof *checksums <= size)
    memcpy (file + at, checksums, n_stripes * sizeof *checksums);
  odm_index_unref (index);
}

static void
search (const char *path, int window, OdmNeighbours neighbours, int list_matches)
{
  static Trips *queries;
  if (!queries)
    queries = trips_new_random (1, 12, (Town){ .n_links = 12, .longest_route = 3 });
  OdmSettings settings = default_settings ("cpu", path);
  settings.window = window;
  settings.neighbours = neighbours;
  settings.list_matches = list_matches;
  settings.threads = 1;
  g_autoptr (OdmMatcher) matcher = try_load_matcher (&settings, NULL, NULL);
  if (!matcher)
    return;
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, queries->len);
  /* A history by points, or with a column in `same`, refuses these queries. */
  g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (batches->pdata[0], NULL);
  OdmMatchJob *job = odm_matcher_submit (matcher, batch, NULL);
  g_autoptr (GPtrArray) answers = job ? odm_matcher_finish (matcher, job, NULL) : NULL;
  g_assert_true (answers || !job);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  if (size < sizeof (Header) || memcmp (data, "\x89ODMHIST", 8) != 0)
    return 0;
  g_autofree Header *header = g_memdup2 (data, size);
  if (header->version > 1 && size >= sizeof *header + NAMES_SIZE)
    header->names_checksum = XXH3_64bits (header + 1, NAMES_SIZE);
  header->checksum = XXH3_64bits (header, offsetof (Header, checksum));
  seal_sections (header, (guint8 *) header, size);
  const char *path = memory_file ((OdmSpan){ header, size });
  /* The reserved word is the fuzzer's way to choose the settings. */
  guint64 choice = header->reserved;
  int window = (int) CLAMP (header->window - (choice & 1), 1, ODM_LARGEST_WINDOW);
  search (path, window, (OdmNeighbours) ((choice >> 2 & 3) % 3), (int) (choice & 2));
  return 0;
}
