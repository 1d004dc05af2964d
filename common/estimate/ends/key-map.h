/* Numbers keys in the order in which they are added. */
#pragma once

#include "estimate/model/route-embedding.h"
#include "support/memory.h"

#define ODM_NO_NUMBER G_MAXUINT32

typedef struct {
  guint64 key; /* 0 if the slot is empty */
  guint32 number;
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
