/* Places in WGS 84 degrees, and a grid of square cells over them.
 *
 * A row is a band of latitude. Each row is cut into columns by the length of its own middle line,
 * so cells keep their size towards the poles. */
#pragma once

#include <glib.h>
#include <math.h>

#define ODM_METRES_A_DEGREE 111195
#define ODM_CELLS_ACROSS 3
#define ODM_CELLS_AROUND (ODM_CELLS_ACROSS * ODM_CELLS_ACROSS)

static inline double
odm_cos_degrees (double angle)
{
  return cos (angle * (G_PI / 180));
}

static inline gboolean
odm_is_latitude (double number)
{
  return fabs (number) <= 90;
}

static inline gboolean
odm_is_longitude (double number)
{
  return fabs (number) <= 180;
}

/* (0, 0) is what a receiver gives that does not know where it is. */
static inline gboolean
odm_is_place (double lat, double lon)
{
  return odm_is_latitude (lat) && odm_is_longitude (lon) && (lat != 0 || lon != 0);
}

/* The key of a place's cell. `size` is in metres, and at least 1. */
gint64 odm_cell_get_key (double lat, double lon, double size);

/* Those of the nine cells around it: by rows from the south, and in each from the west. */
void odm_cell_list_around (double lat, double lon, double size, gint64 keys[ODM_CELLS_AROUND]);

/* The middle one of each of those rows. */
void odm_cell_list_middles (double lat, double lon, double size, gint64 middles[ODM_CELLS_ACROSS]);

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
