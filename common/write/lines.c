#include "write/lines.h"

#include "io/geo-library.h"

/* Of floats, in so many lists. */
static const OdmColumn *
find_lists (const OdmBatch *batch, const char *name, guint depth)
{
  const OdmColumn *column = odm_batch_find_column (batch, name), *inner = column;
  for (; inner && depth > 0; depth--)
    inner = inner->type == ODM_TYPE_LIST ? inner->children : NULL;
  return inner && inner->type == ODM_TYPE_FLOAT64 ? column : NULL;
}

OdmLineColumns
odm_line_columns_find (const OdmBatch *batch)
{
  return (OdmLineColumns){ find_lists (batch, "track", 2), find_lists (batch, "lats", 1),
                           find_lists (batch, "lons", 1), odm_end_columns_find (batch) };
}

gboolean
odm_is_line_column (const char *name)
{
  return g_str_equal (name, "track") || g_str_equal (name, "lats") || g_str_equal (name, "lons")
         || g_ascii_strcasecmp (name, ODM_GEOMETRY) == 0;
}

static gsize
count_items (const OdmColumn *lists, gsize row)
{
  return lists && odm_has_value (lists, row)
             ? (gsize) (lists->offsets[row + 1] - lists->offsets[row])
             : 0;
}

static double
get_item (const OdmColumn *lists, gsize row, gsize place)
{
  return place < count_items (lists, row)
             ? odm_column_get_number (lists->children, (gsize) lists->offsets[row] + place)
             : NAN;
}

static void
add_point (OdmBytes *numbers, double lon, double lat)
{
  if (isfinite (lon) && isfinite (lat))
    odm_bytes_append (numbers, (double[]){ lon, lat }, sizeof (double[2]));
}

gsize
odm_line_get (const OdmLineColumns *columns, gsize row, OdmBytes *numbers)
{
  const OdmColumn *track = columns->track;
  const OdmEndColumns *ends = &columns->ends;
  numbers->size = 0;
  for (gsize i = 0; i < count_items (track, row); i++) {
    gsize point = (gsize) track->offsets[row] + i;
    add_point (numbers, get_item (track->children, point, 0), get_item (track->children, point, 1));
  }
  for (gsize i = 0, count = numbers->size > 0 ? 0 : count_items (columns->lats, row); i < count;
       i++)
    add_point (numbers, get_item (columns->lons, row, i), get_item (columns->lats, row, i));
  if (numbers->size < 2 * sizeof (double[2])) {
    numbers->size = 0;
    for (gsize end = 0; end < 4 && odm_has_ends (ends, ODM_ENDS_POINTS, row); end += 2)
      add_point (numbers, odm_get_coordinate (ends, end + 1, row),
                 odm_get_coordinate (ends, end, row));
  }
  return numbers->size / sizeof (double[2]);
}
