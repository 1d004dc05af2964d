#include "index/migration.h"

#include "index/past-trip.h"
#include "read/value.h"

/* A label has 24 bytes, and 9 more and its text if any id is a string. */
gboolean
odm_migration_is_needed (guint version, const OdmSavedFacts *facts, guint64 labels_size)
{
  return (version < 3 && facts->n_without_id > 0)
         || (version == 1 && labels_size >= 33 * facts->n_trips);
}

static gint64
find_id (const OdmSaved *saved, gsize rank)
{
  OdmWindowLinks links;
  OdmPastTrip past = odm_past_trip_from_index (saved->index, &saved->labels, rank, links);
  OdmId old = past.label.id, id;
  if (!past.trip.has_id)
    odm_past_trip_take_fingerprint (&past, saved->facts.keys.ends);
  if (!past.trip.has_id || old.form != ODM_ID_STRING)
    return past.trip.id;
  odm_value_to_record_id (&(OdmValue){ ODM_VALUE_STRING, .text = old.text, .size = old.text_size },
                          &id);
  return ((gint64 *) saved->labels.ids->values)[past.trip.number] = id.key;
}

void
odm_migration_renew_ids (OdmSaved *saved)
{
  OdmIndex *index = saved->index;
  for (gsize rank = 0; rank < index->n_trips; rank++)
    index->trips[rank].id = find_id (saved, rank);
  for (gsize number = 0; number < odm_index_count_summaries (index); number++)
    if (index->summaries[number].sums.count > 0)
      index->summaries[number] = odm_index_compute_summary (index, number);
}
