#include "match/labels.h"

gboolean
odm_labels_init (OdmLabels *labels, GBytes *block, GError **error)
{
  *labels = (OdmLabels){ .block = block };
  return (labels->batch = odm_batch_new_from_block (block, error))
         && (labels->ids = odm_batch_require_column (labels->batch, "order_id", ODM_TYPE_ID, error))
         && (labels->etas =
                 odm_batch_require_column (labels->batch, "eta", ODM_TYPE_FLOAT64, error));
}

void
odm_labels_clear (OdmLabels *labels)
{
  g_clear_pointer (&labels->batch, odm_batch_free);
  g_clear_pointer (&labels->block, g_bytes_unref);
}

OdmId
odm_labels_get_id (const OdmLabels *labels, gsize number, guint64 records_before)
{
  OdmId id = odm_column_get_id (labels->ids, number);
  if (id.form == ODM_ID_ROW_NUMBER)
    id.key = (gint64) ((guint64) id.key + records_before);
  return id;
}
