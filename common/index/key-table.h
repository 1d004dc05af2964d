/* Numbers the different keys of one bucket as they come, and then sorts them. */
#pragma once

#include "index/layout.h"

typedef struct {
  guint64 key;
  guint32 count; /* of ranks, or of runs of them */
  union {
    guint32 end;    /* while counting: the rank after the last that gave the key */
    guint32 number; /* once sorted: the number that it had */
  };
} OdmGroup;

/* Open addressing, at most a quarter full. */
typedef struct {
  OdmGroup *groups; /* by number */
  gsize n_groups;
  guint32 *entries; /* a group's number plus one */
  guint bits;
} OdmKeyTable;

/* By value, so that a loop can keep the table in registers. `most_keys` sets only its first size.
 */
OdmKeyTable odm_key_table_new (gsize most_keys);
OdmKeyTable odm_key_table_grow (OdmKeyTable table);

void odm_key_table_free (OdmKeyTable table);

/* Frees the table but for its groups, which it returns by ascending key. */
OdmGroup *odm_key_table_free_to_sorted (OdmKeyTable table);

static inline guint64
odm_key_get_hash (gint64 key)
{
  return odm_scramble (key ^ (gint64) ((guint64) key >> 29));
}

static inline guint32 *
odm_key_table_find (const OdmKeyTable *table, guint64 key)
{
  gsize at = odm_key_get_hash ((gint64) key) >> (64 - table->bits);
  while (table->entries[at] && table->groups[table->entries[at] - 1].key != key)
    at = (at + 1) & (((gsize) 1 << table->bits) - 1);
  return &table->entries[at];
}

/* Fills the empty entry that was found for the key, and returns its number. */
static inline guint32
odm_key_table_add (OdmKeyTable *table, guint32 *entry, guint64 key)
{
  table->groups[table->n_groups++] = (OdmGroup){ .key = key };
  *entry = (guint32) table->n_groups;
  if (table->n_groups == (gsize) 1 << (table->bits - 2))
    *table = odm_key_table_grow (*table);
  return (guint32) table->n_groups - 1;
}
