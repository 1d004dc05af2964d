#include "index/labels.h"

gboolean
odm_labels_init (OdmLabels *labels, GBytes *block, GError **error)
{
  *labels = (OdmLabels){ .block = block };
  const OdmBatch *batch = labels->batch = odm_batch_new_from_block (block, error);
  return batch && (labels->ids = odm_batch_require_column (batch, "order_id", ODM_TYPE_ID, error))
         && (labels->etas = odm_batch_require_column (batch, "eta", ODM_TYPE_FLOAT64, error))
         && (labels->departs = odm_batch_require_column (batch, "depart", ODM_TYPE_FLOAT64, error));
}

void
odm_labels_clear (OdmLabels *labels)
{
  g_clear_pointer (&labels->batch, odm_batch_free);
  g_clear_pointer (&labels->block, g_bytes_unref);
}

OdmLabel
odm_labels_get (const OdmLabels *labels, gsize number)
{
  return (OdmLabel){ odm_column_get_id (labels->ids, number),
                     ((const double *) labels->etas->values)[number],
                     odm_column_get_number (labels->departs, number) };
}

OdmColumnBuilder *
odm_labels_table_new (void)
{
  OdmColumnBuilder *table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  odm_column_builder_add_child (table, "order_id", ODM_TYPE_ID);
  odm_column_builder_add_child (table, "eta", ODM_TYPE_FLOAT64);
  odm_column_builder_add_child (table, "depart", ODM_TYPE_FLOAT64);
  return table;
}

void
odm_labels_table_add (OdmColumnBuilder *table, const OdmLabel *label)
{
  odm_column_builder_add_id (odm_column_builder_get_child (table, 0), &label->id);
  odm_column_builder_add_float64 (odm_column_builder_get_child (table, 1), label->eta);
  odm_column_builder_add_number (odm_column_builder_get_child (table, 2), label->depart);
}
