#include "estimate/model/route-embedding.h"

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

/* One cache line, so that a step costs one miss. An empty slot is all zeros. */
typedef struct {
  _Alignas(ODM_ALIGNMENT) OdmEntry entry;
} Slot;

struct OdmRouteTable {
  Slot *slots;
  gsize n_slots, n_entries;
  guint64 salt;
};

guint64
odm_new_salt (void)
{
  return (guint64) g_random_int () << 32 | g_random_int () | 1;
}

OdmRouteTable *
odm_route_table_new (gsize most_entries, GError **error)
{
  gsize n_slots = 2 * most_entries + 1;
  Slot *slots = odm_try_alloc (n_slots * sizeof *slots, error);
  if (!slots)
    return NULL;
  OdmRouteTable *table = g_new (OdmRouteTable, 1);
  *table =
      (OdmRouteTable){ memset (slots, 0, n_slots * sizeof *slots), n_slots, 0, odm_new_salt () };
  return table;
}

void
odm_route_table_free (OdmRouteTable *table)
{
  odm_free (table->slots);
  g_free (table);
}

static Slot *
home_of (const OdmRouteTable *table, guint64 key)
{
  return &table->slots[odm_home_slot (key, table->salt, table->n_slots)];
}

static Slot *
next_slot (const OdmRouteTable *table, Slot *slot)
{
  return slot + 1 < table->slots + table->n_slots ? slot + 1 : table->slots;
}

/* The key's entry, or else an empty one. */
static const OdmEntry *
find (const OdmRouteTable *table, guint64 key)
{
  Slot *slot = home_of (table, key);
  while (slot->entry.key != key && slot->entry.key != 0)
    slot = next_slot (table, slot);
  return &slot->entry;
}

gboolean
odm_route_table_has (const OdmRouteTable *table, guint64 key)
{
  return find (table, key)->key != 0;
}

/* The busier turn keeps a slot, so that most steps are found in the one that was prefetched. */
static void
insert (OdmRouteTable *table, OdmEntry entry)
{
  Slot *slot = home_of (table, entry.key);
  for (; slot->entry.key != 0; slot = next_slot (table, slot)) {
    if (slot->entry.usage[ODM_TURN_USE] < entry.usage[ODM_TURN_USE]) {
      OdmEntry quieter = slot->entry;
      slot->entry = entry;
      entry = quieter;
    }
  }
  slot->entry = entry;
}

void
odm_route_table_add (OdmRouteTable *table, const OdmEntry *entries, gsize count)
{
  g_assert (table->n_entries + count < table->n_slots);
  for (gsize i = 0; i < count; i++) {
    odm_prefetch (home_of (table, entries[MIN (i + 16, count - 1)].key));
    insert (table, entries[i]);
  }
  table->n_entries += count;
}

static int
compare_keys (const void *one, const void *other)
{
  guint64 a = ((const OdmEntry *) one)->key, b = ((const OdmEntry *) other)->key;
  return (a > b) - (a < b);
}

OdmEntry *
odm_route_table_list (const OdmRouteTable *table, gsize *count, GError **error)
{
  OdmEntry *entries = odm_try_alloc (table->n_entries * sizeof *entries, error);
  if (!entries)
    return NULL;
  *count = 0;
  for (gsize i = 0; i < table->n_slots; i++)
    if (table->slots[i].entry.key != 0)
      entries[(*count)++] = table->slots[i].entry;
  qsort (entries, *count, sizeof *entries, compare_keys);
  return entries;
}

/* Finds the steps first .. first + count - 1. For an unknown turn, its link stands in. */
static void
find_steps (const OdmRouteTable *table, const gint64 *links, gsize n_links, gsize first,
            gsize count, const OdmEntry **found)
{
  guint64 keys[ODM_STEPS_AT_A_TIME];
  for (gsize i = 0; i < count; i++) {
    keys[i] = odm_turn_key (links, n_links, first + i);
    odm_prefetch (home_of (table, keys[i]));
  }
  gsize unknown[ODM_STEPS_AT_A_TIME], n_unknown = 0;
  for (gsize i = 0; i < count; i++) {
    found[i] = find (table, keys[i]);
    if (found[i]->key == 0 && first + i < n_links) {
      keys[i] = odm_link_key (links + first + i);
      odm_prefetch (home_of (table, keys[i]));
      unknown[n_unknown++] = i;
    }
  }
  for (gsize i = 0; i < n_unknown; i++)
    found[unknown[i]] = find (table, keys[unknown[i]]);
}

typedef gint16 Lanes __attribute__ ((vector_size (8), aligned (2), may_alias));
typedef gint32 LaneSums __attribute__ ((vector_size (16)));

static inline LaneSums
widen (const gint16 *lanes)
{
  return __builtin_convertvector(*(const Lanes *) lanes, LaneSums);
}

static void
add_sums (float *to, LaneSums sums)
{
  for (int lane = 0; lane < 4; lane++)
    to[lane] += (float) sums[lane] / ODM_LANE_SCALE;
}

static void
add_entries (OdmRouteSums *sums, const OdmEntry *const *entries, gsize count)
{
  LaneSums embedding[ODM_N_MEMBERS][ODM_WIDTH / 4] = { 0 }, usage = { 0 };
  for (gsize i = 0; i < count; i++) {
    for (int member = 0; member < ODM_N_MEMBERS; member++)
      for (int lane = 0; lane < ODM_WIDTH; lane += 4)
        embedding[member][lane / 4] += widen (entries[i]->embedding[member] + lane);
    usage += widen (entries[i]->usage);
  }
  for (int member = 0; member < ODM_N_MEMBERS; member++)
    for (int lane = 0; lane < ODM_WIDTH; lane += 4)
      add_sums (sums->embedding[member] + lane, embedding[member][lane / 4]);
  add_sums (sums->route_usage.usage, usage);
}

void
odm_route_table_sum (const OdmRouteTable *table, const gint64 *links, gsize n_links,
                     OdmRouteSums *sums)
{
  *sums = (OdmRouteSums){ 0 };
  for (gsize first = 0; first <= n_links; first += ODM_STEPS_AT_A_TIME) {
    const OdmEntry *found[ODM_STEPS_AT_A_TIME];
    gsize count = MIN (ODM_STEPS_AT_A_TIME, n_links + 1 - first);
    find_steps (table, links, n_links, first, count, found);
    add_entries (sums, found, count);
    if (first == 0)
      sums->route_usage.origin_use = (float) found[0]->usage[ODM_TURN_USE] / ODM_LANE_SCALE;
    sums->route_usage.destination_use =
        (float) found[count - 1]->usage[ODM_TURN_USE] / ODM_LANE_SCALE;
  }
}
