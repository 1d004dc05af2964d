/* Divides finished trips by time into earlier ones to learn from and later ones to score.
 *
 * The same batches go by more than once: first to settle the moment, then to be marked. An earlier
 * trip has finished by that moment, and a later one departs at it or after, so nothing leaks. If no
 * trip has a depart, their order stands for time. */
#pragma once

#include "odmatch.h"
#include "support/error.h"

typedef enum {
  ODM_SIDE_EARLIER,
  ODM_SIDE_LATER,
  ODM_SIDE_NEITHER, /* under way at the moment, or without a depart */
  ODM_N_SIDES
} OdmSide;

typedef struct OdmTimeSplit OdmTimeSplit;

OdmTimeSplit *odm_time_split_new (void);
void odm_time_split_free (OdmTimeSplit *split);

/* Takes a source's batch. */
void odm_time_split_add (OdmTimeSplit *split, const OdmBatch *batch);

/* Splits at `moment`, or if that is NaN, so that about `later_share` of the trips are later. Fails
 * if a side would be empty. */
gboolean odm_time_split_settle (OdmTimeSplit *split, double moment, double later_share,
                                const OdmListener *listener, GError **error);

/* Unix seconds; NaN if the order stands for time. */
double odm_time_split_get_moment (const OdmTimeSplit *split);
guint64 odm_time_split_get_count (const OdmTimeSplit *split, OdmSide side);

/* One pass over the batches, in their order. */
typedef struct {
  const OdmTimeSplit *split;
  OdmSide side;
  guint64 n_seen; /* starts at 0 */
} OdmTimeSplitPass;

void odm_time_split_mark (OdmTimeSplitPass *pass, const OdmBatch *batch, gboolean *is_wanted);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTimeSplit, odm_time_split_free)
