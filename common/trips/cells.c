#include "trips/cells.h"

static _Thread_local OdmCellRows rows;

void
odm_cell_row_init (struct OdmCellRow *row, gint64 number, double size)
{
  *row = (struct OdmCellRow){ number, .size = size };
  for (int i = 0; i < ODM_CELLS_ACROSS; i++)
    row->cosines[i] =
        odm_cos_degrees (((double) (number + i - 1) + 0.5) * size / ODM_METRES_A_DEGREE);
}

gint64
odm_cell_get_key (double lat, double lon, double size)
{
  gint64 middles[ODM_CELLS_ACROSS];
  odm_cell_list_middles (&rows, lat, lon, size, middles);
  return middles[1];
}

void
odm_cell_list_around (double lat, double lon, double size, gint64 keys[ODM_CELLS_AROUND])
{
  gint64 middles[ODM_CELLS_ACROSS];
  odm_cell_list_middles (&rows, lat, lon, size, middles);
  for (int row = 0; row < ODM_CELLS_ACROSS; row++)
    for (int step = -1; step <= 1; step++)
      *keys++ = odm_cell_step (middles[row], step);
}
