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
  OdmTable totals; /* its uses are the trips, and its values an OdmTally */
  OdmBytes folds;  /* only while learning */
} OdmTallies;

#define ODM_NO_TALLIES ((OdmTallies){ .totals.width = sizeof (OdmTally) / sizeof (float) })

gboolean odm_tallies_add (OdmTallies *tallies, guint64 key, int fold, float miss,
                          float miss_by_ends, GError **error);

/* Returns how many trips it speaks of. For a `fold` of -1, those are all. */
float odm_tallies_describe (const OdmTallies *tallies, guint64 key, int fold, gboolean by_ends,
                            float numbers[ODM_TALLY_NUMBERS]);

void odm_tallies_clear (OdmTallies *tallies);
