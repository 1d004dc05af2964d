/* The sizes that the baseline goes by, and how they disagree. */
#include "model/encode/encoding.h"

static gboolean
fit (G_GNUC_UNUSED OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
     G_GNUC_UNUSED OdmExamples examples)
{
  return TRUE;
}

static void
encode (G_GNUC_UNUSED const OdmModelInput *input, const OdmGrounds *grounds, OdmTrip *trip,
        float *numbers, G_GNUC_UNUSED OdmSheet *sheet)
{
  const OdmGuess *guess = &trip->guess;
  const OdmCurve *curves = grounds->baseline.times;
  float time = guess->time - guess->excess;
  *numbers++ = 1; /* the first layer's bias */
  *numbers++ = odm_squash (2 * (time - grounds->baseline.usual_time), 8);
  for (OdmSize size = 0; size < ODM_N_SIZES; size++) {
    gboolean is_missing = isnan (guess->times[size]);
    *numbers++ = is_missing && odm_baseline_uses (&grounds->baseline, size) ? 1.5F : 0;
    /* A layout has learnt the times of rare trips by heart. */
    is_missing |= size == ODM_SIZE_ENDS && grounds->places.kind != ODM_ENDS_POINTS;
    if (size != ODM_SIZE_SIMPLE_ETA)
      *numbers++ = is_missing ? 0 : odm_squash (3 * (guess->times[size] - time), 4);
  }
  /* The planner's speed tells town from motorway. */
  float speed = guess->sizes[ODM_SIZE_DIST] - curves[ODM_SIZE_DIST].middle
                - guess->sizes[ODM_SIZE_SIMPLE_ETA] + curves[ODM_SIZE_SIMPLE_ETA].middle;
  *numbers = isnan (speed) ? 0 : odm_squash (4 * speed, 4);
}

const OdmEncoding odm_sizes_encoding = {
  "sizes", { "sizes" }, .n_numbers = 2 + 2 * ODM_N_SIZES, .fit = fit, .encode = encode,
};
