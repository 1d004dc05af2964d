#include "index/tables/sorted-index.h"

#include <string.h>

#include "support/memory.h"
#include "support/pool.h"
#include "support/sort.h"

#define PREFETCH_TRIPS 16

typedef struct {
  OdmSortedIndex *sorted;
  const OdmIndex *index;
  OdmOrder order;
  gsize n_slices;
  guint64 *items, *spare; /* half a sort key, and a rank */
  guint8 *n_end_keys;     /* by rank */
} Sorting;

static OdmRange
get_slice (const Sorting *sorting, gsize slice)
{
  gsize n_trips = sorting->index->n_trips;
  return (OdmRange){ n_trips * slice / sorting->n_slices,
                     n_trips * (slice + 1) / sorting->n_slices };
}

static void
sort_ranks (Sorting *sorting)
{
  const OdmTrip *trips = sorting->index->trips;
  gsize n_trips = sorting->index->n_trips;
  OdmKeySort sort = { sorting->items, sorting->spare, sorting->sorted->positions };
  for (gsize rank = 0; rank < n_trips; rank++)
    odm_key_sort_set (&sort, rank, odm_trip_get_sort_key (&trips[rank], sorting->order));
  odm_key_sort_run (&sort, n_trips, NULL);
  sorting->items = sort.items;
  sorting->spare = sort.spare;
}

/* Turns the tail lists inside out. Those of a saved history may hold any numbers. */
static void
list_end_keys (const Sorting *sorting, OdmRange ranks)
{
  const OdmLists *tails = &sorting->index->tails;
  gsize window = sorting->index->window;
  guint32 *end_keys = sorting->sorted->end_keys;
  guint8 *counts = sorting->n_end_keys;
  memset (end_keys + ranks.begin * window, 0xff,
          odm_range_length (ranks) * window * sizeof (guint32));
  memset (counts + ranks.begin, 0, odm_range_length (ranks));
  for (gsize key = 0; key < tails->n_keys; key++) {
    OdmRange runs = { tails->starts[key], tails->starts[key + 1] };
    for (gsize run = odm_bisect (tails->values, runs, (guint32) ranks.begin + 1) / 2 * 2;
         run < runs.end && tails->values[run] < ranks.end; run += 2) {
      gsize end = MIN (tails->values[run + 1], ranks.end);
      for (gsize rank = MAX (tails->values[run], ranks.begin); rank < end; rank++)
        if (counts[rank] < window)
          end_keys[rank * window + counts[rank]++] = (guint32) key;
    }
  }
}

static gboolean
sort_or_list (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  if (task == 0)
    sort_ranks (data);
  else
    list_end_keys (data, get_slice (data, task - 1));
  return TRUE;
}

static gboolean
place_trips (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sorting *sorting = data;
  OdmRange slice = get_slice (sorting, task);
  for (gsize position = slice.begin; position < slice.end; position++) {
    guint32 rank = (guint32) sorting->items[position],
            later = (guint32) sorting->items[MIN (position + PREFETCH_TRIPS, slice.end - 1)];
    odm_prefetch (&sorting->index->trips[later]);
    odm_prefetch (&sorting->sorted->positions[later]);
    odm_sorted_trips_set (&sorting->sorted->trips, position, sorting->index, rank, sorting->order);
    sorting->sorted->positions[rank] = (guint32) position;
  }
  return TRUE;
}

gsize
odm_sorted_index_count_bytes (const OdmIndex *index)
{
  return index->n_trips
         * (sizeof (OdmSortValue) + sizeof (gint64) + (2 + index->window) * sizeof (guint32));
}

gboolean
odm_sorted_index_init (OdmSortedIndex *sorted, const OdmIndex *index, OdmOrder order, guint threads)
{
  gsize n_trips = index->n_trips;
  *sorted = (OdmSortedIndex){
    .trips = { odm_try_alloc (n_trips * sizeof (OdmSortValue), NULL), NULL,
               odm_try_alloc (n_trips * sizeof (guint32), NULL) },
    .positions = odm_try_alloc (n_trips * sizeof (guint32), NULL),
    .end_keys = odm_try_alloc (n_trips * index->window * sizeof (guint32), NULL),
  };
  Sorting sorting = { .sorted = sorted,
                      .index = index,
                      .order = order,
                      .n_slices = MIN (threads, n_trips / 65536 + 1),
                      .items = odm_try_alloc (n_trips * sizeof (guint64), NULL),
                      .spare = odm_try_alloc (n_trips * sizeof (guint64), NULL),
                      .n_end_keys = (guint8 *) sorted->trips.ranks /* not yet needed */ };
  gboolean is_done =
      sorted->trips.values && sorted->trips.ranks && sorted->positions && sorted->end_keys
      && sorting.items && sorting.spare
      && odm_run_tasks (threads, sorting.n_slices + 1, sort_or_list, &sorting, NULL, NULL);
  sorted->trips.log_etas = (gint64 *) sorting.spare;
  is_done = is_done && odm_run_tasks (threads, sorting.n_slices, place_trips, &sorting, NULL, NULL);
  odm_free (sorting.items);
  return is_done;
}

void
odm_sorted_index_clear (OdmSortedIndex *sorted)
{
  odm_free (sorted->trips.values);
  odm_free (sorted->trips.log_etas);
  odm_free (sorted->trips.ranks);
  odm_free (sorted->positions);
  odm_free (sorted->end_keys);
  *sorted = (OdmSortedIndex){ 0 };
}
