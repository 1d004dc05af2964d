#include "trips/pick.h"

#include "batch/column-builder.h"
#include "read/value.h"

gsize
odm_pick_mark_id (const OdmBatch *batch, const char *id, gboolean *is_wanted)
{
  OdmId wanted;
  odm_value_to_id (&(OdmValue){ .kind = ODM_VALUE_STRING, .text = id, .size = strlen (id) },
                   &wanted);
  const OdmColumn *ids = odm_batch_find_column (batch, "order_id");
  gsize n_marked = 0;
  for (gsize row = 0; row < ids->length; row++) {
    is_wanted[row] = odm_column_get_id (ids, row).key == wanted.key;
    n_marked += is_wanted[row] ? 1 : 0;
  }
  return n_marked;
}

GBytes *
odm_pick_rows (const OdmBatch *batch, const gboolean *is_wanted)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new_like (batch);
  gsize n_rows = odm_batch_get_n_rows (batch), n_picked = 0;
  for (gsize first = 0, end; first < n_rows; first = end + 1) {
    for (end = first; end < n_rows && (!is_wanted || is_wanted[end]);)
      end++;
    for (guint i = 0; end > first && i < odm_batch_get_n_columns (batch); i++)
      odm_column_builder_add_rows (odm_column_builder_get_child (table, i),
                                   odm_batch_get_column (batch, i), first, end - first);
    n_picked += end - first;
  }
  return odm_column_builder_to_block (table, n_picked);
}
