/* Trips that join a live history without being answered. They go straight into an index. */
#include "history/state.h"

static gboolean
flush_bulk (OdmLive *live, GError **error)
{
  if (live->bulk.n_trips == 0)
    return TRUE;
  g_clear_pointer (&live->open, odm_segment_unref);
  OdmSegment *segment = odm_segment_build (live->admission.end - live->bulk.n_trips, &live->bulk,
                                           live->options->threads, live->cancel, error);
  return segment && odm_segment_set_append (live->segments, segment, error)
         && odm_live_conclude (live, error);
}

static gboolean
add_to_bulk (OdmPastTrip *past, gpointer data, GError **error)
{
  OdmLive *live = data;
  if (!odm_admission_admit (&live->admission, past))
    return TRUE;
  if (!live->bulk.chunks)
    odm_packer_init (&live->bulk, live->options->needs.window, TRUE);
  return odm_packer_add (past, &live->bulk, error)
         && (live->bulk.n_trips < live->full_size || flush_bulk (live, error));
}

static gboolean
adopt_saved (OdmLive *live, const GPtrArray *inputs, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!odm_history_open_index (inputs, live->options, &saved, live->cancel, error))
    return FALSE;
  const OdmSavedFacts *facts = &saved.facts;
  live->n_records = facts->n_records;
  live->admission.end = facts->n_trips;
  live->admission.end_without_depart = facts->n_without_depart > 0 ? facts->n_trips : 0;
  live->admission.end_without_id = facts->n_without_id > 0 ? facts->n_trips : 0;
  if (facts->n_trips == 0)
    return TRUE;
  OdmSegment *segment =
      odm_segment_new_from_index (0, g_steal_pointer (&saved.index), saved.labels);
  saved.labels = (OdmLabels){ 0 };
  return odm_segment_set_append (live->segments, segment, error);
}

static gboolean
read_inputs (OdmLive *live, const GPtrArray *inputs, GError **error)
{
  gboolean admits_all = !live->admission.dedup_set && live->admission.most_trips == G_MAXUINT64;
  if (admits_all && odm_history_is_index (inputs, &live->options->needs))
    return adopt_saved (live, inputs, error);
  OdmHistory history = { 0 };
  if (!odm_history_read (&history, inputs, live->options, add_to_bulk, live, live->cancel, error))
    return FALSE;
  live->n_records = history.n_records;
  live->n_bad_records = history.n_bad_records;
  return flush_bulk (live, error);
}

gboolean
odm_live_load (OdmLive *live, const GPtrArray *inputs, OdmCancel *cancel, GError **error)
{
  live->cancel = cancel;
  return read_inputs (live, inputs, error) && odm_live_conclude (live, error)
         && odm_segment_set_open (live->segments, error);
}

gboolean
odm_live_add (OdmLive *live, const OdmBatch *batch, OdmCancel *cancel, GError **error)
{
  OdmTripColumns columns;
  if (!odm_cancel_check (cancel, error)
      || !odm_trip_columns_init (&columns, batch, live->options->needs.window, error))
    return FALSE;
  live->cancel = NULL; /* a batch joins whole or not at all */
  for (gsize row = 0; row < columns.routes->length && !live->failure; row++) {
    OdmPastTrip past;
    if (odm_live_read_row (live, &columns, row, &past))
      add_to_bulk (&past, live, &live->failure);
    else
      live->n_bad_records++;
  }
  live->n_records += columns.routes->length;
  return odm_live_conclude (live, error);
}

gboolean
odm_live_settle (OdmLive *live, OdmCancel *cancel, GError **error)
{
  live->cancel = cancel;
  return (live->failure || flush_bulk (live, error)) && odm_live_conclude (live, error);
}
