#include "base/loader.h"

#include "base/element.h"
#include "base/reports.h"

#define REPORT_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

static void
post_progress (const GstOdmLoader *loader, GstProgressType type, const char *text, int percent)
{
  GST_ODM_DEBUG (loader->element, "history: %s", text);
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
  gst_odm_post_warning (text, ((GstOdmLoader *) data)->element);
}

void
gst_odm_loader_init (GstOdmLoader *loader, GstElement *element)
{
  *loader = (GstOdmLoader){ .element = element, .stop = odm_cancel_new () };
  g_rw_lock_init (&loader->lock);
}

void
gst_odm_loader_clear (GstOdmLoader *loader)
{
  odm_cancel_free (loader->stop);
  g_rw_lock_clear (&loader->lock);
}

OdmListener
gst_odm_loader_prepare (GstOdmLoader *loader)
{
  odm_cancel_reset (loader->stop);
  return (OdmListener){ on_warning, on_progress, loader };
}

/* A handler of these messages may save, so the outcome is settled first. */
static void
report_outcome (GstOdmLoader *loader, const GError *error)
{
  OdmMatchStats stats = odm_matcher_get_stats (loader->matcher);
  odm_channel_close (loader->outcome, error ? g_error_copy (error) : NULL);
  if (error) {
    post_progress (loader,
                   odm_is_cancelled (loader->stop) ? GST_PROGRESS_TYPE_CANCELED
                                                   : GST_PROGRESS_TYPE_ERROR,
                   "Stopped loading", 0);
  } else {
    g_autofree char *text =
        g_strdup_printf ("Loaded %s trips on %s (%s)", ODM_COUNT (stats.history_trips),
                         stats.placement.device, stats.placement.description);
    post_progress (loader, GST_PROGRESS_TYPE_COMPLETE, text, 100);
  }
  loader->on_loaded (loader->element, error);
}

/* A failure is only a warning, since the stream is as good as before, and so is the old file. */
static void
save_news (GstOdmLoader *loader, OdmCancel *cancel)
{
  g_autoptr (GError) error = NULL;
  GST_ODM_DEBUG (loader->element, "saving what is new");
  if (odm_matcher_has_unsaved (loader->matcher)
      && odm_matcher_save (loader->matcher, NULL, cancel, &error) < 0
      && !g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED))
    gst_odm_warn (loader->element, "the history was not saved: %s", error->message);
}

static gboolean
load (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **task_error)
{
  GstOdmLoader *loader = data;
  g_autoptr (GError) error = NULL;
  odm_matcher_load (loader->matcher, loader->stop, &error);
  double interval = odm_matcher_get_settings (loader->matcher)->save_every;
  loader->saves_at_stop = !error && interval > 0;
  report_outcome (loader, error);
  g_autoptr (GTimer) timer = g_timer_new ();
  while (loader->saves_at_stop
         && odm_sleep (MAX (interval - g_timer_elapsed (timer, NULL), 0), loader->stop, NULL)) {
    if (g_timer_elapsed (timer, NULL) >= interval) {
      save_news (loader, loader->stop);
      g_timer_start (timer);
    }
  }
  return TRUE;
}

void
gst_odm_loader_start (GstOdmLoader *loader, OdmMatcher *matcher, GstOdmLoadedFunc on_loaded)
{
  loader->on_loaded = on_loaded;
  loader->last_report = g_get_monotonic_time ();
  post_progress (loader, GST_PROGRESS_TYPE_START, "Loading", 0);
  g_rw_lock_writer_lock (&loader->lock);
  loader->matcher = matcher;
  loader->has_save_path = odm_matcher_get_save_path (matcher) != NULL;
  loader->outcome = odm_channel_new (1, NULL);
  g_rw_lock_writer_unlock (&loader->lock);
  g_autoptr (GError) error = NULL;
  loader->pool = odm_pool_new ("odm-load", 1);
  if (!(loader->task = odm_pool_start (loader->pool, 1, load, loader, NULL, &error)))
    report_outcome (loader, error);
}

/* With the lock. */
static gboolean
wait_for_load (GstOdmLoader *loader, GError **error)
{
  gpointer none;
  GST_ODM_DEBUG (loader->element, "waiting for the history to load");
  return (loader->outcome
          && odm_channel_receive (loader->outcome, &none, ODM_NO_DEADLINE, loader->stop, NULL)
                 == ODM_CHANNEL_END)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS, "the element is not running");
}

gint64
gst_odm_loader_save (GstOdmLoader *loader, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GRWLockReaderLocker) locker =
      g_rw_lock_reader_locker_new (&loader->lock);
  if (!wait_for_load (loader, error))
    return -1;
  if (loader->has_save_path)
    return odm_matcher_save (loader->matcher, NULL, loader->stop, error);
  odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there is no file to save to; set save-history");
  return -1;
}

gboolean
gst_odm_loader_reload (GstOdmLoader *loader, gboolean (*reload) (gpointer element, GError **error),
                       GError **error)
{
  G_GNUC_UNUSED g_autoptr (GRWLockReaderLocker) locker =
      g_rw_lock_reader_locker_new (&loader->lock);
  return wait_for_load (loader, error) && reload (loader->element, error);
}

void
gst_odm_loader_finish (GstOdmLoader *loader)
{
  odm_cancel_request (loader->stop);
  odm_task_group_finish (g_steal_pointer (&loader->task), NULL);
  g_clear_pointer (&loader->pool, odm_pool_free);
  g_rw_lock_writer_lock (&loader->lock);
  g_clear_pointer (&loader->outcome, odm_channel_free);
  g_rw_lock_writer_unlock (&loader->lock);
}

void
gst_odm_loader_save_at_stop (GstOdmLoader *loader)
{
  if (loader->saves_at_stop)
    save_news (loader, NULL);
  loader->saves_at_stop = FALSE;
}
