#include "base/element.h"

#include "base/file-conflicts.h"
#include "base/reports.h"

#define CATEGORY_KEY g_quark_from_static_string ("odmatch-category")

gboolean
gst_odm_register_element (GstPlugin *plugin, const char *name, GType type)
{
  GstDebugCategory *category = NULL;
  g_autofree char *category_name = g_strconcat ("odmatch-", name, NULL);
  GST_DEBUG_CATEGORY_INIT (category, category_name, 0, name);
  g_type_set_qdata (type, CATEGORY_KEY, category);
  return gst_element_register (plugin, name, GST_RANK_NONE, type);
}

GstDebugCategory *
gst_odm_get_category (gpointer element)
{
  return g_type_get_qdata (G_OBJECT_TYPE (element), CATEGORY_KEY);
}

static GstPadProbeReturn
log_data (GstPad *pad, GstPadProbeInfo *info, gpointer element)
{
  if (GST_IS_EVENT (info->data))
    GST_ODM_DEBUG (element, "%s pad: %" GST_PTR_FORMAT, GST_PAD_NAME (pad), info->data);
  else
    GST_ODM_LOG (element, "%s", GST_PAD_IS_SRC (pad) ? "pushing a buffer" : "got a buffer");
  return GST_PAD_PROBE_OK;
}

/* Any probe slows each buffer down, so there is none unless the log is wanted. */
static void
constructed (GObject *object)
{
  G_OBJECT_CLASS (g_type_class_peek_parent (G_OBJECT_GET_CLASS (object)))->constructed (object);
  if (gst_debug_category_get_threshold (gst_odm_get_category (object)) >= GST_LEVEL_DEBUG)
    for (const GList *pad = GST_ELEMENT_PADS (object); pad; pad = pad->next)
      gst_pad_add_probe (pad->data, GST_PAD_PROBE_TYPE_DATA_BOTH | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                         log_data, object, NULL);
}

static void
log_state (GstElement *element, G_GNUC_UNUSED GstState old_state, GstState state,
           G_GNUC_UNUSED GstState pending_state)
{
  GST_ODM_DEBUG (element, "now %s", gst_element_state_get_name (state));
}

void
gst_odm_describe_class (gpointer klass, const char *title, const char *classification,
                        const char *description)
{
  gst_element_class_set_static_metadata (klass, title, classification, description,
                                         "The gst-odmatch authors");
  G_OBJECT_CLASS (klass)->constructed = constructed;
  GST_ELEMENT_CLASS (klass)->state_changed = log_state;
}

GstPad *
gst_odm_add_pad (GstElement *element, const char *name)
{
  GstPad *pad = gst_pad_new_from_template (gst_element_get_pad_template (element, name), name);
  gst_element_add_pad (element, pad);
  return pad;
}

GstStateChangeReturn
gst_odm_change_state (GstElement *element, GstStateChange transition, GstElementClass *parent_class,
                      gboolean (*open) (gpointer element, GError **error),
                      void (*close) (gpointer element))
{
  gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;
  g_autoptr (GError) error = NULL;
  if (starts && !open (element, &error))
    gst_odm_post_error (element, error);
  else
    result = parent_class->change_state (element, transition);
  if (starts ? result == GST_STATE_CHANGE_FAILURE
             : transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    close (element);
    gst_odm_unregister_files (element);
  }
  return result;
}
