/* A column of text, booleans or whole numbers. One that it has not seen is as a missing one. */
#include "model/encode/encoding.h"

static gboolean
fit (OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmExamples examples)
{
  gsize count = 0, n_values = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    OdmInputValue value = odm_examples_get_sampled (examples, i)->departure.values[input->column];
    n_values += value.key != 0 || !isnan (value.number);
    count += value.key != 0;
  }
  return odm_is_most (count, n_values);
}

static void
encode (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmTrip *trip,
        float *numbers, OdmSheet *sheet)
{
  guint64 key = trip->departure->values[input->column].key;
  if (key == 0)
    return;
  key = odm_mix_keys (key, input->salt);
  odm_sheet_add (sheet, key, 1);
  odm_sheet_put_tally (sheet, key, TRUE, trip->guess.best >= ODM_SIZE_ENDS, numbers);
}

const OdmEncoding odm_category_encoding = {
  "category",       .n_numbers = ODM_TALLY_NUMBERS,
  .n_bags = 1,      .rate = 1,
  .shrinkage = 25,  .dropout = 0.1F,
  .fewest = 4,      .fit = fit,
  .encode = encode,
};
