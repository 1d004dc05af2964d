#include "trips/cells.h"

#define REMEMBERED_ROWS 256

typedef struct {
  double middle, cosine;
} Row;

/* A city has few rows, and a cosine costs more than all the rest. */
static _Thread_local Row rows[REMEMBERED_ROWS];

static inline gint64
find_row (double lat, double size)
{
  return (gint64) floor (lat * ODM_METRES_A_DEGREE / size);
}

static inline gint64
find_column (Row *known, double lon, gint64 row, double size)
{
  double middle = ((double) row + 0.5) * size / ODM_METRES_A_DEGREE;
  known += (guint64) row % REMEMBERED_ROWS;
  if (known->middle != middle)
    *known = (Row){ middle, odm_cos_degrees (middle) };
  return (gint64) floor (lon * ODM_METRES_A_DEGREE * known->cosine / size);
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
odm_cell_list_around (double lat, double lon, double size, gint64 keys[ODM_CELLS_AROUND])
{
  Row *known = rows;
  for (gint64 middle = find_row (lat, size), row = middle - 1; row <= middle + 1; row++)
    for (gint64 column = find_column (known, lon, row, size), step = -1; step <= 1; step++)
      *keys++ = make_key (row, column + step);
}
