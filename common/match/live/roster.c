/* Many small hash tables, so that growing one is never a pause. A dropped trip is not removed: its
 * entry no longer counts, and goes when its table is next rebuilt. */
#include "match/live/roster.h"

#include <string.h>

#include "support/memory.h"

#define TABLE_BITS 12
#define N_TABLES (1 << TABLE_BITS)
#define FEWEST_SLOTS 8

typedef struct {
  gint64 id;
  guint64 depart;
  guint64 end; /* the trip's number plus one; 0 in a free slot */
} Entry;

typedef struct {
  Entry *slots;
  guint32 n_slots, n_used;
} Table;

struct OdmRoster {
  Table tables[N_TABLES];
  gsize n_slots;
};

OdmRoster *
odm_roster_new (void)
{
  return g_new0 (OdmRoster, 1);
}

void
odm_roster_free (OdmRoster *roster)
{
  for (gsize i = 0; i < N_TABLES; i++)
    g_free (roster->tables[i].slots);
  g_free (roster);
}

gsize
odm_roster_count_bytes (const OdmRoster *roster)
{
  return sizeof *roster + roster->n_slots * sizeof (Entry);
}

/* Equal times, and missing ones, get equal bits. */
static guint64
bits_of_time (double time)
{
  double plain = isnan (time) ? NAN : time + 0.0;
  guint64 bits;
  memcpy (&bits, &plain, sizeof bits);
  return bits;
}

static guint64
stir (guint64 bits)
{
  bits = odm_link_to_key ((gint64) (bits ^ bits >> 32));
  return odm_link_to_key ((gint64) (bits ^ bits >> 32));
}

static guint64
hash_entry (const Entry *entry)
{
  return stir ((guint64) entry->id + stir (entry->depart));
}

static Entry *
get_home (const Table *table, guint64 hash)
{
  return table->slots + ((hash << TABLE_BITS >> 32) * table->n_slots >> 32);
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

static void
rebuild (OdmRoster *roster, Table *table, guint64 oldest)
{
  Table old = *table;
  table->n_used = 0;
  for (guint32 i = 0; i < old.n_slots; i++)
    table->n_used += old.slots[i].end > oldest ? 1 : 0;
  table->n_slots = FEWEST_SLOTS + table->n_used * 5 / 2;
  table->slots = g_new0 (Entry, table->n_slots);
  for (const Entry *entry = old.slots; old.slots && entry < old.slots + old.n_slots; entry++)
    if (entry->end > oldest)
      *find_slot (table, entry, hash_entry (entry)) = *entry;
  roster->n_slots = roster->n_slots + table->n_slots - old.n_slots;
  g_free (old.slots);
}

void
odm_roster_prefetch (const OdmRoster *roster, gint64 id, double depart)
{
  guint64 hash = hash_entry (&(Entry){ id, bits_of_time (depart), 0 });
  const Table *table = &roster->tables[hash >> (64 - TABLE_BITS)];
  if (table->slots) {
    const guint8 *home = (const guint8 *) get_home (table, hash);
    odm_prefetch (home);
    odm_prefetch (home + ODM_ALIGNMENT);
  }
}

gboolean
odm_roster_enter (OdmRoster *roster, const OdmLabel *label, guint64 number, guint64 oldest)
{
  Entry entry = { label->id.key, bits_of_time (label->depart), number + 1 };
  guint64 hash = hash_entry (&entry);
  Table *table = &roster->tables[hash >> (64 - TABLE_BITS)];
  if (table->n_used >= table->n_slots - table->n_slots / 4)
    rebuild (roster, table, oldest);
  Entry *slot = find_slot (table, &entry, hash);
  if (slot->end > oldest)
    return FALSE;
  table->n_used += slot->end == 0 ? 1 : 0;
  *slot = entry;
  return TRUE;
}
