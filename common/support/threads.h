/* How many threads to use, and how they lock and wait. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define ODM_MOST_THREADS 1024
#define ODM_NO_DEADLINE G_MAXINT64

/* Holds the mutex until the end of the scope. */
#define ODM_LOCK(mutex) G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (mutex)

/* The number asked for; for 0, all that the affinity mask and the cgroup allow. */
guint odm_thread_count (guint asked);

/* g_cond_wait_until, which also takes ODM_NO_DEADLINE. */
gboolean odm_wait_until (GCond *condition, GMutex *lock, gint64 deadline);

G_END_DECLS
