/* The baseline's time, and how the distance between the ends disagrees with it. */
#pragma once

#include "model/encode/encoding.h"

ODM_SHARED void
odm_encode_guess (G_GNUC_UNUSED const OdmModelInput *input, const OdmGrounds *grounds,
                  OdmPlacedTrip *trip, float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
{
  const OdmGuess *guess = &trip->guess;
  numbers[0] = odm_squash (2 * (guess->time - guess->excess - grounds->baseline.usual_time), 8);
  numbers[1] = odm_guess_mark_missing (guess, &grounds->baseline, ODM_SIZE_ENDS);
  /* A layout has learnt the times of rare trips by heart. */
  if (odm_places_are_on_globe (&grounds->places) && guess->best < ODM_SIZE_ENDS)
    numbers[2] = odm_guess_compare (guess, ODM_SIZE_ENDS);
}

#ifdef ODM_FITS_ENCODINGS

const OdmEncoding odm_guess_encoding = {
  "guess",
  { "sizes" },
  .n_numbers = 3,
  .is_of_pair = TRUE,
};

#endif
