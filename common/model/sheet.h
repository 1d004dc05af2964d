/* Where encodings write a sample for the engine. They name embedding rows by keys. */
#pragma once

#include "model/engine/engine.h"
#include "model/tally.h"

/* What a model has learnt by key. */
typedef struct {
  OdmTable rows; /* a key's number is its row */
  OdmTallies tallies;
} OdmVocabulary;

/* Before there are rows, a sample's keys are listed in the place of its terms. */
typedef struct {
  guint64 *keys;
  guint64 tallied[ODM_MOST_INPUTS + 4]; /* those whose tallies it belongs to */
  guint n_tallied;
} OdmKeyList;

typedef struct {
  OdmKeyMap rows;
  const OdmTallies *tallies;
  OdmKeyList *list; /* NULL unless keys are being counted */
  int fold;         /* of the tallies, which it must not see; -1 unless it is being learnt */

  float *numbers;
  guint32 *starts; /* the next bag's */
  OdmTerm *terms;
  guint32 n_terms; /* with those of the samples before it */

  guint64 *random; /* NULL unless it is being learnt */
  float dropout;   /* the share of samples that then do not see a bag of the input at hand */
  float scale;     /* of the open bag; 0 if it is dropped */
} OdmSheet;

/* The numbers are zeros. From `first_term` on there is room for the most that the spec may add. */
ODM_SHARED OdmSheet
odm_sheet_new (const OdmVocabulary *vocabulary, float *numbers, guint32 *starts, OdmTerm *terms,
               guint32 first_term)
{
  OdmSheet sheet = {};
  sheet.rows = vocabulary->rows.map;
  sheet.tallies = &vocabulary->tallies;
  sheet.fold = -1;
  sheet.numbers = numbers;
  sheet.starts = starts;
  sheet.terms = terms;
  sheet.n_terms = first_term;
  return sheet;
}

/* For one of these samples. */
ODM_SHARED OdmSheet
odm_sheet_start (const OdmVocabulary *vocabulary, const OdmNetwork *network,
                 const OdmSamples *samples, gsize sample, guint32 first_term)
{
  float *numbers = samples->numbers + sample * network->n_numbers;
  for (guint i = 0, count = network->n_numbers; i < count; i++)
    numbers[i] = 0;
  return odm_sheet_new (vocabulary, numbers, odm_samples_get_starts (samples, network, sample),
                        samples->terms, first_term);
}

/* An encoding opens its bags in turn, and may leave the last ones out. */
ODM_SHARED void
odm_sheet_open_bag (OdmSheet *sheet)
{
  *sheet->starts++ = sheet->n_terms;
  sheet->scale = !sheet->random ? 1
                                : (float) (odm_random (sheet->random) >= sheet->dropout)
                                      / (1 - sheet->dropout);
}

/* To the open bag. A key without a row adds nothing. Returns how many other trips have it. */
ODM_SHARED float
odm_sheet_add (OdmSheet *sheet, guint64 key, float share)
{
  if (sheet->list) {
    sheet->list->keys[sheet->n_terms++] = key;
    return 0;
  }
  OdmKeySlot slot = odm_key_map_look_up (&sheet->rows, key);
  OdmTerm term = { slot.number, share * sheet->scale };
  if (slot.key != 0 && sheet->scale > 0)
    sheet->terms[sheet->n_terms++] = term;
  return slot.uses - (sheet->fold >= 0 ? 1.0F : 0);
}

/* Reads how the trips with this key ran into ODM_TALLY_NUMBERS numbers, and returns their count.
 * A trip that `belongs` there is among them once it has been learnt. */
ODM_SHARED float
odm_sheet_put_tally (OdmSheet *sheet, guint64 key, gboolean belongs, gboolean by_ends,
                     float *numbers)
{
  if (sheet->list && belongs)
    sheet->list->tallied[sheet->list->n_tallied++] = key;
  return odm_tallies_describe (sheet->tallies, key, sheet->fold, by_ends, numbers);
}
