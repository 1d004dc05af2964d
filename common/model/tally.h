/* How the trips that share a key ran against the baseline: what others call target statistics.
 *
 * A trip that is being learnt sees only the folds, or stretches of time, that it is not in. Given
 * all other trips, a network would learn each key's total, and work out the trip's own time from
 * the difference. */
#pragma once

#include "model/arithmetic.h"
#include "model/table.h"

#define ODM_TALLY_FOLDS 32
#define ODM_TALLY_NUMBERS 4

/* Sums of ln(eta / a guess). */
typedef struct {
  float best, by_ends; /* by the best size of each trip, and by its ends alone */
  float haste;         /* of those that were far faster than the first */
} OdmTally;

typedef struct {
  float count;
  OdmTally sums;
} OdmFold;

typedef struct {
  OdmTable totals; /* its uses are the trips, and its values an OdmTally */
  OdmFold *folds;  /* for each key and fold, from odm_alloc; NULL unless it is learning */
} OdmTallies;

#define ODM_TALLY_FLOATS (sizeof (OdmTally) / sizeof (float))

/* So many trips halve the pull of a mean towards 0. */
#define ODM_TALLY_PRIOR 3

ODM_SHARED void
odm_tally_add (OdmTally *sums, float factor, OdmTally more)
{
  sums->best += factor * more.best;
  sums->by_ends += factor * more.by_ends;
  sums->haste += factor * more.haste;
}

ODM_SHARED OdmFold *
odm_tallies_get_fold (const OdmTallies *tallies, guint32 number, int fold)
{
  return tallies->folds + (gsize) number * ODM_TALLY_FOLDS + fold;
}

/* Returns how many trips it speaks of. For a `fold` of -1, those are all. */
ODM_SHARED float
odm_tallies_describe (const OdmTallies *tallies, guint64 key, int fold, gboolean by_ends,
                      float numbers[ODM_TALLY_NUMBERS])
{
  OdmKeySlot slot = odm_table_find (&tallies->totals, key);
  if (!(slot.uses > 0))
    return 0;
  OdmFold seen = { slot.uses, *(OdmTally *) odm_table_get_values (&tallies->totals, slot.number) };
  if (fold >= 0) {
    seen.count -= odm_tallies_get_fold (tallies, slot.number, fold)->count;
    odm_tally_add (&seen.sums, -1, odm_tallies_get_fold (tallies, slot.number, fold)->sums);
  }
  float scale = 5 / (seen.count + ODM_TALLY_PRIOR);
  numbers[0] = 2 * odm_saturate (seen.count, 3 * ODM_TALLY_PRIOR);
  numbers[1] = by_ends ? 0 : scale * seen.sums.best;
  numbers[2] = by_ends ? scale * seen.sums.by_ends : 0;
  numbers[3] = 2 * scale * seen.sums.haste;
  return seen.count;
}
