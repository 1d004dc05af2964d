/* The cells of a user's own columns. A value means the same in every format: 7, 7.0 and "7" are one
 * category, and so are true, "True" and 1. */
#pragma once

#include <math.h>

#include "batch/batch.h"
#include "model/answer.h"
#include "model/slabs.h"

typedef struct {
  guint64 key;        /* as a category; 0 if it is missing or a list */
  float number;       /* NaN for text, and if it is missing or a list */
  guint32 n_items;    /* of a list; else 0 */
  const float *items; /* NaN if missing; text is a whole number from ODM_FIRST_TEXT_ITEM on */
} OdmInputValue;

#define ODM_NO_VALUE ((OdmInputValue){ .number = NAN })
#define ODM_FIRST_TEXT_ITEM 0x1p100F

static inline gboolean
odm_is_fraction (float number)
{
  return fabsf (number) < 0x1p23F && number != (float) (gint32) number;
}

/* NULL if the batch lacks it. */
const OdmColumn *odm_batch_find_input (const OdmBatch *batch, const char *name);

/* `column` may be NULL. Text that parts into as many items as the route has links
 * is a list too. The items are taken from the slabs. */
OdmInputValue odm_input_value_read (const OdmColumn *column, gsize row, gsize n_links,
                                    OdmSlabs *slabs);
