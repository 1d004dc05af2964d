#include "index/join/lists.h"

#include "support/memory.h"
#include "support/sort.h"

#define PREFETCH_ROWS 96
#define PAGES_A_CHUNK 16
#define FEWEST_ROWS_A_THREAD 16384

static inline double
get_time (const OdmJoinLists *lists, const OdmJoinRow *row)
{
  return lists->are_queries ? row->depart : row->finish;
}

static void
index_pages (OdmJoinLists *lists)
{
  OdmJoinRows rows = lists->rows;
  lists->page_bits = g_bit_storage (rows.n_rows / MAX (rows.n_chunks * PAGES_A_CHUNK, 1)) - 1;
  lists->chunks_by_page = g_new (guint32, (rows.n_rows >> lists->page_bits) + 1);
  for (gsize page = 0, chunk = 0; page << lists->page_bits < rows.n_rows; page++) {
    while (rows.chunks[chunk].first + rows.chunks[chunk].n_rows <= page << lists->page_bits)
      chunk++;
    lists->chunks_by_page[page] = (guint32) chunk;
  }
}

/* ---- The order of time ---- */

typedef struct {
  const OdmJoinLists *lists;
  OdmKeySort sort;
  OdmTimeBounds bounds;
} Sorting;

/* Keys count from the first time and start at the top bit, so that whole seconds differ in only one
 * half, and take few passes. */
static gboolean
set_sort_keys (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sorting sorting = *(const Sorting *) data;
  const OdmJoinChunk chunk = sorting.lists->rows.chunks[number];
  guint64 first = odm_time_get_sort_key (sorting.bounds.first);
  int shift = __builtin_clzll ((odm_time_get_sort_key (sorting.bounds.last) - first) | 1);
  for (gsize row = 0; row < chunk.n_rows; row++) {
    double time = get_time (sorting.lists, &chunk.rows[row]);
    odm_key_sort_set (&sorting.sort, chunk.first + row,
                      isnan (time) ? 0 : (odm_time_get_sort_key (time) - first) << shift);
  }
  return TRUE;
}

gboolean
odm_join_lists_init (OdmJoinLists *lists, const OdmJoinPass *pass, gboolean are_queries,
                     OdmPool *pool, GError **error)
{
  OdmJoinRows rows = are_queries ? pass->queries : pass->trips;
  *lists = (OdmJoinLists){ rows, pass->shape, .are_queries = are_queries };
  index_pages (lists);
  gboolean is_in_order = are_queries;
  OdmTimeBounds all = { INFINITY, -INFINITY };
  for (gsize i = 0; i < rows.n_chunks; i++) {
    const OdmJoinChunk *chunk = &rows.chunks[i];
    OdmTimeBounds own = are_queries ? chunk->departs : chunk->finishes;
    is_in_order &= chunk->departs_ascend && own.first >= all.last;
    all = (OdmTimeBounds){ MIN (all.first, own.first), MAX (all.last, own.last) };
  }
  if (is_in_order)
    return TRUE;
  Sorting sorting = { lists, .bounds = all };
  OdmKeySort *sort = &sorting.sort;
  gboolean has_room =
      (sort->items = odm_try_alloc (rows.n_rows * sizeof (guint64), error))
      && (sort->spare = odm_try_alloc (rows.n_rows * sizeof (guint64), error))
      && (sort->high_halves = odm_try_alloc (rows.n_rows * sizeof (guint32), error));
  if (has_room) {
    odm_pool_run (pool, rows.n_chunks, set_sort_keys, &sorting, NULL, NULL);
    odm_key_sort_run (sort, rows.n_rows, pool);
  }
  lists->order = sort->items;
  odm_free (sort->spare);
  odm_free (sort->high_halves);
  return has_room;
}

void
odm_join_lists_clear (OdmJoinLists *lists)
{
  g_free (lists->chunks_by_page);
  odm_free (lists->order);
  odm_free (lists->starts);
  odm_free (lists->numbers);
}

/* ---- Listing: a counting sort, which keeps the order of time ---- */

typedef struct {
  const OdmJoinLists *lists;
  OdmRange positions;
  gsize n_keys, n_shares;
  gsize *places; /* by share and key: first counts */
} Listing;

static inline OdmJoinStep
find_step (const OdmJoinLists *lists, gsize place)
{
  return odm_join_lists_find (lists, lists->order ? (guint32) lists->order[place] : place);
}

static inline const guint32 *
get_start_keys (const OdmJoinLists *lists, OdmJoinStep step)
{
  return odm_join_chunk_get_keys (step.chunk, lists->shape, step.row, ODM_JOIN_START);
}

static inline __attribute__ ((always_inline)) void
count_or_list (const Listing listing, gsize share, guint32 *numbers)
{
  const OdmJoinLists lists = *listing.lists;
  gsize *places = listing.places + share * listing.n_keys;
  /* Short ones are shared among rows, and so are in the cache. */
  gboolean has_long_places = lists.shape.n_listed > ODM_MOST_ASKED_KEYS;
  gsize end = lists.rows.n_rows * (share + 1) / listing.n_shares;
  for (gsize at = lists.rows.n_rows * share / listing.n_shares; at < end; at++) {
    odm_prefetch (find_step (&lists, MIN (at + PREFETCH_ROWS, end - 1)).row);
    if (has_long_places)
      odm_prefetch (
          get_start_keys (&lists, find_step (&lists, MIN (at + PREFETCH_ROWS / 2, end - 1)))
          + listing.positions.end - 1);
    OdmJoinStep step = find_step (&lists, at);
    if (isnan (get_time (&lists, step.row)))
      continue;
    const guint32 *keys = get_start_keys (&lists, step);
    for (gsize position = listing.positions.begin; position < listing.positions.end; position++) {
      if (!numbers)
        places[keys[position]]++;
      else if (keys[position] != 0)
        numbers[places[keys[position]]++] = (guint32) step.number;
    }
  }
}

static gboolean
count_rows (gsize share, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Listing *listing = data;
  memset (listing->places + share * listing->n_keys, 0, listing->n_keys * sizeof *listing->places);
  count_or_list (*listing, share, NULL);
  return TRUE;
}

static gboolean
list_rows (gsize share, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Listing *listing = data;
  count_or_list (*listing, share, listing->lists->numbers);
  return TRUE;
}

static void
turn_counts_into_places (const Listing *listing, gsize *starts)
{
  gsize sum = starts[0] = 0;
  for (gsize key = 1; key < listing->n_keys; key++) {
    starts[key] = sum;
    for (gsize share = 0; share < listing->n_shares; share++) {
      gsize *place = &listing->places[share * listing->n_keys + key];
      sum += *place;
      *place = sum - *place;
    }
  }
  starts[listing->n_keys] = sum;
}

gboolean
odm_join_lists_fill (OdmJoinLists *lists, OdmRange positions, gsize n_keys, OdmPool *pool,
                     OdmCancel *cancel, GError **error)
{
  /* Where keys seldom repeat, a count for each thread would outweigh the lists. */
  gsize most_shares = lists->rows.n_rows / MAX (n_keys, FEWEST_ROWS_A_THREAD);
  Listing listing = { lists, positions, n_keys,
                      .n_shares =
                          most_shares > 1 ? MIN (most_shares, odm_pool_get_threads (pool)) : 1 };
  gboolean is_done =
      (listing.places = odm_try_alloc (listing.n_shares * n_keys * sizeof (gsize), error))
      && (lists->starts || (lists->starts = odm_try_alloc ((n_keys + 1) * sizeof (gsize), error)))
      && odm_pool_run (pool, listing.n_shares, count_rows, &listing, cancel, error);
  if (is_done) {
    turn_counts_into_places (&listing, lists->starts);
    lists->numbers =
        odm_try_recycle (lists->numbers, lists->starts[n_keys] * sizeof (guint32), error);
    is_done =
        lists->numbers && odm_pool_run (pool, listing.n_shares, list_rows, &listing, cancel, error);
  }
  odm_free (listing.places);
  return is_done;
}
