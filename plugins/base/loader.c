#include "base/loader.h"

#include "base/reports.h"
#include "support/threads.h"

#define REPORT_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

static void
post_progress (const GstOdmLoader *loader, GstProgressType type, const char *text, int percent)
{
  gst_odm_post_progress (loader->element, type, "history", text, percent);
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

void
gst_odm_loader_init (GstOdmLoader *loader, GstElement *element)
{
  *loader = (GstOdmLoader){ .element = element, .stop = odm_cancel_new () };
  g_mutex_init (&loader->lock);
  g_cond_init (&loader->changed);
}

void
gst_odm_loader_clear (GstOdmLoader *loader)
{
  odm_cancel_free (loader->stop);
  g_mutex_clear (&loader->lock);
  g_cond_clear (&loader->changed);
}

OdmListener
gst_odm_loader_prepare (GstOdmLoader *loader)
{
  odm_cancel_reset (loader->stop);
  return (OdmListener){ on_warning, on_progress, loader };
}

static void
set_state (GstOdmLoader *loader, int state)
{
  ODM_LOCK (&loader->lock);
  loader->state = state;
  g_cond_broadcast (&loader->changed);
}

gboolean
gst_odm_loader_wait (GstOdmLoader *loader)
{
  ODM_LOCK (&loader->lock);
  while (loader->state == GST_ODM_LOADER_LOADING)
    g_cond_wait (&loader->changed, &loader->lock);
  return loader->state == GST_ODM_LOADER_LOADED;
}

static gpointer
load (gpointer data)
{
  GstOdmLoader *loader = data;
  g_autoptr (GError) error = NULL;
  gboolean is_loaded = odm_matcher_load (loader->matcher, loader->stop, &error);
  set_state (loader, is_loaded ? GST_ODM_LOADER_LOADED : GST_ODM_LOADER_IDLE);
  if (is_loaded) {
    OdmMatchStats stats = odm_matcher_get_stats (loader->matcher);
    g_autofree char *text =
        g_strdup_printf ("Loaded %s trips on %s (%s)", ODM_COUNT (stats.history_trips),
                         stats.placement.device, stats.placement.description);
    post_progress (loader, GST_PROGRESS_TYPE_COMPLETE, text, 100);
  } else {
    post_progress (loader,
                   odm_is_cancelled (loader->stop) ? GST_PROGRESS_TYPE_CANCELED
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
  set_state (loader, GST_ODM_LOADER_LOADING);
  loader->thread = g_thread_new ("odm-load", load, loader);
}

void
gst_odm_loader_finish (GstOdmLoader *loader)
{
  odm_cancel_request (loader->stop);
  if (loader->thread)
    g_thread_join (g_steal_pointer (&loader->thread));
  set_state (loader, GST_ODM_LOADER_IDLE);
}
