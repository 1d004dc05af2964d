/* Numbers keys in the order in which they are added. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/memory.h"
#include "support/shared.h"

/* Keys are odd, so that 0 can mean none. */
ODM_SHARED guint64
odm_mix_keys (guint64 one, guint64 other)
{
  guint64 key = (one ^ one >> 31) * 0x9e3779b97f4a7c15U + other;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9U;
  return (key ^ key >> 32) | 1;
}

#define ODM_NO_NUMBER G_MAXUINT32

typedef struct {
  alignas (16) guint64 key; /* 0 if the slot is empty */
  guint32 number;
  union { /* for its owner to count */
    float uses;
    guint32 count;
  };
} OdmKeySlot;

/* It starts as zeros. Keys must not be 0. */
typedef struct {
  OdmKeySlot *slots;
  gsize n_slots;
  guint64 salt;
  guint32 count, shift;
} OdmKeyMap;

/* Where a key's search starts. The salt is odd and random, so no file can crowd a table. */
ODM_SHARED gsize
odm_key_map_find_home (const OdmKeyMap *map, guint64 key)
{
  return key * map->salt >> map->shift;
}

/* The key's slot, or else the empty one where it would go. There must be slots. */
ODM_SHARED OdmKeySlot *
odm_key_map_probe (const OdmKeyMap *map, guint64 key)
{
  gsize at = odm_key_map_find_home (map, key);
  while (G_UNLIKELY (map->slots[at].key != key) && map->slots[at].key != 0)
    at = (at + 1) & (map->n_slots - 1);
  return &map->slots[at];
}

/* A copy of the key's slot, or zeros. */
ODM_SHARED OdmKeySlot
odm_key_map_look_up (const OdmKeyMap *map, guint64 key)
{
  OdmKeySlot none = {};
  return map->slots ? *odm_key_map_probe (map, key) : none;
}

ODM_SHARED guint32
odm_key_map_find (const OdmKeyMap *map, guint64 key)
{
  OdmKeySlot slot = odm_key_map_look_up (map, key);
  return slot.key != 0 ? slot.number : ODM_NO_NUMBER;
}

ODM_SHARED void
odm_key_map_prefetch (G_GNUC_UNUSED const OdmKeyMap *map, G_GNUC_UNUSED guint64 key)
{
#ifndef __CUDA_ARCH__
  if (map->slots)
    odm_prefetch (&map->slots[odm_key_map_find_home (map, key)]);
#endif
}

/* Makes room for so many keys in all. Those that are then added first are found fastest. */
gboolean odm_key_map_reserve (OdmKeyMap *map, gsize count, GError **error);

/* The key's number, which is `count` before the call if it is new; ODM_NO_NUMBER without memory. */
guint32 odm_key_map_add (OdmKeyMap *map, guint64 key, GError **error);

void odm_key_map_clear (OdmKeyMap *map);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmKeyMap, odm_key_map_clear)
