/* Keys, each with a count of its uses and a few floats. */
#pragma once

#include "model/key-map.h"
#include "support/bytes.h"

/* It starts as zeros but for its width. */
typedef struct {
  guint width;
  OdmKeyMap map;
  OdmBytes values; /* `width` floats a key, by its number */
} OdmTable;

/* Zeros if it lacks the key. */
ODM_SHARED OdmKeySlot
odm_table_find (const OdmTable *table, guint64 key)
{
  return odm_key_map_look_up (&table->map, key);
}

ODM_SHARED float *
odm_table_get_values (const OdmTable *table, guint32 number)
{
  return (float *) table->values.data + (gsize) number * table->width;
}

/* A new key has no uses, and its values are zeros. Adding moves the others. NULL without memory. */
OdmKeySlot *odm_table_add (OdmTable *table, guint64 key, GError **error);

/* By their numbers. Free them with odm_free. */
OdmKeySlot *odm_table_list (const OdmTable *table, GError **error);

void odm_table_clear (OdmTable *table);

/* Adds zeros, as odm_bytes_extend adds bytes, but gives NULL without memory. */
gpointer odm_bytes_try_extend (OdmBytes *bytes, gsize size, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmTable, odm_table_clear)
