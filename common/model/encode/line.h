/* The straight line between two points. Nothing is looked up by it, so that a matrix can work out
 * all that has been learnt about places once for each. */
#pragma once

#include "model/encode/encoding.h"

/* Streets run in grids, so the direction comes with its harmonics. */
#define ODM_LINE_HARMONICS 4

#define ODM_LINE_NUMBERS (5 + 2 * ODM_LINE_HARMONICS)

/* From the baseline's size of the ends. Unlike odm_exp alone, compilers turn this into vectors. */
ODM_SHARED float
odm_line_get_length (float size)
{
  return (float) odm_log_to_seconds (size);
}

/* The numbers lie `step` apart. */
ODM_SHARED void
odm_line_describe (float east, float north, float size, float length, float *numbers, gsize step)
{
  float flat = sqrtf (east * east + north * north) + 1e-3F;
  float cosine = east / flat, sine = north / flat, wave[] = { cosine, sine };
  numbers[0] = 1.5F * odm_squash (size, 6);
  numbers[step] = odm_squash (length, 8) - 1;
  numbers[2 * step] = 3 - 3 * odm_saturate (length, 0.1F);
  numbers[3 * step] = odm_squash (length * cosine, 4);
  numbers[4 * step] = odm_squash (length * sine, 4);
  for (gsize i = 5; i < ODM_LINE_NUMBERS; i += 2) {
    numbers[i * step] = wave[0];
    numbers[(i + 1) * step] = wave[1];
    float turned = wave[0] * cosine - wave[1] * sine;
    wave[1] = wave[0] * sine + wave[1] * cosine;
    wave[0] = turned;
  }
}

ODM_SHARED void
odm_encode_line (G_GNUC_UNUSED const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                 OdmPlacedTrip *trip, float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
{
  const float *from = trip->ends[0].axes, *to = trip->ends[1].axes;
  float size = trip->guess.sizes[ODM_SIZE_ENDS];
  if (!isnan (size))
    odm_line_describe (to[0] - from[0], to[1] - from[1], size, odm_line_get_length (size), numbers,
                       1);
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_line (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
          G_GNUC_UNUSED OdmExamples examples)
{
  return odm_places_are_on_globe (&grounds->places);
}

const OdmEncoding odm_line_encoding = {
  "line", { "ends" }, .n_numbers = ODM_LINE_NUMBERS, .fit = fit_line, .is_of_pair = TRUE,
};

#endif
