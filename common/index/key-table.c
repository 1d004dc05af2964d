#include "index/key-table.h"

#define MOST_FIRST_BITS 13
#define MOST_DIGIT_BITS 11
#define FEW_GROUPS 24

OdmKeyTable
odm_key_table_new (gsize most_keys)
{
  return odm_key_table_grow (
      (OdmKeyTable){ .bits = MIN (g_bit_storage (most_keys), MOST_FIRST_BITS - 2) });
}

OdmKeyTable
odm_key_table_grow (OdmKeyTable table)
{
  table.groups = g_renew (OdmGroup, table.groups, (gsize) 1 << table.bits);
  table.bits += 2;
  g_free (table.entries);
  table.entries = g_new0 (guint32, (gsize) 1 << table.bits);
  for (gsize i = 0; i < table.n_groups; i++)
    *odm_key_table_find (&table, table.groups[i].key) = (guint32) i + 1;
  return table;
}

void
odm_key_table_free (OdmKeyTable table)
{
  g_free (table.groups);
  g_free (table.entries);
}

static void
sort_by_insertion (const OdmGroup *from, gsize n_groups, OdmGroup *to)
{
  for (gsize i = 0; i < n_groups; i++) {
    OdmGroup group = from[i];
    gsize place = i;
    for (; place > 0 && to[place - 1].key > group.key; place--)
      to[place] = to[place - 1];
    to[place] = group;
  }
}

static guint
count_unshared_bits (const OdmGroup *groups, gsize n_groups)
{
  guint64 differences = 0;
  for (gsize i = 1; i < n_groups; i++)
    differences |= groups[i].key ^ groups[0].key;
  return 64 - (guint) __builtin_clzll (differences);
}

/* Keys are hashes, so their highest unshared bits mostly leave only a few to sort by insertion. */
static void
sort_groups (OdmGroup *groups, gsize n_groups, OdmGroup *spare)
{
  guint n_bits = count_unshared_bits (groups, n_groups);
  guint digit_bits = MIN (MIN (g_bit_storage (n_groups), MOST_DIGIT_BITS), n_bits);
  guint shift = n_bits - digit_bits, mask = (1U << digit_bits) - 1;
  g_autofree gsize *next = g_new0 (gsize, mask + 2);
  for (gsize i = 0; i < n_groups; i++)
    next[(groups[i].key >> shift & mask) + 1]++;
  for (guint digit = 1; digit <= mask; digit++)
    next[digit] += next[digit - 1];
  for (gsize i = 0; i < n_groups; i++)
    spare[next[groups[i].key >> shift & mask]++] = groups[i];
  for (gsize digit = 0, begin = 0; digit <= mask; begin = next[digit++])
    if (next[digit] - begin > FEW_GROUPS)
      sort_groups (spare + begin, next[digit] - begin, groups + begin);
  sort_by_insertion (spare, n_groups, groups);
}

OdmGroup *
odm_key_table_free_to_sorted (OdmKeyTable table)
{
  for (gsize i = 0; i < table.n_groups; i++)
    table.groups[i].number = (guint32) i;
  /* Four entries to each group are room enough for a second copy. */
  G_STATIC_ASSERT (sizeof (OdmGroup) == 4 * sizeof *table.entries);
  if (table.n_groups > 1)
    sort_groups (table.groups, table.n_groups, (OdmGroup *) table.entries);
  g_free (table.entries);
  return g_renew (OdmGroup, table.groups, table.n_groups);
}
