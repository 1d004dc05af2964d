/* An end that is a point. It takes a share of the three corners of its triangle in each of several
 * grids, so that what is learnt changes smoothly from place to place. */
#pragma once

#include "model/encode/encoding.h"

#define ODM_POINT_FINEST_GRID 0.03F
#define ODM_POINT_GRID_GROWTH 2.0F
#define ODM_POINT_GRIDS 6
#define ODM_POINT_GRIDS_A_BAG 2

/* Training moves points by about this much. */
#define ODM_POINT_JITTER 0.005F

ODM_SHARED void
odm_encode_point (const OdmModelInput *input, const OdmGrounds *grounds, OdmPlacedTrip *trip,
                  float *numbers, OdmSheet *sheet)
{
  const OdmEnd *end = &trip->ends[input->column];
  gboolean is_under_way =
      input->column == 0 ? trip->departure->is_moving : trip->departure->is_passing;
  float flat[2], scale = 1 / ODM_POINT_FINEST_GRID;
  odm_places_flatten (&grounds->places, end, flat);
  for (guint axis = 0; axis < 2; axis++) {
    flat[axis] += sheet->random ? ODM_POINT_JITTER * odm_random_noise (sheet->random) : 0;
    numbers[axis] = odm_squash (flat[axis], 4);
  }
  numbers[2] = is_under_way && *odm_input_get_state (input) != 0 ? 1.5F : 0;
  numbers[3] = 2 * (1 - odm_saturate (end->uses, 20));
  for (int grid = 0; grid < ODM_POINT_GRIDS; grid++) {
    /* Sheared, so that the triangles are equilateral, and turned from grid to grid. */
    float y = flat[1] * scale * 1.1547F, x = flat[0] * scale + 0.5F * y;
    gint32 column = odm_floor (x), row = odm_floor (y);
    float east = odm_clamp (x - (float) column, 0, 1), north = odm_clamp (y - (float) row, 0, 1);
    guint64 salt = input->salt + (guint) grid;
    if (grid % ODM_POINT_GRIDS_A_BAG == 0)
      odm_sheet_open_bag (sheet);
    odm_sheet_add (sheet, odm_cell_key (salt, column, row), 1 - MAX (east, north));
    odm_sheet_add (sheet, odm_cell_key (salt, column + (east > north), row + (east <= north)),
                   fabsf (east - north));
    odm_sheet_add (sheet, odm_cell_key (salt, column + 1, row + 1), MIN (east, north));
    scale /= ODM_POINT_GRID_GROWTH;
    float turned = 0.94F * flat[0] - 0.342F * flat[1];
    flat[1] = 0.342F * flat[0] + 0.94F * flat[1];
    flat[0] = turned;
  }
}

#ifdef ODM_FITS_ENCODINGS

/* The state says whether it has seen vehicles under way. */
static gboolean
fit_point (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    if (example->n_fixes > 0 || example->departure.is_moving)
      *odm_input_get_state (input) = 1;
  }
  return grounds->places.kind == ODM_ENDS_POINTS;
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
