/* Numbers different keys from 1, for any number of threads. Only a new key takes a lock. */
#pragma once

#include <stdatomic.h>

#include "index/key-table.h"
#include "support/memory.h"

#define ODM_KEY_SHARD_BITS 4

/* Links and zones are mostly numbered from 0 already, and those keys need no hashing. */
#define ODM_SMALL_KEYS ((guint64) 1 << 20)

/* Open addressing, at most half full. Threads may still be reading the older, smaller ones. */
typedef struct OdmKeyShard {
  struct OdmKeyShard *older;
  guint bits;
  gsize n_keys;
  struct OdmNumberedKey {
    gint64 key;
    _Atomic guint32 number; /* 0 until the key is set */
  } entries[];
} OdmKeyShard;

typedef struct {
  _Atomic guint32 *of_small_keys;
  OdmKeyShard *_Atomic shards[1 << ODM_KEY_SHARD_BITS];
  GMutex locks[1 << ODM_KEY_SHARD_BITS];
  _Atomic guint32 n_keys;
} OdmKeyNumbers;

void odm_key_numbers_init (OdmKeyNumbers *numbers);
void odm_key_numbers_clear (OdmKeyNumbers *numbers);

/* Only for odm_key_numbers_get. */
guint32 odm_key_numbers_add (OdmKeyNumbers *numbers, gint64 key);

static inline gsize
odm_key_get_shard (gint64 key)
{
  return odm_key_get_hash (key) >> (64 - ODM_KEY_SHARD_BITS);
}

static inline gsize
odm_key_shard_get_place (const OdmKeyShard *shard, gint64 key)
{
  return odm_key_get_hash (key) << ODM_KEY_SHARD_BITS >> (64 - shard->bits);
}

/* The key's entry and its number, or else the empty entry where it belongs, and 0. */
static inline struct OdmNumberedKey *
odm_key_shard_find (OdmKeyShard *shard, gint64 key, guint32 *number)
{
  gsize at = odm_key_shard_get_place (shard, key);
  while ((*number = atomic_load_explicit (&shard->entries[at].number, memory_order_acquire))
         && shard->entries[at].key != key)
    at = (at + 1) & (((gsize) 1 << shard->bits) - 1);
  return &shard->entries[at];
}

static inline void
odm_key_numbers_prefetch (OdmKeyNumbers *numbers, gint64 key)
{
  const OdmKeyShard *shard =
      (guint64) key < ODM_SMALL_KEYS ? NULL : numbers->shards[odm_key_get_shard (key)];
  if (shard)
    odm_prefetch (&shard->entries[odm_key_shard_get_place (shard, key)]);
}

static inline guint32
odm_key_numbers_get (OdmKeyNumbers *numbers, gint64 key)
{
  OdmKeyShard *shard;
  guint32 number = 0;
  if ((guint64) key < ODM_SMALL_KEYS)
    number = atomic_load_explicit (&numbers->of_small_keys[key], memory_order_relaxed);
  else if ((shard = numbers->shards[odm_key_get_shard (key)]))
    odm_key_shard_find (shard, key, &number);
  return G_LIKELY (number) ? number : odm_key_numbers_add (numbers, key);
}
