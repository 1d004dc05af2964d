#include "model/tally.h"

/* Later keys get no tally, which bounds the memory for pairs of links. */
#define MOST_KEYS 1000000

#define LARGEST_MISS 0.8F
#define LARGEST_MISS_BY_ENDS 1.5F
#define HASTY 0.5F

/* So many trips halve the pull of a mean towards 0. */
#define PRIOR_TRIPS 3

typedef struct {
  float count;
  OdmTally sums;
} Fold;

static Fold *
get_fold (const OdmTallies *tallies, guint32 number, int fold)
{
  return (Fold *) tallies->folds.data + (gsize) number * ODM_TALLY_FOLDS + fold;
}

static void
add_sums (OdmTally *sums, float factor, OdmTally more)
{
  sums->best += factor * more.best;
  sums->by_ends += factor * more.by_ends;
  sums->haste += factor * more.haste;
}

gboolean
odm_tallies_add (OdmTallies *tallies, guint64 key, int fold, float miss, float miss_by_ends,
                 GError **error)
{
  if (tallies->totals.map.count >= MOST_KEYS && odm_table_find (&tallies->totals, key)->key == 0)
    return TRUE;
  OdmKeySlot *slot = odm_table_add (&tallies->totals, key, error);
  if (!slot
      || (slot->uses == 0
          && !odm_bytes_try_extend (&tallies->folds, ODM_TALLY_FOLDS * sizeof (Fold), error)))
    return FALSE;
  /* A float counts no further, and the mean is settled by then. */
  if (slot->uses >= 0x1p20F)
    return TRUE;
  OdmTally own = { odm_clamp (miss, -LARGEST_MISS, LARGEST_MISS),
                   odm_clamp (miss_by_ends, -LARGEST_MISS_BY_ENDS, LARGEST_MISS_BY_ENDS),
                   odm_clamp (-miss - HASTY, 0, 1) };
  slot->uses++;
  get_fold (tallies, slot->number, fold)->count++;
  add_sums ((OdmTally *) odm_table_get_values (&tallies->totals, slot->number), 1, own);
  add_sums (&get_fold (tallies, slot->number, fold)->sums, 1, own);
  return TRUE;
}

float
odm_tallies_describe (const OdmTallies *tallies, guint64 key, int fold, gboolean by_ends,
                      float numbers[ODM_TALLY_NUMBERS])
{
  const OdmKeySlot *slot = odm_table_find (&tallies->totals, key);
  if (!(slot->uses > 0))
    return 0;
  Fold seen = { slot->uses, *(OdmTally *) odm_table_get_values (&tallies->totals, slot->number) };
  if (fold >= 0) {
    seen.count -= get_fold (tallies, slot->number, fold)->count;
    add_sums (&seen.sums, -1, get_fold (tallies, slot->number, fold)->sums);
  }
  float scale = 5 / (seen.count + PRIOR_TRIPS);
  numbers[0] = 2 * odm_saturate (seen.count, 3 * PRIOR_TRIPS);
  numbers[1] = by_ends ? 0 : scale * seen.sums.best;
  numbers[2] = by_ends ? scale * seen.sums.by_ends : 0;
  numbers[3] = 2 * scale * seen.sums.haste;
  return seen.count;
}

void
odm_tallies_clear (OdmTallies *tallies)
{
  odm_table_clear (&tallies->totals);
  odm_bytes_clear (&tallies->folds);
}
