#include "trips/ends-vote.h"

#include "batch/batch.h"

gboolean
odm_ends_vote_add (OdmEndsVote *vote, const OdmBatch *batch, guint64 most)
{
  OdmEndColumns ends = odm_end_columns_find (batch);
  const OdmColumn *etas = odm_batch_find_of_type (batch, "eta", ODM_TYPE_FLOAT64);
  for (gsize row = 0; etas && row < etas->length && vote->n_trips < most; row++) {
    if (!(odm_column_get_number (etas, row) > 0))
      continue;
    gboolean has_any = FALSE;
    for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
      gboolean has_kind = odm_has_ends (&ends, kind, row);
      vote->n_with[kind] += has_kind ? 1 : 0;
      has_any |= has_kind;
    }
    vote->n_trips += has_any ? 1 : 0;
  }
  return vote->n_trips >= most;
}

static OdmEndsKind
count (const OdmEndsVote *vote, OdmEndsKind second, OdmEndsKind third)
{
  const OdmEndsKind order[] = { ODM_ENDS_LINKS, second, third };
  OdmEndsKind commonest = ODM_ENDS_AUTO;
  for (gsize i = 0; i < G_N_ELEMENTS (order) && vote->n_trips > 0; i++) {
    if (10 * vote->n_with[order[i]] >= 9 * vote->n_trips)
      return order[i];
    if (vote->n_with[order[i]] > vote->n_with[commonest])
      commonest = order[i];
  }
  return commonest;
}

OdmEndsKind
odm_ends_vote_for_matcher (const OdmEndsVote *vote, OdmEndsKind model_ends)
{
  return vote->n_with[model_ends] > vote->n_trips / 10
             ? model_ends
             : count (vote, ODM_ENDS_ZONES, ODM_ENDS_POINTS);
}

OdmEndsKind
odm_ends_vote_for_model (const OdmEndsVote *vote)
{
  return count (vote, ODM_ENDS_POINTS, ODM_ENDS_ZONES);
}
