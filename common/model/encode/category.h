/* A column of text, booleans or whole numbers. One that it has not seen is as a missing one. */
#pragma once

#include "model/encode/encoding.h"

ODM_SHARED void
odm_encode_category (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                     OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  guint64 key = trip->departure->values[input->column].key;
  if (key == 0)
    return;
  key = odm_mix_keys (key, input->salt);
  odm_sheet_open_bag (sheet);
  odm_sheet_add (sheet, key, 1);
  if (odm_sheet_put_tally (sheet, key, TRUE, trip->guess.best >= ODM_SIZE_ENDS, numbers) > 0)
    trip->known_columns |= 1U << input->column;
}

#ifdef ODM_FITS_ENCODINGS

/* Fractions that keep coming back may be codes, such as 1.2 for a depot's second van. */
#define MOST_CODES 64
#define FEWEST_USES 10

static gboolean
fit_category (OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmExamples examples)
{
  g_autofree float *fractions = g_new (float, ODM_MOST_SAMPLED);
  gsize n_values = 0, n_lists = 0, n_fractions = 0, n_codes = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    OdmInputValue value = odm_examples_get_sampled (examples, i)->departure.values[input->column];
    n_values += value.key != 0;
    n_lists += value.n_items > 0;
    fractions[n_fractions] = value.number;
    n_fractions += odm_is_fraction (value.number) ? 1 : 0;
  }
  odm_sort_floats (fractions, n_fractions);
  for (gsize i = 0; i < n_fractions; i++)
    n_codes += i == 0 || fractions[i] != fractions[i - 1];
  return n_values > 0 && !odm_is_most (n_lists, n_values)
         && (2 * n_fractions < n_values || n_codes <= MIN (MOST_CODES, n_fractions / FEWEST_USES));
}

const OdmEncoding odm_category_encoding = {
  "category",      .n_numbers = ODM_TALLY_NUMBERS,
  .n_bags = 1,     .rate = 1,
  .shrinkage = 25, .dropout = 0.1F,
  .fewest = 4,     .fit = fit_category,
  .most_terms = 1,
};

#endif
