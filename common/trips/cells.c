#include "trips/cells.h"

#define REMEMBERED_ROWS 256

typedef struct {
  gint64 number;
  double size, cosine;
} Row;

/* A city has few rows, and a cosine costs more than all the rest. */
static _Thread_local Row rows[REMEMBERED_ROWS];

/* floor() is a call, unless the compiler may assume SSE4.1. */
static inline gint64
round_down (double number)
{
  gint64 whole = (gint64) number;
  return whole - ((double) whole > number);
}

static inline gint64
find_row (double lat, double size)
{
  return round_down (lat * ODM_METRES_A_DEGREE / size);
}

static inline gint64
find_column (Row *known, double lon, gint64 row, double size)
{
  known += (guint64) row % REMEMBERED_ROWS;
  if (G_UNLIKELY (known->number != row || known->size != size))
    *known =
        (Row){ row, size, odm_cos_degrees (((double) row + 0.5) * size / ODM_METRES_A_DEGREE) };
  return round_down (lon * ODM_METRES_A_DEGREE * known->cosine / size);
}

static inline gint64
make_key (gint64 row, gint64 column)
{
  return (gint64) ((guint64) row << 32 | (guint32) column);
}

gint64
odm_cell_get_key (double lat, double lon, double size)
{
  gint64 row = find_row (lat, size);
  return make_key (row, find_column (rows, lon, row, size));
}

void
odm_cell_list_middles (double lat, double lon, double size, gint64 middles[ODM_CELLS_ACROSS])
{
  Row *known = rows;
  gint64 south = find_row (lat, size) - 1;
  for (int i = 0; i < ODM_CELLS_ACROSS; i++)
    middles[i] = make_key (south + i, find_column (known, lon, south + i, size));
}

void
odm_cell_list_around (double lat, double lon, double size, gint64 keys[ODM_CELLS_AROUND])
{
  gint64 middles[ODM_CELLS_ACROSS];
  odm_cell_list_middles (lat, lon, size, middles);
  for (int row = 0; row < ODM_CELLS_ACROSS; row++)
    for (int step = -1; step <= 1; step++)
      *keys++ = odm_cell_step (middles[row], step);
}
