/* A column of numbers, by their rank in the history. So no unit and no outlier matters. */
#pragma once

#include "model/encode/encoding.h"

/* The size is there too, for a tail that matters, such as heavy rain. */
ODM_SHARED void
odm_encode_number (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                   OdmPlacedTrip *trip, float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
{
  const float *knots = odm_input_get_state (input);
  float number = trip->departure->values[input->column].number, lowest = knots[0],
        highest = knots[ODM_RANK_KNOTS - 1];
  if (isnan (number))
    return;
  trip->known_columns |= 1U << input->column;
  numbers[0] = 0.5F;
  numbers[1] = 0.3F * odm_rank (knots, number);
  numbers[2] = 0.3F
               * odm_clamp (3 * (odm_clamp (number, lowest, highest) - knots[ODM_RANK_KNOTS / 2])
                                / (highest - lowest + 1e-30F),
                            -3, 3);
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_number (OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmExamples examples)
{
  g_autofree float *numbers = g_new (float, ODM_MOST_SAMPLED);
  gsize count = 0, n_values = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    OdmInputValue value = odm_examples_get_sampled (examples, i)->departure.values[input->column];
    n_values += value.key != 0;
    numbers[count] = value.number;
    count += !isnan (value.number);
  }
  odm_ranks_fit (odm_input_get_state (input), numbers, count);
  /* Words such as n/a among numbers are missing values. */
  return 4 * count > n_values;
}

const OdmEncoding odm_number_encoding = {
  "number",
  .n_numbers = 3,
  .n_state = ODM_RANK_KNOTS,
  .fit = fit_number,
};

#endif
