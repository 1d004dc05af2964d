/* The block that a reducer adds to a batch. Threads write their own rows of it in place, so each
 * thread's first row must be a multiple of 8, and no two share a bitmap's byte. */
#pragma once

#include "batch/block.h"
#include "estimate/estimator.h"
#include "model/model.h"

/* In this order, a model's columns and the classic rule's are each one run. */
typedef enum {
  ODM_ANSWER_DISTRUSTED,
  ODM_ANSWER_METRES,
  ODM_ANSWER_P50,
  ODM_ANSWER_MEAN,
  ODM_ANSWER_P10,
  ODM_ANSWER_P90,
  ODM_ANSWER_ESTIMATE,
  ODM_ANSWER_BASIS,
  ODM_ANSWER_ETA_Z,
  ODM_ANSWER_TRAJLEN,
  ODM_ANSWER_SPREAD,
  ODM_N_ANSWERS
} OdmAnswerColumn;

const char *odm_answer_column_name (OdmAnswerColumn column);

typedef struct {
  GBytes *block;
  OdmColumnRoom columns[ODM_N_ANSWERS]; /* zeros for one that is left out */
  guint8 *bases;                        /* an OdmBasis for each row */
} OdmAnswerBlock;

/* `wanted` has a bit for each column. It borrows `bases`, which has a byte for each row. */
void odm_answer_block_init (OdmAnswerBlock *answers, OdmLender lender, const char *prefix,
                            gsize n_rows, guint wanted, guint8 *bases);

/* NaN is a missing value. */
static inline void
odm_answer_block_set (const OdmAnswerBlock *answers, OdmAnswerColumn column, gsize row,
                      double number)
{
  const OdmColumnRoom *room = &answers->columns[column];
  if (!room->values)
    return;
  ((double *) room->values)[row] = isnan (number) ? 0 : number;
  if (isnan (number))
    odm_bitmap_unset (room->validity, row);
}

/* The times, the metres and the basis of so many rows from `first` on. */
void odm_answer_block_set_times (const OdmAnswerBlock *answers, gsize first, gsize count,
                                 const OdmLogTimes *times);

/* Once every row is set. */
GBytes *odm_answer_block_finish (OdmAnswerBlock *answers);
