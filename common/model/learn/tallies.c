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

static gboolean
add_to_totals (OdmTable *totals, const OdmTable *fold, GError **error)
{
  OdmKeySlot *slots = odm_table_list (fold, error);
  gboolean is_well = slots != NULL;
  for (guint32 i = 0; is_well && i < fold->map.count; i++) {
    odm_key_map_prefetch (&totals->map, slots[MIN (i + 16, fold->map.count - 1)].key);
    if (!has_room (totals, slots[i].key))
      continue;
    OdmKeySlot *total = odm_table_add (totals, slots[i].key, error);
    if ((is_well = total != NULL)) {
      total->uses += slots[i].uses;
      odm_tally_add (get_tally (totals, total), 1, *get_tally (fold, &slots[i]));
    }
  }
  odm_free (slots);
  return is_well;
}

/* The newest first, since there is room for only so many keys. */
gboolean
odm_tallies_take_folds (OdmTallies *tallies, const OdmTable folds[ODM_TALLY_FOLDS], GError **error)
{
  for (int fold = ODM_TALLY_FOLDS; fold-- > 0;)
    if (!add_to_totals (&tallies->totals, &folds[fold], error))
      return FALSE;
  if (!odm_bytes_try_extend (&tallies->folds,
                             (gsize) tallies->totals.map.count * ODM_TALLY_FOLDS * sizeof (OdmFold),
                             error))
    return FALSE;
  for (int fold = 0; fold < ODM_TALLY_FOLDS; fold++) {
    const OdmKeyMap *map = &folds[fold].map;
    for (const OdmKeySlot *slot = map->slots; slot < map->slots + map->n_slots; slot++) {
      guint32 number =
          slot->key != 0 ? odm_key_map_find (&tallies->totals.map, slot->key) : ODM_NO_NUMBER;
      if (number != ODM_NO_NUMBER)
        *odm_tallies_get_fold (tallies, number, fold) =
            (OdmFold){ slot->uses, *get_tally (&folds[fold], slot) };
    }
  }
  return TRUE;
}
