/* An end that is a point, or a zone's centre. It takes a share of the three corners of its triangle
 * in each of several grids, so that what is learnt changes smoothly from place to place. */
#pragma once

#include "model/encode/encoding.h"

#define ODM_POINT_FINEST_GRID 0.03F
#define ODM_POINT_GRIDS 6
#define ODM_POINT_GRIDS_A_BAG 2

/* Training moves points by about this much. */
#define ODM_POINT_JITTER 0.005F

ODM_SHARED void
odm_encode_point (const OdmModelInput *input, const OdmGrounds *grounds, OdmPlacedTrip *trip,
                  float *numbers, OdmSheet *sheet)
{
  const OdmEnd *end = &trip->ends[input->column];
  if (!end->is_placed)
    return;
  gboolean is_under_way =
      input->column == 0 ? trip->departure->is_moving : trip->departure->is_passing;
  float flat[2];
  odm_places_flatten (&grounds->places, end, flat);
  for (guint axis = 0; axis < 2; axis++) {
    flat[axis] += sheet->random ? ODM_POINT_JITTER * odm_random_noise (sheet->random) : 0;
    numbers[axis] = odm_squash (flat[axis], 4);
  }
  numbers[2] = is_under_way && *odm_input_get_state (input) != 0 ? 1.5F : 0;
  numbers[3] = 2 * (1 - odm_saturate (end->uses, 20));
  /* Each grid is twice as wide as the last, and turned by 20 degrees. The lanes fill vectors. */
  enum {
    LANES = 8
  };
  const float cosines[LANES] = { 1, 0.47F, 0.1915F, 0.0625F, 0.01085F, -0.005426F },
              sines[LANES] = { 0, 0.171F, 0.1607F, 0.1083F, 0.06155F, 0.03078F };
  gint32 columns[LANES], rows[LANES], is_east[LANES];
  float shares[3][LANES];
  ODM_UNROLL
  for (int grid = 0; grid < LANES; grid++) {
    /* Sheared, so that the triangles are equilateral. */
    float y = (sines[grid] * flat[0] + cosines[grid] * flat[1]) * (1.1547F / ODM_POINT_FINEST_GRID),
          x = (cosines[grid] * flat[0] - sines[grid] * flat[1]) * (1 / ODM_POINT_FINEST_GRID)
              + 0.5F * y;
    columns[grid] = odm_floor (x);
    rows[grid] = odm_floor (y);
    float east = odm_clamp (x - (float) columns[grid], 0, 1),
          north = odm_clamp (y - (float) rows[grid], 0, 1);
    is_east[grid] = east > north;
    shares[0][grid] = 1 - MAX (east, north);
    shares[1][grid] = fabsf (east - north);
    shares[2][grid] = MIN (east, north);
  }
  /* All keys first, so that their rows are fetched together. */
  guint64 keys[ODM_POINT_GRIDS][3];
  ODM_UNROLL
  for (int grid = 0; grid < ODM_POINT_GRIDS; grid++) {
    const guint64 east = 0x9e3779b97f4a7c15U, north = 0xbf58476d1ce4e5b9U,
                  coarser = 0x94d049bb133111ebU;
    guint64 first = input->salt + coarser * (guint64) grid + east * (guint64) columns[grid]
                    + north * (guint64) rows[grid];
    const guint64 corners[] = { first, first + north + (guint64) is_east[grid] * (east - north),
                                first + east + north };
    ODM_UNROLL
    for (int corner = 0; corner < 3; corner++)
      odm_key_map_prefetch (&sheet->rows,
                            keys[grid][corner] = (corners[corner] ^ corners[corner] >> 32) | 1);
  }
  ODM_UNROLL
  for (int grid = 0; grid < ODM_POINT_GRIDS; grid++) {
    if (grid % ODM_POINT_GRIDS_A_BAG == 0)
      odm_sheet_open_bag (sheet);
    for (int corner = 0; corner < 3; corner++)
      odm_sheet_add (sheet, keys[grid][corner], shares[corner][grid]);
  }
}

#ifdef ODM_FITS_ENCODINGS

/* The state says whether it has seen vehicles under way. */
static gboolean
fit_point (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  for (gsize i = 0; !grounds->places.shapes && i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    if (example->n_fixes > 0 || example->departure.is_moving)
      *odm_input_get_state (input) = 1;
  }
  return odm_places_are_on_globe (&grounds->places);
}

const OdmEncoding odm_point_encoding = {
  "point",
  { "origin", "destination" },
  .n_numbers = 4,
  .n_bags = ODM_POINT_GRIDS / ODM_POINT_GRIDS_A_BAG,
  .n_state = 1,
  .rate = 2,
  .shrinkage = 10,
  .dropout = 0.05F,
  .fewest = 4,
  .fit = fit_point,
  .most_terms = 3 * ODM_POINT_GRIDS,
  .is_of_end = TRUE,
};

#endif
