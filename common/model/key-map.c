#include "model/key-map.h"

#include <string.h>

#define FEWEST_SLOTS 256

static gboolean
grow (OdmKeyMap *map, GError **error)
{
  OdmKeyMap larger = { .n_slots = MAX (2 * map->n_slots, FEWEST_SLOTS),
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
  if (2 * (gsize) map->count >= map->n_slots && !grow (map, error))
    return ODM_NO_NUMBER;
  OdmKeySlot *slot = odm_key_map_probe (map, key);
  if (slot->key == 0)
    *slot = (OdmKeySlot){ key, map->count++, 0 };
  return slot->number;
}

void
odm_key_map_clear (OdmKeyMap *map)
{
  odm_free (map->slots);
  *map = (OdmKeyMap){ 0 };
}
