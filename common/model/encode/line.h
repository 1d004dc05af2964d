/* The straight line between two points. Nothing is looked up by it, so that a matrix can work out
 * all that has been learnt about places once for each. */
#pragma once

#include "model/encode/encoding.h"

/* Streets run in grids, so the direction comes with its harmonics. */
#define ODM_LINE_HARMONICS 4

#define ODM_LINE_NUMBERS (5 + 2 * ODM_LINE_HARMONICS)

/* `size` is the baseline's for the ends, and `length` is e to that. */
ODM_SHARED void
odm_line_describe (float east, float north, float size, float length, float numbers[ODM_LINE_NUMBERS])
{
  float flat = sqrtf (east * east + north * north) + 1e-3F;
  float cosine = east / flat, sine = north / flat, wave[] = { cosine, sine };
  *numbers++ = 1.5F * odm_clamp (size, -3, 3);
  *numbers++ = odm_squash (length, 8) - 1;
  *numbers++ = 3 - 3 * odm_saturate (length, 0.1F);
  *numbers++ = odm_squash (length * cosine, 4);
  *numbers++ = odm_squash (length * sine, 4);
  for (int harmonic = 0; harmonic < ODM_LINE_HARMONICS; harmonic++) {
    *numbers++ = wave[0];
    *numbers++ = wave[1];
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
  odm_line_describe (to[0] - from[0], to[1] - from[1], size, odm_exp (size), numbers);
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_line (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
          G_GNUC_UNUSED OdmExamples examples)
{
  return grounds->places.kind == ODM_ENDS_POINTS;
}

const OdmEncoding odm_line_encoding = {
  "line", { "ends" }, .n_numbers = ODM_LINE_NUMBERS, .fit = fit_line, .is_of_pair = TRUE,
};

#endif
