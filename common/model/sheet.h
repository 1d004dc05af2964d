/* Where encodings write a batch of samples for the engine. They name embedding rows by keys. */
#pragma once

#include "model/engine/engine.h"
#include "model/tally.h"

/* What a model has learnt by key. */
typedef struct {
  OdmTable rows; /* a key's number is its row */
  OdmTallies tallies;
} OdmVocabulary;

typedef struct {
  guint64 key;
  float share;
  guint32 bag;
} OdmKeyedTerm;

/* It starts as zeros but for the first two. */
typedef struct {
  const OdmVocabulary *vocabulary;
  const OdmNetwork *network;

  /* Of the sample at hand. */
  guint32 bag;
  int fold;                /* of the tallies, which it must not see; -1 unless it is being learnt */
  OdmBytes keyed, tallied; /* OdmKeyedTerm; keys */

  gsize count;
  OdmBytes numbers, starts, terms;
  OdmGoal goals[ODM_BATCH];
} OdmSheet;

/* To the current bag. A key without a row adds nothing. */
static inline void
odm_sheet_add (OdmSheet *sheet, guint64 key, float share)
{
  odm_key_map_prefetch (&sheet->vocabulary->rows.map, key);
  *(OdmKeyedTerm *) odm_bytes_extend (&sheet->keyed, sizeof (OdmKeyedTerm)) =
      (OdmKeyedTerm){ key, share, sheet->bag };
}

/* Reads how the trips with this key ran into ODM_TALLY_NUMBERS numbers, and returns their count.
 * A trip that `belongs` there is among them once it has been learnt. */
float odm_sheet_put_tally (OdmSheet *sheet, guint64 key, gboolean belongs, gboolean by_ends,
                           float *numbers);

/* How well other trips know the keys of a bag: the share that they know at all, and well. */
void odm_sheet_judge_bag (const OdmSheet *sheet, guint32 bag, float shares[2]);

/* Returns the sample's numbers. */
float *odm_sheet_begin_sample (OdmSheet *sheet, int fold);
void odm_sheet_end_sample (OdmSheet *sheet);

/* Good until the next sample begins, which then starts a new batch. */
OdmSamples odm_sheet_take_samples (OdmSheet *sheet);

void odm_sheet_clear (OdmSheet *sheet);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmSheet, odm_sheet_clear)
