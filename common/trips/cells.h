/* Places in WGS 84 degrees, and a grid of square cells over them.
 *
 * A row is a band of latitude. Each row is cut into columns by the length of its own middle line,
 * so cells keep their size towards the poles. */
#pragma once

#include "support/count.h"
#include "support/shared.h"

#define ODM_METRES_A_DEGREE 111195
#define ODM_CELLS_ACROSS 3
#define ODM_CELLS_AROUND (ODM_CELLS_ACROSS * ODM_CELLS_ACROSS)

static inline double
odm_cos_degrees (double angle)
{
  return cos (angle * (G_PI / 180));
}

ODM_SHARED gboolean
odm_is_latitude (double number)
{
  return fabs (number) <= 90;
}

ODM_SHARED gboolean
odm_is_longitude (double number)
{
  return fabs (number) <= 180;
}

/* (0, 0) is what a receiver gives that does not know where it is. */
ODM_SHARED gboolean
odm_is_place (double lat, double lon)
{
  return odm_is_latitude (lat) && odm_is_longitude (lon) && (lat != 0 || lon != 0);
}

/* A quick test of many, which may fail though all are places. */
static inline gboolean
odm_are_surely_places (const double *lats, const double *lons, gsize count)
{
  return odm_count_between (lons, count, -180, 180) == count
         && (odm_count_between (lats, count, 0, 90) == count
             || odm_count_between (lats, count, -90, 0) == count);
}

/* The key of a place's cell. `size` is in metres, and at least 1. */
gint64 odm_cell_get_key (double lat, double lon, double size);

/* Those of the nine cells around it: by rows from the south, and in each from the west. */
void odm_cell_list_around (double lat, double lon, double size, gint64 keys[ODM_CELLS_AROUND]);

struct OdmCellRow {
  gint64 number;
  double size, cosines[ODM_CELLS_ACROSS]; /* of the row to the south, its own and the next */
};

/* A city has few rows, and a cosine costs more than all the rest. Starts as zeros. */
typedef struct {
  struct OdmCellRow each[256];
} OdmCellRows;

void odm_cell_row_init (struct OdmCellRow *row, gint64 number, double size);

/* floor() is a call, unless the compiler may assume SSE4.1. */
ODM_SHARED gint64
odm_round_down (double number)
{
  gint64 whole = (gint64) number;
  return whole - ((double) whole > number);
}

/* The middle one of each of those rows. */
static inline void
odm_cell_list_middles (OdmCellRows *rows, double lat, double lon, double size,
                       gint64 middles[ODM_CELLS_ACROSS])
{
  gint64 number = odm_round_down (lat * ODM_METRES_A_DEGREE / size);
  struct OdmCellRow *row = &rows->each[(guint64) number % G_N_ELEMENTS (rows->each)];
  if (G_UNLIKELY (row->number != number || row->size != size))
    odm_cell_row_init (row, number, size);
  for (int i = 0; i < ODM_CELLS_ACROSS; i++) {
    gint64 column = odm_round_down (lon * ODM_METRES_A_DEGREE * row->cosines[i] / size);
    middles[i] = (gint64) ((guint64) (number + i - 1) << 32 | (guint32) column);
  }
}

/* The cell that lies so many columns to the east. */
static inline gint64
odm_cell_step (gint64 key, int columns)
{
  return (gint64) ((guint64) key >> 32 << 32 | (guint32) ((guint32) key + (guint32) columns));
}

/* Differs for any other three. Their columns lie within four of each other, which fits the bits
 * that the largest row and column leave free. */
static inline guint64
odm_cell_name_middles (const gint64 middles[ODM_CELLS_ACROSS])
{
  guint64 own = (guint64) middles[1];
  return own ^ (((guint64) middles[0] - own) & 15) << 28 ^ ((guint64) middles[2] - own) << 60;
}
