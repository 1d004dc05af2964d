#include "base/loader.h"

#include "base/reports.h"

#define REPORT_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)

static void
post_progress (const GstOdmLoader *loader, GstProgressType type, const char *text, int percent)
{
  GstMessage *message =
      gst_message_new_progress (GST_OBJECT (loader->element), type, "history", text);
  gst_structure_set (gst_message_writable_structure (message), "percent", G_TYPE_INT, percent,
                     NULL);
  gst_element_post_message (loader->element, message);
}

static void
on_progress (guint64 bytes_done, guint64 bytes_total, gpointer data)
{
  GstOdmLoader *loader = data;
  gint64 now = g_get_monotonic_time ();
  if (now - loader->last_report < REPORT_INTERVAL)
    return;
  loader->last_report = now;
  g_autofree char *done = g_format_size (bytes_done), *total = g_format_size (bytes_total);
  gboolean knows_total = bytes_done <= bytes_total && bytes_total > 0;
  g_autofree char *text = knows_total ? g_strdup_printf ("Read %s of %s", done, total)
                                      : g_strdup_printf ("Read %s", done);
  post_progress (loader, GST_PROGRESS_TYPE_CONTINUE, text,
                 knows_total ? (int) (bytes_done * 100 / bytes_total) : 0);
}

static void
on_warning (const char *text, gpointer data)
{
  OdmListener listener = gst_odm_listener (((GstOdmLoader *) data)->element);
  listener.warn (text, listener.data);
}

OdmListener
gst_odm_loader_prepare (GstOdmLoader *loader, GstElement *element)
{
  *loader = (GstOdmLoader){ .element = element, .stop = g_cancellable_new () };
  return (OdmListener){ on_warning, on_progress, loader };
}

static gpointer
load (gpointer data)
{
  GstOdmLoader *loader = data;
  g_autoptr (GError) error = NULL;
  if (odm_matcher_load (loader->matcher, loader->stop, &error)) {
    OdmMatchStats stats = odm_matcher_get_stats (loader->matcher);
    g_autofree char *text =
        g_strdup_printf ("Loaded %s trips on %s (%s)", ODM_COUNT (stats.history_trips),
                         stats.placement.device, stats.placement.description);
    post_progress (loader, GST_PROGRESS_TYPE_COMPLETE, text, 100);
  } else {
    post_progress (loader,
                   g_cancellable_is_cancelled (loader->stop) ? GST_PROGRESS_TYPE_CANCELED
                                                             : GST_PROGRESS_TYPE_ERROR,
                   "Stopped loading", 0);
  }
  loader->on_loaded (loader->element, error);
  return NULL;
}

void
gst_odm_loader_start (GstOdmLoader *loader, OdmMatcher *matcher, GstOdmLoadedFunc on_loaded)
{
  loader->matcher = matcher;
  loader->on_loaded = on_loaded;
  loader->last_report = g_get_monotonic_time ();
  post_progress (loader, GST_PROGRESS_TYPE_START, "Loading", 0);
  loader->thread = g_thread_new ("odm-load", load, loader);
}

void
gst_odm_loader_finish (GstOdmLoader *loader)
{
  g_cancellable_cancel (loader->stop);
  if (loader->thread)
    g_thread_join (g_steal_pointer (&loader->thread));
  g_clear_object (&loader->stop);
}
