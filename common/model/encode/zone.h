/* An end that is a zone, or a route's first or last link: a category with a place in the layout. */
#pragma once

#include "model/encode/encoding.h"

ODM_SHARED void
odm_encode_zone (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                 OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  const OdmEnd *end = &trip->ends[input->column];
  guint64 key = odm_mix_keys (end->key, input->salt);
  gboolean by_ends = trip->guess.best >= ODM_SIZE_ENDS;
  odm_sheet_open_bag (sheet);
  odm_sheet_add (sheet, key, 1);
  odm_sheet_put_tally (sheet, key, TRUE, by_ends, numbers);
  for (guint axis = 0; by_ends && axis < ODM_N_AXES; axis++)
    numbers[ODM_TALLY_NUMBERS + axis] = odm_squash (1.5F * end->axes[axis], 4);
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_zone (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
          G_GNUC_UNUSED OdmExamples examples)
{
  return grounds->places.kind != ODM_ENDS_POINTS;
}

const OdmEncoding odm_zone_encoding = {
  "zone",
  { "origin", "destination" },
  .n_numbers = ODM_TALLY_NUMBERS + ODM_N_AXES,
  .n_bags = 1,
  .rate = 1,
  .shrinkage = 20,
  .dropout = 0.05F,
  .fewest = 6,
  .fit = fit_zone,
  .most_terms = 1,
  .is_of_end = TRUE,
};

#endif
