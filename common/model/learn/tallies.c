#include "model/learn/lesson.h"

/* Later keys get no tally, which bounds the memory for pairs of links. */
#define MOST_KEYS 1000000

/* A float counts no further than all folds of this, and the mean is settled by then. */
#define MOST_TRIPS 0x1p18F

#define LARGEST_MISS 0.8F
#define LARGEST_MISS_BY_ENDS 1.5F
#define HASTY 0.5F

static gboolean
has_room (const OdmTable *table, guint64 key)
{
  return table->map.count < MOST_KEYS || odm_table_find (table, key).key != 0;
}

static OdmTally *
get_tally (const OdmTable *table, const OdmKeySlot *slot)
{
  return (OdmTally *) odm_table_get_values (table, slot->number);
}

gboolean
odm_fold_add (OdmTable *fold, guint64 key, float miss, float miss_by_ends, GError **error)
{
  if (!has_room (fold, key))
    return TRUE;
  OdmKeySlot *slot = odm_table_add (fold, key, error);
  if (slot && slot->uses < MOST_TRIPS) {
    slot->uses++;
    odm_tally_add (
        get_tally (fold, slot), 1,
        (OdmTally){ odm_clamp (miss, -LARGEST_MISS, LARGEST_MISS),
                    odm_clamp (miss_by_ends, -LARGEST_MISS_BY_ENDS, LARGEST_MISS_BY_ENDS),
                    odm_clamp (-miss - HASTY, 0, 1) });
  }
  return slot != NULL;
}

/* ---- All folds ---- */

#define KEYS_A_TASK 16384

static gboolean
number_keys (OdmTable *totals, const OdmTable *fold, GError **error)
{
  OdmKeySlot *slots = odm_table_list (fold, error);
  gboolean is_well = slots != NULL;
  for (guint32 i = 0; is_well && i < fold->map.count && totals->map.count < MOST_KEYS; i++) {
    odm_key_map_prefetch (&totals->map, slots[MIN (i + 16, fold->map.count - 1)].key);
    is_well = odm_table_add (totals, slots[i].key, error) != NULL;
  }
  odm_free (slots);
  return is_well;
}

typedef struct {
  OdmTallies *tallies;
  const OdmTable *folds;
} Summing;

static gboolean
clear_folds (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmTallies *tallies = ((const Summing *) data)->tallies;
  gsize first = task * KEYS_A_TASK;
  memset (odm_tallies_get_fold (tallies, (guint32) first, 0), 0,
          MIN (tallies->totals.map.count - first, KEYS_A_TASK) * ODM_TALLY_FOLDS
              * sizeof (OdmFold));
  return TRUE;
}

static gboolean
place_fold (gsize fold, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmTallies *tallies = ((const Summing *) data)->tallies;
  const OdmTable *own = &((const Summing *) data)->folds[fold];
  for (gsize i = 0; i < own->map.n_slots; i++) {
    const OdmKeySlot *slot = &own->map.slots[i];
    odm_key_map_prefetch (&tallies->totals.map,
                          own->map.slots[MIN (i + 32, own->map.n_slots - 1)].key);
    guint32 number =
        slot->key != 0 ? odm_key_map_find (&tallies->totals.map, slot->key) : ODM_NO_NUMBER;
    if (number != ODM_NO_NUMBER)
      *odm_tallies_get_fold (tallies, number, (int) fold) =
          (OdmFold){ slot->uses, *get_tally (own, slot) };
  }
  return TRUE;
}

static gboolean
sum_folds (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmTallies *tallies = ((const Summing *) data)->tallies;
  const OdmKeyMap *map = &tallies->totals.map;
  for (gsize i = task * KEYS_A_TASK; i < MIN ((task + 1) * KEYS_A_TASK, map->n_slots); i++) {
    OdmKeySlot *slot = &map->slots[i];
    for (int fold = 0; slot->key != 0 && fold < ODM_TALLY_FOLDS; fold++) {
      const OdmFold *own = odm_tallies_get_fold (tallies, slot->number, fold);
      slot->uses += own->count;
      odm_tally_add (get_tally (&tallies->totals, slot), 1, own->sums);
    }
  }
  return TRUE;
}

/* The newest first, since there is room for only so many keys. */
gboolean
odm_tallies_take_folds (OdmTallies *tallies, const OdmTable folds[ODM_TALLY_FOLDS],
                        const OdmTeacher *teacher, GError **error)
{
  const OdmKeyMap *map = &tallies->totals.map;
  for (int fold = ODM_TALLY_FOLDS; fold-- > 0 && map->count < MOST_KEYS;)
    if (!number_keys (&tallies->totals, &folds[fold], error))
      return FALSE;
  Summing summing = { tallies, folds };
  return (tallies->folds =
              odm_try_alloc ((gsize) map->count * ODM_TALLY_FOLDS * sizeof (OdmFold), error))
         && odm_pool_run (teacher->pool, (map->count + KEYS_A_TASK - 1) / KEYS_A_TASK, clear_folds,
                          &summing, teacher->cancel, error)
         && odm_pool_run (teacher->pool, ODM_TALLY_FOLDS, place_fold, &summing, teacher->cancel,
                          error)
         && odm_pool_run (teacher->pool, (map->n_slots + KEYS_A_TASK - 1) / KEYS_A_TASK, sum_folds,
                          &summing, teacher->cancel, error);
}
