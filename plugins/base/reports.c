#include "base/reports.h"

#include "base/launcher.h"
#include "odmatch.h"

#define FAILURE_EVENT "odmatch-error-posted"

static GError *
to_gst_error (const GError *error)
{
  static const int resource_codes[] = {
    [ODM_JOB_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
    [ODM_JOB_ERROR_NOT_FOUND] = GST_RESOURCE_ERROR_NOT_FOUND,
    [ODM_JOB_ERROR_READ] = GST_RESOURCE_ERROR_READ,
    [ODM_JOB_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
    [ODM_JOB_ERROR_NO_SPACE] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
  };
  if (error->domain == ODM_ERROR)
    return g_error_new_literal (GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, error->message);
  if (g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_FORMAT)
      || g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_TOO_LARGE)
      || g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_DATE_ORDER)
      || g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_USABLE_RECORD))
    return g_error_new_literal (GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, error->message);
  gboolean is_listed =
      error->domain == ODM_JOB_ERROR && (gsize) error->code < G_N_ELEMENTS (resource_codes);
  return g_error_new_literal (GST_RESOURCE_ERROR,
                              is_listed ? resource_codes[error->code] : GST_RESOURCE_ERROR_FAILED,
                              error->message);
}

/* GST_ELEMENT_ERROR would add a line with this file's name, which helps nobody. */
void
gst_odm_post_error (gpointer element, const GError *error)
{
  g_autoptr (GError) translated = to_gst_error (error);
  gst_odm_launcher_wait ();
  gst_element_post_message (element, gst_message_new_error (element, translated, NULL));
}

void
gst_odm_push_failure (GstPad *sinkpad)
{
  gst_pad_push_event (sinkpad, gst_event_new_custom (GST_EVENT_CUSTOM_UPSTREAM,
                                                     gst_structure_new_empty (FAILURE_EVENT)));
}

GstFlowReturn
gst_odm_fail_stream (gpointer element, GstPad *sinkpad, const GError *error)
{
  gst_odm_push_failure (sinkpad);
  gst_odm_post_error (element, error);
  return GST_FLOW_ERROR;
}

gboolean
gst_odm_event_is_failure (GstEvent *event)
{
  return gst_event_has_name (event, FAILURE_EVENT);
}

void
gst_odm_post_progress (gpointer element, GstProgressType type, const char *code, const char *text,
                       int percent)
{
  GstMessage *message = gst_message_new_progress (element, type, code, text);
  gst_structure_set (gst_message_writable_structure (message), "percent", G_TYPE_INT, percent,
                     NULL);
  gst_element_post_message (element, message);
}

void
gst_odm_post_info (gpointer element, const char *title, const char *text)
{
  g_autoptr (GError) info = g_error_new_literal (GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, title);
  gst_element_post_message (element, gst_message_new_info (element, info, text));
}

void
gst_odm_post_warning (const char *text, gpointer element)
{
  g_autoptr (GError) warning =
      g_error_new_literal (GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, text);
  gst_element_post_message (element, gst_message_new_warning (element, warning, NULL));
}
