#include "write/finisher.h"

#include "support/pool.h"

/* Each has its last row groups in memory. */
#define MOST_FILES 8

struct OdmFinisher {
  OdmPool *pool;
  GQueue tasks;
};

OdmFinisher *
odm_finisher_new (guint threads)
{
  OdmFinisher *finisher = g_new0 (OdmFinisher, 1);
  finisher->pool = odm_pool_new ("odm-finish", threads);
  return finisher;
}

void
odm_finisher_free (OdmFinisher *finisher)
{
  odm_finisher_wait (finisher, NULL);
  odm_pool_free (finisher->pool);
  g_free (finisher);
}

static gboolean
finish (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  g_autoptr (OdmWriter) writer = data;
  return odm_writer_finish (writer, NULL, error);
}

gboolean
odm_finisher_add (OdmFinisher *finisher, OdmWriter *given, GError **error)
{
  g_autoptr (OdmWriter) writer = given;
  GQueue *tasks = &finisher->tasks;
  while (tasks->length >= MIN (MOST_FILES, odm_pool_get_threads (finisher->pool))
         || (tasks->head && odm_task_group_wait (tasks->head->data, 0)))
    if (!odm_task_group_finish (g_queue_pop_head (tasks), error))
      return FALSE;
  OdmTaskGroup *task = odm_pool_start (finisher->pool, 1, finish, writer, NULL, NULL);
  if (!task)
    return odm_writer_finish (writer, NULL, error);
  g_queue_push_tail (tasks, task);
  writer = NULL;
  return TRUE;
}

gboolean
odm_finisher_wait (OdmFinisher *finisher, GError **error)
{
  gboolean is_well = TRUE;
  while (finisher->tasks.length > 0)
    is_well &= odm_task_group_finish (g_queue_pop_head (&finisher->tasks), is_well ? error : NULL);
  return is_well;
}
