#include "trips/departing.h"

#include "batch/column-builder.h"

GBytes *
odm_trips_fill_departs (const OdmBatch *trips, double time, guint kind)
{
  const OdmColumn *departs = odm_batch_find_column (trips, "depart"),
                  *etas = odm_batch_find_column (trips, "eta");
  gsize n_rows = odm_batch_get_n_rows (trips), n_columns = odm_batch_get_n_columns (trips),
        first = 0;
  while (first < n_rows && (odm_has_value (departs, first) || odm_has_value (etas, first)))
    first++;
  if (first == n_rows)
    return NULL;
  g_autoptr (OdmColumnBuilder) filled = odm_column_builder_new (departs->name, departs->type);
  filled->flags = departs->flags | kind << ODM_COLUMN_TIMES_SHIFT;
  for (gsize row = 0; row < n_rows; row++)
    odm_column_builder_add_number (filled, odm_has_value (departs, row) || odm_has_value (etas, row)
                                               ? odm_column_get_number (departs, row)
                                               : time);
  g_autofree OdmColumn *columns = g_new (OdmColumn, n_columns);
  for (gsize i = 0; i < n_columns; i++) {
    const OdmColumn *column = odm_batch_get_column (trips, i);
    columns[i] = column == departs ? odm_column_builder_view (filled) : *column;
  }
  return odm_block_new (ODM_ROLE_PLAIN, "", n_rows, columns, n_columns);
}
