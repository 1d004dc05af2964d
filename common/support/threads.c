#include "support/threads.h"

#include "support/limits.h"

guint
odm_thread_count (guint asked)
{
  guint64 count = asked > 0 ? asked : odm_count_allowed_cores ();
  return (guint) MIN (count, ODM_MOST_THREADS);
}

gboolean
odm_wait_until (GCond *condition, GMutex *lock, gint64 deadline)
{
  if (deadline != ODM_NO_DEADLINE)
    return g_cond_wait_until (condition, lock, deadline);
  g_cond_wait (condition, lock);
  return TRUE;
}
