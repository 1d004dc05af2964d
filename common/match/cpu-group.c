/* Each slice of trips deals its keys into piles by their top bits. Each pile is then grouped by
 * itself, with a hash table that fits a core's cache. Both steps keep the ranks in order. */
#include "match/cpu-group.h"

#include "support/bytes.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/threads.h"

#define PILE_BITS 8
#define N_PILES (1 << PILE_BITS)
#define SLICE_TRIPS 32768
#define PREFETCH_TRIPS 12

typedef struct {
  guint64 *keys;  /* by pile; grouping replaces each with its number in the pile */
  guint16 *ranks; /* within the slice */
  guint32 pile_starts[N_PILES + 1];
} Slice;

typedef struct {
  guint64 key;
  gsize count, number;
} Group;

typedef struct {
  gsize first_value;
  OdmBytes groups;
} Pile;

typedef struct {
  const OdmStore *store;
  OdmKeyKind kind;
  OdmLists *lists;
  gsize n_slices;
  Slice *slices;
  Pile piles[N_PILES];
} Grouping;

static guint
pile_of (guint64 key)
{
  return (guint) (key >> (64 - PILE_BITS));
}

void
odm_cpu_prefetch_window (const OdmStore *store, OdmKeyKind kind, gsize rank)
{
  if (rank >= store->n_trips)
    return;
  const OdmTrip *trip = odm_store_get_trip (store, rank);
  const gint64 *links = (const gint64 *) (trip + 1) + (kind == ODM_KEYS_HEAD ? 0 : store->window);
  odm_prefetch (&trip->reach);
  odm_prefetch (links);
  odm_prefetch (links + store->window - 1);
}

static void
deal_keys (Slice *slice, const guint64 *keys, gsize n_keys, const guint8 *counts, gsize n_steps)
{
  guint32 next[N_PILES] = { 0 };
  for (gsize i = 0; i < n_keys; i++)
    next[pile_of (keys[i])]++;
  for (guint pile = 0; pile < N_PILES; pile++) {
    slice->pile_starts[pile + 1] = slice->pile_starts[pile] + next[pile];
    next[pile] = slice->pile_starts[pile];
  }
  guint64 *dealt_keys = slice->keys;
  guint16 *dealt_ranks = slice->ranks;
  for (gsize step = 0; step < n_steps; step++) {
    for (const guint64 *end = keys + counts[step]; keys < end; keys++) {
      guint32 place = next[pile_of (*keys)]++;
      dealt_keys[place] = *keys;
      dealt_ranks[place] = (guint16) step;
    }
  }
}

static gboolean
deal_slice (gsize number, gpointer data, GError **error)
{
  Grouping *grouping = data;
  const OdmStore *store = grouping->store;
  gsize first = number * SLICE_TRIPS;
  gsize n_steps = MIN (SLICE_TRIPS, odm_store_count_steps (store, grouping->kind) - first);
  guint64 *keys =
      odm_try_alloc (n_steps * odm_store_most_keys (store, grouping->kind) * sizeof *keys, error);
  if (!keys)
    return FALSE;
  guint8 counts[SLICE_TRIPS];
  gsize n_keys = 0;
  for (gsize step = 0; step < n_steps; step++) {
    odm_cpu_prefetch_window (store, grouping->kind, first + step + PREFETCH_TRIPS);
    n_keys += counts[step] =
        (guint8) odm_store_get_keys (store, grouping->kind, first + step, keys + n_keys);
  }
  Slice *slice = &grouping->slices[number];
  if ((slice->keys =
           odm_try_alloc (n_keys * (sizeof *slice->keys + sizeof *slice->ranks), error))) {
    slice->ranks = (guint16 *) (slice->keys + n_keys);
    deal_keys (slice, keys, n_keys, counts, n_steps);
  }
  odm_free (keys);
  return slice->keys != NULL;
}

/* Open addressing over the pile's groups. An entry is a group's number plus one. */
typedef struct {
  guint32 *entries;
  guint bits;
} Table;

static guint32 *
find_entry (const Table *table, const Group *groups, guint64 key)
{
  gsize mask = ((gsize) 1 << table->bits) - 1;
  gsize at = odm_link_to_key ((gint64) (key ^ key >> 29)) >> (64 - table->bits);
  while (table->entries[at] && groups[table->entries[at] - 1].key != key)
    at = (at + 1) & mask;
  return &table->entries[at];
}

static void
resize_table (Table *table, guint bits, const Group *groups, gsize n_groups)
{
  g_free (table->entries);
  *table = (Table){ g_new0 (guint32, (gsize) 1 << bits), bits };
  for (gsize i = 0; i < n_groups; i++)
    *find_entry (table, groups, groups[i].key) = (guint32) i + 1;
}

static gsize
count_groups (const Pile *pile)
{
  return pile->groups.size / sizeof (Group);
}

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot tell that every group in use has been set. */
static inline gsize
count_key (Pile *pile, Table *table, guint64 key)
{
  guint32 *entry = find_entry (table, (const Group *) pile->groups.data, key);
  if (G_LIKELY (*entry)) {
    ((Group *) pile->groups.data)[*entry - 1].count++;
    return *entry - 1;
  }
  gsize number = count_groups (pile);
  odm_bytes_append (&pile->groups, &(Group){ key, 1, number }, sizeof (Group));
  *entry = (guint32) number + 1;
  if (number >> (table->bits - 2) > 0)
    resize_table (table, table->bits + 2, (const Group *) pile->groups.data, number + 1);
  return number;
}

/* A radix sort on the 56 bits below the pile's. Its eight passes end where they began. */
static void
sort_groups (Group *groups, gsize n_groups)
{
  g_autofree Group *spare = g_new0 (Group, n_groups + 1);
  Group *from = groups, *to = spare;
  for (guint shift = 0; shift < 64 - PILE_BITS && n_groups > 1; shift += 7) {
    gsize next[129] = { 0 };
    for (gsize i = 0; i < n_groups; i++)
      next[(from[i].key >> shift & 127) + 1]++;
    for (guint digit = 1; digit < 128; digit++)
      next[digit] += next[digit - 1];
    for (gsize i = 0; i < n_groups; i++)
      to[next[from[i].key >> shift & 127]++] = from[i];
    to = from;
    from = from == groups ? spare : groups;
  }
}

/* Sorts the groups, and returns where the values of each begin, by its number. */
static gsize *
place_groups (Pile *pile)
{
  Group *groups = (Group *) pile->groups.data;
  gsize n_groups = count_groups (pile), place = pile->first_value;
  sort_groups (groups, n_groups);
  gsize *places = g_new0 (gsize, n_groups + 1);
  for (gsize i = 0; i < n_groups; i++) {
    places[groups[i].number] = place;
    place += groups[i].count;
  }
  return places;
}
/* NOLINTEND(clang-analyzer-core.*) */

static gboolean
group_pile (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  Grouping *grouping = data;
  Pile pile = grouping->piles[number]; /* a copy, so that threads share no cache line */
  const Slice *end = grouping->slices + grouping->n_slices;
  Table table = { 0 };
  resize_table (&table, 8, odm_bytes_reserve (&pile.groups, 0), 0);
  for (const Slice *slice = grouping->slices; slice < end; slice++)
    for (gsize i = slice->pile_starts[number], stop = slice->pile_starts[number + 1]; i < stop; i++)
      slice->keys[i] = count_key (&pile, &table, slice->keys[i]);
  g_free (table.entries);

  g_autofree gsize *places = place_groups (&pile);
  guint32 *values = grouping->lists->values, first_rank = 0;
  for (const Slice *slice = grouping->slices; slice < end; slice++, first_rank += SLICE_TRIPS)
    for (gsize i = slice->pile_starts[number], stop = slice->pile_starts[number + 1]; i < stop; i++)
      values[places[slice->keys[i]]++] = first_rank + slice->ranks[i];
  grouping->piles[number] = pile;
  return TRUE;
}

static gboolean
allocate_values (Grouping *grouping, GError **error)
{
  OdmLists *lists = grouping->lists;
  for (guint pile = 0; pile < N_PILES; pile++) {
    grouping->piles[pile].first_value = lists->n_values;
    for (const Slice *slice = grouping->slices; slice < grouping->slices + grouping->n_slices;
         slice++)
      lists->n_values += slice->pile_starts[pile + 1] - slice->pile_starts[pile];
  }
  return (lists->values = odm_try_alloc (lists->n_values * sizeof *lists->values, error)) != NULL;
}

static gboolean
gather_keys (const Grouping *grouping, GError **error)
{
  OdmLists *lists = grouping->lists;
  for (guint pile = 0; pile < N_PILES; pile++)
    lists->n_keys += count_groups (&grouping->piles[pile]);
  if (lists->n_keys > G_MAXUINT32)
    return odm_fail (
        error, ODM_JOB_ERROR_NO_MEMORY,
        "the history has more than the limit of %s different links; split it over two matchers",
        ODM_COUNT (G_MAXUINT32));
  if (!(lists->keys = odm_try_alloc (lists->n_keys * sizeof *lists->keys, error))
      || !(lists->starts = odm_try_alloc ((lists->n_keys + 1) * sizeof *lists->starts, error)))
    return FALSE;
  gsize n_keys = 0;
  lists->starts[0] = 0;
  for (const Pile *pile = grouping->piles; pile < grouping->piles + N_PILES; pile++) {
    const Group *groups = (const Group *) pile->groups.data;
    for (gsize i = 0; i < count_groups (pile); i++, n_keys++) {
      lists->keys[n_keys] = groups[i].key;
      lists->starts[n_keys + 1] = lists->starts[n_keys] + groups[i].count;
    }
  }
  return TRUE;
}

gboolean
odm_cpu_group (const OdmStore *store, OdmKeyKind kind, guint threads, OdmLists *lists,
               GCancellable *cancellable, GError **error)
{
  gsize n_slices = (odm_store_count_steps (store, kind) + SLICE_TRIPS - 1) / SLICE_TRIPS;
  Grouping grouping = { .store = store,
                        .kind = kind,
                        .lists = lists,
                        .n_slices = n_slices,
                        .slices = g_new0 (Slice, n_slices + 1) };
  gboolean done = odm_run_tasks (threads, n_slices, deal_slice, &grouping, cancellable, error)
                  && allocate_values (&grouping, error)
                  && odm_run_tasks (n_slices > 1 ? threads : 1, N_PILES, group_pile, &grouping,
                                    cancellable, error);
  for (gsize i = 0; i < n_slices; i++)
    odm_free (grouping.slices[i].keys);
  g_free (grouping.slices);
  done = done && (kind == ODM_KEYS_ORDER || gather_keys (&grouping, error));
  for (guint pile = 0; pile < N_PILES; pile++)
    odm_bytes_clear (&grouping.piles[pile].groups);
  return done;
}
