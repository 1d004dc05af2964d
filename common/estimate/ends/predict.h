/* Times between two ends, from a fitted model. */
#pragma once

#include "estimate/ends/inputs.h"

/* All that depends on one end alone, so that a matrix computes it once for each place. */
typedef struct {
  OdmEnd end;
  gboolean is_near; /* to trips that the model learnt from */
  OdmEmbedding embeddings[ODM_ENDS_MEMBERS];
} OdmEncodedEnd;

void odm_ends_encode (const OdmEndsModel *model, const OdmGivenEnd *given, guint side,
                      OdmEncodedEnd *encoded);

typedef struct {
  const OdmEncodedEnd *from, *to;
  float hour; /* of the week, or NaN */
  float guesses[ODM_N_GUESSES];

  /* Set by odm_ends_predict. */
  guint guesses_used;
  OdmLogTimes answer;
} OdmEndsPrediction;

/* For up to ODM_MLP_ROWS. */
void odm_ends_predict (const OdmEndsModel *model, OdmEndsPrediction *rows, gsize count);

/* A coarse area that the end lies in, for following traffic; 0 if it is not known. */
guint64 odm_ends_find_area (const OdmEndsModel *model, const OdmGivenEnd *given);
