/* Settles ends=auto: by the first kind that nine finished trips in ten have, or else the commonest.
 */
#pragma once

#include "trips/ends.h"

/* A matcher must hold its trips until they have voted, so only so many do. */
#define ODM_MATCHER_VOTES 100000

/* It starts as zeros. */
typedef struct {
  guint64 n_trips, n_with[ODM_N_ENDS];
} OdmEndsVote;

/* Counts the batch's finished trips, up to `most` in all. Returns whether there are so many. */
gboolean odm_ends_vote_add (OdmEndsVote *vote, const OdmBatch *batch, guint64 most);

/* ODM_ENDS_AUTO without votes. A model's kind wins if over a tenth of the trips have it. */
OdmEndsKind odm_ends_vote_for_matcher (const OdmEndsVote *vote, OdmEndsKind model_ends);

/* To a model, points tell more than zones. */
OdmEndsKind odm_ends_vote_for_model (const OdmEndsVote *vote);
