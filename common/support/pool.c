#include "support/pool.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/memory.h"

/* A stack, an arena of malloc, and the batch that it works on. */
#define BYTES_A_THREAD ((gsize) 96 << 20)

struct OdmTaskGroup {
  OdmPool *pool;
  OdmTaskFunc run;
  gpointer data;
  OdmCancel *cancel;
  gsize n_tasks;
  atomic_size_t next_task;
  GError *_Atomic first_error;

  /* The pool's lock protects the rest. The group is in its queue while it wants threads. */
  guint n_wanted, n_working;
  GList link;
};

struct OdmPool {
  const char *name;
  atomic_uint most_threads; /* 0 until all that are allowed have been counted */

  /* The lock protects the rest. */
  GMutex lock;
  GCond has_group, group_ended;
  GPtrArray *threads;
  GQueue groups;
  gsize demand; /* threads that groups have or want */
  gboolean is_closing;
};

/* Before 2.76, GLib takes locks of its slice allocator when a thread first uses it, and when one
 * ends, and a child must not inherit them. So those steps hold this lock for reading, and a fork
 * for writing. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_INITIALIZER;

static void
begin_fork (void)
{
  pthread_rwlock_wrlock (&fork_lock);
}

static void
end_fork_in_parent (void)
{
  pthread_rwlock_unlock (&fork_lock);
}

static void
end_fork_in_child (void)
{
  pthread_rwlock_init (&fork_lock, NULL);
}

__attribute__ ((constructor)) static void
prepare_for_forks (void)
{
  pthread_atfork (begin_fork, end_fork_in_parent, end_fork_in_child);
}

static void
run_tasks (OdmTaskGroup *group)
{
  for (gsize task; !group->first_error && (task = group->next_task++) < group->n_tasks;) {
    GError *error = NULL, *none = NULL;
    gboolean done =
        odm_cancel_check (group->cancel, &error) && group->run (task, group->data, &error);
    if (!done && !atomic_compare_exchange_strong (&group->first_error, &none, error))
      g_error_free (error);
  }
}

/* Call with the lock, once no task of the group is left to begin. */
static void
withdraw (OdmTaskGroup *group)
{
  if (group->n_wanted > 0)
    g_queue_unlink (&group->pool->groups, &group->link);
  group->pool->demand -= group->n_wanted;
  group->n_wanted = 0;
}

static gpointer
work (gpointer data)
{
  OdmPool *pool = data;
  pthread_rwlock_rdlock (&fork_lock);
  g_list_free (g_list_alloc ());
  pthread_rwlock_unlock (&fork_lock);
  ODM_LOCK (&pool->lock);
  while (!pool->is_closing) {
    OdmTaskGroup *group = g_queue_peek_head (&pool->groups);
    if (!group) {
      g_cond_wait (&pool->has_group, &pool->lock);
      continue;
    }
    group->n_working++;
    if (--group->n_wanted == 0)
      g_queue_unlink (&pool->groups, &group->link);
    g_mutex_unlock (&pool->lock);
    run_tasks (group);
    g_mutex_lock (&pool->lock);
    withdraw (group);
    pool->demand--;
    if (--group->n_working == 0)
      g_cond_broadcast (&pool->group_ended);
  }
  return NULL;
}

/* Fails, and leaves the group out, if the pool is left without any thread. */
static gboolean
enqueue (OdmTaskGroup *group, guint n_wanted, GError **error)
{
  OdmPool *pool = group->pool;
  if (n_wanted == 0)
    return TRUE;
  g_autoptr (GError) cause = NULL;
  g_mutex_lock (&pool->lock);
  while (!cause && pool->threads->len < MIN (pool->demand + n_wanted, odm_pool_get_threads (pool))
         && odm_check_memory (pool->threads->len > 0 ? BYTES_A_THREAD : 0, &cause)) {
    GThread *thread = g_thread_try_new (pool->name, work, pool, &cause);
    if (thread)
      g_ptr_array_add (pool->threads, thread);
  }
  guint n_threads = pool->threads->len;
  if (n_threads > 0) {
    pool->demand += group->n_wanted = n_wanted;
    group->link.data = group;
    g_queue_push_tail_link (&pool->groups, &group->link);
  }
  g_mutex_unlock (&pool->lock);
  if (n_threads == 0 && cause)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                     "cannot start a thread (%s); raise the limit on processes or on memory",
                     cause->message);

  /* Without the lock, or each thread would wake only to wait for it. */
  if (n_wanted >= n_threads)
    g_cond_broadcast (&pool->has_group);
  else
    for (guint i = 0; i < n_wanted; i++)
      g_cond_signal (&pool->has_group);
  return TRUE;
}

OdmPool *
odm_pool_new (const char *name, guint threads)
{
  OdmPool *pool = g_new (OdmPool, 1);
  *pool = (OdmPool){ .name = name, .most_threads = threads, .threads = g_ptr_array_new () };
  g_mutex_init (&pool->lock);
  g_cond_init (&pool->has_group);
  g_cond_init (&pool->group_ended);
  return pool;
}

void
odm_pool_free (OdmPool *pool)
{
  pthread_rwlock_rdlock (&fork_lock);
  g_mutex_lock (&pool->lock);
  pool->is_closing = TRUE;
  g_mutex_unlock (&pool->lock);
  g_cond_broadcast (&pool->has_group);
  for (guint i = 0; i < pool->threads->len; i++)
    g_thread_join (pool->threads->pdata[i]);
  pthread_rwlock_unlock (&fork_lock);
  g_ptr_array_unref (pool->threads);
  g_mutex_clear (&pool->lock);
  g_cond_clear (&pool->has_group);
  g_cond_clear (&pool->group_ended);
  g_free (pool);
}

guint
odm_pool_get_threads (OdmPool *pool)
{
  if (pool->most_threads == 0)
    pool->most_threads = odm_thread_count (0);
  return pool->most_threads;
}

static gboolean
take_error (OdmTaskGroup *group, GError **error)
{
  GError *first_error = group->first_error;
  if (first_error)
    g_propagate_error (error, first_error);
  return !first_error;
}

gboolean
odm_pool_run (OdmPool *pool, gsize n_tasks, OdmTaskFunc run, gpointer data, OdmCancel *cancel,
              GError **error)
{
  OdmTaskGroup group = { pool, run, data, cancel, .n_tasks = n_tasks };
  guint threads = n_tasks > 1 ? (guint) MIN (n_tasks, odm_pool_get_threads (pool)) : 1;
  gboolean has_help = threads > 1 && enqueue (&group, threads - 1, NULL);
  run_tasks (&group);
  if (has_help) {
    ODM_LOCK (&pool->lock);
    withdraw (&group);
    while (group.n_working > 0)
      g_cond_wait (&pool->group_ended, &pool->lock);
  }
  return take_error (&group, error);
}

gboolean
odm_run_tasks (guint threads, gsize n_tasks, OdmTaskFunc run, gpointer data, OdmCancel *cancel,
               GError **error)
{
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-task", threads);
  return odm_pool_run (pool, n_tasks, run, data, cancel, error);
}

OdmTaskGroup *
odm_pool_start (OdmPool *pool, gsize n_tasks, OdmTaskFunc run, gpointer data, OdmCancel *cancel,
                GError **error)
{
  g_autofree OdmTaskGroup *group = g_new (OdmTaskGroup, 1);
  *group = (OdmTaskGroup){ pool, run, data, cancel, .n_tasks = n_tasks };
  return enqueue (group, (guint) MIN (n_tasks, odm_pool_get_threads (pool)), error)
             ? g_steal_pointer (&group)
             : NULL;
}

gboolean
odm_task_group_wait (OdmTaskGroup *group, gint64 deadline)
{
  ODM_LOCK (&group->pool->lock);
  while (group->n_wanted > 0 || group->n_working > 0)
    if (!odm_wait_until (&group->pool->group_ended, &group->pool->lock, deadline))
      return FALSE;
  return TRUE;
}

gboolean
odm_task_group_finish (OdmTaskGroup *group, GError **error)
{
  if (!group)
    return TRUE;
  odm_task_group_wait (group, ODM_NO_DEADLINE);
  gboolean went_well = take_error (group, error);
  g_free (group);
  return went_well;
}
