#include "index/tables/pair-tables.h"

#include <stdatomic.h>
#include <string.h>

#include "index/tables/sorted-index.h"
#include "support/limits.h"
#include "support/memory.h"
#include "support/pool.h"
#include "support/sort.h"

#define PREFETCH_TRIPS 12

/* Building so many entries takes about twice as long as a step of a search does. */
#define ENTRIES_A_STEP 16

/* Tables share slabs, for the sake of huge pages. */
#define SMALLEST_SLAB ((gsize) 64 << 10)
#define LARGEST_SLAB ((gsize) 32 << 20)

/* Steps that searches have spent. Whoever builds sets it far below zero, so nobody else does. */
typedef _Atomic gint64 Spent;

typedef struct {
  Spent spent;
  const OdmPairTable *_Atomic table;
  const guint32 *_Atomic newest_nodes;
} StartKey;

typedef struct {
  OdmPairTables *tables;
  Spent spent;
  OdmTaskGroup *_Atomic sorting;
  StartKey *_Atomic start_keys; /* by number; set once `sorted` is ready */
  OdmSortedIndex sorted;
} Ordering;

struct OdmPairTables {
  const OdmIndex *index;
  OdmBudget *budget;
  guint threads;
  OdmPool *pool;
  Ordering orderings[ODM_N_ORDERS];

  /* The lock protects the rest. */
  GMutex lock;
  GPtrArray *slabs;
  guint8 *room;
  gsize room_size, n_bytes;
};

OdmPairTables *
odm_pair_tables_new (const OdmIndex *index, OdmBudget *budget, guint threads)
{
  if (index->n_trips <= ODM_CHEAP_STEPS || budget->mebibytes == 0)
    return NULL;
  OdmPairTables *tables = g_new (OdmPairTables, 1);
  *tables = (OdmPairTables){ .index = index,
                             .budget = budget,
                             .threads = threads,
                             .pool = odm_pool_new ("odm-sort", 1),
                             .orderings = { { .tables = tables }, { .tables = tables } },
                             .slabs = g_ptr_array_new_with_free_func (odm_free) };
  g_mutex_init (&tables->lock);
  return tables;
}

void
odm_pair_tables_free (OdmPairTables *tables)
{
  for (int order = 0; order < ODM_N_ORDERS; order++) {
    odm_task_group_finish (tables->orderings[order].sorting, NULL);
    odm_sorted_index_clear (&tables->orderings[order].sorted);
    g_free (tables->orderings[order].start_keys);
  }
  odm_pool_free (tables->pool);
  g_ptr_array_unref (tables->slabs);
  odm_budget_give_back (tables->budget, tables->n_bytes);
  g_mutex_clear (&tables->lock);
  g_free (tables);
}

const OdmSortedTrips *
odm_pair_tables_get_sorted (OdmPairTables *tables, OdmOrder order)
{
  return tables && tables->orderings[order].start_keys ? &tables->orderings[order].sorted.trips
                                                       : NULL;
}

const OdmPairTable *
odm_pair_tables_find (OdmPairTables *tables, OdmOrder order, gsize start_key)
{
  return tables->orderings[order].start_keys[start_key].table;
}

void
odm_pair_tables_wait (OdmPairTables *tables)
{
  for (int order = 0; tables && order < ODM_N_ORDERS; order++)
    if (tables->orderings[order].sorting)
      odm_task_group_wait (tables->orderings[order].sorting, ODM_NO_DEADLINE);
}

/* ---- Memory ---- */

static void
note_lack_of_memory (OdmPairTables *tables, gsize size)
{
  odm_budget_give_back (tables->budget, size);
  odm_budget_note_failure (tables->budget, "the host is out of memory");
}

static gpointer
try_alloc (OdmPairTables *tables, gsize size)
{
  if (!odm_budget_take (tables->budget, size))
    return NULL;
  gpointer memory = odm_try_alloc (size, NULL);
  if (!memory)
    note_lack_of_memory (tables, size);
  return memory;
}

/* For as long as the tables live, or NULL. */
static gpointer
try_keep (OdmPairTables *tables, gsize size)
{
  ODM_LOCK (&tables->lock);
  size = odm_round_up (size, ODM_ALIGNMENT);
  if (size > tables->room_size) {
    gsize slab_size = CLAMP (tables->n_bytes / 8, SMALLEST_SLAB, LARGEST_SLAB) - ODM_ALIGNMENT;
    gboolean is_shared = size < slab_size / 8;
    guint8 *slab = try_alloc (tables, is_shared ? slab_size : size);
    if (!slab)
      return NULL;
    g_ptr_array_add (tables->slabs, slab);
    tables->n_bytes += is_shared ? slab_size : size;
    if (!is_shared)
      return slab;
    tables->room = slab;
    tables->room_size = slab_size;
  }
  tables->room += size;
  tables->room_size -= size;
  return tables->room - size;
}

/* ---- Building ---- */

/* A counting sort of one start key's entries by their end keys. */
typedef struct {
  const OdmIndex *index;
  const OdmSortedIndex *sorted;
  gsize n_trips;
  guint64 *trips, *spare; /* a position and a rank */
  guint32 *places;        /* by end key: first a count, and then where its next entry goes */
} Build;

static inline const guint32 *
get_end_keys (const Build *build, gsize trip)
{
  gsize window = build->index->window;
  guint32 later = (guint32) build->trips[MIN (trip + PREFETCH_TRIPS, build->n_trips - 1)];
  odm_prefetch_bytes (build->sorted->end_keys + later * window, window * sizeof (guint32));
  return build->sorted->end_keys + (guint32) build->trips[trip] * window;
}

static void
count_entries (Build *build, const guint32 *ranks)
{
  gsize window = build->index->window;
  guint32 *counts = memset (build->places, 0, build->index->tails.n_keys * sizeof *counts);
  for (gsize i = 0; i < build->n_trips; i++)
    build->trips[i] = (guint64) build->sorted->positions[ranks[i]] << 32 | ranks[i];
  for (gsize i = 0; i < build->n_trips; i++)
    for (const guint32 *key = get_end_keys (build, i), *end = key + window;
         key < end && *key != ODM_NO_KEY; key++)
      counts[*key]++;
}

static void
place_entries (Build *build, guint32 *positions)
{
  gsize window = build->index->window;
  odm_sort_by_high_half (&build->trips, &build->spare, build->n_trips, NULL);
  for (gsize i = 0; i < build->n_trips; i++) {
    guint32 position = (guint32) (build->trips[i] >> 32);
    for (const guint32 *key = get_end_keys (build, i), *end = key + window;
         key < end && *key != ODM_NO_KEY; key++)
      positions[build->places[*key]++] = position;
  }
}

static OdmPairTable *
fill_table (OdmPairTables *tables, Build *build)
{
  gsize n_keys = build->index->tails.n_keys, n_end_keys = 0, n_entries = 0;
  for (gsize key = 0; key < n_keys; key++) {
    n_end_keys += build->places[key] > 0 ? 1 : 0;
    n_entries += build->places[key];
  }
  gsize n_sums = n_entries / ODM_PREFIX_SPAN + 1;
  OdmSums *sums = try_keep (tables, n_sums * sizeof (OdmSums) + sizeof (OdmPairTable)
                                        + (2 * (n_end_keys + 1) + n_entries) * sizeof (guint32));
  if (!sums)
    return NULL;
  OdmPairTable *table = (OdmPairTable *) (sums + n_sums);
  guint32 *end_keys = (guint32 *) (table + 1), *starts = end_keys + n_end_keys + 1,
          *positions = starts + n_end_keys + 1;
  /* A key without entries is written too, and then overwritten, which is faster than a branch. */
  for (guint32 key = 0, list = 0, start = 0; key < n_keys; key++) {
    guint32 count = build->places[key];
    end_keys[list] = key;
    starts[list] = build->places[key] = start;
    list += count > 0 ? 1 : 0;
    start += count;
  }
  starts[n_end_keys] = (guint32) n_entries;
  place_entries (build, positions);
  sums[0] = (OdmSums){ 0 };
  for (gsize span = 1; span < n_sums; span++) {
    sums[span] = odm_sorted_trips_add_up (&build->sorted->trips, positions,
                                          (span - 1) * ODM_PREFIX_SPAN, span * ODM_PREFIX_SPAN);
    odm_sums_add (&sums[span], sums[span - 1]);
  }
  *table = (OdmPairTable){ end_keys, starts, positions, sums, n_end_keys };
  return table;
}

static OdmPairTable *
build_table (OdmPairTables *tables, const OdmSortedIndex *sorted, OdmRange heads)
{
  const OdmIndex *index = tables->index;
  gsize n_trips = odm_range_length (heads);
  gsize scratch_size = 2 * n_trips * sizeof (guint64) + index->tails.n_keys * sizeof (guint32);
  guint64 *scratch =
      n_trips * index->window <= G_MAXUINT32 ? try_alloc (tables, scratch_size) : NULL;
  if (!scratch)
    return NULL;
  Build build = {
    index, sorted, n_trips, scratch, scratch + n_trips, (guint32 *) (scratch + 2 * n_trips)
  };
  count_entries (&build, index->heads.values + heads.begin);
  OdmPairTable *table = fill_table (tables, &build);
  odm_free (scratch);
  odm_budget_give_back (tables->budget, scratch_size);
  return table;
}

OdmNewestTree
odm_pair_tables_get_newest (OdmPairTables *tables, OdmOrder order, gsize start_key)
{
  StartKey *key = &tables->orderings[order].start_keys[start_key];
  OdmNewestTree tree = { tables->index, &tables->orderings[order].sorted.trips, key->table,
                         key->newest_nodes };
  guint32 *nodes =
      tree.nodes ? NULL : try_keep (tables, odm_newest_count_nodes (tree.table) * sizeof *nodes);
  if (nodes) {
    odm_newest_fill_nodes (&tree, nodes);
    key->newest_nodes = tree.nodes = nodes;
  }
  return tree;
}

/* Without the memory, searches just go on as before. */
static gboolean
sort_index (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Ordering *ordering = data;
  OdmPairTables *tables = ordering->tables;
  gsize n_keys = tables->index->heads.n_keys;
  gsize size = odm_sorted_index_count_bytes (tables->index) + n_keys * sizeof (StartKey);
  odm_budget_open (tables->budget, odm_count_free_bytes ());
  if (!odm_budget_take (tables->budget, size))
    return TRUE;
  if (odm_sorted_index_init (&ordering->sorted, tables->index,
                             (OdmOrder) (ordering - tables->orderings), tables->threads))
    ordering->start_keys = g_try_new0 (StartKey, n_keys);
  if (ordering->start_keys == NULL) {
    odm_sorted_index_clear (&ordering->sorted);
    note_lack_of_memory (tables, size);
    return TRUE;
  }
  ODM_LOCK (&tables->lock);
  tables->n_bytes += size;
  return TRUE;
}

/* TRUE once, for the caller that is to build something of so many entries. */
static gboolean
pays_for (Spent *spent, gsize steps, gsize n_entries)
{
  gint64 cost = (gint64) (n_entries / ENTRIES_A_STEP);
  return atomic_fetch_add (spent, (gint64) steps) + (gint64) steps >= cost
         && atomic_exchange (spent, G_MININT64) >= cost;
}

void
odm_pair_tables_charge (OdmPairTables *tables, OdmOrder order, gint64 start_key, gsize steps)
{
  if (!tables || steps <= ODM_CHEAP_STEPS)
    return;
  const OdmIndex *index = tables->index;
  gsize number = odm_lists_find_key (&index->heads, odm_scramble (start_key));
  OdmRange heads = { index->heads.starts[number], index->heads.starts[number + 1] };
  Ordering *ordering = &tables->orderings[order];
  StartKey *start_keys = ordering->start_keys;
  steps -= ODM_CHEAP_STEPS;
  if (!start_keys) {
    if (pays_for (&ordering->spent, steps, 4 * index->heads.n_values))
      ordering->sorting = odm_pool_start (tables->pool, 1, sort_index, ordering, NULL, NULL);
  } else if (pays_for (&start_keys[number].spent, steps,
                       odm_range_length (heads) * index->window + index->tails.n_keys / 2)) {
    start_keys[number].table = build_table (tables, &ordering->sorted, heads);
  }
}
