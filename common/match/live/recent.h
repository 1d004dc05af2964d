/* The newest trips, which can be searched as soon as they are added.
 *
 * Links are hashed into buckets. Each bucket lists the trips that start near one of its links, and
 * in a second table those that end near one. A search intersects two lists and checks the few trips
 * in both. No link is a key, so the size does not depend on how many there are. */
#pragma once

#include "match/past-trip.h"
#include "match/search.h"
#include "support/crew.h"

#define ODM_MOST_RECENT_TRIPS (1 << 18)

typedef struct OdmRecent OdmRecent;

OdmRecent *odm_recent_new (guint window, gsize capacity, GError **error);
void odm_recent_free (OdmRecent *recent);

/* From any thread. */
gsize odm_recent_count_bytes (const OdmRecent *recent);

/* It is also full once a hot spot has made a list too long to search for each query. */
gboolean odm_recent_is_full (const OdmRecent *recent);

/* Borrows the trip's links until odm_recent_settle, which makes it known to searches. Numbers count
 * up from 0. Neither is for during a search, but other threads may get the earlier trips. */
void odm_recent_add (OdmRecent *recent, const OdmPastTrip *past, OdmCrew *crew);
void odm_recent_settle (OdmRecent *recent, OdmCrew *crew);

/* The steps of odm_recent_settle, for a crew that has other tasks too. The first says how many. */
gsize odm_recent_begin_settling (OdmRecent *recent, guint threads);
void odm_recent_run_settling_task (gsize task, gpointer recent);
void odm_recent_end_settling (OdmRecent *recent);

OdmPastTrip odm_recent_get (const OdmRecent *recent, gsize number);

/* Once no more are added: its trips as an array of OdmChunk, which borrow them. */
GArray *odm_recent_get_chunks (const OdmRecent *recent);

/* One thread's scratch space. It starts as zeros, and every search leaves it so. */
typedef guint64 OdmRecentMarks[ODM_MOST_RECENT_TRIPS / 64];

/* Returns FALSE to stop. */
typedef gboolean (*OdmRecentFunc) (gsize number, const OdmTrip *trip, gpointer data);

/* Asks for the memory that searches for the next few rows will need. */
void odm_recent_prefetch (const OdmRecent *recent, const OdmQueries *queries, gsize row);

/* Visits the trips with these numbers that join the row's two links, the newest first. */
void odm_recent_search (const OdmRecent *recent, OdmRange numbers, const OdmQueries *queries,
                        gsize row, OdmRecentMarks marks, OdmRecentFunc visit, gpointer data);
