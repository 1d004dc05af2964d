/* The CPU and the GPU both build the very index that store.h describes. */
#include "index/build.h"
#include "device/context.h"
#include "devices.h"
#include "index/packer.h"
#include "index/partition.h"
#include "index/search.h"

/* Enough slices that threads share the buckets. */
#define MANY_TRIPS (4 * ODM_SLICE_TRIPS + 100)
#define LONGEST_ROUTE 40

typedef gint64 (*LinkFunc) (GRand *rand, gsize trip, guint from_end);

static gint64
link_of_village (GRand *rand, G_GNUC_UNUSED gsize trip, G_GNUC_UNUSED guint from_end)
{
  return g_rand_int_range (rand, 0, 6);
}

static gint64
link_of_shuttle (G_GNUC_UNUSED GRand *rand, G_GNUC_UNUSED gsize trip, guint from_end)
{
  return from_end;
}

static gint64
link_used_once (G_GNUC_UNUSED GRand *rand, gsize trip, guint from_end)
{
  return (gint64) (trip * LONGEST_ROUTE + from_end);
}

/* Their keys share one bucket, and most share all but their lowest bits. */
static gint64
link_of_one_bucket (GRand *rand, G_GNUC_UNUSED gsize trip, G_GNUC_UNUSED guint from_end)
{
  guint64 key = (guint64) g_rand_int_range (rand, 0, 4096);
  return odm_unscramble (key << g_rand_int_range (rand, 0, 40));
}

static void
pack_trips (OdmPacker *packer, gsize n_trips, LinkFunc get_link)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  for (gsize trip = 0; trip < n_trips; trip++) {
    gint64 links[LONGEST_ROUTE];
    guint n_links = (guint) g_rand_int_range (rand, 1, LONGEST_ROUTE + 1);
    for (guint i = 0; i < n_links; i++)
      links[i] = get_link (rand, trip, n_links - 1 - i);
    OdmPastTrip past = { .trip.n_keys = (guint8) n_links,
                         .ends = { links, links + n_links - 1, -1 } };
    g_assert_true (odm_packer_add (&past, packer, NULL));
  }
}

typedef struct {
  guint64 key;
  guint32 rank;
} Entry;

static int
compare_keys (gconstpointer one, gconstpointer other)
{
  guint64 a = ((const Entry *) one)->key, b = ((const Entry *) other)->key;
  return a < b ? -1 : a > b ? 1 : 0;
}

/* GLib's sort is stable. */
static GArray *
sort_entries (const OdmStore *store, OdmKeyKind kind)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  for (gsize rank = 0; rank < odm_store_count_steps (store, kind); rank++) {
    guint64 keys[ODM_MOST_KEYS];
    for (guint i = 0, n_keys = odm_store_get_keys (store, kind, rank, keys); i < n_keys; i++)
      g_array_append_vals (entries, &(Entry){ keys[i], (guint32) rank }, 1);
  }
  g_array_sort (entries, compare_keys);
  return entries;
}

static void
assert_lists (const OdmLists *lists, const OdmStore *store, OdmKeyKind kind)
{
  g_autoptr (GArray) sorted = sort_entries (store, kind);
  const Entry *entries = (const Entry *) sorted->data;
  g_assert_cmpuint (lists->n_values, ==, sorted->len);
  gsize n_keys = 0;
  for (gsize i = 0; i < sorted->len; i++) {
    g_assert_cmpuint (lists->values[i], ==, entries[i].rank);
    if (i == 0 || entries[i].key != entries[i - 1].key) {
      g_assert_cmpuint (odm_lists_find_key (lists, entries[i].key), ==, n_keys);
      g_assert_cmpuint (lists->starts[n_keys++], ==, i);
    }
  }
  g_assert_cmpuint (lists->n_keys, ==, n_keys);
  g_assert_cmpuint (lists->starts[n_keys], ==, sorted->len);
}

static void
assert_windows (const OdmLists *lists, const OdmStore *store, OdmKeyKind kind)
{
  const guint32 *number = lists->windows;
  for (gsize rank = 0; rank < store->n_trips; rank++) {
    OdmWindow window = odm_store_get_window (store, rank, kind);
    for (guint i = 0; i < store->window; i++, number++) {
      if (i < window.length)
        g_assert_cmpint (odm_unscramble (lists->keys[*number]), ==, window.links[i]);
      else
        g_assert_cmpuint (*number, ==, 0);
    }
  }
}

static OdmIndex *
build_on_gpu (const GArray *chunks, OdmBuildOptions options)
{
  OdmBudget no_tables = { 0 };
  options.gpu_budget = &no_tables;
  const OdmBackend *cuda = odm_backend_get_cuda ();
  OdmContext *context = cuda->open (0, NULL);
  OdmGpuIndex *gpu = cuda->new_index (context, &options);
  OdmIndex *copy;
  g_assert_true (cuda->add_chunks (gpu, (const OdmChunk *) chunks->data, chunks->len, NULL));
  g_assert_true (cuda->build (gpu, &copy, NULL, NULL));
  cuda->free_index (gpu);
  cuda->close (context);
  return copy;
}

static void
assert_same_bytes (const OdmIndex *one, const OdmIndex *other)
{
  for (OdmArrayName name = 0; name < ODM_N_ARRAYS; name++) {
    OdmArray a = odm_index_get_array (one, name), b = odm_index_get_array (other, name);
    g_assert_cmpmem (*a.data, a.size, *b.data, b.size);
  }
}

static void
assert_builds (const char *device, gsize n_trips, LinkFunc get_link, OdmBuildOptions options)
{
  g_auto (OdmPacker) packer;
  odm_packer_init (&packer, options.window, FALSE);
  pack_trips (&packer, n_trips, get_link);
  OdmStore store = { options.window, n_trips, (const OdmChunk *) packer.chunks->data, NULL };
  g_autoptr (OdmIndex) index =
      odm_index_build (store.chunks, packer.chunks->len, &options, NULL, NULL);

  if (g_str_equal (device, "cuda") && options.keeps_windows) {
    g_autoptr (OdmIndex) copy = build_on_gpu (packer.chunks, options);
    assert_same_bytes (copy, index);
    return;
  }

  g_autoptr (GArray) order = sort_entries (&store, ODM_KEYS_ORDER);
  g_autofree guint32 *numbers = g_new (guint32, n_trips + 1);
  for (gsize rank = 0; rank < n_trips; rank++) {
    numbers[rank] = g_array_index (order, Entry, rank).rank;
    g_assert_cmpuint (index->trips[rank].number, ==, numbers[rank]);
  }
  store.numbers = numbers;
  for (OdmKeyKind kind = ODM_KEYS_HEAD; kind <= ODM_KEYS_TAIL; kind++) {
    const OdmLists *lists = kind == ODM_KEYS_HEAD ? &index->heads : &index->tails;
    assert_lists (lists, &store, kind);
    if (options.keeps_windows)
      assert_windows (lists, &store, kind);
    else
      g_assert_null (lists->windows);
  }
}

static void
assert_shape (const char *device, LinkFunc get_link)
{
  const gsize sizes[] = { 0, 1, 255, 256, ODM_SLICE_TRIPS, ODM_SLICE_TRIPS + 1 };
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    assert_builds (device, sizes[i], get_link,
                   (OdmBuildOptions){ .threads = 2, .window = 3, .keeps_windows = TRUE });
  assert_builds (
      device, 2000, get_link,
      (OdmBuildOptions){ .threads = 1, .window = ODM_LARGEST_WINDOW, .keeps_windows = TRUE });
  assert_builds (device, MANY_TRIPS, get_link, (OdmBuildOptions){ .threads = 3, .window = 1 });
  assert_builds (device, MANY_TRIPS, get_link,
                 (OdmBuildOptions){ .threads = 5, .window = 10, .keeps_windows = TRUE });
}

static void
test_shapes (const char *device)
{
  const LinkFunc shapes[] = { link_of_village, link_of_shuttle, link_used_once,
                              link_of_one_bucket };
  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++)
    assert_shape (device, shapes[i]);
}

/* As for zones, where a trip from 1 to 2 says nothing of one from 2 to 1, or from 1 to 1. */
static void
test_start_and_end_keys_are_separate (void)
{
  static const gint64 one = 1, two = 2, starts[] = { 1, 2, 1, 2 }, ends[] = { 2, 1, 1, 2 };
  g_auto (OdmPacker) packer;
  odm_packer_init (&packer, 3, FALSE);
  odm_packer_add (&(OdmPastTrip){ .trip.n_keys = 1, .ends = { &one, &two, 1 } }, &packer, NULL);
  g_autoptr (OdmIndex) index =
      odm_index_build ((const OdmChunk *) packer.chunks->data, 1,
                       &(OdmBuildOptions){ .threads = 1, .window = 3 }, NULL, NULL);
  guint64 sums[4][4], wanted[] = { 1, 0, 0, 0 };
  odm_index_search (index, NULL, NULL, &(OdmQueries){ 4, .start_keys = starts, .end_keys = ends },
                    (OdmRange){ 0, 4 }, &(OdmTotals){ sums[0], sums[1], sums[2], sums[3] });
  g_assert_cmpmem (sums[0], sizeof sums[0], wanted, sizeof wanted);
}

static void
test_cancelled (void)
{
  g_auto (OdmPacker) packer;
  odm_packer_init (&packer, 2, FALSE);
  pack_trips (&packer, 100, link_of_village);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  g_autoptr (GError) error = NULL;
  odm_cancel_request (cancel);
  g_assert_null (odm_index_build ((const OdmChunk *) packer.chunks->data, 1,
                                  &(OdmBuildOptions){ .threads = 2, .window = 2 }, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("shapes", test_shapes);
  g_test_add_func ("/separate-keys", test_start_and_end_keys_are_separate);
  g_test_add_func ("/cancelled", test_cancelled);
  return g_test_run ();
}
