/* Notices a saved history that is read beside trips which it holds already.
 *
 * Comparing all trips would need an index of its own. But an input that is repeated nearly always
 * brings its first or its last trip along, so only those are watched for. */
#pragma once

#include "index/past-trip.h"

#define ODM_MOST_WATCHED 8

typedef struct {
  gint64 id;
  double eta, finish;
  gboolean has_id;
} OdmWatchedTrip;

typedef struct {
  OdmWatchedTrip watched[ODM_MOST_WATCHED];
  guint n_watched;
  OdmWatchedTrip first, last; /* of the input at hand */
  gboolean has_trips, has_repeat;
} OdmRepeats;

static inline gboolean
odm_trips_are_same (const OdmWatchedTrip *one, const OdmWatchedTrip *other)
{
  return one->id == other->id && one->has_id && other->has_id && one->eta == other->eta
         && (one->finish == other->finish || (isnan (one->finish) && isnan (other->finish)));
}

static inline void
odm_repeats_see (OdmRepeats *repeats, const OdmPastTrip *past)
{
  OdmWatchedTrip trip = { past->trip.id, past->label.eta, past->trip.finish, past->trip.has_id };
  for (guint i = 0; i < MIN (repeats->n_watched, ODM_MOST_WATCHED); i++)
    repeats->has_repeat |= odm_trips_are_same (&repeats->watched[i], &trip);
  if (!repeats->has_trips)
    repeats->first = trip;
  repeats->last = trip;
  repeats->has_trips = TRUE;
}

/* Returns whether the input repeated an earlier one. */
static inline gboolean
odm_repeats_end_input (OdmRepeats *repeats)
{
  gboolean had_repeat = repeats->has_repeat;
  if (repeats->has_trips) {
    repeats->watched[repeats->n_watched++ % ODM_MOST_WATCHED] = repeats->first;
    repeats->watched[repeats->n_watched++ % ODM_MOST_WATCHED] = repeats->last;
  }
  repeats->has_trips = repeats->has_repeat = FALSE;
  return had_repeat;
}
