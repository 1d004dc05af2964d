/* Each pile numbers and counts its keys with a hash table that fits a core's cache, and then
 * writes its part of the lists. Each slice then puts those numbers back in order as its windows,
 * so no key is looked up twice. */
#include "match/cpu-group.h"

#include <string.h>

#include "match/cpu-keys.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/pool.h"

/* Piles are too small for threads unless several slices feed them. */
#define FEW_SLICES 4

typedef struct {
  OdmGroup *groups; /* by key */
  gsize n_groups, n_values;
  gsize first_key, first_value;
} Pile;

typedef struct {
  OdmDeal *deal;
  OdmKeyKind kind;
  OdmLists *lists;
  Pile piles[ODM_N_PILES];
} Grouping;

/* Where a key's list goes on. */
typedef struct {
  guint32 *next;
  guint32 end; /* the rank after the last in it; 0 while it is empty */
  guint32 number;
} Cursor;

/* A pile's shares are too short for the processor to see them coming, so while reading one, the
 * loops below ask for the next, which is this far ahead. */
static gsize
measure_stride (const OdmDeal *deal, gsize slice, gsize pile)
{
  return odm_deal_get_share (deal, MIN (slice + 1, deal->n_slices - 1), pile).begin
         - odm_deal_get_share (deal, slice, pile).begin;
}

static guint
count_values_an_entry (OdmKeyKind kind)
{
  return kind == ODM_KEYS_TAIL ? 2 : 1;
}

/* ---- Counting ---- */

static gsize
count_dealt (const OdmDeal *deal, gsize pile)
{
  gsize n_keys = 0;
  for (gsize slice = 0; slice < deal->n_slices; slice++)
    n_keys += odm_range_length (odm_deal_get_share (deal, slice, pile));
  return n_keys;
}

static OdmKeyTable
number_share (const Grouping *grouping, gsize slice, gsize pile, OdmKeyTable table)
{
  const guint64 *keys = grouping->deal->keys;
  guint32 *numbers = grouping->deal->numbers;
  OdmRange share = odm_deal_get_share (grouping->deal, slice, pile);
  const guint64 *later_keys = keys + measure_stride (grouping->deal, slice, pile);
  for (gsize at = share.begin; at < share.end; at++) {
    odm_prefetch (later_keys + at);
    guint32 *entry = odm_key_table_find (&table, keys[at]);
    numbers[at] = G_LIKELY (*entry) ? *entry - 1 : odm_key_table_add (&table, entry, keys[at]);
  }
  return table;
}

/* A rank that a list has already adds nothing, and nor does one that touches its last run. */
static void
count_share (const Grouping *grouping, gsize slice, gsize pile, OdmGroup *groups)
{
  const OdmSpot *spots = grouping->deal->spots;
  guint32 *numbers = grouping->deal->numbers, first_rank = (guint32) (slice * ODM_SLICE_TRIPS);
  gboolean lists_runs = grouping->kind == ODM_KEYS_TAIL;
  OdmRange share = odm_deal_get_share (grouping->deal, slice, pile);
  gsize stride = measure_stride (grouping->deal, slice, pile);
  for (gsize at = share.begin; at < share.end; at++) {
    odm_prefetch (spots + at + stride);
    odm_prefetch (numbers + at + stride);
    OdmGroup *group = &groups[numbers[at]];
    guint32 first = first_rank + spots[at].first;
    if (lists_runs) {
      group->count += first > group->end || group->end == 0 ? 1 : 0;
      group->end = MAX (group->end, first + spots[at].n_trips);
    } else {
      group->count += first >= group->end ? 1 : 0;
      group->end = first + 1;
    }
  }
}

static gboolean
count_pile (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  Grouping *grouping = data;
  OdmKeyTable table = odm_key_table_new (count_dealt (grouping->deal, number));
  for (gsize slice = 0; slice < grouping->deal->n_slices; slice++) {
    table = number_share (grouping, slice, number, table);
    count_share (grouping, slice, number, table.groups);
  }
  gsize n_entries = 0;
  for (gsize i = 0; i < table.n_groups; i++)
    n_entries += table.groups[i].count;
  grouping->piles[number] =
      (Pile){ .groups = odm_key_table_free_to_sorted (table),
              .n_groups = table.n_groups,
              .n_values = n_entries * count_values_an_entry (grouping->kind) };
  return TRUE;
}

static gboolean
allocate_lists (Grouping *grouping, GError **error)
{
  OdmLists *lists = grouping->lists;
  for (Pile *pile = grouping->piles; pile < grouping->piles + ODM_N_PILES; pile++) {
    pile->first_key = lists->n_keys;
    pile->first_value = lists->n_values;
    lists->n_keys += pile->n_groups;
    lists->n_values += pile->n_values;
  }
  if (lists->n_keys > G_MAXUINT32)
    return odm_fail (
        error, ODM_JOB_ERROR_NO_MEMORY,
        "the history has more than the limit of %s different links; split it over two matchers",
        ODM_COUNT (G_MAXUINT32));
  if (!(lists->values =
            odm_try_recycle (lists->values, lists->n_values * sizeof *lists->values, error))
      || !(lists->keys = odm_try_alloc (lists->n_keys * sizeof *lists->keys, error))
      || !(lists->starts = odm_try_alloc ((lists->n_keys + 1) * sizeof *lists->starts, error)))
    return FALSE;
  lists->starts[lists->n_keys] = lists->n_values;
  return TRUE;
}

/* ---- Listing ---- */

/* Returns a cursor for each key, by its number in the pile. */
static Cursor *
begin_lists (const Grouping *grouping, const Pile *pile)
{
  OdmLists *lists = grouping->lists;
  Cursor *cursors = g_new (Cursor, pile->n_groups + 1);
  gsize start = pile->first_value, number = pile->first_key;
  for (gsize i = 0; i < pile->n_groups; i++, number++) {
    const OdmGroup *group = &pile->groups[i];
    lists->keys[number] = group->key;
    lists->starts[number] = start;
    cursors[group->number] = (Cursor){ lists->values + start, 0, (guint32) number };
    start += (gsize) group->count * count_values_an_entry (grouping->kind);
  }
  return cursors;
}

static inline void
add_rank (Cursor *cursor, guint32 rank)
{
  if (G_LIKELY (rank >= cursor->end))
    *cursor->next++ = rank;
  cursor->end = rank + 1;
}

static inline void
add_run (Cursor *cursor, guint32 first, guint32 end)
{
  if (first > cursor->end || cursor->end == 0) {
    cursor->next[0] = first;
    cursor->next += 2;
  }
  cursor->next[-1] = cursor->end = MAX (cursor->end, end);
}

/* Also turns each key's number in the pile into its number in the lists. */
static void
list_share (const Grouping *grouping, gsize slice, gsize pile, Cursor *cursors)
{
  const OdmSpot *spots = grouping->deal->spots;
  guint32 *numbers = grouping->deal->numbers, first_rank = (guint32) (slice * ODM_SLICE_TRIPS);
  gboolean lists_runs = grouping->kind == ODM_KEYS_TAIL;
  OdmRange share = odm_deal_get_share (grouping->deal, slice, pile);
  gsize stride = measure_stride (grouping->deal, slice, pile);
  for (gsize at = share.begin; at < share.end; at++) {
    odm_prefetch (spots + at + stride);
    odm_prefetch (numbers + at + stride);
    OdmSpot spot = spots[at];
    Cursor *cursor = &cursors[numbers[at]];
    numbers[at] = cursor->number;
    if (lists_runs)
      add_run (cursor, first_rank + spot.first, first_rank + spot.first + spot.n_trips);
    else
      add_rank (cursor, first_rank + spot.first);
  }
}

static gboolean
list_pile (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  Grouping *grouping = data;
  Pile *pile = &grouping->piles[number];
  g_autofree Cursor *cursors = begin_lists (grouping, pile);
  g_clear_pointer (&pile->groups, g_free);
  for (gsize slice = 0; slice < grouping->deal->n_slices; slice++)
    list_share (grouping, slice, number, cursors);
  return TRUE;
}

/* ---- Windows ---- */

/* A slice's windows take the very place of its numbers. */
static gboolean
fill_windows (gsize slice, gpointer data, GError **error)
{
  const OdmDeal *deal = data;
  gsize width = deal->width, size = odm_deal_count_trips (deal, slice) * width * sizeof (guint32);
  guint32 *windows = odm_try_alloc (size, error);
  if (!windows)
    return FALSE;
  memset (windows, 0, size);
  gsize start = odm_deal_get_share (deal, slice, 0).begin;
  const OdmSpot *spots = deal->spots + start;
  guint32 *numbers = deal->numbers + start;
  for (gsize i = 0, n_keys = deal->pile_starts[slice][ODM_N_PILES]; i < n_keys; i++) {
    OdmSpot spot = spots[i];
    guint32 *cell = &windows[spot.first * width + spot.slot], number = numbers[i];
    *cell = number;
    for (guint step = 1; step < spot.n_trips; step++)
      cell[step * width] = number;
  }
  memcpy (numbers, windows, size);
  odm_free (windows);
  return TRUE;
}

static gboolean
make_lists (Grouping *grouping, guint threads, OdmCancel *cancel, GError **error)
{
  if (!odm_run_tasks (threads, ODM_N_PILES, count_pile, grouping, cancel, error))
    return FALSE;
  if (grouping->kind == ODM_KEYS_HEAD)
    grouping->lists->values = (guint32 *) g_steal_pointer (&grouping->deal->keys);
  return allocate_lists (grouping, error)
         && odm_run_tasks (threads, ODM_N_PILES, list_pile, grouping, cancel, error);
}

gboolean
odm_cpu_group (OdmDeal *deal, OdmKeyKind kind, const OdmEngineOptions *options, OdmLists *lists,
               OdmCancel *cancel, GError **error)
{
  gsize size = deal->n_trips * options->window * sizeof *deal->numbers;
  if (!deal->numbers && !(deal->numbers = odm_try_alloc (size, error)))
    return FALSE;
  guint threads = deal->n_slices > FEW_SLICES ? options->threads : 1;
  Grouping grouping = { .deal = deal, .kind = kind, .lists = lists };
  gboolean done = make_lists (&grouping, threads, cancel, error);
  for (guint pile = 0; pile < ODM_N_PILES; pile++)
    g_free (grouping.piles[pile].groups);
  if (done && options->keeps_windows && kind != ODM_KEYS_ORDER) {
    done = odm_run_tasks (threads, deal->n_slices, fill_windows, deal, cancel, error);
    lists->windows = g_steal_pointer (&deal->numbers);
  }
  return done;
}
