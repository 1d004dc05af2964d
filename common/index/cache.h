/* The unfiltered summaries of heavy pairs of links, so that an airport is searched only once. A
 * slot is written once and never again, so no reader needs a lock. The CPU and the GPU both compile
 * this. */
#pragma once

#include "index/query.h"

#define ODM_CACHE_SLOTS 32768
#define ODM_CACHE_PROBES 4

enum {
  ODM_SLOT_FREE,
  ODM_SLOT_CLAIMED,
  ODM_SLOT_READY
};

typedef struct {
  guint state;
  gsize heads, runs; /* where the pair's two lists begin */
  OdmSummary summary;
} OdmCacheSlot;

#define ODM_CACHE_SIZE (ODM_CACHE_SLOTS * sizeof (OdmCacheSlot))

ODM_SHARED guint
odm_slot_get_state (const OdmCacheSlot *slot)
{
#ifdef __CUDA_ARCH__
  guint state = *(const volatile guint *) &slot->state;
  __threadfence ();
  return state;
#else
  return __atomic_load_n (&slot->state, __ATOMIC_ACQUIRE);
#endif
}

ODM_SHARED gboolean
odm_slot_advance (OdmCacheSlot *slot, guint from)
{
#ifdef __CUDA_ARCH__
  __threadfence ();
  return atomicCAS (&slot->state, from, from + 1) == from;
#else
  return __sync_bool_compare_and_swap (&slot->state, from, from + 1);
#endif
}

ODM_SHARED void
odm_slot_fill (OdmCacheSlot *slot, OdmPair pair, const OdmSummary *summary)
{
  slot->heads = pair.heads.begin;
  slot->runs = pair.runs.begin;
  slot->summary = *summary;
  odm_slot_advance (slot, ODM_SLOT_CLAIMED);
}

/* The pair's slot, or NULL. If *is_claimed, the caller must fill it. */
ODM_SHARED OdmCacheSlot *
odm_cache_find (OdmCacheSlot *cache, OdmPair pair, gboolean *is_claimed)
{
  guint64 hash =
      odm_scramble ((gint64) (odm_scramble ((gint64) pair.heads.begin) + pair.runs.begin)) >> 32;
  *is_claimed = FALSE;
  for (guint probe = 0; probe < ODM_CACHE_PROBES; probe++) {
    OdmCacheSlot *slot = &cache[(hash + probe) % ODM_CACHE_SLOTS];
    guint state = odm_slot_get_state (slot);
    if (state != ODM_SLOT_READY) {
      /* Whoever is filling this slot most likely has the same pair, so no other is taken. */
      *is_claimed = state == ODM_SLOT_FREE && odm_slot_advance (slot, ODM_SLOT_FREE);
      return *is_claimed ? slot : NULL;
    }
    if (slot->heads == pair.heads.begin && slot->runs == pair.runs.begin)
      return slot;
  }
  return NULL;
}
