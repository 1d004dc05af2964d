/* The sizes that a planner or a route gives the baseline, and how they disagree. */
#pragma once

#include "model/encode/encoding.h"

ODM_SHARED void
odm_encode_sizes (G_GNUC_UNUSED const OdmModelInput *input, const OdmGrounds *grounds,
                  OdmPlacedTrip *trip, float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
{
  const OdmGuess *guess = &trip->guess;
  const OdmCurve *curves = grounds->baseline.times;
  *numbers++ = 1; /* the first layer's bias */
  for (int size = 0; size < ODM_SIZE_ENDS; size++) {
    *numbers++ = odm_guess_mark_missing (guess, &grounds->baseline, size);
    if (size != ODM_SIZE_SIMPLE_ETA)
      *numbers++ = odm_guess_compare (guess, size);
  }
  /* The planner's speed tells town from motorway. */
  float speed = guess->sizes[ODM_SIZE_DIST] - curves[ODM_SIZE_DIST].middle
                - guess->sizes[ODM_SIZE_SIMPLE_ETA] + curves[ODM_SIZE_SIMPLE_ETA].middle;
  *numbers = isnan (speed) ? 0 : odm_squash (4 * speed, 4);
}

#ifdef ODM_FITS_ENCODINGS

const OdmEncoding odm_sizes_encoding = {
  "sizes",
  { "sizes" },
  .n_numbers = 1 + 2 * ODM_SIZE_ENDS,
};

#endif
