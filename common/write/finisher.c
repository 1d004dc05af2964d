#include "write/finisher.h"

#include "support/pool.h"

/* Each has its last row groups in memory. */
#define MOST_FILES 8

struct OdmFinisher {
  OdmFailureFunc report;
  gpointer data;
  OdmPool *pool, *publish_pool;
  GQueue publishing;
  gboolean has_failed; /* belongs to whoever publishes */
};

typedef struct {
  OdmFinisher *finisher;
  OdmWriter *writer;
  OdmTaskGroup *completing; /* NULL if no thread could start */
} File;

OdmFinisher *
odm_finisher_new (guint threads, OdmFailureFunc report, gpointer data)
{
  OdmFinisher *finisher = g_new (OdmFinisher, 1);
  *finisher = (OdmFinisher){ report, data, odm_pool_new ("odm-finish", threads),
                             .publish_pool = odm_pool_new ("odm-publish", 1) };
  return finisher;
}

void
odm_finisher_free (OdmFinisher *finisher)
{
  odm_finisher_wait (finisher);
  odm_pool_free (finisher->publish_pool);
  odm_pool_free (finisher->pool);
  g_free (finisher);
}

static gboolean
complete (G_GNUC_UNUSED gsize task, gpointer writer, GError **error)
{
  return odm_writer_complete (writer, NULL, error);
}

static gboolean
publish (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  g_autofree File *file = data;
  OdmFinisher *finisher = file->finisher;
  g_autoptr (OdmWriter) writer = file->writer;
  g_autoptr (GError) cause = NULL;
  gboolean is_complete = file->completing ? odm_task_group_finish (file->completing, &cause)
                                          : complete (0, writer, &cause);
  if (!finisher->has_failed && !(is_complete && odm_writer_publish (writer, &cause))) {
    finisher->has_failed = TRUE;
    finisher->report (finisher->data, cause);
  }
  return TRUE;
}

static void
wait_until_fewer (OdmFinisher *finisher, guint count)
{
  while (finisher->publishing.length >= count)
    odm_task_group_finish (g_queue_pop_head (&finisher->publishing), NULL);
}

void
odm_finisher_add (OdmFinisher *finisher, OdmWriter *writer)
{
  wait_until_fewer (finisher, MIN (MOST_FILES, odm_pool_get_threads (finisher->pool)));
  File *file = g_new (File, 1);
  *file =
      (File){ finisher, writer, odm_pool_start (finisher->pool, 1, complete, writer, NULL, NULL) };
  OdmTaskGroup *task = odm_pool_start (finisher->publish_pool, 1, publish, file, NULL, NULL);
  if (task) {
    g_queue_push_tail (&finisher->publishing, task);
  } else {
    odm_finisher_wait (finisher);
    publish (0, file, NULL);
  }
}

void
odm_finisher_wait (OdmFinisher *finisher)
{
  wait_until_fewer (finisher, 1);
}
