#include "model/sheet.h"

/* So many other trips know a key half well. */
#define WELL_KNOWN 100

float
odm_sheet_put_tally (OdmSheet *sheet, guint64 key, gboolean belongs, gboolean by_ends,
                     float *numbers)
{
  if (belongs)
    odm_bytes_append (&sheet->tallied, &key, sizeof key);
  return odm_tallies_describe (&sheet->vocabulary->tallies, key, sheet->fold, by_ends, numbers);
}

void
odm_sheet_judge_bag (const OdmSheet *sheet, guint32 bag, float shares[2])
{
  const OdmKeyedTerm *terms = (const OdmKeyedTerm *) sheet->keyed.data;
  float own_uses = sheet->fold >= 0 ? 1 : 0, count = 0, known = 0, well = 0;
  for (gsize i = 0; i < sheet->keyed.size / sizeof *terms; i++) {
    if (terms[i].bag != bag)
      continue;
    float uses = odm_table_find (&sheet->vocabulary->rows, terms[i].key)->uses - own_uses;
    count++;
    known += uses >= 2 ? 1 : 0;
    well += uses >= 2 ? odm_saturate (uses, WELL_KNOWN) : 0;
  }
  shares[0] = known / MAX (count, 1);
  shares[1] = well / MAX (count, 1);
}

float *
odm_sheet_begin_sample (OdmSheet *sheet, int fold)
{
  if (sheet->count == 0) {
    sheet->numbers.size = sheet->starts.size = sheet->terms.size = 0;
    odm_bytes_append (&sheet->starts, &(guint32){ 0 }, sizeof (guint32));
  }
  sheet->bag = 0;
  sheet->fold = fold;
  sheet->keyed.size = sheet->tallied.size = 0;
  gsize size = sheet->network->n_numbers * sizeof (float);
  return memset (odm_bytes_extend (&sheet->numbers, size), 0, size);
}

void
odm_sheet_end_sample (OdmSheet *sheet)
{
  const OdmKeyedTerm *keyed = (const OdmKeyedTerm *) sheet->keyed.data;
  const OdmTable rows = sheet->vocabulary->rows;
  gsize n_keyed = sheet->keyed.size / sizeof *keyed, n_bags = sheet->network->n_bags, at = 0;
  odm_bytes_reserve (&sheet->terms, n_keyed * sizeof (OdmTerm));
  OdmTerm *terms = (OdmTerm *) sheet->terms.data;
  guint32 *ends = odm_bytes_extend (&sheet->starts, n_bags * sizeof *ends);
  gsize n_terms = sheet->terms.size / sizeof *terms;
  for (gsize bag = 0; bag < n_bags; bag++) {
    for (; at < n_keyed && keyed[at].bag == bag; at++) {
      const OdmKeySlot *slot = odm_table_find (&rows, keyed[at].key);
      terms[n_terms] = (OdmTerm){ slot->number, keyed[at].share };
      n_terms += slot->key != 0;
    }
    ends[bag] = (guint32) n_terms;
  }
  sheet->terms.size = n_terms * sizeof *terms;
  sheet->count++;
}

OdmSamples
odm_sheet_take_samples (OdmSheet *sheet)
{
  OdmSamples samples = { sheet->count, (const float *) sheet->numbers.data,
                         (const guint32 *) sheet->starts.data, (const OdmTerm *) sheet->terms.data,
                         sheet->goals };
  sheet->count = 0;
  return samples;
}

void
odm_sheet_clear (OdmSheet *sheet)
{
  odm_bytes_clear (&sheet->keyed);
  odm_bytes_clear (&sheet->tallied);
  odm_bytes_clear (&sheet->numbers);
  odm_bytes_clear (&sheet->starts);
  odm_bytes_clear (&sheet->terms);
}
