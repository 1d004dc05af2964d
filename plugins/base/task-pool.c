#include "base/task-pool.h"

#include "support/pool.h"

G_DECLARE_FINAL_TYPE (GstOdmTaskPool, gst_odm_task_pool, GST, ODM_TASK_POOL, GstTaskPool)

struct _GstOdmTaskPool {
  GstTaskPool parent;
  OdmPool *pool;
  GstTaskPoolFunction function;
  gpointer data;
};

G_DEFINE_TYPE (GstOdmTaskPool, gst_odm_task_pool, GST_TYPE_TASK_POOL)

static gboolean
run (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const GstOdmTaskPool *self = data;
  if (self->function)
    self->function (self->data);
  return TRUE;
}

static gpointer
push (GstTaskPool *pool, GstTaskPoolFunction function, gpointer data, GError **error)
{
  GstOdmTaskPool *self = GST_ODM_TASK_POOL (pool);
  self->function = function;
  self->data = data;
  return odm_pool_start (self->pool, 1, run, self, NULL, error);
}

static void
join (G_GNUC_UNUSED GstTaskPool *pool, gpointer group)
{
  odm_task_group_finish (group, NULL);
}

static void
finalize (GObject *object)
{
  odm_pool_free (GST_ODM_TASK_POOL (object)->pool);
  G_OBJECT_CLASS (gst_odm_task_pool_parent_class)->finalize (object);
}

static void
gst_odm_task_pool_class_init (GstOdmTaskPoolClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_TASK_POOL_CLASS (klass)->push = push;
  GST_TASK_POOL_CLASS (klass)->join = join;
}

static void
gst_odm_task_pool_init (GstOdmTaskPool *self)
{
  self->pool = odm_pool_new ("odm-pad", 1);
}

GstTaskPool *
gst_odm_task_pool_new (GError **error)
{
  GstTaskPool *pool = gst_object_ref_sink (g_object_new (gst_odm_task_pool_get_type (), NULL));
  OdmTaskGroup *group = push (pool, NULL, NULL, error);
  join (pool, group);
  if (!group)
    gst_clear_object (&pool);
  return pool;
}

void
gst_odm_task_pool_adopt (GstTaskPool *pool, GstMessage *message)
{
  GstStreamStatusType type;
  gst_message_parse_stream_status (message, &type, NULL);
  if (type == GST_STREAM_STATUS_TYPE_CREATE)
    gst_task_set_pool (g_value_get_object (gst_message_get_stream_status_object (message)), pool);
}
