/* Hash tables of one huge page each, which split in two as they fill, so that rebuilding one takes
 * only a few milliseconds. A dropped trip is not removed: its entry no longer counts, and goes
 * when its table is next rebuilt. */
#include "history/dedup-set.h"

#include <string.h>

#include "index/fingerprint.h"
#include "support/memory.h"

#define PART_BITS 10
#define N_PARTS (1U << PART_BITS)
#define FEWEST_SLOTS 8
#define PREFETCH_LINES 3
#define FULL_SLOTS ((((gsize) 2 << 20) - ODM_ALIGNMENT) / sizeof (Entry))

typedef struct {
  gint64 id;
  guint64 depart;
  guint64 end; /* the trip's number plus one; 0 in a free slot */
} Entry;

/* For the hashes whose top bits are first_part .. first_part + n_parts - 1. */
typedef struct {
  Entry *slots;
  gsize n_slots, n_used;
  guint first_part, n_parts;
} Table;

struct OdmDedupSet {
  Table *tables[N_PARTS];
  gsize n_slots;
};

static void
add_table (OdmDedupSet *dedup_set, guint first_part, guint n_parts, gsize n_slots)
{
  Table *table = g_new (Table, 1);
  *table = (Table){ .n_slots = n_slots, .first_part = first_part, .n_parts = n_parts };
  gsize size = table->n_slots * sizeof (Entry);
  table->slots = memset (odm_alloc (size), 0, size);
  dedup_set->n_slots += table->n_slots;
  for (guint part = first_part; part < first_part + n_parts; part++)
    dedup_set->tables[part] = table;
}

static void
free_table (OdmDedupSet *dedup_set, Table *table)
{
  dedup_set->n_slots -= table->n_slots;
  odm_free (table->slots);
  g_free (table);
}

OdmDedupSet *
odm_dedup_set_new (void)
{
  OdmDedupSet *dedup_set = g_new0 (OdmDedupSet, 1);
  add_table (dedup_set, 0, N_PARTS, FEWEST_SLOTS);
  return dedup_set;
}

void
odm_dedup_set_free (OdmDedupSet *dedup_set)
{
  for (guint part = 0; part < N_PARTS;) {
    Table *table = dedup_set->tables[part];
    part += table->n_parts;
    free_table (dedup_set, table);
  }
  g_free (dedup_set);
}

gsize
odm_dedup_set_count_bytes (const OdmDedupSet *dedup_set)
{
  return sizeof *dedup_set + dedup_set->n_slots * sizeof (Entry);
}

static guint64
hash_entry (const Entry *entry)
{
  return odm_stir ((guint64) entry->id + odm_stir (entry->depart));
}

static guint
get_part (guint64 hash)
{
  return (guint) (hash >> (64 - PART_BITS));
}

static Entry *
get_home (const Table *table, guint64 hash)
{
  return table->slots + ((hash << PART_BITS >> 32) * table->n_slots >> 32);
}

/* The slot of the entry's like, or else a free one. */
static Entry *
find_slot (const Table *table, const Entry *entry, guint64 hash)
{
  Entry *slot = get_home (table, hash);
  while (slot->end != 0 && (slot->id != entry->id || slot->depart != entry->depart))
    slot = slot + 1 < table->slots + table->n_slots ? slot + 1 : table->slots;
  return slot;
}

/* The first table grows to a full one. Tables that cannot split any more go on growing. */
static void
add_successors (OdmDedupSet *dedup_set, const Table *old, gsize n_entries)
{
  gsize n_slots = FEWEST_SLOTS + n_entries * 5 / 2;
  guint half = old->n_parts / 2;
  if (n_entries > FULL_SLOTS * 3 / 5 && half > 0) {
    add_table (dedup_set, old->first_part, half, FULL_SLOTS);
    add_table (dedup_set, old->first_part + half, half, FULL_SLOTS);
  } else if (old->n_parts == N_PARTS) {
    add_table (dedup_set, 0, N_PARTS, MIN (n_slots, FULL_SLOTS));
  } else {
    add_table (dedup_set, old->first_part, old->n_parts,
               half > 0 ? FULL_SLOTS : MAX (n_slots, FULL_SLOTS));
  }
}

static void
rebuild (OdmDedupSet *dedup_set, Table *old, guint64 oldest)
{
  gsize n_entries = 0;
  for (gsize i = 0; i < old->n_slots; i++)
    n_entries += old->slots[i].end > oldest ? 1 : 0;
  add_successors (dedup_set, old, n_entries);
  for (const Entry *entry = old->slots; entry < old->slots + old->n_slots; entry++) {
    if (entry->end <= oldest)
      continue;
    guint64 hash = hash_entry (entry);
    Table *table = dedup_set->tables[get_part (hash)];
    *find_slot (table, entry, hash) = *entry;
    table->n_used++;
  }
  free_table (dedup_set, old);
}

void
odm_dedup_set_prefetch (const OdmDedupSet *dedup_set, gint64 id, double depart)
{
  guint64 hash = hash_entry (&(Entry){ id, odm_number_get_bits (depart), 0 });
  const guint8 *home = (const guint8 *) get_home (dedup_set->tables[get_part (hash)], hash);
  for (gsize line = 0; line < PREFETCH_LINES; line++)
    odm_prefetch (home + line * ODM_ALIGNMENT);
}

gboolean
odm_dedup_set_insert (OdmDedupSet *dedup_set, gint64 id, double depart, guint64 number,
                      guint64 oldest)
{
  Entry entry = { id, odm_number_get_bits (depart), number + 1 };
  guint64 hash = hash_entry (&entry);
  Table *table = dedup_set->tables[get_part (hash)];
  Entry *slot = find_slot (table, &entry, hash);
  if (slot->end > oldest)
    return FALSE;
  table->n_used += slot->end == 0 ? 1 : 0;
  *slot = entry;
  if (table->n_used >= table->n_slots - table->n_slots / 5)
    rebuild (dedup_set, table, oldest);
  return TRUE;
}
