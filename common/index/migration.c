#include "index/migration.h"

#include "index/store.h"
#include "read/value.h"

/* A label has 24 bytes, and 9 more and its text if any id is a string. */
gboolean
odm_migration_needs_labels (guint64 labels_size, guint64 n_trips)
{
  return labels_size >= 33 * n_trips;
}

void
odm_migration_rekey_ids (OdmIndex *index, const OdmLabels *labels)
{
  gboolean has_changed = FALSE;
  for (OdmTrip *trip = index->trips; trip < index->trips + index->n_trips; trip++) {
    OdmId old = odm_column_get_id (labels->ids, trip->number), id;
    if (old.form != ODM_ID_STRING)
      continue;
    odm_value_to_record_id (
        &(OdmValue){ ODM_VALUE_STRING, .text = old.text, .size = old.text_size }, &id);
    has_changed |= id.key != trip->id;
    trip->id = ((gint64 *) labels->ids->values)[trip->number] = id.key;
  }
  for (gsize number = 0; has_changed && number < odm_index_count_summaries (index); number++)
    if (index->summaries[number].sums.count > 0)
      index->summaries[number] = odm_index_compute_summary (index, number);
}
