/* Numbers keys in the order in which they are added. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/memory.h"

/* Keys are odd, so that 0 can mean none. */
static inline guint64
odm_mix_keys (guint64 one, guint64 other)
{
  guint64 key = (one ^ one >> 31) * 0x9e3779b97f4a7c15U + other;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9U;
  return (key ^ key >> 32) | 1;
}

/* Where a key's search starts. With a random odd `salt`, no file can crowd a table. */
static inline gsize
odm_home_slot (guint64 key, guint64 salt, gsize n_slots)
{
  return (gsize) ((unsigned __int128) (key * salt) * n_slots >> 64);
}

#define ODM_NO_NUMBER G_MAXUINT32

typedef struct {
  guint64 key; /* 0 if the slot is empty */
  guint32 number;
  float uses; /* for its owner to count */
} OdmKeySlot;

/* It starts as zeros. Keys must not be 0. */
typedef struct {
  OdmKeySlot *slots;
  gsize n_slots;
  guint64 salt;
  guint32 count;
} OdmKeyMap;

/* The key's slot, or else the empty one where it would go. There must be slots. */
static inline OdmKeySlot *
odm_key_map_probe (const OdmKeyMap *map, guint64 key)
{
  OdmKeySlot *slot = &map->slots[odm_home_slot (key, map->salt, map->n_slots)];
  while (slot->key != key && slot->key != 0)
    slot = slot + 1 < map->slots + map->n_slots ? slot + 1 : map->slots;
  return slot;
}

static inline guint32
odm_key_map_find (const OdmKeyMap *map, guint64 key)
{
  const OdmKeySlot *slot = map->slots ? odm_key_map_probe (map, key) : NULL;
  return slot && slot->key != 0 ? slot->number : ODM_NO_NUMBER;
}

static inline void
odm_key_map_prefetch (const OdmKeyMap *map, guint64 key)
{
  if (map->slots)
    odm_prefetch (&map->slots[odm_home_slot (key, map->salt, map->n_slots)]);
}

/* The key's number, which is `count` before the call if it is new; ODM_NO_NUMBER without memory. */
guint32 odm_key_map_add (OdmKeyMap *map, guint64 key, GError **error);

void odm_key_map_clear (OdmKeyMap *map);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmKeyMap, odm_key_map_clear)
