#include "support/crew.h"

#include "support/threads.h"

struct OdmCrew {
  GPtrArray *helpers;

  /* The lock protects the rest. */
  GMutex lock;
  GCond has_tasks, is_done;
  OdmCrewFunc run;
  gpointer data;
  gsize n_tasks, n_taken, n_done;
  gboolean is_closing;
};

/* Call with the lock. */
static void
run_tasks (OdmCrew *crew)
{
  while (crew->n_taken < crew->n_tasks) {
    gsize task = crew->n_taken++;
    g_mutex_unlock (&crew->lock);
    crew->run (task, crew->data);
    g_mutex_lock (&crew->lock);
    if (++crew->n_done == crew->n_tasks)
      g_cond_signal (&crew->is_done);
  }
}

static gpointer
help (gpointer data)
{
  OdmCrew *crew = data;
  ODM_LOCK (&crew->lock);
  for (run_tasks (crew); !crew->is_closing; run_tasks (crew))
    g_cond_wait (&crew->has_tasks, &crew->lock);
  return NULL;
}

OdmCrew *
odm_crew_new (const char *name, guint threads)
{
  OdmCrew *crew = g_new0 (OdmCrew, 1);
  g_mutex_init (&crew->lock);
  g_cond_init (&crew->has_tasks);
  g_cond_init (&crew->is_done);
  crew->helpers = g_ptr_array_new ();
  for (guint i = 1; i < threads; i++)
    g_ptr_array_add (crew->helpers, g_thread_new (name, help, crew));
  return crew;
}

void
odm_crew_free (OdmCrew *crew)
{
  g_mutex_lock (&crew->lock);
  crew->is_closing = TRUE;
  g_cond_broadcast (&crew->has_tasks);
  g_mutex_unlock (&crew->lock);
  for (guint i = 0; i < crew->helpers->len; i++)
    g_thread_join (crew->helpers->pdata[i]);
  g_ptr_array_unref (crew->helpers);
  g_mutex_clear (&crew->lock);
  g_cond_clear (&crew->has_tasks);
  g_cond_clear (&crew->is_done);
  g_free (crew);
}

guint
odm_crew_count_threads (const OdmCrew *crew)
{
  return crew->helpers->len + 1;
}

void
odm_crew_run (OdmCrew *crew, gsize n_tasks, OdmCrewFunc run, gpointer data)
{
  g_mutex_lock (&crew->lock);
  crew->run = run;
  crew->data = data;
  crew->n_tasks = n_tasks;
  crew->n_taken = crew->n_done = 0;
  g_mutex_unlock (&crew->lock);

  /* Without the lock, or each helper would wake only to wait for it. */
  if (n_tasks > crew->helpers->len)
    g_cond_broadcast (&crew->has_tasks);
  for (gsize i = 1; i < n_tasks && n_tasks <= crew->helpers->len; i++)
    g_cond_signal (&crew->has_tasks);

  ODM_LOCK (&crew->lock);
  run_tasks (crew);
  while (crew->n_done < n_tasks)
    g_cond_wait (&crew->is_done, &crew->lock);
}
