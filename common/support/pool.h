/* The thread pool. Nothing else starts a thread.
 *
 * Threads start when tasks need them, and stay until the pool is freed. If one cannot start, the
 * pool is smaller. Groups of tasks are taken up in the order in which they were started, so a task
 * must not wait for a later one of the same pool. Any thread may use a pool, its own ones too. */
#pragma once

#include "support/cancel.h"
#include "support/threads.h"

G_BEGIN_DECLS

typedef struct OdmPool OdmPool;

/* Tasks 0 .. n_tasks - 1 of one function. After a failure or a cancel, no more of them begin. */
typedef struct OdmTaskGroup OdmTaskGroup;
typedef gboolean (*OdmTaskFunc) (gsize task, gpointer data, GError **error);

/* `name` is static, and names the threads. For 0 `threads` it has all that are allowed;
 * counting those reads files, and so waits until more than one task comes. */
OdmPool *odm_pool_new (const char *name, guint threads);

/* Every group must have been finished. */
void odm_pool_free (OdmPool *pool);

guint odm_pool_get_threads (OdmPool *pool);

/* A parallel loop, in which the caller counts as one of the threads. So it needs no other, and a
 * single task wakes none. Gives the first error. */
gboolean odm_pool_run (OdmPool *pool, gsize n_tasks, OdmTaskFunc run, gpointer data,
                       OdmCancel *cancel, GError **error);

/* The same on a pool of its own, for work that is rare or long. */
gboolean odm_run_tasks (guint threads, gsize n_tasks, OdmTaskFunc run, gpointer data,
                        OdmCancel *cancel, GError **error);

/* Runs tasks in the background. Fails, having run none, if not even one thread can start. */
OdmTaskGroup *odm_pool_start (OdmPool *pool, gsize n_tasks, OdmTaskFunc run, gpointer data,
                              OdmCancel *cancel, GError **error);

/* Whether the group has ended by the deadline, a monotonic time. 0 only looks. */
gboolean odm_task_group_wait (OdmTaskGroup *group, gint64 deadline);

/* Waits for the group, frees it, and gives its first error. NULL is a group that went well. */
gboolean odm_task_group_finish (OdmTaskGroup *group, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmPool, odm_pool_free)

G_END_DECLS
