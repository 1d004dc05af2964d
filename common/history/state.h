/* What the files behind live.h share. */
#pragma once

#include "history/admission.h"
#include "history/history.h"
#include "history/segment-set.h"
#include "support/crew.h"

struct OdmLive {
  const OdmHistoryOptions *options;
  gsize memtable_trips, fewest_rows_on_gpu;
  guint64 full_size;
  OdmSegmentSet *segments;
  OdmCrew *crew;

  /* For the feeding thread. */
  OdmAdmission admission;
  OdmSegment *open; /* the memtable that learned trips go to, or NULL */
  OdmPacker bulk;   /* loaded or added trips that are not yet on the segment set */
  OdmCancel *cancel;
  _Atomic guint64 n_records; /* others may read it */
  guint64 n_rows, n_bad_records;
  gboolean has_warned_of_eta;
  GError *failure; /* once trips are lost, no later answer would be right */

  GMutex counts_lock;
  OdmLiveCounts counts;
};

/* Ends every change. The mark moves only when the segment set has all trips. */
gboolean odm_live_conclude (OdmLive *live, GError **error);

/* Whether the row is a trip that the history can use. */
static inline gboolean
odm_live_read_row (const OdmLive *live, const OdmTripColumns *columns, gsize row, OdmPastTrip *past)
{
  if (!odm_trip_columns_get (columns, row, past))
    return FALSE;
  if (!past->trip.has_id)
    past->label.id.key = (gint64) (live->n_records + row);
  return odm_trip_meets_needs (&past->trip, &live->options->needs);
}
