#include "index/join/key-numbers.h"

#include "support/threads.h"

#define FIRST_BITS 8

void
odm_key_numbers_init (OdmKeyNumbers *numbers)
{
  *numbers = (OdmKeyNumbers){ .of_small_keys = g_malloc0_n (ODM_SMALL_KEYS, sizeof (guint32)) };
}

void
odm_key_numbers_clear (OdmKeyNumbers *numbers)
{
  g_free (numbers->of_small_keys);
  for (gsize i = 0; i < G_N_ELEMENTS (numbers->shards); i++) {
    for (OdmKeyShard *shard = numbers->shards[i], *older; shard; shard = older) {
      older = shard->older;
      g_free (shard);
    }
    g_mutex_clear (&numbers->locks[i]);
  }
}

static void
put (OdmKeyShard *shard, gint64 key, guint32 number)
{
  guint32 none;
  struct OdmNumberedKey *entry = odm_key_shard_find (shard, key, &none);
  entry->key = key;
  atomic_store_explicit (&entry->number, number, memory_order_release);
  shard->n_keys++;
}

static OdmKeyShard *
grow (OdmKeyShard *older)
{
  guint bits = older ? older->bits + 1 : FIRST_BITS;
  OdmKeyShard *shard = g_malloc0 (sizeof *shard + (sizeof *shard->entries << bits));
  shard->older = older;
  shard->bits = bits;
  for (gsize at = 0; older && at < (gsize) 1 << older->bits; at++)
    if (older->entries[at].number)
      put (shard, older->entries[at].key, older->entries[at].number);
  return shard;
}

guint32
odm_key_numbers_add (OdmKeyNumbers *numbers, gint64 key)
{
  gsize which = odm_key_get_shard (key);
  ODM_LOCK (&numbers->locks[which]);
  if ((guint64) key < ODM_SMALL_KEYS) {
    if (numbers->of_small_keys[key] == 0)
      numbers->of_small_keys[key] = ++numbers->n_keys;
    return numbers->of_small_keys[key];
  }
  OdmKeyShard *shard = numbers->shards[which];
  if (!shard || shard->n_keys == (gsize) 1 << (shard->bits - 1))
    numbers->shards[which] = shard = grow (shard);
  guint32 number;
  odm_key_shard_find (shard, key, &number);
  if (number == 0)
    put (shard, key, number = ++numbers->n_keys);
  return number;
}
