/* Loads a matcher's history on a thread, so that no state change waits for it, and posts progress.
 * It then saves the history under save-every, and for other threads, which wait for the load. */
#pragma once

#include <gst/gst.h>

#include "match/matcher.h"
#include "support/channel.h"
#include "support/pool.h"

/* Called once after each start, mostly on the loader's thread. `error` is NULL after success. */
typedef void (*GstOdmLoadedFunc) (gpointer element, const GError *error);

typedef struct {
  GstElement *element;
  OdmCancel *stop;
  OdmPool *pool;
  OdmTaskGroup *task;
  GstOdmLoadedFunc on_loaded;
  gint64 last_report;
  gboolean has_save_path, saves_at_stop;

  /* Each save and reload holds the lock for reading, so that these two stay. Only a matcher
   * without a file to save to is ever replaced, and the loader has no more use for that. */
  GRWLock lock;
  OdmMatcher *matcher;
  OdmChannel *outcome; /* closed when the load ends; NULL unless it has started */
} GstOdmLoader;

void gst_odm_loader_init (GstOdmLoader *loader, GstElement *element);
void gst_odm_loader_clear (GstOdmLoader *loader);

/* Returns the listener for the matcher. */
OdmListener gst_odm_loader_prepare (GstOdmLoader *loader);

void gst_odm_loader_start (GstOdmLoader *loader, OdmMatcher *matcher, GstOdmLoadedFunc on_loaded);

/* As odm_matcher_save, from any thread. */
gint64 gst_odm_loader_save (GstOdmLoader *loader, GError **error);

/* Calls `reload` once the first load has gone well. It should heed `stop`. From any thread. */
gboolean gst_odm_loader_reload (GstOdmLoader *loader,
                                gboolean (*reload) (gpointer element, GError **error),
                                GError **error);

/* Cancels the load and any saves, and waits for them. */
void gst_odm_loader_finish (GstOdmLoader *loader);

/* After that, once no batch is under way. Does nothing without save-every. */
void gst_odm_loader_save_at_stop (GstOdmLoader *loader);
