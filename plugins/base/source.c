#include "base/source.h"

#include "base/buffers.h"
#include "base/element.h"
#include "base/file-conflicts.h"
#include "base/inputs.h"
#include "base/launcher.h"
#include "base/reports.h"
#include "base/task-pool.h"
#include "batch/block.h"
#include "trips/schema.h"

typedef struct {
  OdmCancel *unlocked;
  GstTaskPool *task_pool;
  guint64 n_rows;
  gboolean has_opened, has_pushed;
  int error_is_posted; /* atomic */
} GstOdmSourcePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstOdmSource, gst_odm_source, GST_TYPE_PUSH_SRC)

static GstOdmSourcePrivate *
private_of (gpointer source)
{
  return gst_odm_source_get_instance_private (source);
}

static gboolean
stop (GstBaseSrc *base)
{
  GST_ODM_SOURCE_GET_CLASS (base)->close (GST_ODM_SOURCE (base));
  gst_odm_unregister_files (base);
  gst_clear_object (&private_of (base)->task_pool);
  return TRUE;
}

static gboolean
start (GstBaseSrc *base)
{
  GstOdmSourcePrivate *self = private_of (base);
  *self = (GstOdmSourcePrivate){ .unlocked = self->unlocked };
  g_autoptr (GError) error = NULL;
  const GPtrArray *files = NULL;
  if (GST_ODM_SOURCE_GET_CLASS (base)->open (GST_ODM_SOURCE (base), &files, &error)
      && gst_odm_register_files (base, files, NULL, &error)
      && (self->task_pool = gst_odm_task_pool_new (&error)))
    return TRUE;
  stop (base);
  gst_odm_post_error (base, error);
  g_atomic_int_set (&self->error_is_posted, TRUE);
  return FALSE;
}

/* This runs even when an interrupt comes before the first buffer. */
static gboolean
negotiate (GstBaseSrc *base)
{
  GstOdmSourcePrivate *self = private_of (base);
  gboolean agreed = GST_BASE_SRC_CLASS (gst_odm_source_parent_class)->negotiate (base);
  if (!self->has_opened)
    gst_odm_push_input_state (GST_BASE_SRC_PAD (base), GST_ODM_INPUT_OPEN);
  self->has_opened = TRUE;
  return agreed;
}

static GstFlowReturn
create (GstPushSrc *source, GstBuffer **buffer)
{
  GstOdmSourcePrivate *self = private_of (source);
  GstPad *pad = GST_BASE_SRC_PAD (source);
  g_autoptr (GBytes) block = NULL;
  g_autoptr (GError) error = NULL;
  GST_ODM_LOG (source, "waiting for trips from the input");
  if (!GST_ODM_SOURCE_GET_CLASS (source)->read (GST_ODM_SOURCE (source), &block, self->unlocked,
                                                &error)) {
    GST_ODM_DEBUG (source, "stopping: %s", error->message);
    if (g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED))
      return GST_FLOW_FLUSHING;
    g_atomic_int_set (&self->error_is_posted, TRUE);
    gst_odm_post_error (source, error);
    gst_odm_push_input_state (pad, GST_ODM_INPUT_FAILED);
    return GST_FLOW_ERROR;
  }
  /* Even without trips, elements downstream get to check the columns. */
  if (!block && !self->has_pushed)
    block = odm_trips_new_empty_block ();
  /* num-buffers ends the input on purpose. */
  if (!block || GST_BASE_SRC (source)->num_buffers_left == 0)
    gst_odm_push_input_state (pad, GST_ODM_INPUT_WHOLE);
  if (!block)
    return GST_FLOW_EOS;
  *buffer = gst_odm_buffer_new (block, &self->n_rows);
  self->has_pushed = TRUE;
  return GST_FLOW_OK;
}

static gboolean
unlock (GstBaseSrc *base)
{
  odm_cancel_request (private_of (base)->unlocked);
  return TRUE;
}

static gboolean
unlock_stop (GstBaseSrc *base)
{
  odm_cancel_reset (private_of (base)->unlocked);
  return TRUE;
}

static gboolean
handle_event (GstBaseSrc *base, GstEvent *event)
{
  if (!gst_odm_event_is_failure (event))
    return GST_BASE_SRC_CLASS (gst_odm_source_parent_class)->event (base, event);
  g_atomic_int_set (&private_of (base)->error_is_posted, TRUE);
  return TRUE;
}

/* GstBaseSrc follows every real error with one that says only "Internal data stream error". */
static gboolean
post_message (GstElement *element, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_STREAM_STATUS)
    gst_odm_task_pool_adopt (private_of (element)->task_pool, message);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR
      && g_atomic_int_get (&private_of (element)->error_is_posted)) {
    g_autoptr (GError) error = NULL;
    g_autofree char *debug = NULL;
    gst_message_parse_error (message, &error, &debug);
    /* Ours have no debug text. */
    if (debug) {
      gst_message_unref (message);
      return TRUE;
    }
  }
  /* That one ends the run if gst-launch-1.0 has missed the error of somebody else's element. */
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_odm_launcher_wait ();
  return GST_ELEMENT_CLASS (gst_odm_source_parent_class)->post_message (element, message);
}

static void
finalize (GObject *object)
{
  odm_cancel_free (private_of (object)->unlocked);
  G_OBJECT_CLASS (gst_odm_source_parent_class)->finalize (object);
}

static void
gst_odm_source_class_init (GstOdmSourceClass *klass)
{
  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ELEMENT_CLASS (klass)->post_message = post_message;
  base_class->start = start;
  base_class->stop = stop;
  base_class->negotiate = negotiate;
  base_class->unlock = unlock;
  base_class->unlock_stop = unlock_stop;
  base_class->event = handle_event;
  GST_PUSH_SRC_CLASS (klass)->create = create;
  gst_type_mark_as_plugin_api (GST_TYPE_ODM_SOURCE, 0);
}

static void
gst_odm_source_init (GstOdmSource *source)
{
  private_of (source)->unlocked = odm_cancel_new ();
  /* With a BYTES segment or automatic EOS, the base class would cut the stream short. */
  gst_base_src_set_format (GST_BASE_SRC (source), GST_FORMAT_TIME);
  gst_base_src_set_automatic_eos (GST_BASE_SRC (source), FALSE);
}
