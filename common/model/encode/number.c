/* A column of numbers, by their rank in the history. So no unit and no outlier matters. */
#include "model/encode/encoding.h"

void
odm_ranks_fit (float knots[ODM_RANK_KNOTS], float *values, gsize count)
{
  odm_sort_floats (values, count);
  for (guint i = 0; count > 0 && i < ODM_RANK_KNOTS; i++)
    knots[i] =
        odm_quantile (values, count, CLAMP ((double) i / (ODM_RANK_KNOTS - 1), 0.002, 0.998));
}

/* From -2 to 2. A value that many have stands in the middle of them. */
float
odm_rank (const float knots[ODM_RANK_KNOTS], float number)
{
  float rank = 0;
  for (guint i = 1; i < ODM_RANK_KNOTS; i++)
    rank += knots[i] > knots[i - 1]
                ? odm_clamp ((number - knots[i - 1]) / (knots[i] - knots[i - 1]), 0, 1)
            : number == knots[i] ? 0.5F
                                 : (float) (number > knots[i]);
  return rank * (4.0F / (ODM_RANK_KNOTS - 1)) - 2;
}

static gboolean
fit (OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmExamples examples)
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

/* The size is there too, for a tail that matters, such as heavy rain. */
static void
encode (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmTrip *trip,
        float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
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

const OdmEncoding odm_number_encoding = {
  "number", .n_numbers = 3, .n_state = ODM_RANK_KNOTS, .fit = fit, .encode = encode,
};
