/* An end that is a point. It takes a share of the three corners of its triangle in each of several
 * grids, so that what is learnt changes smoothly from place to place. */
#include "model/encode/encoding.h"

#define FINEST_GRID 0.03F
#define GRID_GROWTH 2.0F
#define GRIDS 6

/* Training moves points by about this much. */
#define JITTER 0.005F

/* The state says whether it has seen vehicles under way. */
static gboolean
fit (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    if (example->n_fixes > 0 || example->departure.is_moving)
      *odm_input_get_state (input) = 1;
  }
  return grounds->places.kind == ODM_ENDS_POINTS;
}

static void
encode (const OdmModelInput *input, const OdmGrounds *grounds, OdmTrip *trip, float *numbers,
        OdmSheet *sheet)
{
  const OdmEnd *end = &trip->ends[input->column];
  gboolean is_under_way =
      input->column == 0 ? trip->departure->is_moving : trip->departure->is_passing;
  float flat[2], scale = 1 / FINEST_GRID;
  odm_places_flatten (&grounds->places, end, flat);
  for (guint axis = 0; axis < 2; axis++) {
    flat[axis] += trip->random ? JITTER * odm_random_noise (trip->random) : 0;
    numbers[axis] = odm_squash (flat[axis], 4);
  }
  numbers[2] = is_under_way && *odm_input_get_state (input) != 0 ? 1.5F : 0;
  numbers[3] = 2 * (1 - odm_saturate (end->uses, 20));
  guint32 first_bag = sheet->bag;
  for (int grid = 0; grid < GRIDS; grid++) {
    /* Sheared, so that the triangles are equilateral, and turned from grid to grid. */
    float y = flat[1] * scale * 1.1547F, x = flat[0] * scale + 0.5F * y;
    gint32 column = odm_floor (x), row = odm_floor (y);
    float east = odm_clamp (x - (float) column, 0, 1), north = odm_clamp (y - (float) row, 0, 1);
    guint64 salt = input->salt + (guint) grid;
    sheet->bag = first_bag + (guint32) grid * input->encoding->n_bags / GRIDS;
    odm_sheet_add (sheet, odm_cell_key (salt, column, row), 1 - MAX (east, north));
    odm_sheet_add (sheet, odm_cell_key (salt, column + (east > north), row + (east <= north)),
                   fabsf (east - north));
    odm_sheet_add (sheet, odm_cell_key (salt, column + 1, row + 1), MIN (east, north));
    scale /= GRID_GROWTH;
    float turned = 0.94F * flat[0] - 0.342F * flat[1];
    flat[1] = 0.342F * flat[0] + 0.94F * flat[1];
    flat[0] = turned;
  }
}

const OdmEncoding odm_point_encoding = {
  "point",          { "origin", "destination" },
  .n_numbers = 4,   .n_bags = 3,
  .n_state = 1,     .rate = 2,
  .shrinkage = 10,  .dropout = 0.05F,
  .fewest = 4,      .fit = fit,
  .encode = encode,
};
