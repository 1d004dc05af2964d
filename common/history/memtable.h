/* The newest trips, which can be searched as soon as they are added.
 *
 * Links are hashed into buckets. Each bucket lists the trips that start near one of its links, and
 * in a second table those that end near one. A search intersects two lists and checks the few trips
 * in both. No link is a key, so the size does not depend on how many there are. */
#pragma once

#include "index/past-trip.h"
#include "index/query.h"
#include "support/pool.h"

#define ODM_MOST_MEMTABLE_TRIPS (1 << 18)

typedef struct OdmMemtable OdmMemtable;

OdmMemtable *odm_memtable_new (guint window, gsize capacity, GError **error);
void odm_memtable_free (OdmMemtable *memtable);

/* From any thread. */
gsize odm_memtable_count_bytes (const OdmMemtable *memtable);

/* It is also full once a hot spot has made a list too long to search for each query. */
gboolean odm_memtable_is_full (const OdmMemtable *memtable);

/* Borrows the trip's links until odm_memtable_commit, which makes it known to searches. Numbers
 * count up from 0. Neither is for during a search, but other threads may get the earlier trips. */
void odm_memtable_add (OdmMemtable *memtable, const OdmPastTrip *past, OdmPool *pool);
void odm_memtable_commit (OdmMemtable *memtable, OdmPool *pool);

/* The steps of odm_memtable_commit, to run beside other tasks. The first says how many. */
gsize odm_memtable_begin_commit (OdmMemtable *memtable, guint threads);
gboolean odm_memtable_run_commit_task (gsize task, gpointer memtable, GError **error);
void odm_memtable_end_commit (OdmMemtable *memtable);

OdmPastTrip odm_memtable_get (const OdmMemtable *memtable, gsize number);

/* Once no more are added: its trips as an array of OdmChunk, which borrow them. */
GArray *odm_memtable_get_chunks (const OdmMemtable *memtable);

/* One thread's scratch space. It starts as zeros, and every search leaves it so. */
typedef guint64 OdmMemtableScratch[ODM_MOST_MEMTABLE_TRIPS / 64];

/* Returns FALSE to stop. */
typedef gboolean (*OdmMemtableFunc) (gsize number, const OdmTrip *trip, gpointer data);

/* Asks for the memory that searches for the next few rows will need. */
void odm_memtable_prefetch (const OdmMemtable *memtable, const OdmQueries *queries, gsize row);

/* Visits the trips with these numbers that join the row's two links, the newest first. */
void odm_memtable_search (const OdmMemtable *memtable, OdmRange numbers, const OdmQueries *queries,
                          gsize row, OdmMemtableScratch scratch, OdmMemtableFunc visit,
                          gpointer data);
