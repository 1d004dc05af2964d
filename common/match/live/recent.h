/* A few thousand of the newest trips, which can be searched as soon as they are added.
 *
 * Links are hashed into buckets, and each bucket has one bit for each trip: whether the trip starts
 * near a link of that bucket, and in a second table, whether it ends near one. A search ands two
 * rows of bits and checks the few trips that remain. Its size does not depend on the link ids. */
#pragma once

#include "match/past-trip.h"
#include "match/search.h"

typedef struct OdmRecent OdmRecent;

OdmRecent *odm_recent_new (guint window, gsize capacity, GError **error);
void odm_recent_free (OdmRecent *recent);

gsize odm_recent_count_bytes (const OdmRecent *recent);

/* Numbers count up from 0. Not during a search, but other threads may get the earlier trips. */
void odm_recent_set (OdmRecent *recent, gsize number, const OdmPastTrip *past);
OdmPastTrip odm_recent_get (const OdmRecent *recent, gsize number);

/* Returns FALSE to stop. */
typedef gboolean (*OdmRecentFunc) (gsize number, const OdmTrip *trip, gpointer data);

/* Visits the trips with these numbers that join the two links, the newest first. */
void odm_recent_search (const OdmRecent *recent, OdmRange numbers, gint64 origin,
                        gint64 destination, OdmRecentFunc visit, gpointer data);
