/* How many threads to use, and loops that use them. */
#pragma once

#include <gio/gio.h>

#define ODM_MOST_THREADS 1024

/* Holds the mutex until the end of the scope. */
#define ODM_LOCK(mutex) G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (mutex)

/* The number asked for; for 0, all that the affinity mask and the cgroup allow. */
guint odm_thread_count (guint asked);

typedef gboolean (*OdmTaskFunc) (gsize task, gpointer data, GError **error);

/* Runs tasks 0 .. n_tasks - 1, on this thread too, and stops at the first failure. */
gboolean odm_run_tasks (guint threads, gsize n_tasks, OdmTaskFunc run, gpointer data,
                        GCancellable *cancellable, GError **error);
