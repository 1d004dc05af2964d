#include "model/key-map.h"

#include <string.h>

#define FEWEST_SLOTS 256

gboolean
odm_key_map_reserve (OdmKeyMap *map, gsize count, GError **error)
{
  if (2 * count <= map->n_slots)
    return TRUE;
  guint bits = g_bit_storage (MAX (2 * count, FEWEST_SLOTS) - 1);
  OdmKeyMap larger = { .n_slots = (gsize) 1 << bits,
                       .shift = 64 - bits,
                       .salt = (guint64) g_random_int () << 32 | g_random_int () | 1,
                       .count = map->count };
  gsize size = larger.n_slots * sizeof (OdmKeySlot);
  if (!(larger.slots = odm_try_alloc (size, error)))
    return FALSE;
  memset (larger.slots, 0, size);
  for (gsize i = 0; i < map->n_slots; i++)
    if (map->slots[i].key != 0)
      *odm_key_map_probe (&larger, map->slots[i].key) = map->slots[i];
  odm_free (map->slots);
  *map = larger;
  return TRUE;
}

guint32
odm_key_map_add (OdmKeyMap *map, guint64 key, GError **error)
{
  if (!odm_key_map_reserve (map, (gsize) map->count + 1, error))
    return ODM_NO_NUMBER;
  OdmKeySlot *slot = odm_key_map_probe (map, key);
  if (slot->key == 0)
    *slot = (OdmKeySlot){ key, map->count++, { 0 } };
  return slot->number;
}

void
odm_key_map_clear (OdmKeyMap *map)
{
  odm_free (map->slots);
  *map = (OdmKeyMap){ 0 };
}
