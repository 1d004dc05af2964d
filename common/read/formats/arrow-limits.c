#include "read/formats/arrow-limits.h"

#include "io/arrow-loader.h"
#include "read/format.h"
#include "read/formats/arrow-cells.h"

#define SLICE_ROWS 4096
#define SLICE_BYTES (8 << 20)

/* What a row and a value take, even without any bytes of their own. */
#define ROW_BYTES 64
#define VALUE_BYTES 8

#define AT_ONCE_BYTES (512 << 20)
#define AT_ONCE_RATIO 16

/* Any number of ordinary rows may be read. What rows have beyond that is limited for each input. */
#define ORDINARY_ROW_BYTES 4096
#define BEYOND_BYTES (256 << 20)
#define BEYOND_RATIO 1000

gint64
odm_arrow_limit_at_once (const OdmSchema *schema, guint64 n_stored)
{
  return (gint64) (schema->most_bytes > 0 ? schema->most_bytes
                                          : AT_ONCE_BYTES + AT_ONCE_RATIO * n_stored);
}

static double measure_cells (const OdmArrowView *view, gsize first, gsize count, double enough);

/* Of texts or lists whose contents lie end to end. */
static double
measure_contents (const OdmArrowView *view, gsize first, gsize count, double enough)
{
  OdmValue start, last;
  odm_arrow_get_extent (view, view->offset + first, &start);
  odm_arrow_get_extent (view, view->offset + first + count - 1, &last);
  gsize size = (gsize) (last.integer - start.integer) + last.size;
  return view->kind == ODM_ARROW_TEXT
             ? (double) size
             : measure_cells (view->children, (gsize) start.integer, size, enough);
}

/* Of a cell that may share its contents with others. */
static double
measure_shared (const OdmArrowView *view, gsize row, double enough)
{
  gsize at = view->offset + row;
  if (view->kind == ODM_ARROW_DICTIONARY)
    return measure_cells (view->children,
                          odm_arrow_load_unsigned (view->buffers[1], view->width, at), 1, enough);
  return view->kind == ODM_ARROW_TEXT ? ODM_ARROW_LOAD (guint32, view->buffers[1], 4 * at)
                                      : measure_contents (view, row, 1, enough);
}

/* In a double, since counts that a file only claims could overflow an integer. */
static double
measure_cells (const OdmArrowView *view, gsize first, gsize count, double enough)
{
  double size = (double) count * VALUE_BYTES;
  gboolean has_contents = view->kind == ODM_ARROW_TEXT || view->kind == ODM_ARROW_LIST;
  if (view->kind == ODM_ARROW_STRUCT) {
    for (gsize i = 0; i < view->n_children; i++)
      size += measure_cells (&view->children[i], view->offset + first, count, enough - size);
  } else if (view->kind == ODM_ARROW_DICTIONARY
             || (has_contents && view->layout == ODM_ARROW_VIEWS)) {
    for (gsize row = first; row < first + count && size <= enough; row++)
      size += odm_arrow_view_has_value (view, row) ? measure_shared (view, row, enough - size) : 0;
  } else if (has_contents && count > 0) {
    size += measure_contents (view, first, count, enough - size);
  }
  return size;
}

double
odm_arrow_measure (const OdmArrowView *batch, const OdmSchema *schema, gsize first, gsize end,
                   double enough)
{
  double size = (double) (end - first) * ROW_BYTES;
  for (const OdmArrowView *column = batch->children; column < batch->children + batch->n_children;
       column++)
    if (odm_schema_wants_column (schema, column->name ? column->name : "",
                                 column->kind == ODM_ARROW_STRUCT))
      size += measure_cells (column, batch->offset + first, end - first, enough - size);
  return size;
}

static gboolean
charge (OdmArrowTally *tally, const OdmSchema *schema, gsize size, gsize n_rows)
{
  gboolean has_own_limit = schema->most_bytes > 0;
  guint64 more = has_own_limit ? size : size - MIN (size, n_rows * ORDINARY_ROW_BYTES);
  guint64 most = has_own_limit ? schema->most_bytes : BEYOND_BYTES + BEYOND_RATIO * tally->n_stored;
  return more == 0 || atomic_fetch_add (&tally->n_charged, more) + more <= most;
}

gsize
odm_arrow_cut_slice (const OdmArrowView *batch, const OdmSchema *schema, gsize first, gsize n_rows,
                     OdmArrowTally *tally, GError **error)
{
  gsize count = MIN (SLICE_ROWS, n_rows - first);
  double size;
  while ((size = odm_arrow_measure (batch, schema, first, first + count, ODM_LARGEST_RECORD))
             > SLICE_BYTES
         && count > 1)
    count /= 2;
  gboolean fits = size > ODM_LARGEST_RECORD
                      ? odm_fail_record_too_large (error)
                      : charge (tally, schema, (gsize) size, count) || odm_fail_to_unpack (error);
  return fits ? first + count : first;
}
