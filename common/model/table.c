#include "model/table.h"

#include "support/error.h"

OdmKeySlot *
odm_table_add (OdmTable *table, guint64 key, GError **error)
{
  OdmKeySlot *slot = table->map.slots ? odm_key_map_probe (&table->map, key) : NULL;
  if (slot && slot->key != 0)
    return slot;
  if ((table->width > 0
       && !odm_bytes_try_extend (&table->values, table->width * sizeof (float), error))
      || odm_key_map_add (&table->map, key, error) == ODM_NO_NUMBER)
    return NULL;
  return odm_key_map_probe (&table->map, key);
}

OdmKeySlot *
odm_table_list (const OdmTable *table, GError **error)
{
  OdmKeySlot *slots = odm_try_alloc (((gsize) table->map.count + 1) * sizeof *slots, error);
  for (gsize i = 0; slots && i < table->map.n_slots; i++)
    if (table->map.slots[i].key != 0)
      slots[table->map.slots[i].number] = table->map.slots[i];
  return slots;
}

void
odm_table_clear (OdmTable *table)
{
  odm_key_map_clear (&table->map);
  odm_bytes_clear (&table->values);
}

gpointer
odm_bytes_try_extend (OdmBytes *bytes, gsize size, GError **error)
{
  if (!bytes->data || bytes->capacity - bytes->size < size) {
    gsize capacity = bytes->size + bytes->size / 2 + size + 4096;
    guint8 *data = odm_check_memory (capacity - bytes->capacity, NULL)
                       ? g_try_realloc (bytes->data, capacity)
                       : NULL;
    if (!data) {
      odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "out of memory when asking for %s more bytes",
                ODM_COUNT (capacity - bytes->capacity));
      return NULL;
    }
    *bytes = (OdmBytes){ data, bytes->size, capacity };
  }
  return memset (odm_bytes_extend (bytes, size), 0, size);
}
