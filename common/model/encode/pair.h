/* Two zones or links together: how past trips between them ran, either way. */
#pragma once

#include "model/encode/encoding.h"

ODM_SHARED void
odm_encode_pair (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                 OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  guint64 from = trip->ends[0].key, to = trip->ends[1].key,
          key = odm_mix_keys (from + input->salt, to);
  gboolean by_ends = trip->guess.best >= ODM_SIZE_ENDS;
  numbers[0] = from == to ? 2 : 0;
  odm_sheet_open_bag (sheet);
  odm_sheet_add (sheet, key, 1);
  trip->is_new_pair = odm_sheet_put_tally (sheet, key, TRUE, by_ends, numbers + 1) == 0;
  odm_sheet_put_tally (sheet, odm_mix_keys (to + input->salt, from), FALSE, by_ends,
                       numbers + 1 + ODM_TALLY_NUMBERS);
  /* Two hubs may have several ways between them, which a planner's sizes tell apart. */
  if (trip->guess.best < ODM_SIZE_LINKS && trip->departure->n_links == 0) {
    const float *sizes = trip->guess.sizes;
    gint32 way =
        odm_floor (3 * sizes[isnan (sizes[ODM_SIZE_DIST]) ? ODM_SIZE_SIMPLE_ETA : ODM_SIZE_DIST]);
    odm_sheet_put_tally (sheet, odm_cell_key (key, 0, way), TRUE, FALSE,
                         &numbers[1 + 2 * ODM_TALLY_NUMBERS]);
  }
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_pair (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
          G_GNUC_UNUSED OdmExamples examples)
{
  return grounds->places.kind != ODM_ENDS_POINTS;
}

const OdmEncoding odm_pair_encoding = {
  "pair",          { "ends" },         .n_numbers = 1 + 3 * ODM_TALLY_NUMBERS,
  .n_bags = 1,     .rate = 1,          .shrinkage = 30,
  .dropout = 0.1F, .fewest = 8,        .fit = fit_pair,
  .most_terms = 1, .is_of_pair = TRUE,
};

#endif
